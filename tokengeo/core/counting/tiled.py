"""The fast path: rough products over half of the symmetric matrix, then float64 for the candidates."""

from contextlib import nullcontext
from threading import Lock

import numpy as np

from tokengeo.core.support.blocks import of_each_block, spans
from tokengeo.core.support.parallel import in_parallel

from . import kernels
from .centring import Centring
from .products import FLOAT32, Products

TILE = 1024
LANDMARKS = 256
MEASURED_ROWS = 256  # at a time: enough to share candidates, and few enough to stay in the processor's cache


def nearest(points: np.ndarray, centring: Centring, k: int, products: Products = FLOAT32) -> tuple[np.ndarray, ...]:
    """For each row: radii, ids, whether it is proved exact, and how many candidates were measured."""
    points = np.ascontiguousarray(points)
    count = len(points)
    order, norms = _neighbours_together(points, centring)
    blocks = spans(count, TILE)
    prepared = in_parallel(lambda rows: products.prepare(centring.apply(points[order[rows]])), blocks)
    share = np.concatenate([shares for _, shares in prepared])
    floors = norms - share
    slack = 2 * share + products.rounding * norms
    bounds = kernels.Bounds(floors.astype(np.float32), slack.astype(np.float32), np.float32(products.rounding))

    capacity = min(k + max(k, 400), 2 * count + 2)  # room for a clump that straddles rank k
    pool = kernels.Pool(
        lowers=np.empty((count, capacity), np.float32),
        others=np.empty((count, capacity), np.int32),
        counts=np.zeros(count, np.int32),
        limits=np.full(count, np.inf, np.float32),
    )
    locks = [Lock() for _ in blocks]

    def scan(tiles: list[tuple[int, int]]) -> None:
        for i, j in tiles:
            tile = products.multiply(prepared[i][0], prepared[j][0])
            with locks[j], nullcontext() if i == j else locks[i]:
                kernels.gather(tile, blocks[i].start, blocks[j].start, k, bounds, pool)

    # A block's own tile and the central block's tighten its limits most. After those, the tiles of one anti-diagonal
    # share no block, so threads seldom wait for each other.
    tiles = [(i, j) for i in range(len(blocks)) for j in range(i + 1)]
    tiles.sort(key=lambda tile: (tile[1] not in (0, tile[0]), sum(tile)))
    batches = [tiles[span] for span in spans(len(tiles), 1 + len(tiles) // 20_000)]
    in_parallel(scan, batches, "Counting neighbours")
    prepared.clear()

    radii, ids, proved = np.empty((count, k)), np.empty((count, k), np.int32), np.empty(count, bool)

    def refine(block: slice) -> None:
        rows = order[block]
        exact = np.full((len(rows), capacity), np.inf)
        others = np.zeros((len(rows), capacity), np.int32)
        kernels.measure(block.start, k, points, centring.scale, order, pool, (exact, others))
        used = max(k, pool.counts[block].max())
        radii[rows], ids[rows] = nearest_first(exact[:, :used], others[:, :used], k)
        proved[rows] = (radii[rows, -1] * centring.scale) ** 2 < pool.limits[block]

    in_parallel(refine, spans(count, MEASURED_ROWS), "Measuring radii")
    if np.isnan(pool.limits).any():  # the library's arithmetic is not what the bound assumes
        proved[:] = False
    return radii, ids, proved, pool.counts[np.argsort(order)]


def _neighbours_together(points: np.ndarray, centring: Centring) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows, and their squared norms in it. It changes only the speed.

    The central rows come first, since they are near to most others. The rest go by their nearest landmark, so that the
    rows of a block share their candidates.
    """
    landmarks = centring.apply(points[:: max(1, len(points) // LANDMARKS)]).astype(np.float32)
    halves = np.square(landmarks).sum(axis=1) / 2

    def place(_: slice, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved = centring.apply(block)
        return np.einsum("ij,ij->i", moved, moved), (moved.astype(np.float32) @ landmarks.T - halves).argmax(axis=1)

    norms, landmark = map(np.concatenate, zip(*of_each_block(points, place)))
    landmark[norms.argsort()[:TILE]] = -1
    order = np.lexsort([norms, landmark]).astype(np.int32)
    return order, norms[order]


def nearest_first(radii: np.ndarray, ids: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = radii.argsort(axis=1)[:, : k + 1]
    nearest = np.take_along_axis(radii, order, axis=1)
    tied = (nearest[:, 1:] == nearest[:, :-1]).any(axis=1)
    order[tied] = np.lexsort((ids[tied], radii[tied]))[:, : k + 1]  # slower, so only where it matters
    return nearest[:, :k].clip(min=0), np.take_along_axis(ids, order[:, :k], axis=1)
