"""Writing a probe run. Rows are written first and counted after, so a kill loses one batch at most."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from filelock import FileLock, Timeout
from numpy.lib.format import open_memmap

from tokengeo._version import __version__
from tokengeo.core.support.parallel import progress

from . import cache, probe_reading
from .files import atomic, room_for
from .hashing import digest
from .probe_reading import POINTS, RESPONSES, ROW_TYPES, STATE, TEXTS, TOKENS, Probed, checksum

NOT_FINITE = "The model's output is not a finite number per token. Use dtype='float32'."
UNDERFLOW = "Some probabilities are too small for the server, which loses their logarithms. Run the model locally."
Measure = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from ids to their coordinates and responses


class Respondent(Protocol):
    """Who answers in a run, which must stay the same from its start to its end."""

    @property
    def identity(self) -> dict[str, Any]:
        """What the run records of a server. It is empty for a local model, of which the settings say it all."""

    @property
    def only_embeds_ids(self) -> bool: ...

    def differs_from(self, state: dict[str, Any]) -> str: ...

    def check_unchanged(self) -> None: ...


class Rows(NamedTuple):
    """What a run has a row for, and how a response reads."""

    ids: np.ndarray
    labels: list[str]
    spelling: str
    decode: Callable[[list[list[int]]], list[str]]


def folder_of(
    out: str | Path | None, settings: dict[str, Any], ids: np.ndarray, respondent: Respondent | None = None
) -> Path:
    """In the cache, a run that cannot be used is passed over for another folder."""
    if out:
        return Path(out).expanduser()
    folder = cache.folder() / "probes" / digest(settings, ids)
    with suppress(FileNotFoundError, ValueError):
        while respondent and _obstacle(probe_reading.read_state(folder), respondent):
            folder = folder.with_name(digest(folder.name))
    return folder


def _obstacle(state: dict[str, Any], respondent: Respondent) -> str:
    """Why a stored run can be neither resumed nor reused, with the remedy."""
    if not state["done"]:
        return ""
    if probe_reading.is_miscounted(state):
        return f"{probe_reading.MISCOUNTED}. Delete that folder, or give another out=."
    change = respondent.differs_from(state)
    return change and f"{change}. Serve the first again, or give another out=."


def run_in(
    folder: Path,
    settings: dict[str, Any],
    rows: Rows,
    shape: tuple[int, int],
    batch: int,
    respondent: Respondent,
    measure: Measure,
) -> Probed:
    """Start, resume or load a run. `shape` is (coordinates, response tokens)."""
    ids = rows.ids
    identity = respondent.identity
    is_cached = folder.parent == cache.folder() / "probes"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=-1 if is_cached else 1)
    except Timeout:
        raise OSError(f"Another run is writing to {folder}. Wait for it, or give another out=.") from None
    with lock:
        try:
            earlier = _resume(folder, settings, ids, respondent)
        except probe_reading.Damaged:
            if not is_cached:
                raise
            earlier = None
        if earlier and (obstacle := _obstacle(earlier, respondent)):
            raise ValueError(f"{folder} {obstacle}")
        state = identity | (earlier or _start(folder, settings, rows, shape))
        if identity and (asked := (len(ids) - state["done"]) * (settings.get("repeats") or 0) * shape[1]):
            print(f"Asking the server for about {asked:,} tokens.", file=sys.stderr)
        with progress(None, "Probing", total=len(ids), initial=state["done"], unit="token") as bar:
            while (done := state["done"]) < len(ids):
                points, responses = measure(ids[done : done - done % batch + batch])  # the batches of an unbroken run
                if points.shape[1] != shape[0] or not np.isfinite(points).all():
                    raise ValueError(UNDERFLOW if identity else NOT_FINITE)
                respondent.check_unchanged()
                _append(folder, state, {POINTS: points, RESPONSES: responses})
                bar.update(len(points))
        if not state["finished"]:
            texts = rows.decode(open_memmap(folder / RESPONSES, "r").tolist())
            _write_json(folder / TEXTS, texts)
            state["checksums"][TEXTS] = checksum(texts)
            state["finished"] = True
            _write_state(folder, state)
    return probe_reading.load_probe(folder)


def was_begun(folder: Path, settings: dict[str, Any]) -> bool:
    return (folder / STATE).exists() and probe_reading.read_state(folder)["settings"] == settings


def _resume(folder: Path, settings: dict[str, Any], ids: np.ndarray, respondent: Respondent) -> dict[str, Any] | None:
    if not (folder / STATE).exists():
        if present := [name for name in probe_reading.FILES if (folder / name).exists()]:
            raise ValueError(f"{folder} has a {present[0]} that no probe wrote. Give an empty folder as out=.")
        return None
    state = probe_reading.read_state(folder)
    if not state["done"]:
        return None  # nothing to lose, and the other files may be missing
    before = state["settings"]
    stored = probe_reading.read_files(folder, state)
    if state.get("served") and settings.get("served_as") == state["served"]:  # the same model, by the server's name
        settings = settings | {"served_as": before["served_as"]}
    names = [name for name in {**before, **settings} if before.get(name) != settings.get(name)]
    changes = [f"{name} was {before.get(name)!r}, now {settings.get(name)!r}" for name in names]
    if stored[TOKENS]["ids"] != ids.tolist():
        changes.append("the tokens differ")
    if changes:
        remedy = "To resume it, give prefix=''" if names == ["prefix"] and not before["prefix"] else "Give another out="
        raise ValueError(f"{folder} holds a run with other settings: {'; '.join(changes)}. {remedy}.")
    if "checksums" not in state:
        if not respondent.only_embeds_ids:
            raise ValueError(
                f"{folder} was probed by an earlier release, which fed this model vectors in place of ids and so "
                "read wrong probabilities. Delete that folder, or give another out=."
            )
        contents = {STATE: before, **stored}
        state["checksums"] = {name: checksum(content, state["done"]) for name, content in contents.items()}
        _write_state(folder, state)
    return state


def _start(folder: Path, settings: dict[str, Any], rows: Rows, shape: tuple[int, int]) -> dict[str, Any]:
    if (folder / "config.json").exists() and folder.resolve() == Path(settings["model"]):
        raise ValueError(f"{folder} is the model's own folder, and a run there would hide it. Give another out=.")
    if (needed := 4 * len(rows.ids) * sum(shape)) > shutil.disk_usage(folder).free:
        raise OSError(
            f"This run needs {needed / 1e9:.1f} GB, more than is free in {folder}. Give another out=, or move the "
            "cache with TOKENGEO_CACHE."
        )
    tokens = {"ids": rows.ids.tolist(), "labels": rows.labels}
    checksums = {STATE: checksum(settings), TOKENS: checksum(tokens), POINTS: 0, RESPONSES: 0}
    state: dict[str, Any] = {"version": __version__, "settings": settings, "spelling": rows.spelling}
    state |= {"done": 0, "finished": False, "checksums": checksums}
    _write_state(folder, state)
    _write_json(folder / TOKENS, tokens)
    for (name, dtype), columns in zip(ROW_TYPES.items(), shape):
        open_memmap(folder / name, "w+", dtype, (len(rows.ids), columns)).flush()
    return state


def _append(folder: Path, state: dict[str, Any], batch: dict[str, np.ndarray]) -> None:
    for name, values in batch.items():
        rows = values.astype(ROW_TYPES[name])
        header = open_memmap(folder / name, "r").offset
        # Not through a map, whose pages would stay in memory.
        with room_for(folder / name), (folder / name).open("r+b") as file:
            file.seek(header + state["done"] * rows[0].nbytes)
            file.write(rows.tobytes())
            file.flush()
            os.fsync(file.fileno())
        state["checksums"][name] = checksum(rows, so_far=state["checksums"][name])
    state["done"] += len(rows)
    _write_state(folder, state)


def _write_state(folder: Path, state: dict[str, Any]) -> None:
    _write_json(folder / STATE, {"format_version": probe_reading.FORMAT_VERSION, **state})


def _write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(value))
