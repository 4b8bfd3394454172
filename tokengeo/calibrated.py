"""A detector of slope changes whose false-alarm rate is the one that it states.

In a random sample of locally constant density and dimension d, the spacings k · log(r[k+1] / r[k]) are
independent and exponential with rate d. So of two adjacent sums of W spacings, the outer one's share is
Beta(W, W), whatever d is. A small share means that the slope rose.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from .curves import Strata, rises

SMALLEST_WINDOW = 8
MOST_TIES = 0.02  # share of a curve's spacings
MOST_RANK_SHARE = 0.1  # of the points; past it, curvature passes for a change of slope


@dataclass(frozen=True)
class Scan:
    """Each point's strongest rise (column 0) and strongest fall (column 1) of the slope."""

    p: np.ndarray  # two-sided, after Bonferroni over every position and width
    rank: np.ndarray


def spacings(radii: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    low, high = ranks
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.arange(low, high - 1) * np.log(radii[..., low + 1 : high] / radii[..., low : high - 1])


def window_positions(count: int) -> dict[int, np.ndarray]:
    """Widths 8, 16, 32, … up to half of `count` spacings, each with the places where its two windows meet."""
    widths = [SMALLEST_WINDOW << power for power in range((count // (2 * SMALLEST_WINDOW)).bit_length())]
    return {width: np.arange(width, count - width + 1, width // 4) for width in widths}


def tied(radii: np.ndarray, ranks: tuple[int, int]) -> np.ndarray:
    """Which curves climb in steps, as those of duplicated or gridded points do. They get no verdict."""
    gaps = spacings(radii, ranks)
    equal = (gaps <= 1e-12 * np.arange(ranks[0], ranks[1] - 1)).mean(axis=1) > MOST_TIES
    # Rounding hides a grid's ties, but not its steps. By chance, 1 spacing in 101 is a hundredth of the last.
    steps = (100 * gaps[:, 1:] < gaps[:, :-1]).sum(axis=1) > stats.binom.isf(1e-7, gaps.shape[1], 1 / 101)
    return equal | steps | ~np.isfinite(gaps).all(axis=1)


def scan(radii: np.ndarray, ranks: tuple[int, int]) -> Scan:
    gaps = np.where(tied(radii, ranks)[:, None], 1.0, spacings(radii, ranks))
    sums = np.column_stack([np.zeros(len(gaps)), gaps.cumsum(axis=1)])
    positions = window_positions(gaps.shape[1])
    tests = sum(map(len, positions.values()))
    best, rank = np.ones((len(gaps), 2)), np.zeros((len(gaps), 2), int)
    for width, at in positions.items():
        inner, outer = sums[:, at] - sums[:, at - width], sums[:, at + width] - sums[:, at]
        with np.errstate(invalid="ignore"):
            shares = np.nan_to_num(np.stack([outer, inner], axis=1) / (inner + outer)[:, None], nan=0.5)
        p = 2 * tests * special.betainc(width, width, shares.min(axis=2))
        rank = np.where(p < best, ranks[0] + at[shares.argmin(axis=2)], rank)
        best = np.minimum(p, best)
    return Scan(best, rank)


def find_strata(radii: np.ndarray, ranks: tuple[int, int], alpha: float, max_strata: int) -> tuple[Strata, np.ndarray]:
    """Cut each curve at its strongest rise and fall, where p < alpha. Also say which cuts are the rises."""
    low, high = ranks
    found = scan(radii, ranks)
    weaker_twin = (found.rank[:, :1] == found.rank[:, 1:]) & (found.p.argmin(axis=1)[:, None] != np.arange(2))
    cuts = np.where((found.p < alpha) & ~weaker_twin, found.rank, high - 1)
    order = cuts.argsort(axis=1, kind="stable")
    cuts, p = np.take_along_axis(cuts, order, axis=1), np.take_along_axis(found.p, order, axis=1)
    edges = np.column_stack([np.full(len(cuts), low), cuts, np.full(len(cuts), high - 1)])
    starts, stops = edges[:, :-1], edges[:, 1:]

    gaps = spacings(radii, ranks)
    usable, rank = np.isfinite(gaps), np.arange(low, high - 1)
    strata, is_rise = Strata.none(len(radii), max_strata), np.zeros((len(radii), max_strata), bool)
    for stratum in range(min(max_strata, 3)):
        inside = usable & (starts[:, stratum, None] <= rank) & (rank < stops[:, stratum, None])
        total = np.where(inside, gaps, 0).sum(axis=1)
        # The maximum-likelihood rate of the stratum's spacings.
        strata.dimension[:, stratum] = inside.sum(axis=1) / np.where(total > 0, total, np.nan)
        strata.first_rank[:, stratum] = np.where(starts[:, stratum] < high - 1, starts[:, stratum], -1)
        if stratum < 2:
            ends = stops[:, stratum] < high - 1
            strata.p[ends, stratum] = p[ends, stratum]
            is_rise[:, stratum] = ends & (order[:, stratum] == 0)
    strata.rose[:] = is_rise & rises(strata.dimension)
    return strata, is_rise
