"""Do a result's findings outlast rounding and another distance, and does a featureless cloud lack them?"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokengeo._cloud import Cloud, float_type
from tokengeo._util.blocks import row_blocks
from tokengeo._util.cache import cached
from tokengeo._util.hashing import code_digest, fingerprint
from tokengeo._util.npz import json_as_array, json_in
from tokengeo._util.sampling import seeded_sample
from tokengeo.results.data import ResultData

CODE = code_digest(Path(__file__).parents[2])
SAMPLE = 300  # tokens for a median dimension, and the most rejected ones that are tested again
EXPECTED = 5  # a control is so large that our own rate would give this many rejections, and none in under 1% of tries
FEW_PER_AXIS = 50  # points
MOST_VALUES, MOST_AXES = 2**29, 8192  # each check holds a copy of the points, and the control needs their axes


class Trial(NamedTuple):
    """The test on other points. Of a changed copy, it tries the rejected tokens and counts the hubs that stay so."""

    clump: int
    tried: int
    rejected: int
    dimensions: list[float]  # the quartiles; none if most radii were tied


class Checks(NamedTuple):
    rounded: Trial | None  # None if the values were no finer to begin with
    cosine: Trial
    featureless: Trial


def obstacle(result: ResultData) -> str:
    """Why the checks cannot run. Empty if they can."""
    if [result.summary[name] for name in ("method", "metric", "precision")] != ["calibrated", "euclidean", "stored"]:
        return "they are for the default method, distance and precision"
    if result.summary["tokens"] < result.summary["points"] and result.summary.get("sample_seed") is None:
        return "only some chosen points were tested"
    if result.cloud is None:
        return "they need the points, which a saved result lacks"
    if result.cloud.points.size > MOST_VALUES or min(result.cloud.points.shape) > MOST_AXES:
        return f"they take at most {MOST_VALUES:,} values, along at most {MOST_AXES:,} axes"
    return ""


def checked(result: ResultData, cloud: Cloud) -> Checks:
    inputs = [fingerprint(cloud.points), result.summary, result.tokens.token_id.to_numpy()]
    stored = cached("checks", CODE, inputs, lambda: {"trials": json_as_array(_run(result, cloud))})
    rounded, cosine, featureless = json_in(stored["trials"])
    return Checks(rounded and Trial(*rounded), Trial(*cosine), Trial(*featureless))


def _run(result: ResultData, cloud: Cloud) -> Checks:
    from tokengeo._clump import clump_rows
    from tokengeo._detection import detect
    from tokengeo._selection import Selection, nearest_kept, once_each
    from tokengeo._settings import Settings
    from tokengeo.counting.centring import Centring

    summary, tokens, points = result.summary, result.tokens, cloud.points
    settings = Settings(**{name: summary[name] for name in Settings.__dataclass_fields__})
    chosen = Selection(cloud.rows_of(tokens.token_id), np.sort(cloud.rows_of(summary["exclude"])))
    distinct, hubs = once_each(points, chosen, "euclidean")[0], cloud.rows_of(summary["hubs"])
    rejecting = tokens[tokens.rejects_manifold]
    rejected = seeded_sample(np.intersect1d(cloud.rows_of(rejecting.token_id), distinct.tested), SAMPLE, 0)
    # A few tokens are held to the bar that Holm set for all of them.
    least_score = min(-math.log10(settings.alpha / len(distinct.tested)), *rejecting.score, math.inf)

    def trial(moved: np.ndarray, clump: int, tried: np.ndarray, typical: np.ndarray, dropped: np.ndarray) -> Trial:
        rows = np.union1d(tried, typical)
        near = nearest_kept(moved, Selection(rows, dropped), settings.ranks[1], "euclidean", "cpu")
        strata, _ = detect(near.radii, settings)
        count = int((strata.score[np.isin(rows, tried)] >= least_score).sum())
        dimensions = strata.dimension[np.isin(rows, typical) & ~np.isnan(strata.score), 0]
        quartiles = np.quantile(dimensions, [0.25, 0.5, 0.75]).tolist() if 2 * len(dimensions) > len(typical) else []
        return Trial(clump, len(tried), count, quartiles)

    def changed(change: Callable[[np.ndarray], np.ndarray]) -> Trial:
        moved = np.empty(points.shape, np.float32)
        for span, block in row_blocks(points):
            moved[span] = change(centring.scale * block.astype(float))
        stay = len(np.intersect1d(clump_rows(moved), hubs)) if len(hubs) else 0
        return trial(moved, stay, rejected, seeded_sample(distinct.tested, SAMPLE, 0), distinct.dropped)

    centring = Centring.around(points)
    is_coarse = all(np.array_equal(_rounded(block), block) for _, block in row_blocks(points))
    rounded, cosine = None if is_coarse else changed(_rounded), changed(_unit)
    control = _featureless(points, np.setdiff1d(np.arange(len(points)), distinct.dropped), centring)
    enough = math.ceil(EXPECTED * len(tokens) / len(rejecting)) if len(rejecting) else 0
    tried = seeded_sample(np.arange(len(control)), max(SAMPLE, enough), 0)
    return Checks(rounded, cosine, trial(control, len(clump_rows(control)), tried, tried, tried[:0]))


def _rounded(block: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return block.astype(float_type("bfloat16")).astype(np.float32)


def _unit(block: np.ndarray) -> np.ndarray:
    """Between such rows, distance goes by the angle alone."""
    return block / np.linalg.norm(block, axis=1, keepdims=True).clip(min=1e-300)


def _featureless(points: np.ndarray, rows: np.ndarray, centring: Any) -> np.ndarray:
    """A Gaussian sample with the size and covariance of these rows. Distances ignore the directions of its axes."""
    centred = np.concatenate([centring.apply(block).astype(np.float32) for _, block in row_blocks(points)])[rows]
    centred -= centred.mean(axis=0, dtype=float)
    product = centred.T @ centred if len(rows) > points.shape[1] else centred @ centred.T  # their spectra agree
    spreads = np.sqrt(np.linalg.eigvalsh(product.astype(float) / len(rows)).clip(min=0))
    draws = np.random.default_rng(0).standard_normal((len(rows), len(spreads)), np.float32)
    if len(rows) < FEW_PER_AXIS * len(spreads):  # chance has spread the axes once already, and must not do so again
        draws = np.linalg.qr(draws)[0] * math.sqrt(len(rows))
    return draws * spreads.astype(np.float32)
