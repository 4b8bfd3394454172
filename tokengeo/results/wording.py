"""A result in sentences. `explain`, the commands and the explorer all say these, so that they cannot disagree."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from .data import ResultData

GROUPS = ("Nearest", "Just inside the boundary", "Just outside it")
NEAREST, EITHER_SIDE = 6, 5  # how many neighbours those groups name
HUB_WINDOW = 10  # ranks on either side of a calibrated boundary in which hubs are looked for
FEWEST_HUBS = 8  # that make a step in a curve
TIED = "It has no verdict, since its radii are tied, as they are on a grid or in rounded values."
CAUTION = (
    "A rejection shows that the counts follow no single power law. It need not mark a singularity: a tight "
    "family of points in a smooth space gives one too."
)


class Stratum(NamedTuple):
    first_rank: int
    dimension: str
    p: str  # after Holm, of the boundary that ends it; empty if none does


@dataclass(frozen=True)
class Reading:
    """One tested token. `groups` has the token ids for each of `GROUPS` that applies."""

    verdict: str
    strata: list[Stratum]
    boundary: str
    groups: list[list[int]]


def short_number(value: float | None) -> str:
    if value is None or value != value:
        return "unknown"
    digits, _, power = (f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}").partition("e")
    return f"{digits}e{int(power)}" if power else digits


def probability(p: float) -> str:
    """Rounded up to two digits, so that a p over α never reads as one under it."""
    if not 1e-300 <= p < 1:
        return "= 1" if p >= 1 else "< 1e-300"
    unit = 10.0 ** (math.floor(math.log10(p)) - 1)
    return f"= {short_number(math.ceil(p / unit - 1e-9) * unit)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def method_of(summary: Mapping[str, Any]) -> str:
    """Such as "the calibrated method at α = 0.001, without 64 hubs"."""
    name = "the paper's" if summary["method"] == "paper" else "the calibrated"
    metric = " with cosine distance" if summary["metric"] == "cosine" else ""
    hubs = len({*summary.get("hubs", ())} & {*summary["exclude"]})
    counts = {"hub": hubs, "excluded token": len(summary["exclude"]) - hubs}
    left_out = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"{name} method{metric} at α = {summary['alpha']:g}" + (f", without {left_out}" if left_out else "")


def source_of(summary: Mapping[str, Any]) -> str:
    """A file or a folder goes by its own name alone, since a report is for sending."""
    path = PurePath(summary["model"])
    name = path.name if path.is_absolute() or summary["revision"] is None else summary["model"]
    kinds = {"hidden states": f", layer {summary.get('layer')}", "probed": ", probed", "output embedding": ", output"}
    return f"{name}{kinds.get(summary['kind'], '')}"


def description(summary: Mapping[str, Any]) -> str:
    low, high = summary["ranks"]
    revision = f", at revision {summary['revision'][:10]}" if summary["revision"] else ""
    return (
        f"The source has {summary['points'] + len(summary['exclude']):,} points in {summary['latent_dimension']:,} "
        f"dimensions ({summary['kind']}{revision}). The test used ranks {low} to {high - 1}, {summary['metric']} "
        f"distance and {summary['precision']} precision."
    )


def findings(result: ResultData) -> list[str]:
    summary, bundles, tied = result.summary, result.tokens.rejects_bundle.sum(), is_tied(result).sum()
    also = f", and the fiber bundle hypothesis at {bundles:,} of those" if summary["manifold_tokens"] else ""
    return [
        f"Under {method_of(summary)}, the manifold hypothesis is rejected at {summary['manifold_tokens']:,} of "
        f"{counted(summary['tokens'] - tied, 'token')}{also}.",
        f"The median fiber dimension is {short_number(summary['fiber_median'])}.",
        *uncounted(result),
    ]


def uncounted(result: ResultData) -> Iterator[str]:
    if tied := is_tied(result).sum():
        yield f"There is no verdict at {counted(tied, 'other token')} with tied radii."
    if copies := result.summary.get("duplicates"):
        yield f"Equal rows were counted once, which gives {counted(copies, 'duplicate')} the verdict of an earlier row."


def is_tied(result: ResultData) -> np.ndarray:
    """Which tested tokens the detector could not judge. Early formats do not say."""
    return result.tokens.score.isna().to_numpy() if "score" in result.tokens else np.zeros(len(result.tokens), bool)


def verdict(p_manifold: float, p_bundle: float, alpha: float) -> str:
    if math.isnan(p_manifold):
        return TIED
    manifold = f"the manifold hypothesis (p {probability(p_manifold)})"
    bundle = f"the fiber bundle hypothesis (p {probability(p_bundle)})"
    if p_bundle < alpha:
        return f"It rejects both {manifold} and {bundle}."
    if p_manifold < alpha:
        return f"It rejects {manifold}, but not {bundle}."
    return f"It rejects neither {manifold} nor {bundle}."


def papers_verdict(p_manifold: float, p_bundle: float, alpha: float) -> str:
    """To stand after the calibrated verdict."""
    return verdict(p_manifold, p_bundle, alpha).replace("It", "Under the paper's method it", 1)


def short_verdict(result: ResultData, token_id: int) -> str:
    rows = result.tokens[result.tokens.token_id == token_id]
    if rows.empty:
        return status(result.summary, token_id)
    if math.isnan((row := rows.iloc[0]).get("score", 0)):
        return "no verdict"
    outcome = "rejects both" if row.rejects_bundle else "rejects manifold" if row.rejects_manifold else "no rejection"
    return f"{outcome} (p {probability(row.p_manifold)})"


def status(summary: Mapping[str, Any], token_id: int) -> str:
    """Why a token has no row in the result."""
    if token_id not in summary["exclude"]:
        return "not tested"
    return "left out as a hub" if token_id in summary.get("hubs", ()) else "excluded"


def no_verdict(summary: Mapping[str, Any], token_id: int) -> str:
    return f"It was {status(summary, token_id)}, so it has no verdict."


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


def readings(result: ResultData, rows: np.ndarray) -> Iterator[Reading]:
    """For these rows of `result.tokens`, which must ascend."""
    tokens, summary = result.tokens.iloc[rows], result.summary
    columns = ["token_id", "first_rank", "dimension", "p", "p_adjusted"]
    strata = result.strata.loc[result.strata.token_id.isin(tokens.token_id), columns].itertuples(index=False)
    by_token = {token: list(group) for token, group in groupby(strata, lambda stratum: stratum.token_id)}
    near = None if result.neighbour_ids is None else result.neighbour_ids[rows]
    is_hub = None if near is None else np.isin(near, summary["hubs"])
    tied = is_tied(result)[rows]
    for at, token in enumerate(tokens[["token_id", "p_manifold", "p_bundle"]].itertuples(index=False)):
        own = by_token[token.token_id]
        rank, boundary = _strongest_boundary(own, summary)
        groups = [] if near is None else [near[at, 1 : NEAREST + 1].tolist()]
        if rank is not None and near is not None and is_hub is not None:
            groups += [near[at, max(1, rank - EITHER_SIDE) : rank].tolist(), near[at, rank:][:EITHER_SIDE].tolist()]
            boundary += f" {_part_of_hubs(np.flatnonzero(is_hub[at]), rank, summary)}"
        shown = [
            Stratum(each.first_rank, short_number(each.dimension), probability(each.p_adjusted) if each.p < 1 else "")
            for each in own
        ]
        said = verdict(token.p_manifold, token.p_bundle, summary["alpha"])
        yield Reading(TIED, shown, "", groups) if tied[at] else Reading(said, shown, boundary, groups)


def _strongest_boundary(strata: list[Any], summary: Mapping[str, Any]) -> tuple[int | None, str]:
    at = min(range(len(strata)), key=lambda at: (strata[at].p_adjusted, strata[at].p))
    if strata[at].p == 1:
        return None, "The detector found no change of slope."
    if at + 1 == len(strata):
        return None, "Its strongest boundary ends the last stratum that max_strata allows, and is not placed."
    inner, outer = strata[at : at + 2]
    change = "rises" if outer.dimension > inner.dimension else "falls"
    weak = "" if inner.p_adjusted < summary["alpha"] else ", by no more than chance allows among so many tests"
    return outer.first_rank, f"Its strongest boundary is at rank {outer.first_rank}, where the slope {change}{weak}."


def _part_of_hubs(hub_ranks: np.ndarray, rank: int, summary: Mapping[str, Any]) -> str:
    """Whether the hubs made a boundary. The paper's windows reach two widths from it, so look as far as they do."""
    if len(hub_ranks) < FEWEST_HUBS:
        return "It is not the arrival of the hubs."
    reach = 2 * summary["window"] + 1 if summary["method"] == "paper" else HUB_WINDOW
    passed, lie = (hub_ranks < rank).mean(), f"the hubs, which lie at ranks {hub_ranks[0]} to {hub_ranks[-1]}"
    if (abs(hub_ranks - rank) <= reach).sum() < 2:
        return f"It is not the arrival of {lie}."
    place = "is the arrival of" if passed < 0.2 else "is the end of" if passed > 0.8 else "falls among"
    return f"It {place} {lie}, and so says little about this token."
