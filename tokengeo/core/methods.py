"""The two methods of testing. Whatever differs between the paper's and ours is said once, in its class here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .detectors import verdicts
from .detectors.curves import CALIBRATED_STRATA, SMALLEST_RADIUS, SMALLEST_WINDOW, Strata
from .distance import METRICS
from .support.blocks import spans
from .support.checks import check_choice, check_count
from .support.parallel import in_parallel

PAPERS_RANKS = (10, 200)
POINTS_PER_RANK = 10  # with fewer, a ball is so wide that curvature and edges pass for changes of slope
FEWEST_POINTS = POINTS_PER_RANK * (PAPERS_RANKS[0] + 2 * SMALLEST_WINDOW + 1)  # under the defaults


@dataclass(frozen=True)
class Method(ABC):
    """A method with its settings. Its detector is imported only when it runs, since SciPy is slow to import."""

    alpha: float
    ranks: tuple[int, int]  # the first, and one past the last
    window: int
    max_strata: int
    metric: str
    fits_ranks: bool = False  # whether a small cloud may lower them

    name: ClassVar[str]
    sets_clump_apart: ClassVar[bool]
    merges_equal_rows: ClassVar[bool]
    precision_of_weights: ClassVar[str]

    @property
    @abstractmethod
    def least_span(self) -> int:
        """The fewest ranks that have room for its windows."""

    @property
    @abstractmethod
    def reach(self) -> int:
        """How many ranks away from a boundary the cause of it may lie."""

    @abstractmethod
    def most_unjudged(self, tested: int) -> float:
        """With more points than this left unjudged, the others are no fair sample."""

    @abstractmethod
    def correct(self, strata: Strata) -> np.ndarray:
        """Each stratum's p, adjusted for the number of tests."""

    @abstractmethod
    def trace(self, radii: np.ndarray, first_ranks: Sequence[int]) -> pd.DataFrame:
        """Every comparison that the detector makes along one curve."""

    @abstractmethod
    def _detect(self, radii: np.ndarray) -> Strata: ...

    def find_strata(self, radii: np.ndarray) -> Strata:
        """Of each row of sorted radii. A point that cannot be judged has no score."""
        if not np.isfinite(radii[:, -1]).all():
            raise ValueError("Some distances are past float64's largest number, 1.8e308. Scale the points down.")
        blocks = [radii[span] for span in spans(len(radii), 100_000 // self.ranks[1])]
        return Strata.joined(in_parallel(self._detect, blocks))

    def for_count(self, count: int, apart: int = 0) -> Self:
        """The method for so many points, of which some are set `apart`, and so are not the others' neighbours."""
        low, high = self.ranks
        if self.fits_ranks:
            if count < (fewest := POINTS_PER_RANK * (low + self.least_span)):
                raise ValueError(
                    f"{count:,} distinct points are too few, not counting any excluded ones. The test needs "
                    f"{fewest}, so that no neighbourhood holds more than a tenth of them. Add points."
                )
            high = min(high, max(count - apart, fewest) // POINTS_PER_RANK)
        if (others := count - apart) < high:
            raise ValueError(f"ranks={low, high} need at least {high} points, but there are {others}. Lower the ranks.")
        return replace(self, ranks=(low, high))


class Paper(Method):
    """The manifold paper's method, with the details that it does not print and on which its tables depend."""

    name = "paper"
    sets_clump_apart = False
    merges_equal_rows = False
    precision_of_weights = "bfloat16"

    @property
    def least_span(self) -> int:
        return 4 * self.window + 1

    @property
    def reach(self) -> int:
        return 2 * self.window + 1

    def most_unjudged(self, tested: int) -> float:
        return tested / 2

    def correct(self, strata: Strata) -> np.ndarray:
        return verdicts.holm_over_rows(strata)

    def trace(self, radii: np.ndarray, first_ranks: Sequence[int]) -> pd.DataFrame:
        from .detectors import cfar

        return cfar.trace(radii, first_ranks, self.ranks[1], self.window)

    def _detect(self, radii: np.ndarray) -> Strata:
        from .detectors import cfar

        strata = cfar.find_strata(radii, self.ranks, self.alpha, self.window, self.max_strata)
        strata.score[radii[:, -1] <= SMALLEST_RADIUS] = np.nan
        return strata


class Calibrated(Method):
    """Ours, which keeps its false-alarm rate on a flat, evenly sampled piece. It has its own windows and strata."""

    name = "calibrated"
    sets_clump_apart = True
    merges_equal_rows = True
    precision_of_weights = "stored"
    least_span = 2 * SMALLEST_WINDOW + 1
    reach = 10

    def most_unjudged(self, tested: int) -> float:
        return min(tested / 2, max(tested / 10, 10))

    def correct(self, strata: Strata) -> np.ndarray:
        return verdicts.holm_over_tokens(strata)

    def trace(self, radii: np.ndarray, first_ranks: Sequence[int]) -> pd.DataFrame:
        from .detectors import calibrated

        return calibrated.trace(radii, first_ranks, self.ranks[1])

    def _detect(self, radii: np.ndarray) -> Strata:
        from .detectors import calibrated

        strata = calibrated.find_strata(radii, self.ranks, self.alpha)
        strata.score[calibrated.tied(radii, self.ranks)] = np.nan
        return strata


METHODS: dict[str, type[Method]] = {"calibrated": Calibrated, "paper": Paper}


def checked_method(name: str, alpha: Any, ranks: Any, window: int, max_strata: int, metric: str) -> Method:
    """From the arguments of the test, before any long work begins."""
    check_choice("method", name, METHODS)
    check_choice("metric", metric, METRICS)
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ValueError(f"alpha is a probability between 0 and 1, such as 0.001, not {alpha!r}.")
    if ranks is not None and np.shape(ranks) != (2,):
        raise ValueError(f"ranks must be a pair such as (10, 200), not {ranks!r}.")
    low, high = (check_count("Each of ranks", rank) for rank in (PAPERS_RANKS if ranks is None else ranks))
    window = check_count("window", window, 2)
    max_strata = check_count("max_strata", max_strata)
    method = METHODS[name](float(alpha), (low, high), window, max_strata, metric)
    if high - low < (needed := method.least_span):
        raise ValueError(f"ranks=({low}, {high}) leave no room for the windows. Span at least {needed} ranks.")
    if max_strata > high - low:
        raise ValueError(f"max_strata={max_strata} is more than ranks=({low}, {high}) can hold. Lower it.")
    if isinstance(method, Calibrated):
        return replace(method, max_strata=CALIBRATED_STRATA, fits_ranks=ranks is None)
    return replace(method, metric="euclidean") if metric == "auto" else method
