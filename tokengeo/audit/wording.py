"""Numbers, sources and settings in words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain

from tokengeo.core.distance import CROWDED
from tokengeo.data.result import ResultData
from tokengeo.data.summary import Summary

STEEPEST = 1.25  # times the number of coordinates; up to this, sampling alone explains a slope
PAPER = "Robinson, Dey and Chiang (2025), “Token embeddings violate the manifold hypothesis”, arXiv:2504.01002"
METHOD_NAMES = {"paper": "the paper's method", "calibrated": "the calibrated method"}
DISTANCES = {"euclidean": "Euclidean distance", "cosine": "cosine distance", "angle": "angle about the centre"}
DETECTORS = {
    "paper": "compares the slopes in two windows of {window} ranks by Welch's t-test",
    "calibrated": "is tokengeo's own variant, and compares the neighbours' spacings in adjacent windows by a beta test",
}


def short_number(value: float | None) -> str:
    if value is None or value != value:
        return "unknown"
    digits, _, power = (f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}").partition("e")
    return f"{digits}e{int(power)}" if power else digits


def told_apart(*values: float) -> list[str]:
    """With as many digits as it takes for unequal values to look unequal."""
    longer = ([f"{value:.{digits}g}" for value in values] for digits in range(4, 18))
    forms = chain([list(map(short_number, values))], longer)
    return next(shown for shown in forms if len(set(shown)) == len(set(values)))


def dimension(value: float | None, facts: Summary) -> str:
    is_too_steep = value is not None and value > STEEPEST * facts.latent_dimension
    return short_number(value) + (f" ({too_steep(facts)})" if is_too_steep else "")


def too_steep(facts: Summary) -> str:
    return f"more than the space's own {facts.latent_dimension:,}, as neighbours at nearly one distance give"


def joined(parts: Iterable[str]) -> str:
    """`a, b and c`."""
    *most, last = list(parts) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def such_as(names: Sequence[str]) -> str:
    return joined(map(_quoted, names))


def _quoted(name: str) -> str:
    if len(name) > 3 and not name.strip("␣"):
        return f"{len(name)} spaces"
    return f"“{name[:30]}…”" if len(name) > 30 else f"“{name}”"


def listed(names: Sequence[str]) -> str:
    return ("  |  " if any(" " in name for name in names) else "  ").join(names)


def as_code(names: Sequence[str]) -> str:
    return " ".join(f'<code class="token">{escape(name)}</code>' for name in names)


def as_html_list(groups: Mapping[str, list[str]]) -> str:
    return f"<ul>{''.join(f'<li>{title}: {as_code(names)}</li>' for title, names in groups.items())}</ul>"


def probability(p: float) -> str:
    """Rounded up to two digits, so that a p over α never reads as one under it."""
    if not 1e-300 <= p < 1:
        return "= 1" if p >= 1 else "< 1e-300"
    unit = 10.0 ** (math.floor(math.log10(p)) - 1)
    return f"= {short_number(math.ceil(p / unit - 1e-9) * unit)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def method_of(facts: Summary, with_distance: bool = True) -> str:
    """Such as "the calibrated method at α = 0.001, with the clump of 64 set apart"."""
    method = facts.method
    metric = f" by {DISTANCES[method.metric]}," if with_distance and method.metric != "euclidean" else ""
    hubs = len({*facts.clump} & {*facts.exclude})
    parts = [f"the clump of {hubs:,}"] if hubs else []
    if others := len(facts.exclude) - hubs:
        parts.append(counted(others, "excluded token"))
    left_out = f", without {' and '.join(parts)}" if parts else ""
    apart = f", with the clump of {len(facts.apart):,} set apart" if facts.apart else ""
    return f"{METHOD_NAMES[method.name]}{metric} at α = {method.alpha:g}{apart}{left_out}"


def choice_of_distance(metric: str, crowding: float | None) -> str:
    """Why the test took its distance. Empty if it was told which."""
    if crowding is None:
        return ""
    filled = f"points near the centre fill {crowding:.0%} of the Euclidean neighbourhoods"
    if metric == "angle":
        return f"Distance goes by angle about the centre, since {filled}. Past {CROWDED:.0%}, lengths would decide."
    return f"Distance is Euclidean, since {filled}. Past {CROWDED:.0%}, it would go by angle about the centre."


def methods(facts: Summary) -> str:
    """A paragraph for a paper."""
    method = facts.method
    low, high = method.ranks
    revision = f" at revision {facts.revision}" if facts.revision else ""
    revision += f", served in {facts.served_precision} precision" if facts.served_precision else ""
    sampled = "" if facts.sample_seed is None else f" (a random sample, with seed {facts.sample_seed})"
    choice = choice_of_distance(method.metric, facts.crowding)
    distance = "" if choice else f" by {DISTANCES[method.metric]}"
    apart = " Points of the clump were tested against all, and the others without them." if facts.apart else ""
    return (
        f"We tested the manifold and fiber bundle hypotheses at {facts.tokens:,} of the {facts.size:,} points of "
        f"{facts.source}{revision} ({facts.kind}, {facts.latent_dimension:,} coordinates, {facts.precision} "
        f"precision){sampled}. {choice and f'{choice} '}Around each point we counted the exact neighbours of ranks "
        f"{low} to {high - 1}{distance}, and looked for changes in the slope of log count against log radius, with at "
        f"most {method.max_strata} strata. We used {method_of(facts, with_distance=False)}. It "
        f"{DETECTORS[method.name].format(window=method.window)}.{apart} Holm's correction ran over "
        f"{facts.holm_family}. The test follows {PAPER}, as implemented in tokengeo {facts.version}."
    )


def overview(result: ResultData) -> Iterator[str]:
    """The lines that a result prints as, in Python and in a terminal."""
    facts = result.facts
    layer = "" if facts.layer is None else f", layer {facts.layer}"
    yield f"{facts.model}{layer}: {facts.points:,} points in {facts.latent_dimension:,} dimensions"
    for role, names in (facts.columns or {}).items():
        if names:
            yield f"{role.replace('_', ' ')}: {', '.join(map(repr, names))}"
    if facts.quantisation:
        yield f"stored as {facts.quantisation}"
    method = facts.method
    settings = f"method {method.name}, precision {facts.precision}, alpha {method.alpha:g}"
    yield f"{settings}, Holm over {facts.holm_family}"
    if choice := choice_of_distance(method.metric, facts.crowding):
        yield choice
    elif method.metric != "euclidean":
        yield f"by {DISTANCES[method.metric]}"
    if facts.hubs is not None:
        treatment = "left out" if facts.exclude_rule else "set apart" if facts.hubs_apart else "left in"
        yield f"hubs {treatment}: {len(facts.hubs):,}"
    yield from uncounted(result)
    outside = f", {len(result.rejected):,} of them outside the clump" if facts.apart and facts.manifold_tokens else ""
    yield f"manifold rejections: {facts.manifold_rejects:,} in {facts.manifold_tokens:,} tokens{outside}"
    yield f"bundle rejections: {facts.fiber_rejects:,} fiber, {facts.base_rejects:,} base"
    medians = {"fiber": facts.fiber_median, "base": facts.base_median}
    known = [f"{median:.1f} {name}" for name, median in medians.items() if median is not None]
    yield f"median dimension: {', '.join(known) or 'none'}"
    if strongest := list(result.rejected.token[:5]):
        yield f"least p at: {', '.join(map(repr, strongest))}"


def uncounted(result: ResultData) -> Iterator[str]:
    if central := result.tokens.token_id.isin(result.facts.at_centre).sum():
        yield f"There is no verdict at {counted(central, 'point')} at the very centre, from where there is no angle."
    if tied := result.is_tied.sum() - central:
        yield f"There is no verdict at {counted(tied, 'other token')} with tied radii."
    if copies := result.facts.duplicates:
        yield f"Rows that are all but equal count once, so {counted(copies, 'duplicate')} took an earlier verdict."


def status(facts: Summary, token_id: int) -> str:
    """Why a token has no row in the result."""
    if token_id not in facts.exclude:
        return "not tested"
    return "left out as a hub" if token_id in facts.clump else "excluded"


def lacks(result: ResultData) -> str:
    """What an earlier format, or a save without curves, did not keep. Empty if nothing is missing."""
    if result.radii is not None:
        return ""
    if result.facts.hubs is not None:
        return "This result was saved without its curves and neighbours. Run fibertest again to get them."
    said = "This result was saved in an earlier format, without its curves, neighbours and hubs."
    if result.facts.method.name == "calibrated":
        said += " Its boundaries are only the centres of windows."
    return f"{said} Run fibertest again to get them."
