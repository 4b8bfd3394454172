"""A map to hover over and search, drawn in the reader's browser."""

import pandas as pd
from IPython.display import HTML

from tokengeo.results.report.explorer import explorer
from tokengeo.results.result import Result


def explore(result: Result, layout: pd.DataFrame | None = None, paper: Result | None = None) -> HTML:
    """The report's explorer, for a notebook. `layout` has `token_id`, `x` and `y`."""
    return HTML(explorer(result, layout, paper))
