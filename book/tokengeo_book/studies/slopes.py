"""A dimension with no search for strata."""

import numpy as np

from tokengeo.detectors.curves import fitted_slope


def local_dimension(radii: np.ndarray, ranks: tuple[int, int] = (10, 200)) -> np.ndarray:
    """One slope per point over a range of ranks, whatever strata it crosses."""
    return fitted_slope(radii[..., slice(*ranks)], np.arange(*ranks))
