"""False alarms, power and dimension error, on shapes with a known answer."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tokengeo import shapes
from tokengeo._fibertest import fibertest
from tokengeo._util.blocks import spans
from tokengeo._util.hashing import fingerprint
from tokengeo._util.parallel import in_parallel, progress
from tokengeo.detectors import calibrated, cfar
from tokengeo.detectors.curves import centred_slopes
from tokengeo.results.result import Result
from tokengeo.shapes import Shape
from tokengeo_book.records import on_record, recorded

from ._evidence import auc

METHODS = ("paper", "calibrated")
SINGULAR: dict[str, Callable[..., Shape]] = {
    "crossing planes": shapes.crossing_planes,
    "pin": shapes.pin,
    "cone": shapes.cone,
    "whisker": shapes.whisker,
}


def nulls(model_points: np.ndarray, n: int, seed: int = 0) -> dict[str, Shape]:
    return {
        **{f"{dimension}-sphere": shapes.sphere(n, dimension, seed) for dimension in (2, 14, 100)},
        "flat torus": shapes.flat_torus(n, 2, seed),
        "Gaussian": shapes.gaussian(n, 14, seed),
        "Gaussian like the model": shapes.gaussian_like(model_points, n, seed),
    }


def raw_pvalues(result: Result) -> np.ndarray:
    """For each point, the least α at which the result's method finds a boundary, before Holm."""
    settings, radii = result.summary, result.radii
    if radii is None:
        raise ValueError("A loaded result has no curves. Run fibertest again.")
    low, high = settings["ranks"]

    def least(span: slice) -> np.ndarray:
        if settings["method"] == "calibrated":
            return calibrated.scan(radii[span], (low, high)).p.min(axis=1)
        slopes = centred_slopes(radii[span, low:high], np.arange(low, high))
        p = cfar.window_pvalues(slopes, settings["window"], below=1 / settings["max_strata"])
        return np.minimum(settings["max_strata"] * np.nan_to_num(p, nan=1).min(axis=1), 1)

    return np.concatenate(in_parallel(least, spans(len(radii), 500)))


def false_alarms(smooth: Mapping[str, Shape]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's alarm rates, and the share of its p-values under each of a range of levels."""
    levels, rates, curves = np.geomspace(1e-5, 0.5, 40), [], []
    for (name, shape), method in progress(list(product(smooth.items(), METHODS)), "Nulls"):
        result = fibertest(shape.points, method)
        p, names = raw_pvalues(result), {"shape": name, "method": method}
        rates.append({**names, "raw rate at 0.01": (p < 0.01).mean(), "rejections": result.summary["manifold_tokens"]})
        curves.append(pd.DataFrame({**names, "level": levels, "share": (p[:, None] < levels).mean(axis=0)}))
    return pd.DataFrame(rates), pd.concat(curves, ignore_index=True)


def detection(shape: Shape, method: str, ranks: tuple[int, int] = (10, 200)) -> dict[str, float]:
    """A point counts as near if the singularity lies within its largest radius."""
    result = fibertest(shape.points, method, ranks=ranks)
    near = shape.to_singularity < np.asarray(result.radii)[:, -1]
    rejects, p = result.tokens.rejects_manifold.to_numpy(), raw_pvalues(result)
    ordered = auc(-p, near)
    return {
        "near points": int(near.sum()),
        "near rejections": int(rejects[near].sum()),
        "far rejections": int(rejects[~near].sum()),
        "bundle rejections": int(result.tokens.rejects_bundle.sum()),
        "power": float(rejects[near].mean()),
        "AUC": float(ordered),
    }


def power(sizes: Iterable[int], noises: Iterable[float], seeds: Iterable[int]) -> pd.DataFrame:
    """`detection` on each singular shape, a row per run."""
    rows = []
    for name, n, noise, seed in progress(list(product(SINGULAR, sizes, noises, seeds)), "Singular shapes"):
        shape = SINGULAR[name](n, seed=seed).with_noise(noise, seed)
        rows += [
            {"shape": name, "n": n, "noise": noise, "method": method, **detection(shape, method)} for method in METHODS
        ]
    return pd.DataFrame(rows)


def study(model_points: np.ndarray, full: bool, scale: float, seed: int, again: bool = False) -> dict[str, Any]:
    """The `rates` and `levels` of `false_alarms`, the `runs` of `power`, and `dimension_errors` as `errors`.

    The nulls have `size` points each, and the last table's shapes `n`. A record of the `full` study is preferred to
    the reduced one. See `recorded`.
    """
    settings = {"points": fingerprint(model_points), "scale": scale, "seed": seed}
    full = full or (not again and bool(on_record("calibration", full=True, **settings)))

    def run() -> dict[str, Any]:
        size, n = (
            len(model_points) if full else min(len(model_points), 20_000),
            round(scale * (16_000 if full else 3000)),
        )
        rates, levels = false_alarms(nulls(model_points, size, seed))
        sizes = [round(scale * size) for size in ([2000, 8000, 32_000] if full else [2000, 8000])]
        runs = power(sizes, [0, 0.01, 0.03] if full else [0, 0.01], range(seed, seed + (10 if full else 2)))
        known = {name: make(n, seed=seed) for name, make in SINGULAR.items()}
        known |= {f"{d}-sphere": shapes.sphere(n, d, seed) for d in (2, 14)}
        return {"size": size, "n": n, "rates": rates, "levels": levels, "runs": runs, "errors": dimension_errors(known)}

    return recorded("calibration", run, again, full=full, **settings)


def side_by_side(table: pd.DataFrame, index: str) -> pd.DataFrame:
    """A column per measure and method, from a row per method."""
    parts = {
        method: rows.set_index(index).drop(columns="method") for method, rows in table.groupby("method", sort=False)
    }
    measures = table.columns.drop([index, "method"])
    return pd.DataFrame(
        {f"{name}, {method}": parts[method][name] for name in measures for method in parts}
    ).reset_index()


def dimension_errors(known: Mapping[str, Shape], k: int = 200) -> pd.DataFrame:
    """Each estimator's mean absolute error in local dimension, all with k neighbours."""
    import skdim

    rows = []
    for name, shape in known.items():
        points = shape.points
        found = {method: fibertest(points, method, ranks=(10, k)).tokens.fiber_dimension for method in METHODS}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            found["MLE"] = skdim.id.MLE().fit(points, n_neighbors=k).dimension_pw_
            found["MOM"] = skdim.id.MOM().fit(points, n_neighbors=k).dimension_pw_
            found["local PCA"] = skdim.id.lPCA().fit_pw(points, n_neighbors=k).dimension_pw_
        rows.append({"shape": name, **{key: np.abs(value - shape.dimension).mean() for key, value in found.items()}})
    return pd.DataFrame(rows)
