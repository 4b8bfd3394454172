"""The core's long computations, through the cache."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from tokengeo.core import clump
from tokengeo.core.clump import Clump
from tokengeo.core.counting import TREE_WIDTH, Neighbours, nearest
from tokengeo.core.detectors.curves import Strata
from tokengeo.core.distance import Distance
from tokengeo.core.fibertest import Outcome, examine
from tokengeo.core.lengths import UnitRows
from tokengeo.core.methods import Method
from tokengeo.core.selection import MOST_STRUCK, Count, Selection
from tokengeo.core.support.checks import MAX_NEIGHBOURS
from tokengeo.data.cloud import Cloud

from .cache import cached
from .hashing import fingerprint
from .npz import Arrays

SMALL_WORK = 2e8  # multiplications; below this a recount beats the disk
SMALL_CLOUD = 2**22  # values; below this the search for a clump does
RANK_STEP = 100  # the test counts neighbours in multiples of this, so that nearby settings share an entry


def neighbours(points: np.ndarray, k: int, rows: np.ndarray, metric: str, device: str, at_least: int = 0) -> Neighbours:
    """The longest count so far is kept, and serves any shorter one. A new one is `at_least` so long."""
    if len(rows) * points.size <= SMALL_WORK or points.shape[1] <= TREE_WIDTH:
        return nearest(points, k, rows, metric, device)
    longest = max(k, min(at_least, len(points), MAX_NEIGHBOURS // len(rows)))
    found = cached(
        "neighbours",
        [*_key_of(points), rows, metric],
        lambda: vars(nearest(points, longest, rows, metric, device)),
        serves=lambda stored: stored["ids"].shape[1] >= k,
    )
    return Neighbours(found["radii"][:, :k], found["ids"][:, :k])


def _key_of(points: np.ndarray | UnitRows) -> list[Any]:
    if isinstance(points, UnitRows):
        return [fingerprint(points.points), points.rows, points.about.centre]
    return [fingerprint(points)]


def counter(device: str, spare: int = 0) -> Count:
    """For the test. Its count is long enough for a later test to strike `spare` more rows from it."""

    def count(points: np.ndarray, k: int, rows: np.ndarray, metric: str) -> Neighbours:
        has_room = spare <= MOST_STRUCK and len(rows) * k <= MAX_NEIGHBOURS / 4
        steps = math.ceil((k + spare if has_room else k) / RANK_STEP)
        return neighbours(points, k, rows, metric, device, at_least=RANK_STEP * max(2, steps))

    return count


def find_clump(points: np.ndarray) -> Clump:
    if points.size <= SMALL_CLOUD:
        return clump.find_clump(points)
    return Clump(**cached("clump", [fingerprint(points)], lambda: vars(clump.find_clump(points))))


def examined(
    cloud: Cloud, precision: str, chosen: Selection, method: Method, device: str, spare: int, keep_whole: bool
) -> Outcome:
    """The test on the cloud, at this precision. Its neighbours are always kept."""

    def run() -> Outcome:
        return examine(cloud.rounded(precision).points, chosen, method, counter(device, spare))

    def as_arrays() -> Arrays:
        parts = vars(run()).copy()
        return vars(parts.pop("strata")) | vars(parts.pop("distance")) | parts

    if not keep_whole:
        return run()
    source = [fingerprint(cloud.points), cloud.provenance["precision"], precision]
    found = cached("test", [*source, *vars(chosen).values(), repr(method)], as_arrays)
    strata = Strata(*(found[each.name] for each in fields(Strata)))
    distance = Distance(str(found["metric"]), float(found["crowding"]), found["at_centre"])
    counts = int(found["counted"]), int(found["tests"])
    return Outcome(found["radii"], found["neighbours"], strata, found["adjusted"], distance, *counts)
