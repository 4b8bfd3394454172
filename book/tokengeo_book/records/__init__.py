"""Studies too long for `make book`. It shows their records, and `FULL=1` runs them again."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tokengeo._util.files import atomic, read_versioned
from tokengeo.sources.models.hub import locate
from tokengeo_book.findings import build_folder, to_json

RECORD_VERSION = 1


def write_record(name: str, **values: Any) -> Path:
    """Keep the figures of a run too long for `make book`."""
    path = build_folder() / "records" / f"{name}.json"
    with atomic(path) as draft:
        draft.write_text(json.dumps({"format_version": RECORD_VERSION, **to_json(values)}, indent=1) + "\n")
    return path


def records_of(name: str) -> Iterator[dict[str, Any]]:
    """The reader's own run if there is one, and then the one that comes with the book."""
    for folder in (build_folder() / "records", Path(__file__).parent):
        with suppress(FileNotFoundError):
            yield read_versioned(folder / f"{name}.json", RECORD_VERSION)


def read_record(name: str) -> dict[str, Any]:
    """The first of `records_of`."""
    for record in records_of(name):
        return record
    raise FileNotFoundError(f"There is no record {name}. Run the notebook that makes it.")


def identity(model: str) -> dict[str, str | None]:
    files = locate(model)
    return {"model": files.name, "revision": files.revision}


def on_record(name: str, **settings: Any) -> dict[str, Any] | None:
    """The record made with these settings, if there is one."""
    wanted = to_json(settings).items()
    return next((record for record in records_of(name) if wanted <= record.items()), None)


def recorded(name: str, run: Callable[[], dict[str, Any]], again: bool, **settings: Any) -> dict[str, Any]:
    """The record made with these settings, or else a new run. `recorded` says which. `again` also records the run."""
    if not again and (record := on_record(name, **settings)):
        return record | {"recorded": True}
    fresh = to_json(settings) | to_json(run())
    if again:
        write_record(name, **fresh)
    return fresh | {"recorded": False}


def packed(values: Any, style: str = ".4g") -> str:
    """A long column, on one line of the record."""
    return " ".join(format(value, style) for value in values)


def unpacked(line: str, kind: type = float) -> np.ndarray:
    return np.array(line.split(), kind)
