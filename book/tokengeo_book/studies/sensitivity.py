"""How the set of rejected tokens moves with precision, settings and the removal of hubs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._cloud import PRECISIONS, Cloud
from tokengeo._fibertest import fibertest
from tokengeo._tokens import Vocabulary
from tokengeo._util.hashing import fingerprint
from tokengeo.counting import neighbours
from tokengeo.results.comparison import jaccard
from tokengeo.results.result import Result
from tokengeo_book.records import packed, recorded, unpacked
from tokengeo_book.tokens import named


def rejected(result: Result, hypothesis: str = "manifold") -> set[int]:
    return set(result.tokens.token_id[result.tokens[f"rejects_{hypothesis}"]])


def overlap(first: Result, second: Result, hypothesis: str = "manifold") -> float:
    """Jaccard's, of the tokens that the results reject. NaN if there are none."""
    one, other = rejected(first, hypothesis), rejected(second, hypothesis)
    share = jaccard(len(one), len(other), len(one & other))
    return np.nan if share is None else share


def by_precision(
    cloud: Cloud, method: str, *, precisions: Iterable[str] = PRECISIONS, **settings: Any
) -> dict[str, Result]:
    return {
        precision: fibertest(cloud, method, precision=precision, keep_hubs=True, **settings) for precision in precisions
    }


def by_setting(
    cloud: Cloud, name: str, values: Iterable[Any], method: str = "paper", **settings: Any
) -> dict[str, Result]:
    return {
        f"{name} = {value}": fibertest(cloud, method, keep_hubs=True, **settings, **{name: value}) for value in values
    }


def compared(results: Mapping[str, Result], reference: Result) -> pd.DataFrame:
    """Each result's rejections, and their overlap with those of `reference`."""
    return pd.DataFrame(
        {
            "run": name,
            "tokens rejecting": len(rejected(result)),
            "in the reference too": len(rejected(result) & rejected(reference)),
            "Jaccard": overlap(result, reference),
            "bundle rejections": len(rejected(result, "bundle")),
            "bundle Jaccard": overlap(result, reference, "bundle"),
        }
        for name, result in results.items()
    )


def sweeps(cloud: Cloud, again: bool = False) -> dict[str, Any]:
    """The paper's method `compared` with itself, at five `levels` and in `others` of its settings. See `recorded`."""

    def run() -> dict[str, Any]:
        reference = fibertest(cloud, "paper")

        def table(name: str, values: list[Any]) -> pd.DataFrame:
            rounded = {} if name == "precision" else {"precision": "bfloat16"}
            return compared(by_setting(cloud, name, values, **rounded), reference)

        others: dict[str, list[Any]] = {
            "window": [8, 12, 20],
            "ranks": [(5, 200), (20, 200), (10, 100), (10, 300)],
            "precision": ["float16"],
        }
        return {
            "levels": table("alpha", [1e-5, 1e-4, 1e-3, 1e-2, 0.05]),
            "others": pd.concat(table(name, values) for name, values in others.items()),
        }

    return recorded("sensitivity", run, again, points=fingerprint(cloud.points))


def rounded_again(cloud: Cloud, hubs: Iterable[int], again: bool = False) -> dict[str, Any]:
    """Each method's `overlaps` of stored and bfloat16 weights, with the hubs and without them.

    `firm` has, by method, the tokens that reject under every precision without the hubs. See `recorded`.
    """
    hubs = sorted(map(int, hubs))

    def run() -> dict[str, Any]:
        rows, firm = [], {}
        for method in ("paper", "calibrated"):
            without = by_precision(cloud, method, exclude=hubs)
            whole = by_precision(cloud, method, precisions=["stored", "bfloat16"])
            rows.append((method, *(overlap(runs["stored"], runs["bfloat16"]) for runs in (whole, without))))
            firm[method] = packed(sorted(set.intersection(*map(rejected, without.values()))), "d")
        return {"overlaps": pd.DataFrame(rows, columns=["method", "all tokens", "hubs removed"]), "firm": firm}

    found = recorded("hubs", run, again, points=fingerprint(cloud.points), hubs=packed(hubs, "d"))
    return found | {"firm": {method: unpacked(line, int) for method, line in found["firm"].items()}}


def removals(cloud: Cloud, removed: Mapping[str, Iterable[int]], precision: str) -> pd.DataFrame:
    """Both methods, with each set of tokens removed in turn."""
    rows = []
    for method in ("paper", "calibrated"):
        for name, ids in removed.items():
            result = fibertest(cloud, method, precision=precision, exclude=ids, keep_hubs=True)
            counts = {
                "tokens rejecting": len(rejected(result)),
                "bundle rejections": len(rejected(result, "bundle")),
            }
            shape = {
                "share with a boundary": result.tokens.base_dimension.notna().mean(),
                "median fiber dimension": result.summary["fiber_median"],
            }
            rows.append({"method": method, "removed": name, **counts, **shape})
    return pd.DataFrame(rows)


def survivors(results: Mapping[str, Result], cloud: Cloud, words: Vocabulary, shown: int = 6) -> pd.DataFrame:
    """The tokens that reject in all the results, each with its curve and nearest neighbours in the first."""
    first = next(iter(results.values()))
    tokens = first.tokens[first.tokens.token_id.isin(set.intersection(*map(rejected, results.values())))]
    tokens, excluded = tokens.sort_values("p_manifold"), first.summary["exclude"]
    near = neighbours(cloud.points, shown + 1 + len(excluded), rows=cloud.rows_of(tokens.token_id))
    others = [[words.texts[row] for row in rows[1:][~np.isin(rows[1:], excluded)][:shown]] for rows in near.ids]
    curves = list(np.asarray(first.radii)[tokens.index])
    columns = ["token", "token_id", "p_manifold", "rejects_bundle"]
    return named(tokens, words)[columns].assign(
        curve=pd.Series(curves, tokens.index, object), neighbours=pd.Series(others, tokens.index, object)
    )
