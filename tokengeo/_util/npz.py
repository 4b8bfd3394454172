"""Named arrays in one file, and text among them."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def read_arrays(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():  # np.load may stop short of a member's end, where its checksum is compared
            raise ValueError(f"{damaged} in {path} is damaged.")
    with np.load(path) as stored:
        return dict(stored)


def bytes_as_array(data: bytes) -> np.ndarray:
    """NumPy's own strings drop trailing zero bytes, and its arrays of objects need pickle."""
    return np.frombuffer(data, np.uint8)


def json_as_array(value: Any) -> np.ndarray:
    return bytes_as_array(json.dumps(value).encode())


def json_in(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
