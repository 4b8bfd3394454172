"""Binary files of arrays. Shapes are read first, so an oversized one is refused before it is loaded."""

import pickle
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from safetensors import safe_open

from tokengeo.core.support.checks import check_shape
from tokengeo.storage.files import raise_unless_damage

from .formats import sniff
from .plain_weights import check_stands_alone

SUFFIXES = (".npy", ".npz", ".pt", ".pth", ".bin", ".safetensors")


class Stored(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    read: Callable[[], Any]


Tensors = dict[str, Stored]


def read_array(path: Path, tensors: Tensors, key: str | None) -> Any:
    """The file's only matrix, or the one named `key`."""
    matrices = [name for name, stored in tensors.items() if len(stored.shape) >= 2] or list(tensors)
    if key is None and len(matrices) == 1:
        key = matrices[0]
    if key not in tensors:
        listed = ", ".join(f"{name!r} {tensors[name].shape}" for name in matrices[:12]) or "none"
        fault = f"{len(matrices)} arrays" if key is None else f"nothing named {key!r}"
        raise ValueError(f"{path} holds {fault}. Choose with key= from: {listed}.")
    check_plain(path, tensors[key])
    check_shape(tensors[key].shape)
    check_stands_alone(str(path), key, tensors, tensors[key].dtype)
    with readable(path):
        return tensors[key].read()


def check_plain(path: Path, stored: Stored) -> None:
    if stored.dtype == "object":
        raise ValueError(
            f"{path} holds Python objects, which could run code, so it is not loaded. If you trust it, read it with "
            "np.load(path, allow_pickle=True), and save np.stack of the vectors, or .astype(str) of the names."
        )


def open_tensors(path: Path, suffix: str) -> Tensors:
    sniff(path)
    with readable(path):
        if suffix == ".npy":
            with path.open("rb") as file:
                if (described := _header(file, list)).dtype == "object":
                    return {"array": described}
            array = npy.open_memmap(path, mode="r")
            # A large matrix stays on disk. A small one is copied, so that the file can be written again.
            read = (lambda: array) if array.nbytes > 2**30 else partial(np.array, array)
            return {"array": Stored(array.shape, array.dtype.name, read)}
        if suffix == ".npz":
            return _open_npz(path)
        if suffix == ".mat":
            return _open_mat(path)
        if suffix == ".safetensors":
            opened = safe_open(path, framework="pt")
            names = opened.keys()
            parts = {name: opened.get_slice(name) for name in names}
            return {
                name: Stored(tuple(part.get_shape()), part.get_dtype(), partial(opened.get_tensor, name))
                for name, part in parts.items()
            }
        return _open_torch(path)


def _header(file: IO[bytes], read: Callable[[], Any]) -> Stored:
    shape, _, dtype = (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)
    return Stored(shape, dtype.name, read)


def _open_mat(path: Path) -> Tensors:
    """MATLAB gives even a number two axes, so those of length 1 go."""
    from scipy.io import loadmat, whosmat

    def read(name: str) -> Any:
        values = loadmat(path, variable_names=name, squeeze_me=True)[name]
        return np.char.rstrip(values) if values.dtype.kind == "U" else values  # its names are padded to one length

    return {
        name: Stored(tuple(size for size in shape if size != 1), kind, partial(read, name))
        for name, shape, kind in whosmat(path)
    }


def _open_npz(path: Path) -> Tensors:
    def read(member: str) -> np.ndarray:
        with np.load(path) as archive:
            return archive[member]

    tensors: Tensors = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                tensors[member.removesuffix(".npy")] = _header(file, partial(read, member))
    if tensors.keys() >= {"format", "shape", "data"} and tensors["format"].dtype.startswith("bytes"):  # by save_npz
        from scipy.sparse import load_npz

        shape = tuple(tensors["shape"].read().tolist())
        return {"matrix": Stored(shape, tensors["data"].dtype, partial(load_npz, path))}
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
    return {
        name: Stored(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), tensor.clone)
        for name, tensor in walk(stored, "")
    }


@contextmanager
def readable(path: Path, what: str = "an array file") -> Iterator[None]:
    try:
        yield
    except pickle.UnpicklingError:
        raise ValueError(
            f"{path} is damaged, or holds Python objects that could run code, so it is not loaded. "
            "Save the plain tensor with torch.save(tensor, path)."
        ) from None
    except Exception as error:  # damage surfaces as any of a dozen
        raise_unless_damage(error, path)
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{path} is truncated, damaged or not {what} ({cause}). Save it again.") from None
