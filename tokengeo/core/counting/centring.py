"""Coordinates in which a matrix product is accurate, and the bound on its error."""

from dataclasses import dataclass

import numpy as np

from tokengeo.core.support.blocks import of_each_block, release_pages, row_blocks, spans

WIDEST_RANGE = 1e60  # from a typical value to the largest


@dataclass(frozen=True)
class Centring:
    """A scale that prevents overflow, and a centre that removes any common offset."""

    scale: float
    centre: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray) -> "Centring":
        largest = max(of_each_block(points, lambda _, block: float(max(block.max(), -block.min()))))
        scale = 2.0 ** -max(int(np.frexp(largest)[1]), -1000)  # a power of two, so scaling is exact
        sample = take(points, np.linspace(0, len(points) - 1, 255).astype(int)).astype(np.float64)
        return cls(scale, np.median(sample * scale, axis=0))  # one far outlier would drag a mean along

    def apply(self, block: np.ndarray) -> np.ndarray:
        moved = np.multiply(block, self.scale, dtype=np.float64)
        moved -= self.centre
        return moved


def outlier_bound(points: np.ndarray) -> float | None:
    """A size that only huge values exceed, if there are such. Scaled to those, the others' squares would underflow."""
    sizes = np.concatenate([np.abs(block).max(axis=1) for _, block in row_blocks(points)])
    bound = WIDEST_RANGE * float(np.median(sizes[sizes > 0])) if sizes.any() else np.inf
    return bound if float(sizes.max()) > bound else None


def take(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`points[rows]`, without leaving the parts of a file around those rows in memory."""
    taken = np.empty((len(rows), points.shape[1]), points.dtype)
    for span in spans(len(rows), 64):
        taken[span] = points[rows[span]]
        release_pages(points)
    return taken


def error_share(squared_norms: np.ndarray, width: int, dtype: type[np.floating]) -> np.ndarray:
    """Each point's share of the error in |x|² + |y|² − 2 x·y: the two shares, added, bound it.

    With unit round-off u, a dot product of `width` terms is off by at most about width · u · |x||y|, in any
    order of summation, and 2|x||y| ≤ |x|² + |y|². The rest covers the norms, the casts, the sums and underflow.
    """
    number = np.finfo(dtype)
    per_term = 1.2 if dtype is np.float64 else 0.6  # eps is 2u; float64's norms are no better than its product
    return (width + 16) * (per_term * float(number.eps) * squared_norms + 4 * float(number.tiny))


def at_unit_length(block: np.ndarray) -> np.ndarray:
    """Each row, in float64. Between such rows, distance goes by the angle alone. A row of zeros stays."""
    largest = np.abs(block).max(axis=1, keepdims=True).astype(np.float64)
    scaled = block / np.where(largest > 0, largest, 1)  # so that no square overflows or vanishes
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True).clip(min=1)
