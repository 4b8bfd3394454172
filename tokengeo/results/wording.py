"""Numbers, sources and settings in words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np

from .data import ResultData

STEEPEST = 1.25  # times the number of coordinates; up to this, sampling alone explains a slope
PAPER = "Robinson, Dey and Chiang (2025), “Token embeddings violate the manifold hypothesis”, arXiv:2504.01002"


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


def dimension(value: float | None, summary: Mapping[str, Any]) -> str:
    is_too_steep = value is not None and value > STEEPEST * summary["latent_dimension"]
    return short_number(value) + (f" ({too_steep(summary)})" if is_too_steep else "")


def too_steep(summary: Mapping[str, Any]) -> str:
    return f"more than the space's own {summary['latent_dimension']:,}, as neighbours at nearly one distance give"


def joined(parts: Iterable[str]) -> str:
    """`a, b and c`."""
    *most, last = list(parts) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def such_as(names: Sequence[str]) -> str:
    return joined(f"“{name[:30]}…”" if len(name) > 30 else f"“{name}”" for name in names)


def listed(names: Sequence[str]) -> str:
    return ("  |  " if any(" " in name for name in names) else "  ").join(names)


def as_code(names: Sequence[str]) -> str:
    return " ".join(f'<code class="token">{escape(name)}</code>' for name in names)


def as_html_list(groups: Mapping[str, list[str]]) -> str:
    return f"<ul>{''.join(f'<li>{title}: {as_code(names)}</li>' for title, names in groups.items())}</ul>"


def is_vocabulary(summary: Mapping[str, Any]) -> bool:
    """Whether the points are a model's own token vectors, where a clump means too little training."""
    return summary["kind"].endswith("embedding")


def probability(p: float) -> str:
    """Rounded up to two digits, so that a p over α never reads as one under it."""
    if not 1e-300 <= p < 1:
        return "= 1" if p >= 1 else "< 1e-300"
    unit = 10.0 ** (math.floor(math.log10(p)) - 1)
    return f"= {short_number(math.ceil(p / unit - 1e-9) * unit)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def method_of(summary: Mapping[str, Any]) -> str:
    """Such as "the calibrated method at α = 0.001, without the clump of 64"."""
    name = "the paper's" if summary["method"] == "paper" else "the calibrated"
    metric = " with cosine distance" if summary["metric"] == "cosine" else ""
    hubs = len({*summary.get("hubs", ())} & {*summary["exclude"]})
    parts = [f"the clump of {hubs:,}"] if hubs else []
    if others := len(summary["exclude"]) - hubs:
        parts.append(counted(others, "excluded token"))
    left_out = " and ".join(parts)
    return f"{name} method{metric} at α = {summary['alpha']:g}" + (f", without {left_out}" if left_out else "")


def source_of(summary: Mapping[str, Any]) -> str:
    """A file or a folder goes by its own name alone, since a report is for sending."""
    path = PurePath(summary["model"])
    name = path.name if path.is_absolute() or summary["revision"] is None else summary["model"]
    kinds = {"hidden states": f", layer {summary.get('layer')}", "probed": ", probed", "output embedding": ", output"}
    return f"{name}{kinds.get(summary['kind'], '')}"


def methods(summary: Mapping[str, Any]) -> str:
    """A paragraph for a paper."""
    (low, high), total = summary["ranks"], summary["points"] + len(summary["exclude"])
    revision = f" at revision {summary['revision']}" if summary["revision"] else ""
    revision += f", served in {summary['served_precision']} precision" if "served_precision" in summary else ""
    sampled = "" if summary.get("sample_seed") is None else f" (a random sample, with seed {summary['sample_seed']})"
    detector = "is tokengeo's own variant, and compares the neighbours' spacings in adjacent windows by a beta test"
    if summary["method"] == "paper":
        detector = f"compares the slopes in two windows of {summary['window']} ranks by Welch's t-test"
    return (
        f"We tested the manifold and fiber bundle hypotheses at {summary['tokens']:,} of the {total:,} points of "
        f"{source_of(summary)}{revision} ({summary['kind']}, {summary['latent_dimension']:,} coordinates, "
        f"{summary['precision']} precision){sampled}. Around each we counted the exact neighbours of ranks {low} to "
        f"{high - 1} by {summary['metric'].replace('eucl', 'Eucl')} distance, and looked for changes in the slope of "
        f"log count against log radius, with at most {summary['max_strata']} strata. We used {method_of(summary)}. It "
        f"{detector}. Holm's correction ran over {summary['holm_family']}. The test follows {PAPER}, as implemented "
        f"in tokengeo {summary['version']}."
    )


def uncounted(result: ResultData) -> Iterator[str]:
    if tied := is_tied(result).sum():
        yield f"There is no verdict at {counted(tied, 'other token')} with tied radii."
    if copies := result.summary.get("duplicates"):
        yield f"Equal rows were counted once, which gives {counted(copies, 'duplicate')} the verdict of an earlier row."


def is_tied(result: ResultData) -> np.ndarray:
    """Which tested tokens the detector could not judge. Early formats do not say."""
    return result.tokens.score.isna().to_numpy() if "score" in result.tokens else np.zeros(len(result.tokens), bool)


def status(summary: Mapping[str, Any], token_id: int) -> str:
    """Why a token has no row in the result."""
    if token_id not in summary["exclude"]:
        return "not tested"
    return "left out as a hub" if token_id in summary.get("hubs", ()) else "excluded"


def lacks(result: ResultData) -> str:
    """What an earlier format, or a save without curves, did not keep. Empty if nothing is missing."""
    if result.radii is not None:
        return ""
    if "score" in result.tokens:
        return "This result was saved without its curves and neighbours. Run fibertest again to get them."
    said = "This result was saved in an earlier format, without its curves and neighbours, hubs and scores."
    if result.summary["method"] == "calibrated":
        said += " Its boundaries are only the centres of windows."
    return f"{said} Run fibertest again to get them."
