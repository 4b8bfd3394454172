"""Files that are whole or absent, and that name their format."""

import errno
import json
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

DRAFT = ".tokengeo-draft-"
ABANDONED = 3600  # seconds without a write


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft's path, for a file or a folder, and rename the draft to `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f"{DRAFT}*"):  # by a run that was killed
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > ABANDONED:
                _remove(left)
    draft = path.with_name(f"{DRAFT}{uuid.uuid4().hex}{path.suffix}")
    try:
        with room_for(path):
            yield draft
        draft.replace(path)
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@contextmanager
def one_at_a_time(lock: Path) -> Iterator[None]:
    """Wait for whoever holds this file. Where the disk allows no lock, go ahead without one."""
    with ExitStack() as turn:
        with suppress(OSError, NotImplementedError):
            check_writable(lock.parent)
            turn.enter_context(FileLock(lock))
            turn.callback(lock.unlink, missing_ok=True)
        yield


@contextmanager
def room_for(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"There is no room in {path.parent} ({error.strerror}). Free some, or use another disk."
        ) from None


def raise_unless_damage(error: Exception, path: Path | str) -> None:
    """A reader also fails for want of memory or of permission, and then the file is sound."""
    if isinstance(error, MemoryError) or re.search("allocate memory|not enough memory|out of memory", str(error), re.I):
        raise MemoryError(f"{path} does not fit") from error
    if isinstance(error, PermissionError) or getattr(error, "errno", None) in (errno.EMFILE, errno.EIO):
        raise error


def check_writable(folder: Path) -> None:
    """Of the folder, or of the nearest one above it if it is yet to be made."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        fault = "is a file" if existing.is_file() else f"cannot be written ({error.strerror})"
        raise OSError(f"{existing} {fault}. Give another folder for the result.") from None


def begins_with(path: Path, signature: bytes) -> bool:
    """Whether the signature is in the file's first kilobyte."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature in file.read(1024)


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        raise ValueError(f"{path} is damaged, or was not written by tokengeo.") from None
    if version > supported:
        raise ValueError(f"{path} has format {version}, and this release reads up to {supported}. Upgrade tokengeo.")
    return stored
