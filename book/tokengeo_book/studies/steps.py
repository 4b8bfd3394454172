"""The probing paper's fiber and base dimensions: the slopes up to a curve's vertical step, and beyond it."""

import inspect

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, pairwise_distances_chunked

from tokengeo._cloud import Cloud
from tokengeo._util.cache import cached
from tokengeo._util.hashing import code_digest, fingerprint
from tokengeo._util.sampling import seeded_sample
from tokengeo.detectors.curves import fitted_slope

from .slopes import local_dimension

CODE = code_digest(__file__, inspect.getfile(local_dimension), inspect.getfile(fitted_slope))
FIRST_RANK = 10
EARLIEST = 50  # the rank that stands for the step where a curve has none, or an earlier one
WIDTH = 1.01  # the step ends at this multiple of the median distance to the clump's tokens
SPAN = 4  # the base is fitted from the step's last rank to this multiple of it
SPANS = (2, SPAN, 10)


def near_the_mean(cloud: Cloud) -> np.ndarray:
    """The ids that stand for the clump in this study and its records."""
    distance = np.linalg.norm(cloud.points - cloud.points.mean(axis=0), axis=1)
    return cloud.token_ids[distance < 0.6 * np.median(distance)]


def slopes_at(distances: np.ndarray, central: np.ndarray, span: int = SPAN) -> tuple[int, float, float]:
    """The rank at which one token's step ends, and its two slopes. `central` holds the rows of the clump."""
    radii = np.sort(distances)
    step = np.searchsorted(radii, WIDTH * np.median(distances[central])) if len(central) else 0
    step = min(max(int(step), EARLIEST), len(radii) // span)
    return step, float(local_dimension(radii, (FIRST_RANK, step))), float(local_dimension(radii, (step, span * step)))


def base_by_span(points: np.ndarray, central: np.ndarray, seed: int = 0) -> pd.Series:
    """The median base dimension of 100 random points, had it been fitted to each of `SPANS`."""
    distances = euclidean_distances(points[seeded_sample(np.arange(len(points)), 100, seed)], points)
    return pd.Series({span: np.median([slopes_at(each, central, span)[2] for each in distances]) for span in SPANS})


def beside_the_step(cloud: Cloud) -> pd.DataFrame:
    """By token id: `step`, `fiber` and `base`."""
    if len(cloud.points) < SPAN * EARLIEST:
        raise ValueError(f"The base dimension needs {SPAN * EARLIEST} tokens, not {len(cloud.points)}. Take more.")
    central = cloud.rows_of(near_the_mean(cloud))

    def compute() -> dict[str, np.ndarray]:
        blocks = pairwise_distances_chunked(cloud.points.astype(np.float64), working_memory=256)
        return {"slopes": np.array([slopes_at(distances, central) for block in blocks for distances in block])}

    slopes = cached("steps", CODE, [fingerprint(cloud.points), central], compute)["slopes"]
    return pd.DataFrame(slopes, cloud.token_ids, ["step", "fiber", "base"]).astype({"step": int})
