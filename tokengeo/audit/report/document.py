"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tokengeo._version import __version__
from tokengeo.audit import svg, wording
from tokengeo.audit.comparison import compared
from tokengeo.audit.explanation import explain
from tokengeo.audit.token_sentences import sentences_about
from tokengeo.core.methods import Paper
from tokengeo.data.result import ResultData
from tokengeo.storage.files import atomic, begins_with, check_writable
from tokengeo.storage.hashing import fingerprint

from . import conclusions, maps, robustness
from .explorer import asset, explorer, family_members
from .passages import NOTICE, without_passages

SIGNATURE = '<meta name="generator" content="tokengeo'
MOST_LISTED = 5000  # of one kind in the clump
FAMILIES, MEMBERS = 5, 6  # to name without the explorer


class Part(NamedTuple):
    result: ResultData
    paper: ResultData | None = None  # the same source under the paper's method


def _is_papers_twin(result: ResultData, paper: Any) -> bool:
    if not isinstance(paper, ResultData):
        return False
    ours = result.facts
    theirs = paper.facts
    if not isinstance(theirs.method, Paper) or (theirs.method.metric == "cosine") != (ours.method.metric == "cosine"):
        return False
    if result.cloud and paper.cloud:  # either may have been rounded as it was loaded
        precisions = {result.cloud.provenance["precision"], paper.cloud.provenance["precision"]}
        coarser = next(iter(precisions - {"stored"}), "stored")
        return fingerprint(result.cloud.rounded(coarser).points) == fingerprint(paper.cloud.rounded(coarser).points)
    if ours.revision and ours.kind.is_embedding:  # which names its points, at any precision
        return (ours.source, ours.revision, ours.size) == (theirs.source, theirs.revision, theirs.size)
    can_tell = ours.revision or (ours.fingerprint and theirs.fingerprint)  # an array or a file has only a name
    return bool(can_tell) and ours.is_of_same_points(theirs)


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
    result = part.result if quote else without_passages(part.result)
    facts = part.result.facts
    dimensions = {f"{name} dimension": result.tokens[f"{name}_dimension"].to_numpy() for name in ("fiber", "base")}
    obstacle = robustness.obstacle(result)
    trials = robustness.checked(result, result.cloud) if result.cloud and not obstacle else None
    outside = ([token for token in family if token not in facts.apart] for family in family_members(result))
    families = sorted((family for family in outside if len(family) >= MEMBERS), key=len, reverse=True)
    return {
        "name": facts.source,
        "summary": facts,
        "noun": "token" if facts.kind.is_embedding else "point",
        "opening": conclusions.opening(result),
        "command": conclusions.next_command(result),
        "has_pieces": result.names.written.str.startswith("##").mean() > 0.05,
        "notice": "" if result is part.result else NOTICE,
        "remarks": [*facts.warnings, *wording.uncounted(result), wording.lacks(result)],
        "clump": conclusions.by_kind(result, facts.clump),
        "fringe": conclusions.by_kind(result, facts.fringe if facts.kind.is_embedding else []),
        "example": _example(result),
        "choice_of_distance": wording.choice_of_distance(facts.method.metric, facts.crowding),
        "rejected": len(result.rejected),
        "in_families": sum(map(len, families)),
        "families": [(len(family), result.names.shown(family[:MEMBERS])) for family in families[:FAMILIES]],
        "obstacle": obstacle,
        "trials": trials,
        "under_both": trials and result.names.shown(trials.other_distance.rejected),
        "checks": trials and conclusions.under_checks(result, trials),
        "dimension": wording.dimension(facts.fiber_median, facts),
        "histograms": svg.histograms(dimensions),
        "explorer": explorer(result, maps.tsne_layout(result) if tsne else None, part.paper),
        "second_opinion": part.paper and conclusions.second_opinion(result, part.paper),
        "methods": wording.methods(facts),
    }


def _example(result: ResultData) -> dict[str, str] | None:
    """The rejected token that the opening names."""
    for token in result.rejected.token_id[:1]:
        about = explain(replace(result, cloud=None), token)
        (said,) = sentences_about(result, [token])
        return {"name": about.name, "reason": said.reason, "figure": about.figure}
    return None
