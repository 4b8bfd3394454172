"""Pictures of planted shapes, as they come back from a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from . import BLUE, GREY, ORANGE, RED, panels


def _cloud(ax: Any, points: np.ndarray, title: str, **colours: Any) -> None:
    ax.scatter(*points.T, s=9, linewidths=0, **colours)
    ax.set(title=title, xticks=[], yticks=[], aspect="equal", adjustable="datalim")
    ax.spines[:].set_visible(False)


def with_bars(views: Mapping[str, np.ndarray], bars: Mapping[str, np.ndarray], long: float) -> None:
    """Each view above its four longest bars."""
    axes = panels(2 * len(views), 1.9, columns=len(views))
    for above, below, (name, points) in zip(axes, axes[len(views) :], views.items()):
        _cloud(above, points, name, c=np.arange(len(points)), cmap="hsv")
        lengths = bars[name][:4]
        below.barh(range(len(lengths)), lengths, 0.5, color=[BLUE if length > long else GREY for length in lengths])
        below.axvline(long, color=RED, linestyle=":")
        below.set(xlim=(0, 0.9), ylim=(3.5, -0.5), yticks=[], xticks=[0, 0.4, 0.8], xlabel="bar length")


def arcs(planted: np.ndarray, probed: np.ndarray, responses: np.ndarray) -> None:
    """A colour for each response, with a line from each point to the next on the circle."""
    for ax, (title, points) in zip(panels(2, 3.2), {"As planted": planted, "Under Option 1": probed}.items()):
        ax.plot(*np.vstack([points, points[:1]]).T, color="#ccc", linewidth=0.7, zorder=0)
        _cloud(ax, points, title, c=[f"C{response}" for response in responses])


def collisions(shares: Mapping[str, Mapping[int, float]], least: Mapping[str, int]) -> None:
    """`least` is the fewest readings that meet each shape's bound."""
    (ax,) = panels(height=2.8)
    for colour, (name, by_count) in zip((BLUE, ORANGE), shares.items()):
        counts, values = zip(*by_count.items())
        ax.plot(counts, 100 * np.array(values), "o-", color=colour, label=name)
        ax.axvline(least[name] - 0.5, color=colour, linestyle=":", label=f"the {name}'s bound")
    ax.set(xlabel="readings", ylabel="choices with a collision, %", xticks=counts)
    ax.legend()


def margins(cells: pd.DataFrame) -> None:
    """A panel for each option and radius, with a cell for each length of response and number of repeats."""
    settings = cells.groupby(["option", "radius"])
    for ax, (_, rows) in zip(panels(settings.ngroups, 2.5, columns=3, sharex=True, sharey=True), settings):
        margin, back = (rows.pivot_table(name, "m", "repeats").astype(float) for name in ("margin", "back"))
        sns.heatmap(
            back,
            annot=margin,
            fmt=".2f",
            cmap=["#eee", BLUE],
            vmin=0,
            vmax=1,
            cbar=False,
            linewidths=1,
            annot_kws={"size": 8},
            ax=ax,
        )
        ax.set(title=f"Option {rows.option.iloc[0]}, radius {rows.radius.iloc[0]}", ylabel="response tokens")
        ax.set_xticklabels([f"{repeats:,}" for repeats in back.columns], rotation=0, fontsize=7)
        ax.tick_params(labelrotation=0, length=0)
        ax.label_outer()
