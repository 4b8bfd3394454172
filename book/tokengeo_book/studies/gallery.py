"""The two counting tests and the directions, side by side on shapes with a known answer."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import KDTree

from tokengeo import shapes
from tokengeo._directions import direction_scores
from tokengeo._util.parallel import progress
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import Neighbours, neighbours, tree
from tokengeo.detectors import calibrated, cfar, verdicts
from tokengeo.shapes import Shape

from ._evidence import auc
from .calibration import METHODS

SINGULAR: dict[str, Callable[..., Shape]] = {
    "crossing disks": shapes.crossing_disks,
    "crossing spheres": shapes.crossing_spheres,
    "cone": shapes.cone,
    "pinched torus": shapes.pinched_torus,
    "pin": shapes.pin,
    "whisker": shapes.whisker,
    "cusp": shapes.cusp,
}
SMOOTH: dict[str, Callable[..., Shape]] = {
    "sphere": shapes.sphere,
    "noisy sphere": lambda n, seed: shapes.sphere(n, seed=seed).with_noise(0.03, seed + 1),
    "Swiss roll": shapes.swiss_roll,
    "helix": shapes.helix,
    "mixture": shapes.mixture,
    "Möbius band": shapes.moebius_band,
}
SHAPES = SINGULAR | SMOOTH
ALPHA, FIRST_RANK = 1e-3, 10
NOTICED = 0.02  # the least share of flagged points that counts as flagging a shape
MOST_NEAR, MOST_FAR = 150, 300  # tested points of each kind, at a `scale` of 1


def flat_bar(scores: pd.DataFrame) -> np.ndarray:
    """The crossing score that any of these points would pass with chance α, were each on a flat and even piece."""
    freedom = (scores.dimension - 1) * (scores.dimension + 2) / 2
    return stats.chi2.isf(ALPHA / len(scores), freedom.clip(lower=1))


def counted_by(method: str, radii: np.ndarray) -> pd.DataFrame:
    """A counting test's `score` and `flagged` for each curve, as `fibertest` gives them at its usual α."""
    ranks = FIRST_RANK, radii.shape[1]
    if method == "paper":
        strata = cfar.find_strata(radii, ranks, ALPHA, window=10, max_strata=3)
        adjusted = verdicts.holm_over_rows(strata)
    else:
        strata, is_rise = calibrated.find_strata(radii, ranks, ALPHA, max_strata=3)
        adjusted = verdicts.holm_over_tokens(strata, is_rise)
    return pd.DataFrame({"score": strata.score, "flagged": adjusted.min(axis=1) < ALPHA})


def curves_of(points: np.ndarray, rows: np.ndarray, last_rank: int) -> Neighbours:
    """By a tree where that is faster, since the gallery searches some hundred small clouds."""
    if points.shape[1] > tree.MAX_WIDTH:
        return neighbours(points, last_rank, rows=rows)
    ids = tree.nearest_ids(points, rows, rows[:0], last_rank)
    return Neighbours(np.linalg.norm(points[ids] - points[rows, None], axis=2), ids)


def examine(
    points: np.ndarray, rows: np.ndarray | None = None, last_rank: int = 200, methods: Iterable[str] = METHODS
) -> dict[str, pd.DataFrame]:
    """For each instrument, each row's `score` (larger is more singular) and whether it is `flagged`."""
    near = curves_of(points, np.arange(len(points)) if rows is None else rows, last_rank)
    found = {method: counted_by(method, near.radii) for method in methods}
    scores = direction_scores(points, near.ids[:, : 1 + last_rank // 2])
    flagged = scores.enough & (scores.crossing > flat_bar(scores))
    return found | {"crossing score": pd.DataFrame({"score": scores.crossing, "flagged": flagged})}


def near_and_far(shape: Shape, last_rank: int, seed: int, scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the points whose ball holds a singularity at half of `last_rank`, and of those where it never does."""
    away, most_near = shape.to_singularity, round(scale * MOST_NEAR)
    anywhere = seeded_sample(np.arange(len(away)), round(scale * MOST_FAR), seed)
    if np.isinf(away).all():
        return anywhere[:0], anywhere
    everything = KDTree(shape.points)

    def radius(rows: np.ndarray, rank: int) -> np.ndarray:
        return everything.query(shape.points[rows], [rank + 1])[0][:, 0]

    # Measuring every point would be slow. In a thinned cloud, 12 neighbours reach three times as far down the ranks.
    generous = KDTree(shape.points[:: last_rank // 8]).query(shape.points, [12])[0][:, 0]
    candidates = seeded_sample(np.flatnonzero(away < generous), 10 * most_near, seed)
    near = seeded_sample(candidates[away[candidates] < radius(candidates, last_rank // 2)], most_near, seed)
    return near, anywhere[away[anywhere] > radius(anywhere, last_rank - 1)]


def measure(shape: Shape, last_rank: int = 200, seed: int = 0, scale: float = 1) -> pd.DataFrame:
    """Each instrument's AUC, and the shares of near and far points that it flags. A smooth shape has no near ones."""
    near, far = near_and_far(shape, last_rank, seed, scale)
    tested = np.union1d(near, far)
    is_near = np.isin(tested, near)
    rows = [
        (name, auc(found.score, is_near), found.flagged[is_near].mean(), found.flagged[~is_near].mean())
        for name, found in examine(shape.points, tested, last_rank).items()
    ]
    return pd.DataFrame(rows, columns=["instrument", "AUC", "near share", "far share"])


def sweep(
    settings: Mapping[str, dict], seeds: Iterable[int], names: Iterable[str] = SHAPES, scale: float = 1
) -> pd.DataFrame:
    """`measure`, averaged over the seeds, for each shape under each setting.

    A setting has `n`, and may have `last_rank`, `noise` (as a share of the shape's radius) and the shape's `share`.
    `flagged` is the near share on a singular shape, and the far share on a smooth one.
    """

    def run(name: str, seed: int, n: int, last_rank: int = 200, noise: float = 0, **share: float) -> pd.DataFrame:
        shape = SHAPES[name](n, seed=seed, **share)
        radius = np.sqrt(shape.points.var(axis=0).sum())
        return measure(shape.with_noise(noise * radius, seed), last_rank, seed, scale)

    cases = progress(list(product(names, settings, seeds)), "The gallery")
    runs = [run(name, seed, **settings[label]).assign(shape=name, setting=label) for name, label, seed in cases]
    table = pd.concat(runs).groupby(["shape", "setting", "instrument"], sort=False).mean().reset_index()
    singular = table["shape"].isin(SINGULAR)
    return table.assign(singular=singular, flagged=table["near share"].where(singular, table["far share"]))


def flags(n: int, seed: int = 0) -> dict[str, tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Each shape's points but the plain sphere's, with those that the calibrated test and the crossing score flag."""
    drawn = {}
    for name in (name for name in SHAPES if name != "sphere"):
        points = SHAPES[name](n, seed=seed).points
        found = examine(points, methods=["calibrated"])
        drawn[name] = points, {instrument: rows.flagged.to_numpy() for instrument, rows in found.items()}
    return drawn


def fading(table: pd.DataFrame, before: list[str], after: str, instrument: str = "calibrated") -> pd.DataFrame:
    """The shapes that are flagged under a setting `before`, and whether under a tenth of that share is left `after`."""
    shares = table[table.instrument == instrument].set_index(["shape", "singular", "setting"]).flagged.unstack()
    first = shares[before].max(axis=1)
    return (shares[after] < first / 10)[first >= NOTICED].rename("goes").reset_index()
