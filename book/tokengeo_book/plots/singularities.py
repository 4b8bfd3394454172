"""Figures for the gallery of shapes and for the survivors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.lines import Line2D

from . import BLUE, GREEN, GREY, ORANGE, log_scale, panels
from .scatter import _flattened

COLOURS = {"paper": GREEN, "calibrated": ORANGE, "crossing score": BLUE}


def unit_vectors(neighbourhoods: Mapping[str, np.ndarray]) -> None:
    """A panel for each set of unit vectors in three dimensions."""
    for ax, (name, units) in zip(panels(len(neighbourhoods), 2.5), neighbourhoods.items()):
        for x, y in _flattened(units):
            ax.plot([0, x], [0, y], color=BLUE, linewidth=0.4, alpha=0.6)
        ax.scatter(*_flattened(units).T, s=6, color=BLUE, linewidths=0)
        ax.set(title=name, xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal")
        ax.axis("off")


def flagged(drawn: Mapping[str, tuple[np.ndarray, Mapping[str, np.ndarray]]]) -> None:
    """Each shape by its first three coordinates, with the points that each instrument flags."""
    axes = panels(len(drawn), 2.0)
    for ax, (name, (points, flags)) in zip(axes, drawn.items()):
        seen = _flattened(points[:, [0, 2, 1]] if name == "Swiss roll" else points[:, :3])
        ax.scatter(*seen.T, s=1.2, color="#bbb", linewidths=0)
        for instrument, size in (("crossing score", 4), ("calibrated", 6)):
            ax.scatter(*seen[flags[instrument]].T, s=size, color=COLOURS[instrument], linewidths=0)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set(title=name)
        ax.axis("off")
    marks = [Line2D([], [], marker="o", linestyle="", color=COLOURS[name], label=name) for name in flags]
    axes[0].figure.legend(handles=marks, loc="outside lower center", ncols=2)


def grid(table: pd.DataFrame, value: str, settings: list[str]) -> None:
    """`"AUC"` or `"flagged"` for each shape and setting, a panel for each instrument."""
    shapes, by_instrument = table["shape"].unique(), table.groupby("instrument", sort=False)
    axes = panels(len(by_instrument), 1.3 + 0.27 * len(shapes), sharey=True)
    style = (
        {"vmin": 0.5, "cmap": "Blues", "fmt": ".2f"} if value == "AUC" else {"vmin": 0, "cmap": "Oranges", "fmt": ".0%"}
    )
    for ax, (name, rows) in zip(axes, by_instrument):
        cells = rows.pivot(index="shape", columns="setting", values=value).loc[shapes, settings]
        sns.heatmap(cells, vmax=1, annot=True, annot_kws={"size": 8}, cbar=False, linewidths=1, ax=ax, **style)
        ax.set(title=name, xlabel="", ylabel="")
        ax.tick_params(length=0)
        ax.set_xticklabels(settings, rotation=40, ha="right", rotation_mode="anchor")
        if 0 < (singular := rows[rows.singular]["shape"].nunique()) < len(shapes):
            ax.axhline(singular, color="#444", linewidth=1)


def by_share(table: pd.DataFrame) -> None:
    """AUC against the share of the points on the thinner piece, which is each row's `setting`."""
    by_shape = table.groupby("shape", sort=False)
    axes = panels(len(by_shape), 2.7, sharey=True)
    for ax, (name, rows) in zip(axes, by_shape):
        ax.axhline(0.5, color=GREY, linewidth=1, linestyle=":")
        sns.lineplot(rows, x="setting", y="AUC", hue="instrument", palette=COLOURS, marker="o", legend=False, ax=ax)
        log_scale(ax, "x")
        ax.set_xticks(shares := rows.setting.unique(), [f"{share:.0%}" for share in shares])
        ax.set(title=name, xlabel="share on the thinner piece", ylim=(0.3, 1.02))
    marks = [Line2D([], [], marker="o", color=colour, label=name) for name, colour in COLOURS.items()]
    axes[0].figure.legend(handles=marks, loc="outside lower center", ncols=3)


def plantings(values: pd.DataFrame) -> None:
    """Each instrument's value on the plantings, with the real family's as a line."""
    by_instrument = values.groupby("instrument", sort=False)
    for ax, (name, rows) in zip(panels(len(by_instrument), 2.8, sharey=True), by_instrument):
        planted = rows[rows.kind != "real"].sort_values("noise", kind="stable")
        labels = planted.kind + np.where(planted.noise, ", with noise", ", clean")
        palette = {"crossing": ORANGE, "disk": BLUE, "Gaussian": GREY}
        sns.stripplot(
            x=planted.value, y=labels, hue=planted.kind, palette=palette, jitter=False, alpha=0.5, legend=False, ax=ax
        )
        ax.axvline(rows.value[rows.kind == "real"].item(), color="#222", linewidth=1.2)
        ax.set(xlabel=name, ylabel="")
