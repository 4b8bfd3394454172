"""Binary files of arrays. Shapes are read first, so an oversized one is refused before it is loaded."""

import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from safetensors import SafetensorError, safe_open

from ..checks import check_shape

SUFFIXES = (".npy", ".npz", ".pt", ".pth", ".bin", ".safetensors")
Tensors = dict[str, tuple[tuple[int, ...], Callable[[], Any]]]  # name: (shape, how to read it)


def read_array(path: Path, key: str | None) -> Any:
    """The file's only matrix, or the one named `key`."""
    tensors = open_tensors(path, path.suffix.lower())
    matrices = [name for name, (shape, _) in tensors.items() if len(shape) >= 2] or list(tensors)
    if key is None and len(matrices) == 1:
        key = matrices[0]
    if key not in tensors:
        listed = ", ".join(f"{name!r} {tensors[name][0]}" for name in matrices[:12]) or "none"
        fault = f"{len(matrices)} arrays" if key is None else f"nothing named {key!r}"
        raise ValueError(f"{path} holds {fault}. Choose with key= from: {listed}.")
    shape, read = tensors[key]
    check_shape(shape)
    with _readable(path):
        return read()


def open_tensors(path: Path, suffix: str) -> Tensors:
    with _readable(path):
        if suffix == ".npy":
            array = npy.open_memmap(path, mode="r")
            # A large matrix stays on disk. A small one is copied, so that the file can be written again.
            return {"array": (array.shape, lambda: array if array.nbytes > 2**30 else np.array(array))}
        if suffix == ".npz":
            return _open_npz(path)
        if suffix == ".safetensors":
            file = safe_open(path, framework="pt")
            names = file.keys()
            return {name: (tuple(file.get_slice(name).get_shape()), partial(file.get_tensor, name)) for name in names}
        return _open_torch(path)


def _open_npz(path: Path) -> Tensors:
    def read(member: str) -> np.ndarray:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            return npy.read_array(file, allow_pickle=False)

    tensors: Tensors = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
                tensors[member.removesuffix(".npy")] = header(file)[0], partial(read, member)
    return tensors


def _open_torch(path: Path) -> Tensors:
    import torch

    def walk(value: Any, name: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, torch.Tensor):
            yield name or "tensor", value
        elif isinstance(value, Mapping | list | tuple):
            for part, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from walk(inner, f"{name}.{part}" if name else str(part))

    # weights_only runs no code. Only torch's zip format can be mapped; older checkpoints are read whole.
    stored = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    return {name: (tuple(tensor.shape), tensor.clone) for name, tensor in walk(stored, "")}


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except pickle.UnpicklingError:
        raise ValueError(
            f"{path} is damaged, or holds Python objects that could run code, so it is not loaded. "
            "Save the plain tensor with torch.save(tensor, path)."
        ) from None
    except PermissionError:
        raise
    except (
        ValueError,
        OSError,
        EOFError,
        RuntimeError,
        IndexError,
        KeyError,
        SafetensorError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{path} is truncated, damaged or not an array file ({cause}). Save it again.") from None
