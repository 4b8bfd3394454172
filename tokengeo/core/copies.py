"""Rows that repeat an earlier one: exactly, as its multiple under the cosine metric, or up to noise."""

from collections.abc import Callable

import numpy as np
from xxhash import xxh3_128_digest

from .counting.centring import Centring
from .support.blocks import of_each_block, row_blocks

NOISE_LEVELS = 1e-7, 1e-6, 1e-5, 1e-4, 1e-3  # as shares of the cloud's width
GAP = 10  # at so many times the noise, copies have next to no further pairs, where even a line has ten times as many
FEWEST_PAIRS = 8  # fewer could be so close by chance, and make no step in a count
FEWEST_LEFT = 270  # a handful of far-apart clusters is data, however small each is
AXES = 12  # on so many random axes, no distance shrinks by chance to a tenth of its due


def originals(points: np.ndarray, rows: np.ndarray, metric: str) -> np.ndarray:
    """For each of the rows, the first of them that it is a copy of, or else itself."""
    first = _first_multiples(points, rows) if metric == "cosine" else _first_equals(points, rows)
    distinct, places = np.unique(first, return_inverse=True)
    return distinct[_first_near_equals(sketch(points)[distinct])][places]


def _first_equals(points: np.ndarray, rows: np.ndarray, change: Callable = np.asarray) -> np.ndarray:
    """For each of the rows, the first of them that is equal to it after the `change`."""
    hashes = [xxh3_128_digest(row) for _, block in row_blocks(points) for row in change(block) + 0]  # −0 + 0 is 0
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(hashes[row], row) for row in rows.tolist()], int)


def _first_multiples(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row's multiples point its way, up to their rounding. Float32 suggests them, and the points' type decides."""

    def scaled(block: np.ndarray) -> np.ndarray:
        largest = np.abs(block).max(axis=-1, keepdims=True).astype(np.float64)
        return block / np.where(largest > 0, largest, 1)

    def point_one_way(row: int, other: int) -> bool:
        return np.allclose(scaled(points[row]), scaled(points[other]), rtol=8 * np.finfo(points.dtype).eps, atol=0)

    first = _first_equals(points, rows, lambda block: scaled(block).astype(np.float32))
    apart = [at for at in np.flatnonzero(first != rows) if not point_one_way(rows[at], first[at])]
    if apart:
        first[apart] = _first_equals(points, rows[apart], scaled)
    return first


def sketch(points: np.ndarray) -> np.ndarray:
    """The points on a few fixed random axes, where a tree can find the close pairs."""
    centring = Centring.around(points)
    width = points.shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(width, min(width, AXES))))[0]
    return np.concatenate(of_each_block(points, lambda _, block: centring.apply(block) @ axes))


def _first_near_equals(sketched: np.ndarray) -> np.ndarray:
    """Near-duplicates, as a text gives that is embedded twice, are far closer than any other pairs."""
    from scipy.spatial import KDTree

    first = np.arange(len(sketched))
    offsets = sketched - np.median(sketched, axis=0)
    if not (width := np.median(np.hypot.reduce(offsets, axis=1, initial=0))):
        return first
    scaled = offsets.clip(-1e100 * width, 1e100 * width) / width
    to_nearest = KDTree(scaled).query(scaled, [2], distance_upper_bound=GAP * NOISE_LEVELS[-1])[0][:, 0]
    for noise in NOISE_LEVELS:
        is_original = first == np.arange(len(first))
        close = np.flatnonzero(is_original & (to_nearest <= GAP * noise))
        tree = KDTree(scaled[close])
        pairs, wider = (tree.count_neighbors(tree, [noise, GAP * noise]) - len(close)) / 2
        if pairs < FEWEST_PAIRS or wider > 1.1 * pairs:
            continue
        merged = first.copy()
        for row in close.tolist():
            if merged[row] == row:
                group = close[tree.query_ball_point(scaled[row], GAP / 3 * noise)]
                merged[group[(group > row) & (merged[group] == group)]] = row
        if len(np.unique(merged[first])) >= FEWEST_LEFT:
            first = merged[first]
    return first
