"""The points' centre, each row's length from there, and its direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .support.blocks import of_each_block, release_pages, spans
from .support.parallel import in_parallel

FAR = 2  # times the median length; rows beyond it would drag the centre about
MOST_ROUNDS = 8  # of leaving those out
AT_CENTRE = 1e-3  # of the median length; the direction of a shorter row would be the centre's own error


@dataclass(frozen=True)
class Centred:
    centre: np.ndarray
    lengths: np.ndarray  # of every row, from there
    median: float  # of the lengths of the rows that it is the centre of

    @property
    def at_centre(self) -> np.ndarray:
        """The rows that have no angle."""
        return np.flatnonzero(self.lengths <= AT_CENTRE * self.median)


@dataclass(frozen=True)
class UnitRows:
    """Some rows, as unit vectors from the centre. Each is made as it is read, so a matrix on disk needs no copy."""

    points: np.ndarray
    rows: np.ndarray
    about: Centred

    def __post_init__(self) -> None:
        shape = len(self.rows), self.points.shape[1]
        vars(self).update(shape=shape, size=shape[0] * shape[1], dtype=self.points.dtype)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: Any) -> np.ndarray:
        rows = self.rows[places]
        unit = np.asarray(self.points[rows])
        release_pages(self.points)
        unit -= self.about.centre
        unit /= self.about.lengths[rows, None]
        return unit

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        unit = np.empty((len(self), self.points.shape[1]), dtype or self.points.dtype)
        in_parallel(lambda span: np.copyto(unit[span], self[span]), spans(len(self), 512))
        return unit


def centred(points: np.ndarray, rows: np.ndarray) -> Centred:
    """About the mean of these rows, without any that lie far out."""
    near = rows
    for _ in range(MOST_ROUNDS):
        about = _about_mean(points, near, rows)
        within = rows[about.lengths[rows] / FAR <= about.median]
        if np.array_equal(within, near) or not len(within):
            break
        near = within
    return about


def _about_mean(points: np.ndarray, near: np.ndarray, rows: np.ndarray) -> Centred:
    weights = np.zeros(len(points))
    weights[near] = 1 / len(near)
    centre = np.sum(of_each_block(points, lambda span, block: np.einsum("i,ij->j", weights[span], block)), axis=0)
    lengths = np.concatenate(of_each_block(points, lambda _, block: _lengths(block, centre)))
    return Centred(centre, lengths, float(np.median(lengths[rows])))


def _lengths(block: np.ndarray, centre: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = block - centre
        largest = np.abs(offsets).max(axis=1)
        offsets /= np.where(largest > 0, largest, 1)[:, None]  # so that no square overflows or vanishes
        return largest * np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
