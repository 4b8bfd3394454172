"""The benchmark of crossing disks and spheres, from Lim, Oberhauser and Nanda's HADES (arXiv 2311.04171).

Its sizes, radii and labels are theirs, and so are the figures in published/hades.csv, which are those printed in the
notebook that comes with their code.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tokengeo import shapes
from tokengeo._directions import directions
from tokengeo._util.parallel import progress
from tokengeo._util.sampling import seeded_sample
from tokengeo_book import published

from ._evidence import auc
from .calibration import METHODS
from .gallery import counted_by, curves_of


@dataclass(frozen=True, eq=False)
class Case:
    points: np.ndarray
    singular: np.ndarray
    k: int  # the median number of others within the benchmark's radius


def case(shape: str, d: int, seed: int = 0, scale: float = 1) -> Case:
    """`"disks"` or `"spheres"`. A `scale` under 1 takes fewer points than the benchmark does."""
    n = round(scale * 15_000 * 1.5**d)
    if shape == "disks":
        radius, disks = 0.1 ** (1 / d), shapes.crossing_disks(n, d, seed)
        points, to_rim = disks.points, 1 - np.linalg.norm(disks.points, axis=1)
        away = np.minimum(disks.to_singularity, to_rim)
    else:
        radius, points = 0.03 ** (1 / d), shapes.crossing_spheres(2 * n, d, seed).points
        centre = np.eye(d + 1)[0] / 2
        away = np.max([abs(np.linalg.norm(points - side * centre, axis=1) - 1) for side in (1, -1)], axis=0)
    some = points[seeded_sample(np.arange(len(points)), 500, seed)]
    within = KDTree(points).query_ball_point(some, radius, return_length=True) - 1
    return Case(points, away < radius / 2, int(np.median(within)))


def _directions_auc(found: Case, rows: np.ndarray | None = None) -> float:
    scores = directions(found.points, found.k, tokens=rows)
    return auc(scores.edge + scores.crossing, found.singular[scores.token_id])


def compared(each: int | None, seed: int = 0, scale: float = 1) -> pd.DataFrame:
    """The AUCs on `each` singular and `each` regular points, or on all, measured against all."""
    table = []
    for shape, d, hades in progress(published.table("hades").to_numpy(), "The benchmark"):
        found = case(shape, d, seed, scale)
        rows = np.union1d(
            *(seeded_sample(np.flatnonzero(found.singular == kind), each, seed) for kind in (True, False))
        )
        radii = curves_of(found.points, rows, 200).radii
        counting = {method: auc(counted_by(method, radii).score, found.singular[rows]) for method in METHODS}
        scored = {"directions": _directions_auc(found, rows), "HADES, published": hades}
        table.append({"shape": shape, "d": d, "N": len(found.points), "k": found.k, **counting, **scored})
    return pd.DataFrame(table)


def timed(seeds: Iterable[int], scale: float = 1) -> pd.DataFrame:
    """The directions' AUC on every point, and the seconds that it took, a row for each setting and seed."""
    table = []
    for seed in seeds:
        for shape, d, hades in progress(published.table("hades").to_numpy(), f"Seed {seed}"):
            found = case(shape, d, seed, scale)
            clock, processor = time.perf_counter(), time.process_time()
            row = {"shape": shape, "d": d, "seed": seed, "directions": _directions_auc(found)}
            took = {"seconds": time.perf_counter() - clock, "CPU seconds": time.process_time() - processor}
            table.append({**row, **took, "HADES, published": hades})
    return pd.DataFrame(table)
