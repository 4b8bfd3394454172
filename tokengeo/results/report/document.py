"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokengeo._util.files import atomic, begins_with, check_writable
from tokengeo._util.version import __version__
from tokengeo.results import svg, wording
from tokengeo.results.comparison import compared
from tokengeo.results.data import ResultData

from . import maps
from .explorer import asset, explorer
from .passages import NOTICE, without_passages

SIGNATURE = '<meta name="generator" content="tokengeo'
SOURCE_KEYS = ("model", "kind", "revision", "layer", "latent_dimension", "metric")
MOST_HUBS = 100  # to list


class Part(NamedTuple):
    result: ResultData
    paper: ResultData | None = None  # the same source under the paper's method


def _is_papers_twin(result: ResultData, paper: Any) -> bool:
    if not isinstance(paper, ResultData) or paper.summary["method"] != "paper":
        return False
    ours, theirs = result.summary, paper.summary
    sizes = {summary["points"] + len(summary["exclude"]) for summary in (ours, theirs)}
    if len(sizes) > 1 or any(ours.get(key) != theirs.get(key) for key in SOURCE_KEYS):
        return False
    if result.radii is None or paper.radii is None or paper.neighbour_ids is None:
        return True
    # Arrays have no name to tell them apart, so compare each point's distance to its nearest.
    _, here, there = np.intersect1d(result.tokens.token_id, paper.tokens.token_id, return_indices=True)
    kept = ~np.isin(paper.neighbour_ids[there, 1], ours["exclude"])
    close = np.isclose(result.radii[here, 1], paper.radii[there, 1], rtol=0.05, atol=0)[kept]
    return 2 * close.sum() >= len(close)


def check_destination(path: Path) -> None:
    if path.exists() and not begins_with(path, SIGNATURE.encode()):
        raise FileExistsError(f"{path} exists, and is not an earlier report. Give another file name, or move it.")
    check_writable(path.parent)


def write_report(path: str | Path, parts: Sequence[Part], tsne: bool = False, quote: bool = False) -> Path:
    import jinja2

    check_destination(path := Path(path).expanduser())
    if not all(paper is None or _is_papers_twin(result, paper) for result, paper in parts):
        raise ValueError("paper= takes the same points and metric under the paper's method. For others, give other=.")
    template = jinja2.Template(asset("report.html"), autoescape=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        version=__version__,
        style=asset("report.css"),
        compared=compared(parts[0].result, parts[1].result) if len(parts) > 1 else None,
        sources=[_described(part, tsne, quote) for part in parts],
        most_hubs=MOST_HUBS,
        tsne=tsne,
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")
    return path


def _described(part: Part, tsne: bool, quote: bool) -> dict[str, Any]:
    """What the template says of one source."""
    result, summary = part.result if quote else without_passages(part.result), part.result.summary
    dimensions = {f"{name} dimension": result.tokens[f"{name}_dimension"].to_numpy() for name in ("fiber", "base")}
    hubs = summary.get("hubs", [])
    return {
        "name": wording.source_of(summary),
        "summary": summary,
        "findings": [wording.description(summary), *wording.findings(result), wording.lacks(result)],
        "notice": "" if result is part.result else NOTICE,
        "papers_findings": wording.findings(part.paper) if part.paper else [],
        "histograms": svg.histograms(dimensions),
        "clump": wording.counted(len(hubs), "point"),
        "hubs_left_out": set(hubs) <= set(summary["exclude"]),
        "hub_names": result.names.shown(token for token in hubs[:MOST_HUBS] if token in result.names.ids),
        "explorer": explorer(result, maps.tsne_layout(result) if tsne else None, part.paper),
    }
