"""From an interval to a word. Finding no clear effect is not finding that there is none."""

import numpy as np
from scipy import stats

FEWEST = 20  # tokens; nothing is concluded from a smaller group
# The largest differences that we call small: in standard deviations, in a chance of being larger, and in a share.
SAME_EFFECT, SAME_CHANCE, SAME_SHARE = 0.2, 0.06, 0.05


def reading(low: float, high: float, small: float, clear: bool = True) -> str:
    """What the interval of a difference shows. `clear` is False where a correction for many tests overrules it."""
    if clear and (low > 0 or high < 0):
        return "higher" if low > 0 else "lower"
    return "much the same" if -small <= low and high <= small else "inconclusive"


def chance_of_larger(one: np.ndarray, other: np.ndarray) -> tuple[float, float, float]:
    """The chance that a value of `one` exceeds a value of `other`, ties counting half, with DeLong's 95% interval."""

    def placed(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        ordered = np.sort(among)
        return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(among))

    above, below = placed(one, other), placed(other, one)
    chance, margin = float(above.mean()), 1.96 * float(np.hypot(stats.sem(above), stats.sem(below)))
    return chance, max(chance - margin, 0), min(chance + margin, 1)


def auc(scores: np.ndarray, singular: np.ndarray) -> float:
    """The chance that a singular point has a larger score than a regular one, ties counting half."""
    scores, singular = np.asarray(scores), np.asarray(singular)
    if singular.all() or not singular.any():
        return np.nan
    return float(stats.mannwhitneyu(scores[singular], scores[~singular]).statistic / singular.sum() / (~singular).sum())
