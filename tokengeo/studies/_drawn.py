"""Calls that compute and then draw. Programs reach them through `plots.curves` and `plots.scatter`."""

from typing import Any

import numpy as np

from ..autoregression import torus, toy_probe
from ..counting import distances_from
from ..fiber import fibertest
from ..plots import curves, scatter
from ..shapes import Shape
from .calibration import METHODS, raw_pvalues


def curve_at(ax: Any, points: np.ndarray, row: int, **style: Any) -> None:
    curves.curve(ax, np.sort(distances_from(points, row)), **style)


def pvalues(sample: Shape, reach: float = np.inf) -> None:
    results = [fibertest(sample.points, method) for method in METHODS]
    scatter.tested(sample, results, [raw_pvalues(result) for result in results], reach)


def toy_circle(seed: int = 0) -> None:
    angles = np.linspace(0, 2 * np.pi, 3000)
    scatter.readings(toy_probe(3, seed)(angles[:, None]), angles)


def toy_torus(seed: int = 0) -> None:
    one, other = np.random.default_rng(seed).uniform(0, 2 * np.pi, (2, 60_000, 2))
    images = {m: np.linalg.norm(toy_probe(m, seed)(one) - toy_probe(m, seed)(other), axis=1) for m in (2, 3, 5, 8)}
    scatter.separations(np.linalg.norm(torus(one) - torus(other), axis=1), images)
