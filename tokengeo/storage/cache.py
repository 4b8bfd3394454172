"""Arrays on disk, keyed by content. Entries are written atomically, so runs can share the folder."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from .code import code_digest
from .files import atomic, one_at_a_time
from .hashing import digest
from .npz import Arrays, read_arrays

MAX_BYTES = 20 * 2**30


def folder() -> Path:
    """`TOKENGEO_CACHE` if it is set, else the system's place for caches."""
    return Path(os.environ.get("TOKENGEO_CACHE") or user_cache_path("tokengeo")).expanduser()


def cached(
    kind: str,
    inputs: Sequence[Any],
    compute: Callable[[], Arrays],
    serves: Callable[[Arrays], bool] = lambda _: True,
) -> Arrays:
    """The stored arrays if they are there, undamaged, and `serves` accepts them; otherwise compute and store them.

    The key is the `inputs`, and the code of the module that defines `compute`, with all that it imports.
    """
    key = digest(code_digest(compute.__module__), *inputs)
    path = folder() / f"{kind}-v1-{key}.npz"  # `_evict` knows our files by this form
    with one_at_a_time(path.with_suffix(".lock")):
        with suppress(Exception):  # damage surfaces as any of a dozen exceptions
            arrays = read_arrays(path)
            if sorted(arrays.pop("names")) == sorted(arrays) and serves(arrays):
                with suppress(OSError):
                    os.utime(path)
                return arrays
        arrays = compute()
        try:
            with atomic(path) as draft:
                np.savez(draft, names=list(arrays), **arrays)  # type: ignore[arg-type]
            _evict()
        except OSError as error:
            warnings.warn(f"Not cached ({error}). Set TOKENGEO_CACHE to a writable folder.", stacklevel=2)
        return arrays


def _evict() -> None:
    """Drop the least recently used entries past `MAX_BYTES`. Probe runs are folders, and stay."""
    with suppress(FileNotFoundError):  # another run is evicting too
        entries = [(path.stat(), path) for path in folder().glob(f"*-v[0-9]-{'[0-9a-f]' * 32}.npz")]
        held = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            held += status.st_size
            if held > MAX_BYTES:
                path.unlink()
