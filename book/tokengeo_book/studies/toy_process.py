"""A toy process on which to watch the probing paper's Theorem 1."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize

from tokengeo.autoregression import Map, autoregression
from tokengeo.bounds import probing_bound


def with_prefix(respond: Map, prefix: np.ndarray) -> Map:
    """The restriction to windows that begin with `prefix`: a function of the last point alone."""

    def query(x: np.ndarray) -> np.ndarray:
        fixed = np.broadcast_to(prefix, (*x.shape[:-1], *prefix.shape))
        return respond(np.concatenate([fixed, x[..., None, :]], axis=-2))

    return query


def torus(angles: np.ndarray) -> np.ndarray:
    """One angle gives a circle in ℝ⁴, and two a flat torus."""
    points = np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)
    return np.pad(points, [(0, 0)] * (points.ndim - 1) + [(0, 4 - points.shape[-1])])


def toy_probe(m: int, seed: int = 1, context: int = 8) -> Map:
    """From angles to m readings of one number each, through a smooth random process on X = ℝ⁴."""
    rng = np.random.default_rng(seed)
    weights, phases = rng.normal(scale=0.9, size=(context, 4, 4)), rng.uniform(0, 2 * np.pi, 4)
    weights *= np.linspace(0.3, 1, context)[:, None, None] ** 2  # recent points count for more
    direction, prefix = rng.normal(size=(4, 1)), rng.normal(size=(context - 1, 4))
    respond = autoregression(
        lambda window: np.sin(np.einsum("...nd,nde->...e", window, weights) + phases),
        lambda x: x @ direction,
        m,
    )
    return lambda angles: with_prefix(respond, prefix)(torus(angles))


def jacobian(function: Map, x: np.ndarray, step: float = 1e-6) -> np.ndarray:
    """By central differences, along the last axis of `x`."""
    return np.stack([function(x + h) - function(x - h) for h in step * np.eye(x.shape[-1])], axis=-1) / (2 * step)


@dataclass(frozen=True)
class Embedding:
    least_rank: int  # of the Jacobian, at the worst point found
    least_separation: float  # distance between images over distance between points, at the worst pair found


def examine(function: Map, d: int, seed: int = 0, starts: int = 8) -> Embedding:
    """Search a map of the d-torus for a fold and for a crossing. A search can miss one; it proves nothing."""
    rng = np.random.default_rng(seed)

    def stretches(angles: np.ndarray) -> np.ndarray:
        return np.linalg.svd(jacobian(function, angles), compute_uv=False)

    def separation(pair: np.ndarray) -> np.ndarray:
        one, other = pair[..., :d], pair[..., d:]
        apart = np.linalg.norm(torus(one) - torus(other), axis=-1, keepdims=True)
        return np.where(apart > 1e-6, (function(one) - function(other)) / apart.clip(min=1e-6), 1e3)

    points, pairs = rng.uniform(0, 2 * np.pi, (4000, d)), rng.uniform(0, 2 * np.pi, (40_000, 2 * d))
    search = {"method": "Nelder-Mead", "options": {"xatol": 1e-8, "maxfev": 200}}
    folds = [
        optimize.minimize(lambda x: stretches(x)[-1], x, **search)
        for x in points[stretches(points)[:, -1].argsort()[:2]]
    ]
    closest = pairs[np.linalg.norm(separation(pairs), axis=1).argsort()[:starts]]
    crossings = [np.linalg.norm(optimize.least_squares(separation, pair, max_nfev=40).fun) for pair in closest]
    return Embedding(min(int((stretches(fold.x) > 1e-5).sum()) for fold in folds), round(float(min(crossings)), 6))


def crossings(seed: int = 0) -> pd.DataFrame:
    """The toy process on the circle and the torus, from one reading to just past the bound."""
    rows = []
    for name, d in {"circle": 1, "torus": 2}.items():
        for m in range(1, 2 * d + 3):
            found = examine(toy_probe(m, seed), d, seed)
            holds = probing_bound(d, m, ell=1, latent=4, context=8).holds
            rows.append((name, d, m, holds, found.least_rank, found.least_separation))
    return pd.DataFrame(rows, columns=["Z", "d", "m", "meets the bound", "least rank", "least separation"])
