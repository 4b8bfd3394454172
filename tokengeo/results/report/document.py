"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokengeo._util.files import atomic, begins_with, check_writable
from tokengeo._util.version import __version__
from tokengeo.results import svg, wording
from tokengeo.results.comparison import compared
from tokengeo.results.data import ResultData
from tokengeo.results.explanation import explain
from tokengeo.results.readings import readings

from . import checks, findings, maps
from .explorer import asset, explorer, family_members
from .passages import NOTICE, without_passages

SIGNATURE = '<meta name="generator" content="tokengeo'
SOURCE_KEYS = ("model", "kind", "revision", "layer", "latent_dimension", "metric")
MOST_LISTED = 5000  # of one kind in the clump
FAMILIES, MEMBERS = 5, 6  # to name without the explorer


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
    kept = ~np.isin(paper.neighbour_ids[there, 1], ours["exclude"]) & (paper.radii[there, 1] > 0)  # it keeps copies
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
        most_listed=MOST_LISTED,
        tsne=tsne,
        number=wording.short_number,
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")
    return path


def _described(part: Part, tsne: bool, quote: bool) -> dict[str, Any]:
    """What the template says of one source."""
    result, summary = part.result if quote else without_passages(part.result), part.result.summary
    dimensions = {f"{name} dimension": result.tokens[f"{name}_dimension"].to_numpy() for name in ("fiber", "base")}
    obstacle = checks.obstacle(result)
    trials = checks.checked(result, result.cloud) if result.cloud and not obstacle else None
    families = [family for family in family_members(result) if len(family) >= MEMBERS]
    return {
        "name": wording.source_of(summary),
        "summary": summary,
        "noun": "token" if wording.is_vocabulary(summary) else "point",
        "opening": findings.opening(result),
        "command": findings.next_command(result),
        "has_pieces": result.names.written.str.startswith("##").mean() > 0.05,
        "notice": "" if result is part.result else NOTICE,
        "remarks": [*summary.get("warnings", []), *wording.uncounted(result), wording.lacks(result)],
        "clump": findings.by_kind(result, summary.get("hubs", [])),
        "fringe": findings.by_kind(result, summary.get("fringe", []) if wording.is_vocabulary(summary) else []),
        "example": _example(result),
        "in_families": sum(map(len, families)),
        "families": [(len(family), result.names.shown(family[:MEMBERS])) for family in families[:FAMILIES]],
        "obstacle": obstacle,
        "trials": trials,
        "checks": trials and findings.under_checks(result, trials),
        "dimension": wording.dimension(summary["fiber_median"], summary),
        "histograms": svg.histograms(dimensions),
        "explorer": explorer(result, maps.tsne_layout(result) if tsne else None, part.paper),
        "second_opinion": part.paper and findings.second_opinion(result, part.paper),
        "methods": wording.methods(summary),
    }


def _example(result: ResultData) -> dict[str, str] | None:
    """The rejected token that the opening names."""
    for token in result.tokens[result.tokens.rejects_manifold].nsmallest(1, "p_manifold").token_id:
        about, (reading,) = explain(replace(result, cloud=None), token), readings(result, [token])
        return {"name": about.name, "reason": reading.reason, "figure": about.figure}
    return None
