"""What a file really is. Its first bytes say more than its name: `.bin` is used for anything."""

import bz2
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
    """`"gguf"` or `"word2vec"` for those binary files. A file that is known but not read is refused by its name."""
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
    return None
