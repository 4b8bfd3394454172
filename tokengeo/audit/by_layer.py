"""The table that `layers` returns, with its plot and its paragraph."""

from typing import Any

import pandas as pd
from pandas.plotting import PlotAccessor

from tokengeo.core.distance import CROWDED
from tokengeo.core.estimators import MLE_NEIGHBOURS

from .matching import NEAREST
from .wording import DISTANCES, PAPER

ESTIMATES = {"dimension": "median of the test", "twonn": "TwoNN", "mle": "maximum likelihood"}


class Layers(pd.DataFrame):
    """A DataFrame with a row for each layer. `plot()` draws it, and `methods()` says how it was made."""

    @property
    def plot(self) -> PlotAccessor:
        return _Plot(self)

    def choice_of_distance(self) -> str:
        said = f"Every layer was measured by {DISTANCES[self.attrs['metric']]}"
        if (crowding := self.attrs["crowding"]) is None:
            return f"{said}."
        return (
            f"{said}, since points near the centre fill up to {crowding:.0%} of a layer's Euclidean neighbourhoods. "
            f"Past {CROWDED:.0%}, lengths would decide."
        )

    def methods(self) -> str:
        """A paragraph for a paper."""
        about = self.attrs
        revision = f" at revision {about['revision']}" if about["revision"] else ""
        low, high = about["ranks"]
        return (
            f"We ran {about['source']}{revision} over a text, and took each of its {self.tokens.iloc[0]:,} distinct "
            f"tokens at one random occurrence (seed {about['seed']}). Layer 0 is the input of the first block, and "
            f"each other is a block's output, before any final norm. {self.choice_of_distance()} The dimension is the "
            f"median slope of log count against log radius, over the exact neighbours of ranks {low} to {high - 1}, by "
            f"the calibrated variant of {PAPER}, as implemented in tokengeo {about['version']}. Beside it stand TwoNN "
            f"(Facco et al., 2017), and maximum likelihood with {MLE_NEIGHBOURS} neighbours (Levina and Bickel, 2004). "
            f"The overlap is the mean share of a token's {NEAREST} nearest that it also had in the layer before."
        )


class _Plot(PlotAccessor):
    def __call__(self, *arguments: Any, ax: Any = None, **options: Any) -> Any:
        """The three estimates of the dimension, by layer. With any argument but `ax`, it is pandas' own plot."""
        if arguments or options:
            return super().__call__(*arguments, ax=ax, **options)
        table = self._parent
        ax = table.set_index("layer")[list(ESTIMATES)].rename(columns=ESTIMATES).plot(ax=ax, style=["o-", "s-", "^-"])
        ax.set(ylabel=f"dimension, by {DISTANCES[table.attrs['metric']]}", ylim=(0, None))
        ax.locator_params("x", integer=True)
        return ax
