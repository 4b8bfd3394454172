"""Long work: blocks of bounded size, all cores, and a progress bar."""

import mmap
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
BLOCK_VALUES = 2**22


def progress(items: Iterable[Any] | None, title: str | None, **options: Any) -> tqdm:
    """A bar that appears after a second, in a terminal or a notebook."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(items, desc=title, disable=not (title and watched), delay=1, leave=False, **options)


def in_parallel(
    task: Callable[[Item], Answer], items: Sequence[Item], title: str | None = None, workers: int = CORES
) -> list[Answer]:
    """Run `task` on threads. An error or Ctrl-C drops the items that have not begun."""
    pool = ThreadPoolExecutor(workers)
    try:
        return list(progress(pool.map(task, items), title, total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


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


def resolve_device(device: str) -> str:
    """`"auto"` is CUDA where torch sees it, and the CPU otherwise."""
    if device == "cpu":
        return device
    if device != "auto" and str(device).partition(":")[0] != "cuda":
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    import torch

    if torch.cuda.is_available():
        return "cuda" if device == "auto" else device
    if device != "auto":
        raise ValueError(f"device={device!r} was asked for, but torch sees no GPU. Use device='cpu'.")
    return "cpu"


def on_device(device: str, task: Callable[[str], Answer]) -> Answer:
    """Run `task` on the resolved device. If `"auto"` chose a GPU that fails, run it again on the CPU."""
    chosen = resolve_device(device)
    try:
        return task(chosen)
    except RuntimeError as error:  # all of CUDA's faults, from a full memory to a driver that is too old
        if device != "auto" or chosen == "cpu":
            raise
        cause = str(error).partition("\n")[0]
        warnings.warn(f"The GPU failed ({cause}), so the CPU takes over.", stacklevel=3)
    return task("cpu")
