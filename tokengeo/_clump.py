"""The clump: a tight group of points that is in very many neighbourhoods. Its members are the hubs.

In many dimensions two ordinary points are farther from each other than from the middle. So whatever gathers there, as
tokens do that training never moved, enters nearly every ball at one radius, and puts the same step into every curve.
The rule looks at the points' values alone: not at a sample, the order of the rows or the settings of a test.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._util.blocks import row_blocks
from ._util.cache import cached
from ._util.checks import check_count
from ._util.hashing import code_digest, fingerprint
from .counting import neighbours
from .counting.centring import Centring, outlier_bound, take
from .sources.loading import load

CODE = code_digest(__file__, Path(__file__).with_name("counting"))
SMALL = 2**22  # values; below this the search beats the disk
FEWEST = 8  # fewer points make no step that a detector's window could see
CENTRAL = 1000  # points nearest the middle, among which a group's core is looked for
MOST_MISSES = 3  # cores that lead to no clump, after which the search ends
RADII = np.linspace(0.5, 0.9, 9)  # of a group, as shares of the median distance from its centre
INNER = 0.7  # a tight group has most of its points within this share of its radius
LARGE, INNER_IF_LARGE = 0.15, 0.1  # a group of so many of the points is data, unless they are all but equal
FRINGE = 0.6  # as a share of the median distance
WITNESSES = 200  # points whose neighbourhoods are looked into
LARGEST_NEIGHBOURHOOD, NEIGHBOURHOOD_SHARE = 200, 1 / 50  # of all the points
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
    if points.size <= SMALL:
        return _search(points)
    return Clump(**cached("clump", CODE, [fingerprint(points)], lambda: vars(_search(points))))


def clump_rows(points: np.ndarray) -> np.ndarray:
    return find_clump(points).rows


def _search(points: np.ndarray) -> Clump:
    """The clump may have several parts, such as rows of zeros beside tokens that were added at the mean."""
    if bound := outlier_bound(points):
        points = points.clip(-bound, bound)
    scale = Centring.around(points).scale
    from_middle = _distances(points, _middle(points, scale))
    in_clump, tried, misses = np.zeros(len(points), bool), np.zeros(len(points), bool), 0
    from_parts = []
    while misses < MOST_MISSES and (~tried).sum() > FEWEST:
        central = np.flatnonzero(~tried)[from_middle[~tried].argsort()[:CENTRAL]]
        near = neighbours(take(points, central), FEWEST, device="cpu", cache=False)
        core = central[near.ids[near.radii[:, -1].argmin()]]  # the tightest spot among them
        centre = Centring(scale, np.mean(scale * take(points, core).astype(float), axis=0))
        distance = _distances(points, centre)
        group = _tight_group(distance, ~tried)
        if group.any() and _is_frequent(points, centre, distance, others=~in_clump & ~group):
            in_clump |= group
            from_parts.append(distance)
            tried, misses = in_clump.copy(), 0  # this part may have hidden another
        else:
            tried |= group
            tried[core], misses = True, misses + 1
    nearest = np.min(from_parts or [from_middle], axis=0)
    return Clump(np.flatnonzero(in_clump), nearest / (np.median(nearest[~in_clump]) or 1))


def _distances(points: np.ndarray, centre: Centring) -> np.ndarray:
    return np.concatenate([np.linalg.norm(centre.apply(block), axis=1) for _, block in row_blocks(points, 512)])


def _middle(points: np.ndarray, scale: float) -> Centring:
    """The mean of the half of the points that are nearer to the mean, which no outlier can drag away."""

    def mean_of(chosen: np.ndarray) -> Centring:
        sums = [(scale * block[chosen[span]].astype(float)).sum(axis=0) for span, block in row_blocks(points, 512)]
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


def hubs(
    source: Any,
    top: int = 100,
    precision: str | None = None,
    *,
    k: int = 100,
    metric: str = "euclidean",
    device: str = "auto",
    **options: Any,
) -> pd.DataFrame:
    """The most frequent neighbours, as a table of `token_id`, `token`, `share` and `hub`, the largest share first.

    `hub` says whether the token is in the clump, which `fibertest` leaves out. `attrs["hubs"]` has all the clump's ids.

    Args:
        source: Anything that `load` takes.
        top: How many to list.
        precision: As for `load`: the stored values by default.
        k: A token's `share` is the share of all tokens that have it among their `k` nearest others.
        metric: `"euclidean"` or `"cosine"`.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        **options: Passed to `load`.
    """
    top, k = check_count("top", top, 0), check_count("k", k)
    stored = load(source, device=device, **options)
    cloud = load(stored, precision)
    count = len(cloud.points)
    if k >= count:
        raise ValueError(f"k={k} needs more than {k} points, but there are {count}. Lower k.")
    # At least 300, which is what `fibertest` will need to strike these out.
    near = neighbours(cloud.points, min(max(k + 1, 300), count), metric=metric, device=device)
    share, picked = np.bincount(near.ids[:, 1 : k + 1].ravel(), minlength=count) / count, clump_rows(stored.points)
    rows = np.argsort(-share, kind="stable")[:top]
    labels = [cloud.labels[row] for row in rows]
    table = pd.DataFrame({"token_id": cloud.token_ids[rows], "token": labels, "share": share[rows]})
    table["hub"] = np.isin(rows, picked)
    table.attrs.update(cloud.provenance, hubs=cloud.token_ids[picked].tolist())
    return table
