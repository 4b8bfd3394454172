"""`fibertest` through the cache, so that a second question about a source is answered at once."""

import io
import warnings
from typing import Any

import pandas as pd

import tokengeo as tg
from tokengeo._util.cache import cached
from tokengeo._util.hashing import code_digest, fingerprint
from tokengeo._util.npz import Arrays, bytes_as_array, json_as_array, json_in
from tokengeo.results import files
from tokengeo.results.readings import with_causes

CODE = code_digest(*tg.__path__)


def cached_fibertest(cloud: tg.Cloud, device: str, settings: dict[str, Any], verdicts_only: bool = False) -> tg.Result:
    """With `verdicts_only`, the curves are not kept, and no warning is repeated."""

    def compute() -> Arrays:
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = tg.fibertest(cloud, device=device, **settings)
        return {
            "summary": json_as_array(result.summary),
            "strata": bytes_as_array(result.strata.to_parquet()),
            "tokens": bytes_as_array((with_causes(result) if verdicts_only else result.tokens).to_parquet()),
            "warnings": json_as_array([] if verdicts_only else [str(each.message) for each in caught]),
            **({} if verdicts_only else files.packed(result)),
        }

    inputs = [fingerprint(cloud.points), cloud.token_ids, cloud.labels, cloud.provenance, settings, verdicts_only]
    arrays = cached("result", CODE, inputs, compute)
    for message in json_in(arrays["warnings"]):
        warnings.warn(message, stacklevel=2)
    strata, tokens = (pd.read_parquet(io.BytesIO(arrays[name].tobytes())) for name in ("strata", "tokens"))
    return tg.Result(json_in(arrays["summary"]), strata, tokens, *files.unpacked(arrays), cloud)
