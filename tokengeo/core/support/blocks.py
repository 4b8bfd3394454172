"""A large matrix, in blocks of bounded size."""

import mmap
from collections.abc import Callable, Iterator

import numpy as np

from .parallel import Answer, in_parallel

BLOCK_VALUES = 2**22


def spans(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def release_pages(points: np.ndarray) -> None:
    """Let go of what was read from a read-only file map, which would otherwise pile up as resident memory."""
    if isinstance(points, np.memmap) and points.mode == "r" and hasattr(mmap, "MADV_DONTNEED"):
        points._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]


def row_blocks(points: np.ndarray, most_rows: int = BLOCK_VALUES) -> Iterator[tuple[slice, np.ndarray]]:
    """The rows in contiguous blocks, so that a matrix on disk is never in memory all at once."""
    for span in spans(len(points), min(most_rows, BLOCK_VALUES // points.shape[1])):
        yield span, np.ascontiguousarray(points[span])
        release_pages(points)


def of_each_block(points: np.ndarray, task: Callable[[slice, np.ndarray], Answer]) -> list[Answer]:
    """On all cores, in blocks that are small enough to stay in the processor's cache."""

    def run(span: slice) -> Answer:
        found = task(span, np.ascontiguousarray(points[span]))
        release_pages(points)
        return found

    return in_parallel(run, spans(len(points), min(256, BLOCK_VALUES // points.shape[1])))
