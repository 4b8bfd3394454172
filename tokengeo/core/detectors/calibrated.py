"""A detector of slope changes whose false-alarm rate is the one that it states.

In a random sample of locally constant density and dimension d, the spacings k · log(r[k+1] / r[k]) are
independent and exponential with rate d. So of two adjacent sums of W spacings, the outer one's share is
Beta(W, W), whatever d is. A small share means that the slope rose. `find_strata` is the way in:
`scan` looks for such shares, and `splits` places the changes. The book's chapter "An honest p-value" derives it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd
from scipy import special

from .curves import CALIBRATED_STRATA, SMALLEST_WINDOW, Strata, centred_slopes, rises
from .splits import FALL, RISE, likeliest_cuts, running_sums

TINY = np.finfo(float).tiny
MOST_TIES = 0.02  # share of a curve's spacings


@dataclass(frozen=True)
class Scan:
    """Each point's strongest rise (column 0) and strongest fall (column 1) of the slope."""

    p: np.ndarray  # two-sided, after Bonferroni over every position and width
    rank: np.ndarray  # where those two windows meet
    score: np.ndarray  # −log₁₀ of the lesser p, neither capped at 1 nor lost below float64's range


def spacings(radii: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    low, high = ranks
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.arange(low, high - 1) * np.log(radii[..., low + 1 : high] / radii[..., low : high - 1])


def window_positions(count: int) -> dict[int, np.ndarray]:
    """Widths 8, 16, 32, … up to half of `count` spacings, each with the places where its two windows meet."""
    widths = takewhile(lambda width: 2 * width <= count, (SMALLEST_WINDOW * 2**power for power in range(64)))
    return {width: np.arange(width, count - width + 1, width // 4) for width in widths}


def tied(radii: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    """Which curves climb in steps, as those of duplicated or gridded points do. They get no verdict."""
    spacing = spacings(radii, ranks)
    equal = (spacing <= 1e-12 * np.arange(ranks[0], ranks[1] - 1)).mean(axis=1) > MOST_TIES
    # Rounding hides a grid's ties, but not its steps. By chance, 1 spacing in 101 is a hundredth of the last.
    steps = (100 * spacing[:, 1:] < spacing[:, :-1]).sum(axis=1)
    chance = special.bdtrc(steps - 1, spacing.shape[1], 1 / 101)  # of so many or more
    return equal | (chance <= 1e-7) | ~np.isfinite(spacing).all(axis=1)


def _shares(sums: np.ndarray, width: int, at: np.ndarray) -> np.ndarray:
    """For windows that meet `at` these places, the share that is small at a `RISE`, or a `FALL`."""
    inner, outer = sums[:, at] - sums[:, at - width], sums[:, at + width] - sums[:, at]
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.stack([outer, inner], axis=1) / (inner + outer)[:, None], nan=0.5)


def _testable_spacings(radii: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    return np.where(tied(radii, ranks)[:, None], 1.0, spacings(radii, ranks))


def _log_beta_tail(width: int, share: np.ndarray) -> np.ndarray:
    """log P(Beta(W, W) < share). Where that underflows, the first term of its series stands in."""
    tail = special.betainc(width, width, share)
    share = share.clip(min=TINY)
    first_term = width * np.log(share * (1 - share)) - np.log(width) - special.betaln(width, width)
    return np.where(tail > TINY, np.log(tail.clip(min=TINY)), first_term)


def scan(radii: np.ndarray, ranks: tuple[int, int]) -> Scan:
    """Slide two windows of each width along every curve, and keep the least p of each kind."""
    spacing = _testable_spacings(radii, ranks)
    positions = window_positions(spacing.shape[1])
    tests = sum(map(len, positions.values()))
    least_p = np.ones((len(spacing), 2))
    rank = np.zeros((len(spacing), 2), int)
    sums = running_sums(spacing)
    least_log_tail = np.zeros(len(spacing))
    for width, at in positions.items():
        shares = _shares(sums, width, at)
        least_share = shares.min(axis=2)
        p = 2 * tests * special.betainc(width, width, least_share)
        rank = np.where(p < least_p, ranks[0] + at[shares.argmin(axis=2)], rank)
        least_p = np.minimum(p, least_p)
        least_log_tail = np.minimum(least_log_tail, _log_beta_tail(width, least_share.min(axis=1)))
    return Scan(least_p, rank, -np.log10(2 * tests) - least_log_tail / np.log(10))


def trace(radii: np.ndarray, first_ranks: Sequence[int], high: int) -> pd.DataFrame:
    """Every comparison along one curve: the outer window's `share`, and `p` after Bonferroni."""
    ranks = first_ranks[0], high
    slopes = centred_slopes(radii[ranks[0] : high], np.arange(*ranks))
    spacing = _testable_spacings(radii[None], ranks)
    positions = window_positions(spacing.shape[1])
    tests = sum(map(len, positions.values()))
    tables = []
    for width, at in positions.items():
        (shares,) = _shares(running_sums(spacing), width, at)
        p = (2 * tests * special.betainc(width, width, shares.min(axis=0))).clip(max=1)
        rank = ranks[0] + at
        place = {"stratum": np.searchsorted(first_ranks, rank, "right") - 1, "rank": rank, "radius": radii[rank]}
        tables.append(pd.DataFrame({**place, "slope": slopes[at], "p": p, "width": width, "share": shares[0]}))
    return pd.concat(tables, ignore_index=True)


def find_strata(radii: np.ndarray, ranks: tuple[int, int], alpha: float) -> Strata:
    """Cut each curve at its strongest rise and fall, where p < alpha."""
    found = scan(radii, ranks)
    spacing = spacings(radii, ranks)
    end = spacing.shape[1]  # a cut here is no cut
    cuts = _cuts(found, spacing, alpha)

    # So far the rise comes first. Put the two in their order along the curve.
    kinds = cuts.argsort(axis=1, kind="stable")
    cuts, p = np.take_along_axis(cuts, kinds, axis=1), np.take_along_axis(found.p, kinds, axis=1)
    edges = np.column_stack([np.zeros(len(cuts), int), cuts, np.full(len(cuts), end)])

    strata = Strata.none(len(radii), CALIBRATED_STRATA)
    for stratum in range(CALIBRATED_STRATA):
        start, stop = edges[:, stratum], edges[:, stratum + 1]
        exists, has_boundary = start < end, stop < end
        strata.first_rank[exists, stratum] = ranks[0] + start[exists]
        strata.dimension[:, stratum] = _rate(spacing, start, stop)
        if stratum < 2:  # the third has no boundary
            strata.p[has_boundary, stratum] = p[has_boundary, stratum]
            strata.tested_as_rise[:, stratum] = has_boundary & (kinds[:, stratum] == RISE)
    strata.rose[:] = strata.tested_as_rise & rises(strata.dimension)
    strata.score[:] = found.score
    return strata


def _cuts(found: Scan, spacing: np.ndarray, alpha: float) -> np.ndarray:
    """The scan says whether a curve changes, and the likelihood says where."""
    stronger = found.p.argmin(axis=1)
    is_weaker = stronger[:, None] != np.array([RISE, FALL])
    at_one_place = found.rank[:, [RISE]] == found.rank[:, [FALL]]  # then only the stronger counts
    significant = (found.p < alpha) & ~(at_one_place & is_weaker)
    changes = significant.any(axis=1)
    cuts = np.full(significant.shape, spacing.shape[1])
    cuts[changes] = likeliest_cuts(spacing[changes], significant[changes], stronger[changes])
    return cuts


def _rate(spacing: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The maximum-likelihood rate of each row's spacings from `start` up to `stop`, which is their dimension."""
    places = np.arange(spacing.shape[1])
    inside = np.isfinite(spacing) & (start[:, None] <= places) & (places < stop[:, None])
    total = np.where(inside, spacing, 0).sum(axis=1)
    return inside.sum(axis=1) / np.where(total > 0, total, np.nan)
