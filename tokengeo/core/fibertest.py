"""The manifold paper's flow chart, its Figure 5, on a matrix with a row per point.

Its text names blocks 4 and 6, and says that the first three count. The rest of this division is ours.

1. The points: `examine` is given them.
2. The sorted distances from each point to the others: `counting.nearest`, by way of `distance.measured`.
3. The volume within each radius. That is the radius's rank, so it takes no code.
4. The changes in the slope of log volume against log radius: steps 1 to 3 of `detectors.cfar.find_strata`.
5. The slope between those changes, which is a dimension: `detectors.curves.fitted_slope`.
6. The test. A change rejects a manifold, and a rise a fiber bundle too: `detectors.verdicts.tabulate`.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .counting import nearest
from .detectors.curves import Strata
from .detectors.verdicts import tabulate
from .distance import Distance, measured
from .methods import Method
from .selection import Count, Selection, once_each


@dataclass(frozen=True)
class Outcome:
    """What the test finds. Each array has a row per tested point."""

    radii: np.ndarray  # to its neighbours, nearest first, with the point itself at rank 0
    neighbours: np.ndarray  # their rows
    strata: Strata
    adjusted: np.ndarray  # each stratum's p, after Holm's correction
    distance: Distance
    counted: int  # points that are not dropped
    tests: int  # tested points. Equal rows are one point in both figures, if the method merges them.

    def tables(self, labels: pd.Series, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Block 6: the verdicts by stratum, and by point. `labels` has the tested points' labels, by their ids."""
        return tabulate(self.strata, self.adjusted, self.radii, labels, alpha)


def examine(points: np.ndarray, chosen: Selection, method: Method, count: Count = nearest) -> Outcome:
    """Test the chosen rows. `count` finds neighbours, and may be one that keeps its answers."""
    distinct = chosen
    places = np.arange(len(chosen.tested))
    if method.merges_equal_rows:
        distinct, places = once_each(points, chosen, method.metric)
    counted = len(points) - len(distinct.dropped)
    method = method.for_count(counted, len(distinct.apart))

    near, distance = measured(points, distinct, method.ranks[1], method.metric, count)  # blocks 2 and 3
    strata = method.find_strata(near.radii)  # blocks 4 and 5
    adjusted = method.correct(strata)  # for the number of tests
    if len(distinct.apart):  # those set apart have no say in the others' verdicts
        others = np.flatnonzero(~np.isin(distinct.tested, distinct.apart))
        adjusted[others] = method.correct(strata.at(others))

    counts = counted, len(distinct.tested)
    if np.array_equal(distinct.tested, chosen.tested):
        return Outcome(near.radii, near.ids, strata, adjusted, distance, *counts)
    neighbours = near.ids[places]  # each copy gets the verdict of its original
    neighbours[:, 0] = chosen.tested
    at_centre = chosen.tested[np.isin(distinct.tested[places], distance.at_centre)]
    distance = replace(distance, at_centre=np.union1d(distance.at_centre, at_centre))
    return Outcome(near.radii[places], neighbours, strata.at(places), adjusted[places], distance, *counts)
