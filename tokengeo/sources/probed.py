"""A finished probe run, read back from its folder."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from ..cloud import Cloud
from ..storage import read_versioned
from ..whitening import whitened_halves

FORMAT_VERSION = 1
MOST_BYTES_IN_MEMORY = 2**28
FILES = ("points.npy", "responses.npy", "tokens.json", "texts.json")


@dataclass(frozen=True, eq=False)
class Probed(Cloud):
    """A `Cloud` of probed tokens. Large `points` stay on disk, as a read-only memory map.

    Attributes:
        responses: Each token's response, as `m` ids. With `repeats`, the first sample.
        texts: The same responses, decoded.
        folder: Where the run is stored.
    """

    responses: np.ndarray = field(repr=False)
    texts: list[str] = field(repr=False)
    folder: Path


def load_probe(folder: str | Path) -> Probed:
    """Open a finished run of `probe`. This needs neither the model nor a network."""
    folder = Path(folder).expanduser()
    state = read_versioned(folder / "probe.json", FORMAT_VERSION)
    if not state["finished"]:
        raise ValueError(f"{folder} stopped after {state['done']:,} tokens. Run the same probe again to finish it.")
    mapped, responses = (open_rows(folder / name) for name in FILES[:2])
    tokens, texts = (json.loads((folder / name).read_bytes()) for name in FILES[2:])
    origin = {**state["settings"], "kind": "probed", "precision": "stored", "version": state["version"]}
    points = mapped if mapped.nbytes > MOST_BYTES_IN_MEMORY else np.array(mapped)
    probed = Probed(points, tokens["labels"], origin, np.array(tokens["ids"]), np.array(responses), texts, folder)
    return replace(probed, points=whitened_halves(points)) if origin["option"] == "whitened" else probed


def open_rows(path: Path) -> np.memmap:
    try:
        return open_memmap(path, "r")
    except (ValueError, EOFError):
        raise ValueError(f"{path} is truncated. Copy the run again, or delete its folder and probe anew.") from None
