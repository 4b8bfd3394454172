"""Charts of the studies' tables."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from . import GREY, log_scale, panels


def dimension_histograms(dimensions: pd.DataFrame) -> None:
    """On a log axis, as dimensions span many orders of magnitude."""
    (ax,) = panels()
    values = pd.concat([column[column > 0] for _, column in dimensions.items()])
    low, high = values.quantile([0.0005, 0.9995])
    for at, (name, column) in enumerate(dimensions.items()):
        bins = np.geomspace(0.8 * low, 1.25 * high, 60)
        ax.hist(column.dropna(), bins, label=name, color=f"C{at}", alpha=0.55, histtype="stepfilled", linewidth=0)
    ax.set(xlabel="local dimension", ylabel="tokens")
    ax.legend()
    log_scale(ax, "x")


def boxes(dimensions: pd.DataFrame, groups: pd.Series) -> None:
    """A row for each column of `dimensions`, with a box for each group."""
    (ax,) = panels(height=1 + 0.36 * dimensions.shape[1])
    table = dimensions.assign(group=groups).melt("group", var_name="space", value_name="dimension")
    order = list(groups.value_counts().index)
    sns.boxplot(
        table[table.dimension > 0],
        x="dimension",
        y="space",
        hue="group",
        hue_order=order,
        log_scale=True,
        fliersize=1,
        gap=0.15,
        ax=ax,
    )
    ax.set(ylabel="")
    sns.move_legend(ax, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)
    log_scale(ax, "x")


def lines(table: pd.DataFrame, x: str, y: str, hue: str | None = None, ax: Any = None) -> None:
    """On log-log axes."""
    ax = ax or panels()[0]
    sns.lineplot(table, x=x, y=y, hue=hue, marker="o", errorbar=None, ax=ax)
    log_scale(ax)


def against_density(samples: Mapping[str, np.ndarray], density: Callable, name: str, xlabel: str) -> None:
    (ax,) = panels(height=2.8)
    grid = np.linspace(0, 1, 81)
    for label, values in samples.items():
        ax.hist(values, grid, density=True, alpha=0.5, label=label, histtype="stepfilled", linewidth=0)
    ax.plot(grid, density(grid), color="black", label=name)
    ax.set(xlabel=xlabel, ylabel="density")
    ax.legend()


def against_uniform(curves: pd.DataFrame) -> None:
    """An honest p-value stays on or under the diagonal."""
    axes = panels(2, 3.6, sharey=True)
    for ax, (method, rows) in zip(axes, curves.groupby("method", sort=False)):
        ax.plot([1e-5, 1], [1e-5, 1], color=GREY, linestyle="--")
        sns.lineplot(
            rows.assign(share=rows.share.where(rows.share > 0)),
            x="level",
            y="share",
            hue="shape",
            legend=ax is axes[0],
            ax=ax,
        )
        ax.set(title=method, xlabel="level", ylabel="share of p-values under it")
        log_scale(ax)
    sns.move_legend(axes[0], "lower right", title=None, fontsize="small")


def by_size(runs: pd.DataFrame) -> None:
    """Power and AUC against sample size, a column per shape."""
    names = list(runs["shape"].unique())
    axes = np.reshape(panels(2 * len(names), 2.2, len(names), sharex=True, sharey="row"), (2, -1))
    for row, (measure, limits) in enumerate({"power": (-0.03, 1), "AUC": (0.3, 1.02)}.items()):
        for ax, name in zip(axes[row], names):
            legend = ax is axes[0, 0]
            sns.lineplot(
                runs[runs["shape"] == name],
                x="n",
                y=measure,
                hue="method",
                style="noise",
                marker="o",
                errorbar=None,
                legend=legend,
                ax=ax,
            )
            ax.set(title="" if row else name, ylim=limits, xlabel="points")
            log_scale(ax, "x")
            ax.set_xticks(sizes := runs.n.unique(), [f"{size / 1000:g}k" for size in sizes])
    sns.move_legend(axes[0, 0], "upper left", fontsize="x-small")


def intervals(labels: pd.Series, estimates: pd.DataFrame, xlabel: str) -> None:
    """`estimates` has three columns: the value, and its interval's ends."""
    (ax,) = panels(height=0.9 + 0.28 * len(labels))
    value, low, high = estimates.to_numpy(float).T
    ax.hlines(list(labels), low, high)
    ax.plot(value, list(labels), "o", markersize=4)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set(xlabel=xlabel, ylim=(len(labels) - 0.5, -0.5))
