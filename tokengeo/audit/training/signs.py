"""Signs in an embedding that training missed a row. None is a verdict: only the model can give that."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from tokengeo.core.copies import sketch
from tokengeo.core.counting.centring import Centring, at_unit_length, take
from tokengeo.core.support.blocks import of_each_block, spans

SAME = 1e-3  # as a share of a trained row's distance from the mean
TRAINED = 0.95  # the quantile of those distances that stands for a trained row, since most rows may be untrained
NEAR, NEAR_SPREADS = 0.5, 4  # a row is near the mean under this share of the median, and so many quartile ratios below
CHANCE = 1e-3  # that a random row seems related to any of the others
FEWEST_ALIKE = 8  # random rows of one length, if no setting tells their length


class Sign(StrEnum):
    """From the strongest."""

    ZERO = "zero"
    MEAN = "at the mean"
    EQUAL = "equal to another"
    RANDOM = "at its random start"
    CLUMP = "in the clump"
    NEAR_MEAN = "near the mean"
    FRINGE = "beside the clump"


UNMOVED = (Sign.ZERO, Sign.MEAN, Sign.EQUAL, Sign.RANDOM)  # where rows begin, and do not stay once they are trained


def find_signs(points: np.ndarray, start_spreads: Sequence[float]) -> dict[str, np.ndarray]:
    """For each sign that needs no clump, which rows have it; and under `twin`, the first row that each is equal to.

    `start_spreads` are the standard deviations that rows may have begun with. Without any, none is at its start.
    """
    scale = Centring.around(points).scale
    sums = of_each_block(points, lambda _, block: (scale * block.astype(float)).sum(axis=0))
    from_mean = _distances(points, Centring(scale, np.sum(sums, axis=0) / len(points)))
    from_origin = _distances(points, Centring(scale, np.zeros(points.shape[1])))
    same = SAME * np.quantile(from_mean, TRAINED)
    low, median, high = np.quantile(from_mean, [0.25, 0.5, 0.75])
    is_short = from_mean < min(NEAR, (low / (high or 1)) ** NEAR_SPREADS) * median
    twin = _first_equal(points, scale, same)
    spreads = from_origin / scale / np.sqrt(points.shape[1])
    return {
        Sign.ZERO: from_origin <= same,
        Sign.MEAN: from_mean <= same,
        Sign.EQUAL: np.bincount(twin, minlength=len(twin))[twin] > 1,
        Sign.RANDOM: _at_random_start(points, spreads, start_spreads) if start_spreads else np.zeros_like(is_short),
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


def _at_random_start(points: np.ndarray, spreads: np.ndarray, start_spreads: Sequence[float]) -> np.ndarray:
    """Unrelated to every other row, and as long as rows began. Weight decay shortens all such rows alike."""
    width = points.shape[1]
    rows = _unrelated(points, np.flatnonzero(spreads > 0))

    def about(spread: float) -> np.ndarray:
        return rows[abs(spreads[rows] / spread - 1) < 5 / np.sqrt(2 * width)]  # five standard errors of a length

    found = [about(spread) for spread in start_spreads]
    if len(rows) and len(alike := about(np.median(spreads[rows]))) >= FEWEST_ALIKE:
        total = at_unit_length(take(points, alike)).sum(axis=0)
        if total @ total < 2 * len(alike):  # twice what chance gives; trained rows lean one way
            found.append(alike)
    return np.isin(np.arange(len(points)), np.concatenate(found))


def _unrelated(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those whose cosine with every other row is one that chance allows. Most are ruled out by the first few blocks."""
    from scipy.special import betaincinv

    # The squared cosine of a random direction with a fixed one is Beta(1/2, (width − 1)/2).
    limit = np.sqrt(1 - betaincinv((points.shape[1] - 1) / 2, 1 / 2, 2 * CHANCE / len(points)))
    units = np.concatenate(of_each_block(points, lambda _, block: at_unit_length(block).astype(np.float32)))
    for others in np.array_split(np.random.default_rng(0).permutation(len(points)), 1 + len(points) // 256):
        is_left = np.ones(len(rows), bool)
        for span in spans(len(rows), 4096):
            cosines = units[rows[span]] @ units[others].T
            is_left[span] = ((cosines < limit) | (rows[span, None] == others)).all(axis=1)
        rows = rows[is_left]
    return rows
