"""Neighbours from a k-d tree, which beats comparing all pairs when there are few coordinates."""

import numpy as np

from tokengeo._util.blocks import BLOCK_VALUES, spans
from tokengeo._util.parallel import CORES

from .centring import Centring, outlier_bound

MAX_WIDTH = 5


def suits(points: np.ndarray) -> bool:
    return points.shape[1] <= MAX_WIDTH and outlier_bound(points) is None


def nearest_ids(points: np.ndarray, rows: np.ndarray, dropped: np.ndarray, k: int) -> np.ndarray:
    """Each row's `k` nearest rows that are not dropped, nearest first. Equal distances come in any order."""
    from scipy.spatial import KDTree

    scaled = np.multiply(points, Centring.around(points).scale, dtype=np.float64)
    kept = np.setdiff1d(np.arange(len(points), dtype=np.int32), dropped)
    tree, ids = KDTree(scaled[kept], leafsize=64), np.empty((len(rows), k), np.int32)
    order = KDTree(scaled[rows]).indices  # near queries follow one another, and find their leaves still in the cache
    for span in spans(len(rows), BLOCK_VALUES // k):
        ids[order[span]] = kept[tree.query(scaled[rows[order[span]]], k, workers=CORES)[1]]
    return ids
