"""Files that are whole or absent, and that name their format."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft's path, and rename the draft to `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
