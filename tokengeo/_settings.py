"""The settings of `fibertest`, checked before any long work begins."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ._util.checks import check_choice, check_count
from .counting import METRICS
from .detectors.calibrated import SMALLEST_WINDOW

PAPERS_RANKS = (10, 200)
POINTS_PER_RANK = 10  # with fewer, a ball is so wide that curvature and edges pass for changes of slope
FEWEST_POINTS = POINTS_PER_RANK * (PAPERS_RANKS[0] + 2 * SMALLEST_WINDOW + 1)  # under the defaults


@dataclass(frozen=True)
class Settings:
    method: str
    alpha: float
    ranks: tuple[int, int]
    window: int
    max_strata: int
    metric: str

    @classmethod
    def checked(cls, method: str, alpha: Any, ranks: Any, window: int, max_strata: int, metric: str) -> "Settings":
        check_choice("method", method, ("calibrated", "paper"))
        check_choice("metric", metric, METRICS)
        if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
            raise ValueError(f"alpha is a probability between 0 and 1, such as 0.001, not {alpha!r}.")
        if ranks is not None and np.shape(ranks) != (2,):
            raise ValueError(f"ranks must be a pair such as (10, 200), not {ranks!r}.")
        low, high = (check_count("Each of ranks", rank) for rank in (PAPERS_RANKS if ranks is None else ranks))
        window, max_strata = check_count("window", window, 2), check_count("max_strata", max_strata)
        settings = cls(method, float(alpha), (low, high), window, max_strata, metric)
        if high - low < (needed := settings.least_span):
            raise ValueError(f"ranks=({low}, {high}) leave no room for the windows. Span at least {needed} ranks.")
        if max_strata > high - low:
            raise ValueError(f"max_strata={max_strata} is more than ranks=({low}, {high}) can hold. Lower it.")
        return settings

    @property
    def least_span(self) -> int:
        return 4 * self.window + 1 if self.method == "paper" else 2 * SMALLEST_WINDOW + 1

    def for_count(self, count: int, fit_ranks: bool) -> "Settings":
        """For so many points. The paper's ranks, and any that the caller gave, are never fitted."""
        low, high = self.ranks
        if fit_ranks and self.method == "calibrated":
            if count < (fewest := POINTS_PER_RANK * (low + self.least_span)):
                raise ValueError(
                    f"{count:,} distinct points are too few, not counting any hubs or excluded ones. The test needs "
                    f"{fewest}, so that no neighbourhood holds more than a tenth of them. Add points."
                )
            return replace(self, ranks=(low, min(high, count // POINTS_PER_RANK)))
        if count < high:
            raise ValueError(f"ranks={self.ranks} need at least {high} points, but there are {count}. Lower the ranks.")
        return self
