"""The book's figures. Each draws what it is given. They need the `notebooks` extra."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib import ticker

BLUE, ORANGE, GREEN, RED, GREY = "#0173b2", "#de8f05", "#029e73", "#c2372a", "#9a9a9a"
WIDTH = 8.0  # inches: the width of the book's text


def use_style() -> None:
    # Tokens such as $ are text, so no label is ever parsed as a formula.
    settings = {"text.parse_math": False, "figure.dpi": 140, "figure.constrained_layout.use": True}
    frame = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    sns.set_theme(style="ticks", palette="colorblind", font="DejaVu Sans", font_scale=0.85, rc=settings | frame)


def panels(count: int = 1, height: float = 3.2, columns: int = 4, **options: Any) -> list[Any]:
    """`count` axes, in rows of at most `columns`."""
    rows = -(-count // columns)
    _, axes = plt.subplots(rows, min(count, columns), figsize=(WIDTH, height * rows), squeeze=False, **options)
    for spare in axes.flat[count:]:
        spare.remove()
    return list(axes.flat[:count])


def log_scale(ax: Any, which: str = "xy") -> None:
    """Logarithmic axes with plain labels; matplotlib's own are formulas. Call it after drawing."""
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        low, high = axis.get_view_interval()
        if (decades := np.log10(high / low)) < 0.7:
            axis.set_major_locator(ticker.MaxNLocator(4 if decades > 0.01 else 2))  # close values have long labels
            axis.set_minor_locator(ticker.NullLocator())
        else:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if decades < 2 else (1,), numticks=6))
        axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:g}")
        axis.set_minor_formatter(ticker.NullFormatter())
