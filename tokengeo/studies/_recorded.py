"""Studies too long for `make book`. It shows their records, and `FULL=1` runs them again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..report.findings import records_of, write_record
from ..report.page import to_json
from ..sources.hub import locate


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
