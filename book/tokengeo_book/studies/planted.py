"""Could a crossing be seen in a family of this size? Plant one, and set the real family beside it."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from tokengeo import shapes
from tokengeo._directions import direction_scores

from ._evidence import auc

SHAPE_AXES = 3  # the planted shape takes the place of this many of the family's principal axes
TELLS = 0.9  # the least AUC at which an instrument tells a crossing from a disk
TAIL = 0.05
SMALLEST = 10  # members


def mean_crossing(points: np.ndarray) -> float:
    """The members' mean crossing score, each from the nearer half of the others."""
    ids = squareform(pdist(points)).argsort(axis=1, kind="stable")[:, : 1 + len(points) // 2]
    return float(direction_scores(points, ids).crossing.mean())


def second_loop(points: np.ndarray) -> float:
    """The second longest bar in H₁ of the directions from the centre to the farther three quarters of the points.

    On a surface those directions make one loop. Where two surfaces cross they make three.
    """
    from ripser import ripser

    offsets = points - points.mean(axis=0)
    lengths = np.linalg.norm(offsets, axis=1)
    outer = lengths > np.quantile(lengths, 0.25)
    distances = squareform(pdist(offsets[outer] / lengths[outer, None]))
    births, deaths = ripser(distances, distance_matrix=True)["dgms"][1].T
    return float(np.sort([0, 0, *(deaths - births)])[-2])


INSTRUMENTS: dict[str, Callable[[np.ndarray], float]] = {"crossing score": mean_crossing, "second loop": second_loop}


def plant(kind: str, spreads: np.ndarray, size: int, noise: float, seed: int) -> np.ndarray:
    """`size` points whose first axes hold a `"crossing"`, a `"disk"` or a `"Gaussian"`, with the variance of theirs.

    Along the remaining axes they are Gaussian, with `noise` times the given spreads.
    """
    points = np.random.default_rng([seed, 4]).normal(size=(size, len(spreads))) * spreads
    points[:, SHAPE_AXES:] *= noise
    if kind != "Gaussian":
        flat = np.pad(shapes.disk(size, seed).points, [(0, 0), (0, 1)])
        shape = shapes.crossing_disks(size, 1, seed).points if kind == "crossing" else flat
        points[:, :SHAPE_AXES] = shape * np.sqrt(2) * np.linalg.norm(spreads[:SHAPE_AXES])  # a unit disk's is ½
    return points


def principal(points: np.ndarray) -> np.ndarray:
    """The points on their own principal axes, which keeps every distance."""
    left, values, _ = np.linalg.svd(points - points.mean(axis=0, dtype=np.float64), full_matrices=False)
    return left * values


def trials(family: np.ndarray, seeds: Iterable[int], size: int | None = None) -> pd.DataFrame:
    """Each instrument's `value` on the real family and on each planting, clean and with the family's own noise."""
    family = principal(family)
    samples = [("real", 1, family)]
    for (kind, noise), seed in product([*product(["crossing", "disk"], [0, 1]), ("Gaussian", 1)], seeds):
        samples.append((kind, noise, plant(kind, family.std(axis=0), size or len(family), noise, seed)))
    rows = [(name, kind, noise, of(points)) for name, of in INSTRUMENTS.items() for kind, noise, points in samples]
    return pd.DataFrame(rows, columns=["instrument", "kind", "noise", "value"])


def readings(values: pd.DataFrame) -> pd.DataFrame:
    """For each instrument of `trials`: how well it tells the plantings apart, and what it then says of the family.

    Each AUC is the crossing's: against the disk, clean and with noise, and then against the Gaussian.
    """
    rows = []
    for name, found in values.groupby("instrument", sort=False):
        pairs = found[found.kind.isin(["crossing", "disk"])].groupby("noise")
        clean, noisy = (auc(pair.value, pair.kind == "crossing") for _, pair in pairs)
        kinds = found[found.noise == 1].groupby("kind").value
        real, low, high = kinds.mean()["real"], kinds.quantile(TAIL), kinds.quantile(1 - TAIL)
        rivals = found[(found.noise == 1) & found.kind.isin(["crossing", "Gaussian"])]
        reading = "cannot tell"
        if noisy >= TELLS and real > max(high["disk"], high["Gaussian"]):
            reading = "like a crossing"
        elif noisy >= TELLS and real < low["crossing"]:
            reading = "no such crossing"
        rows.append((name, clean, noisy, auc(rivals.value, rivals.kind == "crossing"), reading))
    return pd.DataFrame(rows, columns=["instrument", "AUC, clean", "AUC, with noise", "AUC, Gaussian", "reading"])


def in_families(
    points: np.ndarray, families: list[np.ndarray], seeds: Iterable[int]
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The `readings` of each family that is large enough, in one table, and the `trials` behind them."""
    large, seeds = [members for members in families if len(members) >= SMALLEST], list(seeds)
    values = [trials(points[members], seeds) for members in large]
    rows = [
        {"family": number, "members": len(members), **reading}
        for number, (members, found) in enumerate(zip(large, values), 1)
        for reading in readings(found).to_dict("records")
    ]
    return pd.DataFrame(rows), values
