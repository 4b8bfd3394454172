"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokengeo._version import __version__
from tokengeo.audit import svg, wording
from tokengeo.audit.comparison import Comparison, compared
from tokengeo.audit.explanation import curve_figure
from tokengeo.audit.token_sentences import sentences_about
from tokengeo.audit.training.examining import health_of
from tokengeo.audit.training.health import Check, Health
from tokengeo.core.methods import Paper
from tokengeo.data.result import ResultData
from tokengeo.storage.files import atomic, begins_with, check_writable
from tokengeo.storage.hashing import fingerprint

from . import conclusions, lists, maps, opening, robustness
from .explorer import asset, explorer, family_members
from .passages import NOTICE, without_passages

SIGNATURE = '<meta name="generator" content="tokengeo'
MOST_LISTED = 5000  # of one kind in the clump
FAMILIES, MEMBERS = 5, 6  # to name without the explorer


class Part(NamedTuple):
    result: ResultData
    paper: ResultData | None = None  # the same source under the paper's method


class Report(NamedTuple):
    path: Path
    sources: list[dict[str, Any]]  # what it says of each
    healths: list[Health | None]
    compared: Comparison | None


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


def write_report(
    path: str | Path, parts: Sequence[Part], tsne: bool = False, quote: bool = False, check: Check | None = None
) -> Report:
    import jinja2

    check_destination(path := Path(path).expanduser())
    if not all(paper is None or _is_papers_twin(result, paper) for result, paper in parts):
        raise ValueError("paper= takes the same points and metric under the paper's method. For others, give other=.")
    comparison = compared(parts[0].result, parts[1].result) if len(parts) > 1 else None
    healths = [health_of(part.result, check) for part in parts]
    sources = [_described(part, health, tsne, quote) for part, health in zip(parts, healths)]
    template = jinja2.Template(asset("report.html"), autoescape=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        version=__version__,
        style=asset("report.css"),
        compared=comparison,
        sources=sources,
        most_listed=MOST_LISTED,
        tsne=tsne,
        number=wording.short_number,
    )
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")
    return Report(path, sources, healths, comparison)


def _described(part: Part, health: Health | None, tsne: bool, quote: bool) -> dict[str, Any]:
    """What the template says of one source."""
    result = part.result if quote else without_passages(part.result)
    facts = part.result.facts
    dimensions = {f"{name} dimension": result.tokens[f"{name}_dimension"].to_numpy() for name in ("fiber", "base")}
    obstacle = robustness.obstacle(result)
    trials = robustness.checked(result, result.cloud) if result.cloud and not obstacle else None
    apart = set(facts.apart)
    outside = ([token for token in family if token not in apart] for family in family_members(result))
    families = sorted((family for family in outside if len(family) >= MEMBERS), key=len, reverse=True)
    in_families = sum(map(len, families))
    return {
        "name": facts.source,
        "summary": facts,
        "noun": "token" if facts.kind.is_embedding else "point",
        "opening": opening.opening(result, health, in_families),
        "command": opening.next_command(result, health),
        "has_pieces": result.names.written.str.startswith("##").mean() > 0.05,
        "notice": "" if result is part.result else NOTICE,
        "remarks": [*facts.warnings, *wording.uncounted(result), wording.lacks(result)],
        "lists": lists.of_tokens(health) if health else lists.of_points(result),
        "download": lists.as_download(health) if health else "",
        "control_failures": health.control_failures if health else None,
        "example": _example(result),
        "choice_of_distance": wording.choice_of_distance(facts.method.metric, facts.crowding),
        "rejected": len(result.rejected),
        "in_families": in_families,
        "families": [(len(family), result.names.shown(family[:MEMBERS])) for family in families[:FAMILIES]],
        "obstacle": obstacle,
        "trials": trials,
        "under_both": trials and result.names.shown(trials.other_distance.rejected),
        "checks": trials and conclusions.under_checks(result, trials),
        "dimension": wording.dimension(facts.fiber_median, facts),
        "histograms": svg.histograms(dimensions),
        "explorer": explorer(result, maps.tsne_layout(result) if tsne else None, part.paper, health),
        "second_opinion": part.paper and conclusions.second_opinion(result, part.paper),
        "methods": wording.methods(facts),
    }


def _example(result: ResultData) -> dict[str, str] | None:
    """The rejected token that the opening names."""
    if result.rejected.empty:
        return None
    token = opening.example_of_rejection(result)
    (said,) = sentences_about(result, [token])
    return {"name": result.names.shown([token])[0], "reason": said.reason, "figure": curve_figure(result, token)}
