"""Where a curve's slope changes: the likeliest split of its spacings into runs with one exponential rate each."""

import numpy as np

RISE, FALL = 0, 1


def log_likelihood(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Of `count` exponential values that add up to `total`, at their best rate, less a term that no split changes."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(total > 0, count * np.log(count / total), -np.inf)


def running_sums(gaps: np.ndarray) -> np.ndarray:
    """Column k is the sum of the first k spacings."""
    return np.column_stack([np.zeros(len(gaps)), gaps.cumsum(axis=1)])


def likeliest_cuts(gaps: np.ndarray, real: np.ndarray, stronger: np.ndarray) -> np.ndarray:
    """How many spacings come before each row's rise (column 0) and fall (column 1); all of them if it is not `real`.

    The `stronger` change is placed first, then the weaker beside it, and then the stronger again.
    """
    rows, end, sums = np.arange(len(gaps)), gaps.shape[1], running_sums(gaps)
    weaker = 1 - stronger
    cuts = np.full(real.shape, end)
    for kind, other_kind in [(stronger, weaker), (weaker, stronger), (stronger, weaker)]:
        best = _best_cut(sums, cuts[rows, other_kind], should_rise=kind == RISE)
        cuts[rows, kind] = np.where(real[rows, kind], best, end)
    _close_in_on_voids(cuts, gaps, real[:, RISE])
    return cuts


def _close_in_on_voids(cuts: np.ndarray, gaps: np.ndarray, has_rise: np.ndarray) -> None:
    """A void is one spacing that outweighs all the others of the run that ends at the rise. The cuts move to it.

    So an island's thinning rim stays with the island, and the first arrivals with what lies beyond.
    """
    falls_first = cuts[:, FALL] < cuts[:, RISE]
    start, places = np.where(falls_first, cuts[:, FALL], 0), np.arange(gaps.shape[1])
    run = np.where((start[:, None] <= places) & (places < cuts[:, [RISE]]), gaps, 0)
    void = run.argmax(axis=1)
    has_void = has_rise & (2 * run.max(axis=1) > run.sum(axis=1))
    cuts[has_void, RISE] = void[has_void] + 1
    cuts[has_void & falls_first, FALL] = void[has_void & falls_first]


def _best_cut(sums: np.ndarray, other: np.ndarray, should_rise: np.ndarray) -> np.ndarray:
    """The place that gains most likelihood, given the `other` cut, among those where the rate moves as it should."""
    end = sums.shape[1] - 1
    place, other = np.arange(1, end), other[:, None]
    # Each place splits the run that it lies in: the one before the other cut, or the one after.
    start, stop = np.where(place < other, 0, other), np.where(place < other, other, end)
    inner_count, inner_sum = place - start, sums[:, 1:-1] - np.take_along_axis(sums, start, axis=1)
    outer_count, outer_sum = stop - place, np.take_along_axis(sums, stop, axis=1) - sums[:, 1:-1]

    apart = log_likelihood(inner_count, inner_sum) + log_likelihood(outer_count, outer_sum)
    together = log_likelihood(stop - start, inner_sum + outer_sum)
    with np.errstate(invalid="ignore"):
        gain = np.nan_to_num(apart - together, nan=-np.inf, neginf=-np.inf)

    rate_rises = outer_count * inner_sum > inner_count * outer_sum
    gain = np.where(rate_rises == should_rise[:, None], gain, np.minimum(gain, -1))  # a true gain is never negative
    return place[gain.argmax(axis=1)]
