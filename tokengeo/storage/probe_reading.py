"""A probe run, read back from its folder. Format 1 is format 2 without `checksums` and what a server said."""

import json
import warnings
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from tokengeo.core.probing.whitening import whitened_halves
from tokengeo.core.support.blocks import row_blocks
from tokengeo.data.cloud import Cloud

from .files import raise_unless_damage, read_versioned

FORMAT_VERSION = 2
MOST_BYTES_IN_MEMORY = 2**28
STATE = "probe.json"
FILES = POINTS, RESPONSES, TOKENS, TEXTS = ("points.npy", "responses.npy", "tokens.json", "texts.json")
ROW_TYPES = {POINTS: "<f4", RESPONSES: "<i4"}
STATE_TYPES = {"version": str, "settings": dict, "done": int, "finished": bool}
EXACT_TOKENS = "exact_tokens"  # in the state of a server's run, unless its release cut the server's text into tokens
MISCOUNTED = "was counted from a server's text by an earlier release, and can hold tokens that the model never wrote"


class Damaged(ValueError):
    """A run's files disagree with one another."""


@dataclass(frozen=True, eq=False, repr=False)
class Probed(Cloud):
    """A `Cloud` of probed tokens. Large `points` stay on disk, as a read-only memory map.

    Attributes:
        responses: Each token's response, as `m` ids. With `repeats`, the first sample.
        texts: The same responses, decoded.
        folder: Where the run is stored.
    """

    responses: np.ndarray
    texts: list[str]
    folder: Path


def load_probe(folder: str | Path) -> Probed:
    """Open a finished run of `probe`, from its folder. This needs neither the model nor a network.

    Returns:
        What `probe` returned. A run whose files were cut or edited is refused.

    Example:
        >>> run = tg.probe("gpt2", tokens=[300], out="run")
        >>> tg.load_probe("run").texts == run.texts
        True
    """
    folder = Path(folder).expanduser()
    state = read_state(folder)
    if not state["finished"]:
        raise ValueError(f"{folder} stopped after {state['done']:,} tokens. Run the same probe again to finish it.")
    stored = read_files(folder, state)
    if is_miscounted(state):
        warnings.warn(f"{folder} {MISCOUNTED}. Probe again, into another folder.", stacklevel=2)
    origin = {**state["settings"], "kind": "probed", "precision": "stored", "version": state["version"]}
    origin["has_tokenizer"] = True
    origin |= {name: state[name] for name in ("served", "served_precision", "spelling") if state.get(name)}
    points = stored[POINTS] if stored[POINTS].nbytes > MOST_BYTES_IN_MEMORY else np.array(stored[POINTS])
    ids = np.array(stored[TOKENS]["ids"])
    labels = stored[TOKENS]["labels"]
    probed = Probed(points, labels, origin, ids, np.array(stored[RESPONSES]), stored[TEXTS], folder)
    return replace(probed, points=whitened_halves(points)) if origin["option"] == "whitened" else probed


def is_miscounted(state: dict[str, Any]) -> bool:
    """Runs with no signature are older still, and were drawn from the server's probabilities."""
    return bool(state["settings"].get("repeats")) and "signature" in state and EXACT_TOKENS not in state


def read_state(folder: Path) -> dict[str, Any]:
    state = read_versioned(folder / STATE, FORMAT_VERSION)
    typed = all(isinstance(state.get(name), kind) for name, kind in STATE_TYPES.items())
    if not (typed and {"model", "option"} <= state["settings"].keys() and isinstance(state.get("checksums", {}), dict)):
        raise _damaged(folder / STATE)
    if "checksums" in state and state["checksums"].get(STATE) != checksum(state["settings"]):
        raise _damaged(folder / STATE)
    return state


def read_files(folder: Path, state: dict[str, Any]) -> dict[str, Any]:
    """Each file's content by name, once it agrees with the state and with the others."""
    stored: dict[str, Any] = {}
    for name in (TOKENS, POINTS, RESPONSES, *[TEXTS] * state["finished"]):
        path = folder / name
        try:
            content = stored[name] = open_memmap(path, "r") if name in ROW_TYPES else json.loads(path.read_bytes())
            count = len(stored[TOKENS]["ids"])
            sound = len(content["labels"] if name == TOKENS else content) == count
        except Exception as error:  # NumPy's header parser alone has half a dozen
            raise_unless_damage(error, path)
            raise _damaged(path) from None
        if not sound or (name in ROW_TYPES and (content.dtype, content.ndim) != (ROW_TYPES[name], 2)):
            raise _damaged(path)
        if not 0 <= state["done"] <= count or (state["finished"] and state["done"] < count):
            raise _damaged(folder / STATE)
        if "checksums" in state and state["checksums"].get(name) != checksum(content, state["done"]):
            raise _damaged(path)
    return stored


def checksum(content: Any, rows: int | None = None, so_far: int = 0) -> int:
    """CRC-32 of what JSON holds, or of a matrix's first rows. Unlike a hash, it can be continued after a stop."""
    if not isinstance(content, np.ndarray):
        return zlib.crc32(json.dumps(content).encode())
    for _, block in row_blocks(content[:rows]):
        so_far = zlib.crc32(block.data, so_far)
    return so_far


def _damaged(path: Path) -> Damaged:
    return Damaged(f"{path} is missing, truncated or damaged. Copy the run again, or delete it and probe anew.")
