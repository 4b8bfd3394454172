"""Signs in an embedding that training missed a row. None is a verdict: only the model can give that."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tokengeo.core.copies import sketch
from tokengeo.core.counting.centring import Centring, at_unit_length, take
from tokengeo.core.support.blocks import of_each_block, spans
from tokengeo.data.cloud import rounded

SAME = 1e-3  # as a share of a trained row's distance from the mean
TRAINED = 0.95  # the quantile of those distances that stands for a trained row, since most rows may be untrained
NEAR, NEAR_SPREADS = 0.5, 4  # a row is near the mean under this share of the median, and so many quartile ratios below
FEWEST_COORDINATES = 8  # in fewer, rows come that close by chance
CHANCE = 1e-3  # that a random row seems related to any of the others
FEWEST_ALIKE = 8  # random rows of one length, to make a cohort
BLOCK = 256  # rows
LEEWAY = 5  # standard errors of a random row's length
OVER_CHANCE = 2  # as a ratio of variances


class Sign(StrEnum):
    """From the strongest."""

    ZERO = "zero"
    MEAN = "at the mean"
    EQUAL = "equal to another"
    RANDOM = "like a random start"
    CLUMP = "in the clump"
    NEAR_MEAN = "near the mean"
    FRINGE = "beside the clump"


AT_START = (Sign.ZERO, Sign.MEAN, Sign.RANDOM)  # where rows begin, and do not stay once they are trained
UNMOVED = (Sign.ZERO, Sign.MEAN, Sign.EQUAL, Sign.RANDOM)
OF_HEAD = "output row "  # before a sign that is found in the output embedding


class Start(NamedTuple):
    """What is known of how a model's rows began."""

    spreads: list[float]  # the standard deviations that a new row may get
    added: list[int]  # the rows of tokens that were added


def find_signs(points: np.ndarray, start: Start | None) -> dict[str, np.ndarray]:
    """For each sign that needs no clump, which rows have it; and under `twin`, the first row that each is equal to.

    Points that are no model's have no `start`.
    """
    scale = Centring.around(points).scale
    mean = sum(of_each_block(points, lambda _, block: (scale * block.astype(float)).sum(axis=0) / len(points)))
    from_mean = _distances(points, Centring(scale, np.asarray(mean)))
    from_origin = _distances(points, Centring(scale, np.zeros(points.shape[1])))
    same = SAME * np.quantile(from_mean, TRAINED)
    low, median, high = np.quantile(from_mean, [0.25, 0.5, 0.75])
    is_short = from_mean < min(NEAR, (low / (high or 1)) ** NEAR_SPREADS) * median
    if points.shape[1] < FEWEST_COORDINATES:
        same, is_short = 0, np.zeros_like(is_short)
    is_coarse = np.array_equal(rounded(points[:BLOCK], "bfloat16"), points[:BLOCK])
    rounding = min(2**-8 * np.linalg.norm(mean), 10 * same) if is_coarse else 0  # of the mean, when it was stored
    twin = _first_equal(points, scale, same)
    spreads = from_origin / scale / np.sqrt(points.shape[1])
    return {
        Sign.ZERO: from_origin <= same,
        Sign.MEAN: from_mean <= max(same, rounding),
        Sign.EQUAL: np.bincount(twin, minlength=len(twin))[twin] > 1,
        Sign.RANDOM: _at_random_start(points, spreads, start) if start else np.zeros_like(is_short),
        Sign.NEAR_MEAN: is_short,
        "twin": twin,
    }


def _distances(points: np.ndarray, centre: Centring) -> np.ndarray:
    return np.concatenate(of_each_block(points, lambda _, block: np.linalg.norm(centre.apply(block), axis=1)))


def _first_equal(points: np.ndarray, scale: float, same: float) -> np.ndarray:
    """No two rows are farther apart in the sketch than they are, so it misses no pair."""
    from scipy.spatial import KDTree

    distinct, firsts, places = np.unique(sketch(points), axis=0, return_index=True, return_inverse=True)
    tree = KDTree(distinct)
    close = np.flatnonzero(tree.query(distinct, [2], distance_upper_bound=same)[0][:, 0] < np.inf)
    leader = firsts.copy()
    is_free = np.ones(len(distinct), bool)
    for at in close[firsts[close].argsort()]:
        if is_free[at]:
            near = np.array(tree.query_ball_point(distinct[at], same))
            near = near[is_free[near]]
            gaps = scale * take(points, firsts[near]).astype(float) - scale * points[firsts[at]].astype(float)
            near = near[np.linalg.norm(gaps, axis=1) <= same]
            leader[near] = firsts[at]
            is_free[near] = False
    return leader[places]


def _at_random_start(points: np.ndarray, spreads: np.ndarray, start: Start) -> np.ndarray:
    """Unrelated to every other row, as a rare token's can be; and as long as an added row begins, or in a cohort."""
    rows = _unrelated(points, np.flatnonzero(spreads > 0))
    in_errors = np.sqrt(2 * points.shape[1])  # turns a log spread into standard errors of a random row's
    lengths = in_errors * np.log(spreads[rows])
    is_as_begun = (abs(lengths[:, None] - in_errors * np.log(start.spreads)) < LEEWAY).any(axis=1)
    found = [np.intersect1d(rows[is_as_begun], start.added), *_cohorts(points, rows, lengths)]
    return np.isin(np.arange(len(points)), np.concatenate(found))


def _cohorts(points: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Groups whose lengths and directions differ just as chance has it. Weight decay shortens all unseen rows alike."""
    while len(rows) >= FEWEST_ALIKE:
        ordered = np.sort(lengths)
        following = np.searchsorted(ordered, ordered + LEEWAY) - np.arange(len(ordered))
        is_alike = abs(lengths - ordered[following.argmax()] - LEEWAY / 2) < LEEWAY
        if (count := is_alike.sum()) < FEWEST_ALIKE:
            return
        total = at_unit_length(take(points, rows[is_alike])).sum(axis=0)
        if lengths[is_alike].var() < OVER_CHANCE and total @ total < OVER_CHANCE * count:
            yield rows[is_alike]
        rows, lengths = rows[~is_alike], lengths[~is_alike]


def _unrelated(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those whose cosine with every other row is one that chance allows. Most are ruled out by the first few blocks."""
    from scipy.special import betaincinv

    # The squared cosine of a random direction with a fixed one is Beta(1/2, (width − 1)/2).
    limit = np.sqrt(1 - betaincinv((points.shape[1] - 1) / 2, 1 / 2, 2 * CHANCE / len(points)))
    units = np.concatenate(of_each_block(points, lambda _, block: at_unit_length(block).astype(np.float32)))
    for others in np.array_split(np.random.default_rng(0).permutation(len(points)), 1 + len(points) // BLOCK):
        is_left = np.ones(len(rows), bool)
        for span in spans(len(rows), 4096):
            cosines = units[rows[span]] @ units[others].T
            is_left[span] = ((cosines < limit) | (rows[span, None] == others)).all(axis=1)
        rows = rows[is_left]
    return rows
