"""Points in the plane: shapes coloured by p-value, and the static token maps."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from scipy import stats

from tokengeo.results.result import Result
from tokengeo.shapes import Shape

from . import GREY, RED, panels


def shape(ax: Any, sample: Shape, marks: dict[str, int] | None = None, reach: float = np.inf, **style: Any) -> Any:
    """The shape up to a height of `reach`. One in three dimensions is seen from the side and a little above."""
    points = _flattened(sample.points)
    drawn = ax.scatter(*points[abs(points[:, 1]) < reach].T, **{"s": 2, "linewidths": 0, **(style or {"color": GREY})})
    for at, (name, row) in enumerate((marks or {}).items()):
        ax.plot(*points[row], "o", color=f"C{at}")
        ax.annotate(name, points[row], xytext=(8, 2), textcoords="offset points", weight="bold")
    ax.set_aspect("equal", adjustable="datalim")
    ax.axis("off")
    return drawn


def _flattened(points: np.ndarray) -> np.ndarray:
    return points if points.shape[1] == 2 else points @ np.array([[0.94, -0.12], [0.34, 0.32], [0, 0.94]])


def tested(sample: Shape, results: Sequence[Result], raw_p: Sequence[np.ndarray], reach: float = np.inf) -> None:
    """The shape under each result, coloured by raw p, with a ring on each point that rejects after Holm."""
    axes = panels(len(results), 3.6)
    for ax, result, p in zip(axes, results, raw_p):
        surprise = -np.log10(p.clip(min=1e-12))
        rejects, shown = result.tokens.rejects_manifold.to_numpy(), abs(_flattened(sample.points)[:, 1]) < reach
        order = np.flatnonzero(shown)[surprise[shown].argsort()]  # the smallest p on top
        layered = Shape(sample.points[order], sample.dimension, sample.to_singularity)
        drawn = shape(ax, layered, c=surprise[order], s=5, cmap="viridis_r", vmin=0, vmax=12)
        ax.scatter(
            *_flattened(sample.points)[rejects & shown].T, s=45, facecolors="none", edgecolors=RED, linewidths=0.5
        )
        ax.set(title=f"{result.summary['method']}: {rejects.sum():,} rejecting")
    axes[0].figure.colorbar(drawn, ax=axes, shrink=0.8, label="−log₁₀ of the raw p")


def dimension_maps(layout: pd.DataFrame, marks: pd.DataFrame | None = None) -> None:
    """Figures 7 to 10. Each dimension is z-scored by itself; a token with none is grey.

    `marks` has `x`, `y` and `label`. The panels take them in turn, so that they have room.
    """
    axes = panels(2, 3.9)
    colours = colormaps["viridis"].with_extremes(bad="#d9d9d9")
    for ax, name in zip(axes, ("base", "fiber")):
        ordered = layout.sort_values(f"{name}_dimension", key=pd.notna, kind="stable")
        z = stats.zscore(ordered[f"{name}_dimension"], nan_policy="omit")
        style = {
            "s": min(12, 60_000 / len(layout)),
            "linewidths": 0,
            "vmin": -2,
            "vmax": 2,
            "plotnonfinite": True,
        }
        drawn = ax.scatter(ordered.x, ordered.y, c=z, cmap=colours, **style)
        ax.set(title=f"{name.capitalize()} dimension")
        ax.axis("off")
    for at, mark in enumerate(() if marks is None else marks.sort_values("y").itertuples()):
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        axes[at % 2].text(mark.x, mark.y, mark.label, size=7, ha="center", va="center", bbox=backing, in_layout=False)
    axes[0].figure.colorbar(drawn, ax=axes, shrink=0.7, label="z-score", extend="both")


def neighbourhood(layout: pd.DataFrame) -> None:
    """Points with `x`, `y` and `z`, seen along each of those axes. The first is ringed, and any that reject are red."""
    axes, names = panels(3, 2.9, sharex=True, sharey=True), {"x": "first axis", "y": "second axis", "z": "third axis"}
    rejected = layout[layout.rejects_manifold]
    for ax, (across, up) in zip(axes, combinations(names, 2)):
        ax.scatter(layout[across], layout[up], s=9, color=GREY, linewidths=0)
        ax.scatter(rejected[across], rejected[up], s=12, color=RED, linewidths=0)
        ax.scatter(layout[across].iloc[0], layout[up].iloc[0], s=110, facecolors="none", edgecolors="black")
        ax.set(xlabel=names[across], ylabel=names[up], aspect="equal")


def readings(values: np.ndarray, angles: np.ndarray) -> None:
    """A circle's image after 1, 2 and 3 readings, coloured by angle. `values` has a column per reading."""
    first, second, third = panels(3, 3.0)
    figure, place = third.figure, third.get_subplotspec()
    third.remove()
    third = figure.add_subplot(place, projection="3d")
    style = {"c": angles, "cmap": "hsv", "s": 4, "linewidths": 0}
    first.scatter(values[:, 0], np.zeros(len(angles)), **style)
    first.set(title="m = 1", xlabel="first reading", yticks=[])
    first.spines["left"].set_visible(False)
    second.scatter(*values.T[:2], **style)
    second.set(title="m = 2", xlabel="first reading", ylabel="second reading")
    third.scatter(*values.T, depthshade=False, **style)
    third.set(title="m = 3", xticklabels=[], yticklabels=[], zticklabels=[])


def separations(apart: np.ndarray, images: Mapping[int, np.ndarray]) -> None:
    """Distance between images against distance on the torus, for pairs of points. A crossing touches the floor."""
    axes = panels(len(images), 2.4, sharey=True)
    for ax, (m, between) in zip(axes, images.items()):
        ax.scatter(apart, between, s=1.5, linewidths=0)
        ax.set(title=f"m = {m}", xlabel="on the torus", ylim=(0, 1))
    axes[0].set(ylabel="between the images")
