"""The clump: a group of points near the centre that is in very many neighbourhoods. Its members are the hubs.

In many dimensions two ordinary points are farther from each other than from the middle. So whatever gathers there, as
tokens do that training never moved, enters nearly every ball at one radius, and puts the same step into every curve.
The rule looks at the points' values alone: not at a sample, the order of the rows or the settings of a test.
"""

from dataclasses import dataclass

import numpy as np

from .counting import nearest
from .counting.centring import Centring, outlier_bound, take
from .support.blocks import of_each_block, row_blocks

FEWEST = 8  # fewer points make no step that a detector's window could see
CENTRAL = 1000  # points nearest the middle, among which a group's core is looked for
MOST_MISSES = 3  # cores that lead to no clump, after which the search ends
RADII = np.linspace(0.5, 0.9, 9)  # of a group, as shares of the median distance from its centre
INNER = 0.7  # a tight group has most of its points within this share of its radius
LARGE, INNER_IF_LARGE = 0.15, 0.1  # a group of so many of the points is data, unless they are all but equal
SHORT, SHORT_SPREADS = 0.8, 4  # a short row is under this share of the median, and so many quartile ratios below it
ONE_SPOT = 0.1  # as a share of a group's width
FRINGE = 0.6  # as a share of the median distance
WITNESSES = 200  # points whose neighbourhoods are looked into
LARGEST_NEIGHBOURHOOD = 200
NEIGHBOURHOOD_SHARE = 1 / 50  # of all the points
LEAST_REACH, TIMES_CHANCE = 0.1, 25  # a clump is in this share of the neighbourhoods, and so many times a fair share


@dataclass(frozen=True)
class Clump:
    rows: np.ndarray  # of the hubs, in ascending order
    distance: np.ndarray  # of every point from its centre, where the median is 1; without a clump, from the middle

    @property
    def fringe(self) -> np.ndarray:
        """The rows that lie just outside it."""
        return np.setdiff1d(np.flatnonzero(self.distance < FRINGE), self.rows) if len(self.rows) else self.rows


def find_clump(points: np.ndarray) -> Clump:
    """The clump may have several parts, such as rows of zeros beside tokens that were added at the mean."""
    if bound := outlier_bound(points):
        points = points.clip(-bound, bound)
    scale = Centring.around(points).scale
    middle = _middle(points, scale)
    from_middle = _distances(points, middle)
    in_clump = np.zeros(len(points), bool)
    tried = np.zeros(len(points), bool)
    misses = 0
    from_parts = []
    while misses < MOST_MISSES and (~tried).sum() > FEWEST:
        central = np.flatnonzero(~tried)[from_middle[~tried].argsort()[:CENTRAL]]
        near = nearest(take(points, central), FEWEST, np.arange(len(central)))
        core = central[near.ids[near.radii[:, -1].argmin()]]  # the tightest spot among them
        centre = Centring(scale, np.mean(scale * take(points, core).astype(float), axis=0))
        distance = _distances(points, centre)
        group = _tight_group(distance, ~tried)
        if (
            group.any()
            and not _is_made_up(points, group, distance)
            and _is_frequent(points, centre, distance, others=~in_clump & ~group)
        ):
            in_clump |= group
            from_parts.append(distance)
            tried = in_clump.copy()  # this part may have hidden another
            misses = 0
        else:
            tried |= group
            tried[core] = True
            misses = misses + 1
    if not in_clump.any() and (short := _short_group(from_middle)).any():
        in_clump = short & _is_frequent(points, middle, from_middle, others=~short)
    least = np.min(from_parts or [from_middle], axis=0)
    return Clump(np.flatnonzero(in_clump), least / (np.median(least[~in_clump]) or 1))


def _distances(points: np.ndarray, centre: Centring) -> np.ndarray:
    return np.concatenate(of_each_block(points, lambda _, block: np.linalg.norm(centre.apply(block), axis=1)))


def _middle(points: np.ndarray, scale: float) -> Centring:
    """The mean of the half of the points that are nearer to the mean, which no outlier can drag away."""

    def mean_of(chosen: np.ndarray) -> Centring:
        sums = of_each_block(points, lambda span, block: (scale * block[chosen[span]].astype(float)).sum(axis=0))
        return Centring(scale, np.sum(sums, axis=0) / chosen.sum())

    distance = _distances(points, mean_of(np.ones(len(points), bool)))
    return mean_of(distance <= np.median(distance))


def _tight_group(distance: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The smallest ball that is tight, if there is one. In a smooth cloud most of a ball lies near its rim instead."""
    for radius in RADII * np.median(distance[free & (distance > 0)] if distance[free].any() else 0):
        group = free & (distance < radius)
        inner = INNER if group.mean() < LARGE else INNER_IF_LARGE
        if group.sum() >= FEWEST and (distance[group] < inner * radius).mean() > 1 / 2:
            return group
    return np.zeros_like(free)


def _is_made_up(points: np.ndarray, group: np.ndarray, distance: np.ndarray) -> bool:
    """Whether it is too few points at one spot, with some ordinary ones far around them to make up the number."""
    if group.sum() >= 2 * FEWEST:
        return False
    members = take(points, np.flatnonzero(group)[distance[group].argsort()]).astype(float)
    gaps = np.abs(members - members[0]).max(axis=1)
    return bool(len(members) / 2 < (gaps <= ONE_SPOT * gaps.max()).sum() < FEWEST)


def _short_group(from_middle: np.ndarray) -> np.ndarray:
    """A wide or a graded clump has no tight core. Its rows are just far shorter than the others' spread allows."""
    quartiles = np.quantile(from_middle, [0.25, 0.5, 0.75])
    spread = (quartiles[0] / (quartiles[2] or 1)) ** SHORT_SPREADS
    group = from_middle < min(spread, SHORT) * quartiles[1]
    return group & (FEWEST <= group.sum() < LARGE * len(group))


def _is_frequent(points: np.ndarray, centre: Centring, distance: np.ndarray, others: np.ndarray) -> bool:
    """Whether the centre is in many of the other points' neighbourhoods, by witnesses at every distance from it."""
    by_distance = np.flatnonzero(others)[distance[others].argsort()]
    witnesses = centre.apply(take(points, by_distance[np.linspace(0, len(by_distance) - 1, WITNESSES).astype(int)]))
    nearer = np.zeros(WITNESSES)
    for span, block in row_blocks(points, 2048):
        # With the centre at 0, a point y is nearer to the witness w than the centre is if |y|² < 2 w·y.
        nearer += ((distance[span] ** 2 < 2 * witnesses @ centre.apply(block).T) & others[span]).sum(axis=1)
    size = min(LARGEST_NEIGHBOURHOOD, NEIGHBOURHOOD_SHARE * len(points))
    return bool((nearer <= size).mean() > max(LEAST_REACH, TIMES_CHANCE * size / len(points)))
