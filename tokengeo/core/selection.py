"""Which points are tested and which are left out, and the tested points' neighbours among the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .copies import originals
from .counting import Neighbours
from .support.blocks import spans
from .support.checks import MAX_NEIGHBOURS
from .support.parallel import in_parallel

MOST_STRUCK = 200
Count = Callable[[np.ndarray, int, np.ndarray, str], Neighbours]  # as `counting.nearest`


@dataclass(frozen=True)
class Selection:
    """Rows of a cloud, in ascending order."""

    tested: np.ndarray
    dropped: np.ndarray  # neither tested nor anybody's neighbours
    apart: np.ndarray = field(default_factory=lambda: np.arange(0))  # the neighbours only of one another

    def kept(self, count: int) -> np.ndarray:
        """Of so many rows, those that are not dropped."""
        return np.setdiff1d(np.arange(count, dtype=np.int32), self.dropped)


def once_each(points: np.ndarray, chosen: Selection, metric: str) -> tuple[Selection, np.ndarray]:
    """The selection without the rows that repeat an earlier one, and each tested row's place among those tested now."""
    rows = np.arange(len(points))
    kept = chosen.kept(len(points))
    original = np.full(len(points), -1)
    original[kept] = originals(points, kept, metric)
    tested, places = np.unique(original[chosen.tested], return_inverse=True)
    dropped = rows[original != rows]
    return Selection(tested, dropped, np.setdiff1d(chosen.apart, dropped)), places


def nearest_kept(points: np.ndarray, chosen: Selection, k: int, metric: str, count: Count) -> Neighbours:
    """Each tested row's `k` nearest rows that are not dropped, with itself first."""
    tested, dropped = chosen.tested, chosen.dropped
    if len(dropped) and _deletes_first(points, chosen, k, metric):
        kept = chosen.kept(len(points))
        near = count(points[kept], k, np.searchsorted(kept, tested), metric)
        return Neighbours(near.radii, kept[near.ids])

    tests_all = len(tested) + len(dropped) == len(points)
    near = count(points, k + len(dropped), np.arange(len(points)) if tests_all else tested, metric)
    if not len(dropped):
        return near
    is_kept = np.ones(len(points), bool)
    is_kept[dropped] = False
    found = Neighbours(np.empty((len(tested), k)), np.empty((len(tested), k), np.int32))

    def strike(span: slice) -> None:
        rows = tested[span] if tests_all else span
        ids = near.ids[rows]
        stays = is_kept[ids]
        stays &= stays.cumsum(axis=1, dtype=np.int32) <= k
        found.radii[span] = near.radii[rows][stays].reshape(-1, k)
        found.ids[span] = ids[stays].reshape(-1, k)

    in_parallel(strike, spans(len(tested), 2**18 // near.ids.shape[1]))
    return found


def _deletes_first(points: np.ndarray, chosen: Selection, k: int, metric: str) -> bool:
    """Or else the dropped rows are struck from a longer count, so that trying another `exclude` needs no recount."""
    longer_count = len(chosen.tested) * (k + len(chosen.dropped))
    if metric == "cosine" or longer_count > MAX_NEIGHBOURS / 2:  # the cosine would refuse a dropped row of zeros
        return True
    copy_costs_more = isinstance(points, np.memmap) and longer_count < points.size / 4
    return len(chosen.dropped) > MOST_STRUCK and not copy_costs_more
