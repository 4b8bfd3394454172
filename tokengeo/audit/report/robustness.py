"""Do a result's findings outlast rounding and the other distance, and do two random clouds lack them?"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tokengeo.core.clump import find_clump
from tokengeo.core.counting.centring import Centring, at_unit_length
from tokengeo.core.fibertest import examine
from tokengeo.core.lengths import centred
from tokengeo.core.methods import Method
from tokengeo.core.selection import Selection, once_each
from tokengeo.core.support.blocks import row_blocks, spans
from tokengeo.core.support.samples import seeded_sample
from tokengeo.data.cloud import Cloud, rounded
from tokengeo.data.result import ResultData
from tokengeo.storage.cache import cached
from tokengeo.storage.hashing import fingerprint
from tokengeo.storage.npz import json_as_array, json_in

SAMPLE = 300  # tokens for a median dimension
MOST_RETESTED = 1000  # of the rejected tokens
EXPECTED = 5  # a control is so large that our own rate would give this many rejections, and none in under 1% of tries
FEW_PER_AXIS = 50  # points
MOST_VALUES = 2**29  # each check holds a copy of the points
MOST_AXES = 8192  # the control needs the points' own
OTHER_METRIC = {"euclidean": "angle", "angle": "euclidean"}


class Trial(NamedTuple):
    """The test once more. On the real points it tries those that were rejected, and on a control a sample."""

    tried: int
    rejected: list[int]  # token ids
    dimensions: list[float]  # the quartiles; none if most radii were tied
    clump: int | None = None  # after rounding, the hubs that stay so; in the featureless cloud, its own


class Checks(NamedTuple):
    rounded: Trial | None  # None if the values were no finer to begin with
    other_distance: Trial
    featureless: Trial
    same_lengths: Trial


def obstacle(result: ResultData) -> str:
    """Why the checks cannot run. Empty if they can."""
    method = result.facts.method
    if (method.name, result.facts.precision) != ("calibrated", "stored") or method.metric not in OTHER_METRIC:
        return "they are for the default method and precision, and for Euclidean distance or the angle"
    if result.facts.tokens < result.facts.points and result.facts.sample_seed is None:
        return "only some chosen points were tested"
    if result.cloud is None:
        return "they need the points, which a saved result lacks"
    if result.cloud.points.size > MOST_VALUES or min(result.cloud.points.shape) > MOST_AXES:
        return f"they take at most {MOST_VALUES:,} values, along at most {MOST_AXES:,} axes"
    return ""


def checked(result: ResultData, cloud: Cloud) -> Checks:
    inputs = [fingerprint(cloud.points), result.facts, result.tokens.token_id.to_numpy()]
    stored = cached("checks", inputs, lambda: {"trials": json_as_array(_run(result, cloud))})
    coarser, *others = json_in(stored["trials"])
    return Checks(coarser and Trial(*coarser), *(Trial(*each) for each in others))


def _run(result: ResultData, cloud: Cloud) -> Checks:
    facts = result.facts
    points = cloud.points
    method = facts.method
    named = (result.tokens.token_id, facts.exclude, facts.apart)
    distinct = once_each(points, Selection(*(np.sort(cloud.rows_of(ids)) for ids in named)), "euclidean")[0]
    tested = np.setdiff1d(distinct.tested, distinct.apart)
    ordinary = np.setdiff1d(distinct.kept(len(points)), distinct.apart)
    rejected = np.intersect1d(cloud.rows_of(result.rejected.token_id), tested)
    # A few tokens are held to the bar that Holm set for all of them.
    least_score = min(-math.log10(method.alpha / len(tested)), *result.rejected.score, math.inf)
    retested = seeded_sample(rejected, MOST_RETESTED, 0)
    sampled = seeded_sample(tested, SAMPLE, 0)
    enough = math.ceil(EXPECTED * len(tested) / len(rejected)) if len(rejected) else 0
    in_control = seeded_sample(ordinary, max(SAMPLE, enough), 0)

    def trial(moved: np.ndarray, tried: np.ndarray, typical: np.ndarray, test: Method = method) -> Trial:
        rows = np.union1d(tried, typical)
        try:
            strata = examine(moved, replace(distinct, tested=rows), test).strata
        except ValueError:  # the change left too few distinct points
            return Trial(len(tried), [], [])
        stay = rows[np.isin(rows, tried) & (strata.score >= least_score)]
        dimensions = strata.dimension[np.isin(rows, typical) & ~np.isnan(strata.score), 0]
        quartiles = np.quantile(dimensions, [0.25, 0.5, 0.75]).tolist() if 2 * len(dimensions) > len(typical) else []
        return Trial(len(tried), cloud.token_ids[stay].tolist(), quartiles)

    def after_rounding() -> Trial | None:
        if all(np.array_equal(rounded(block, "bfloat16"), block) for _, block in row_blocks(points)):
            return None
        scale = Centring.around(points).scale
        moved = np.concatenate([rounded(scale * block.astype(float), "bfloat16") for _, block in row_blocks(points)])
        stay = len(np.intersect1d(find_clump(moved).rows, cloud.rows_of(facts.clump))) if facts.clump else 0
        return trial(moved, retested, sampled)._replace(clump=stay)

    def featureless() -> Trial:
        gaussian = _featureless(points, ordinary)
        return trial(gaussian, in_control, in_control)._replace(clump=len(find_clump(gaussian).rows))

    return Checks(
        after_rounding(),
        trial(points, retested, sampled, replace(method, metric=OTHER_METRIC[method.metric])),
        featureless(),
        trial(with_random_directions(points, ordinary), in_control, in_control),
    )


def with_random_directions(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each point keeps its length from the centre of these rows, and gets a random direction."""
    about = centred(points, rows)
    lengths = (about.lengths / about.median).clip(max=1e30)
    draws = np.random.default_rng(1).standard_normal(points.shape, np.float32)
    for span in spans(len(draws), 4096):
        draws[span] = at_unit_length(draws[span]) * lengths[span, None]
    return draws


def _featureless(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A Gaussian point for each, with the covariance of these rows. Distances ignore the directions of its axes."""
    centring = Centring.around(points)
    offsets = np.concatenate([centring.apply(block).astype(np.float32) for _, block in row_blocks(points)])[rows]
    offsets -= offsets.mean(axis=0, dtype=float)
    product = offsets.T @ offsets if len(rows) > points.shape[1] else offsets @ offsets.T  # their spectra agree
    spreads = np.sqrt(np.linalg.eigvalsh(product.astype(float) / len(rows)).clip(min=0))
    draws = np.random.default_rng(0).standard_normal((len(points), len(spreads)), np.float32)
    if len(points) < FEW_PER_AXIS * len(spreads):  # chance has spread the axes once already, and must not do so again
        draws = np.linalg.qr(draws)[0] * math.sqrt(len(points))
    return draws * spreads.astype(np.float32)
