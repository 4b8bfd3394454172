"""What the commands `explain` and `report` work from: a source under both methods, cached whole."""

import io
import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokengeo import result_files
from tokengeo.cache import Arrays, cached, digest
from tokengeo.cloud import Cloud
from tokengeo.result import Result, load_result
from tokengeo.sources import load_on

from .document import Part

TEST_OPTIONS = ("alpha", "ranks", "window", "max_strata", "precision", "tokens", "sample", "seed", "metric")


def survey(source: str, method: str = "calibrated", exclude: Any = None, device: str = "auto", **options: Any) -> Part:
    """By default the calibrated method without hubs, beside the paper's with nothing left out."""
    if result_files.is_saved_result(source):
        if options or method != "calibrated" or exclude is not None:
            raise ValueError(f"{source} is a saved result, whose settings cannot change. Give its source instead.")
        return Part(load_result(source))
    settings = {name: options.pop(name) for name in TEST_OPTIONS if name in options}
    cloud = load_on(device, source, options)
    # A commit on the hub fixes an embedding, so that one need not be hashed.
    origin = cloud.provenance
    on_hub = origin["kind"].endswith("embedding") and origin["revision"] and not Path(origin["model"]).is_absolute()
    content = digest(None if on_hub else cloud.points, cloud.token_ids, cloud.labels, origin, _code())

    def tested(curves: bool, **more: Any) -> Result:
        key = digest(content, curves, settings | more)
        return _unpacked(cached("result", key, lambda: _packed(cloud, device, curves, settings | more)))

    if exclude is None:
        exclude = "hubs" if method == "calibrated" else []
    result = replace(tested(True, method=method, exclude=exclude), cloud=cloud)
    low, high = result.summary["ranks"]
    has_room = high - low > 4 * result.summary["window"]  # the paper's windows need more ranks than ours
    return Part(result, tested(False, method="paper") if method != "paper" and has_room else None)


def _code() -> list[str]:
    """A result outlives no change to the modules that computed it."""
    return [path.read_text("utf-8") for path in sorted(Path(__file__).parents[1].glob("*.py"))]


def _packed(cloud: Cloud, device: str, curves: bool, settings: dict[str, Any]) -> Arrays:
    from tokengeo.fiber import fibertest

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = fibertest(cloud, device=device, **settings)
    parts = {
        "summary": json.dumps(result.summary).encode(),
        # The verdicts beside the main ones are wanted as the paper would give them, hubs and all.
        "warnings": json.dumps([str(each.message) for each in caught if curves]).encode(),
        "strata": result.strata.to_parquet(),
        "tokens": result.tokens.to_parquet(),
    }
    arrays = result_files.packed(result.radii, result.neighbour_ids, result.labels) if curves else {}
    return arrays | {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}


def _unpacked(arrays: Arrays) -> Result:
    for message in json.loads(arrays["warnings"].tobytes()):
        warnings.warn(message, stacklevel=2)
    strata, tokens = (pd.read_parquet(io.BytesIO(arrays[name].tobytes())) for name in ("strata", "tokens"))
    return Result(json.loads(arrays["summary"].tobytes()), strata, tokens, *result_files.unpacked(arrays))
