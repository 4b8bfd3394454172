"""Writing a probe run. Rows are written first and counted after, so a kill loses one batch at most."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.lib.format import open_memmap

from .. import __version__
from ..sources.probed import FILES, FORMAT_VERSION, Probed, load_probe, open_rows
from ..storage import atomic, read_versioned
from ..work import progress, spans


def run_in(
    folder: Path,
    settings: dict[str, Any],
    ids: np.ndarray,
    labels: list[str],
    shape: tuple[int, int],
    batch: int,
    measure: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    decode: Callable[[list[list[int]]], list[str]],
) -> Probed:
    """Start, resume or load the run. `shape` is the number of coordinates and of response tokens."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=1)
    except Timeout:
        raise OSError(f"Another run is writing to {folder}. Wait for it, or give another out=.") from None
    with lock:
        state = _resume(folder, settings, ids) or _start(folder, settings, ids, labels, shape)
        offsets = [open_rows(folder / name).offset for name in FILES[:2]]
        with progress(None, "Probing", total=len(ids), initial=state["done"], unit="token") as bar:
            for span in spans(len(ids), batch)[state["done"] // batch :]:
                start = max(span.start, state["done"])
                if start == span.stop:
                    continue
                points, responses = measure(ids[start : span.stop])
                if points.shape[1] != shape[0] or not np.isfinite(points).all():
                    raise ValueError("The model's output is not a finite number per token. Use dtype='float32'.")
                for name, offset, rows in zip(FILES, offsets, (points.astype("<f4"), responses.astype("<i4"))):
                    _write_at(folder / name, offset + start * rows[0].nbytes, rows)
                state["done"] = span.stop
                _write_json(folder / "probe.json", state)
                bar.update(len(points))
        if not state["finished"]:
            _write_json(folder / "texts.json", decode(open_rows(folder / "responses.npy").tolist()))
            _write_json(folder / "probe.json", {**state, "finished": True})
    return load_probe(folder)


def _resume(folder: Path, settings: dict[str, Any], ids: np.ndarray) -> dict[str, Any] | None:
    if not (folder / "probe.json").exists():
        if present := [name for name in FILES if (folder / name).exists()]:
            raise ValueError(f"{folder} has a {present[0]} that no probe wrote. Give an empty folder as out=.")
        return None
    state = read_versioned(folder / "probe.json", FORMAT_VERSION)
    if not state["done"]:
        return None  # nothing to lose, and the other files may be missing
    stored = state["settings"]
    names = [name for name in {**stored, **settings} if stored.get(name) != settings.get(name)]
    changes = [f"{name} was {stored.get(name)!r}, now {settings.get(name)!r}" for name in names]
    if json.loads((folder / "tokens.json").read_bytes())["ids"] != ids.tolist():
        changes.append("the tokens differ")
    if changes:
        raise ValueError(f"{folder} holds a run with other settings: {'; '.join(changes)}. Give another out=.")
    return {"format_version": FORMAT_VERSION, **state}


def _start(
    folder: Path, settings: dict[str, Any], ids: np.ndarray, labels: list[str], shape: tuple[int, int]
) -> dict[str, Any]:
    if (needed := 4 * len(ids) * sum(shape)) > shutil.disk_usage(folder).free:
        raise OSError(f"This run needs {needed / 1e9:.1f} GB, more than is free in {folder}. Give another out=.")
    state = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "settings": settings,
        "done": 0,
        "finished": False,
    }
    _write_json(folder / "probe.json", state)
    _write_json(folder / "tokens.json", {"ids": ids.tolist(), "labels": labels})
    for name, dtype, columns in zip(FILES, ("<f4", "<i4"), shape):
        open_memmap(folder / name, "w+", dtype, (len(ids), columns)).flush()
    return state


def _write_at(path: Path, position: int, rows: np.ndarray) -> None:
    with path.open("r+b") as file:  # not through a map, whose pages would stay in memory
        file.seek(position)
        file.write(rows.tobytes())
        file.flush()
        os.fsync(file.fileno())


def _write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(value))
