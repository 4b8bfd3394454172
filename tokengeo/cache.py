"""Arrays on disk, keyed by content. Entries are written atomically, so runs can share the folder."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from .storage import atomic
from .work import row_blocks

FORMAT_VERSION = 1
MAX_BYTES = 20 * 2**30

Arrays = dict[str, np.ndarray]


def folder() -> Path:
    """`TOKENGEO_CACHE` if it is set, else the system's place for caches."""
    return Path(os.environ.get("TOKENGEO_CACHE") or user_cache_path("tokengeo")).expanduser()


def digest(*parts: Any) -> str:
    """A hash of arrays, by content, and of settings that JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            for _, block in row_blocks(part if part.ndim == 2 else part[:, None]):
                hashed.update(block.data)
        else:
            hashed.update(json.dumps(part, sort_keys=True).encode())
    return hashed.hexdigest()[:32]


def cached(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The stored arrays if they are there and undamaged; otherwise compute and store them."""
    path = folder() / f"{kind}-v{FORMAT_VERSION}-{key}.npz"
    # The archive's checksums catch damage, which surfaces as any of a dozen exceptions.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
        if sorted(arrays.pop("names")) == sorted(arrays):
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
