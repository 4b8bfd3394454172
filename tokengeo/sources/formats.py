"""What a file really is. Its first bytes say more than its name: `.bin` is used for anything."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NOT_READ = {
    b"version https://git-lfs": "a git-lfs pointer, not the file itself. Run `git lfs pull` in its repository",
    b"%%MatrixMarket": "a Matrix Market file. Read it with scipy.io.mmread, and give that matrix",
    (793712314).to_bytes(4, "little"): "a fastText model. Give the .vec file that comes with it",
}
KINDS = {b"PAR1": "parquet", b"ARROW1": "feather", b"MATLAB 5.0": ".mat", b"\x93NUMPY": ".npy"}
# By a pattern for the file's start, or else by its suffix: what it is, and a line that gets the points from it.
HDF5 = "an HDF5 file", "h5py.File(path)[name][:] (for AnnData, anndata.read_h5ad(path).obsm[name])"
CONVERSIONS: dict[bytes | str, tuple[str, str]] = {
    rb"\x89HDF|MATLAB 7\.3": HDF5,
    rb"\x80[\x02-\x05]": ("a pickle, which could run code", "pickle.load(file) (for gensim, model.wv.vectors)"),
    rb"(?i)(%.*\n|\s)*@relation": ("an ARFF file", "pandas.DataFrame(scipy.io.arff.loadarff(path)[0])"),
    ".fvecs": ("an fvecs file", "np.fromfile(path, 'f4').reshape(-1, dimension + 1)[:, 1:]"),
}
WORD2VEC_COUNTS = re.compile(rb"(\d+) (\d+) *\r?\n")


@contextmanager
def unpacked(path: Path, mode: str = "rb", **options: Any) -> Iterator[IO]:
    """The file, decompressed as its suffix says."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, mode, **options) as file:
            yield file
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the system's own, such as a missing permission
            raise
        raise OSError(f"{path} is truncated, or not a {path.suffix} file ({error}). Download it again.") from None


def sniff(path: Path) -> str | None:
    """`"gguf"`, `"word2vec"` or one of `KINDS`. A file that is known but not read is refused by its name."""
    for opened in (path.open("rb"), unpacked(path)):  # a git-lfs pointer is plain text, whatever its suffix
        with opened as file:
            head = file.read(2**16)
        for signature, what in NOT_READ.items():
            if head.startswith(signature):
                raise ValueError(f"{path} is {what}.")
    if head.startswith(b"GGUF") and b"\0" in head[:8]:
        return "gguf"
    if counts := WORD2VEC_COUNTS.match(head):
        first_row = head[counts.end() :].partition(b"\n")[0]
        if re.search(rb"[\x00-\x08]", head) and not re.search(rb"\s-?\d[\d.,eE+-]+\s*$", first_row):
            return "word2vec"
    is_binary = re.search(rb"[\0-\x08\x15]", head)  # since a table's first heading may be PAR1
    return next((kind for signature, kind in KINDS.items() if is_binary and head.startswith(signature)), None)


def check_text(path: Path, encoding: str | None) -> None:
    """Refuse, as what it is, a file that no text reader should try."""
    with unpacked(path) as file:
        head = file.read(2**16)
    for sign, (what, line) in CONVERSIONS.items():
        if re.match(sign, head) if isinstance(sign, bytes) else path.suffix.lower() == sign:
            raise ValueError(f"{path} is {what}, and is not read. Give the points from {line}, or save those as .npy.")
    if not (encoding or _is_text(head)):
        raise ValueError(f"{path} is a binary file of a kind that is not read. Save its points with np.save, as .npy.")


def _is_text(head: bytes) -> bool:
    """In any encoding. Of the usual ones, only UTF-16 has control bytes, and it begins with a mark."""
    return (
        head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        or len(re.findall(rb"[\0-\x08]", head)) <= len(head) / 200
    )
