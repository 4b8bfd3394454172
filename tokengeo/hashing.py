"""Hashes of content. Stored runs and cache entries are named by them, so they must never change."""

import hashlib
import json
from typing import Any

import numpy as np

from .work import row_blocks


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
