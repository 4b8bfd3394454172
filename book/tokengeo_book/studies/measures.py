"""Measures that several pages share."""

from typing import Any

import numpy as np
from scipy import stats

from tokengeo.api.result import Result
from tokengeo.core.detectors.curves import fitted_slope

NEAREST = 10
PAPERS_DISTANCE: dict[str, Any] = {"metric": "euclidean", "exclude": "hubs"}  # for the calibrated test, with no clump


def rejected(result: Result) -> np.ndarray:
    """The ids of the tokens that reject the manifold hypothesis."""
    return result.tokens.token_id[result.tokens.rejects_manifold].to_numpy()


def local_dimension(radii: np.ndarray, ranks: tuple[int, int] = (10, 200)) -> np.ndarray:
    """One slope per point over a range of ranks, whatever strata it crosses."""
    return fitted_slope(radii[..., slice(*ranks)], np.arange(*ranks))


def overlap(one: np.ndarray, other: np.ndarray) -> float:
    """The share of a point's ten nearest that are so in both spaces. Each table of ids has the point itself first."""
    one, other = one[:, 1 : NEAREST + 1], other[:, 1 : NEAREST + 1]
    return float((one[:, :, None] == other[:, None, :]).any(axis=2).mean())


def rank_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Spearman's ρ over the finite pairs."""
    finite = np.isfinite(x) & np.isfinite(y)
    return float(stats.spearmanr(x[finite], y[finite]).statistic)


def mean_by_family(values: np.ndarray, families: np.ndarray) -> dict[str, float]:
    """The mean of the families' means, with a 95% interval. The members of a family are no independent trials."""
    means = [values[families == family].mean() for family in np.unique(families)]
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    return {"tokens": len(values), "families": len(means), "mean": float(np.mean(means)), "low": low, "high": high}


def chance_of_larger(one: np.ndarray, other: np.ndarray) -> tuple[float, float, float]:
    """The chance that a value of `one` exceeds a value of `other`, ties counting half, with DeLong's 95% interval."""

    def placed(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        ordered = np.sort(among)
        return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(among))

    above, below = placed(one, other), placed(other, one)
    chance, margin = float(above.mean()), 1.96 * float(np.hypot(stats.sem(above), stats.sem(below)))
    return chance, max(chance - margin, 0), min(chance + margin, 1)
