"""Counting a cloud's clusters, loops and voids by persistent homology, which ripser computes."""

import numpy as np
from ripser import ripser
from sklearn.metrics import euclidean_distances

# As shares of the diameter. A bar counts from this length; a gap between clusters must exceed any gap in a sample.
LONG, GAP = 0.1, 0.25
LANDMARKS = 120  # evenly spread points that stand for the rest when voids are counted, which takes far longer


def distances_within(points: np.ndarray) -> np.ndarray:
    """Between every two points, as shares of the largest."""
    distances = euclidean_distances(points - points.mean(axis=0, dtype=np.float64))
    return distances / distances.max()


def widest_view(points: np.ndarray) -> np.ndarray:
    """The points on their two principal axes, found from their products with one another."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    variances, places = np.linalg.eigh(centred @ centred.T)
    return (places * np.sqrt(variances.clip(min=0)))[:, :-3:-1]


def bars(distances: np.ndarray, degree: int = 1) -> np.ndarray:
    """The lengths of the bars in one degree, longest first: 0 for clusters, 1 for loops and 2 for voids."""
    landmarks = LANDMARKS if degree == 2 and len(distances) > LANDMARKS else None
    births, deaths = ripser(distances, degree, distance_matrix=True, n_perm=landmarks)["dgms"][degree].T
    return np.sort(deaths - births)[::-1]


def features(distances: np.ndarray) -> dict[str, float]:
    """How many long bars there are in each degree, and the length of the longest loop's."""
    gaps, loops, voids = (bars(distances, degree) for degree in range(3))
    return {
        "clusters": int((gaps > GAP).sum()),
        "loops": int((loops > LONG).sum()),
        "voids": int((voids > LONG).sum()),
        "longest loop": float(loops.max(initial=0)),
    }
