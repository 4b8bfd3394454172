"""Volume curves, and the detector at work on one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..cfar import window_pvalues
from ..counting import distances_from
from ..curves import SMALLEST_RADIUS, centred_slopes
from ..result import Result
from ..vocabulary import Vocabulary
from . import BLUE, GREEN, GREY, ORANGE, RED, log_scale, panels


def curve(ax: Any, radii: np.ndarray, first_rank: int = 1, **style: Any) -> None:
    """Count against radius, for sorted radii that begin with the point's own 0."""
    ranks = np.arange(len(radii))
    shown = (ranks >= first_rank) & (radii > 0)
    ax.plot(radii[shown], ranks[shown], **style)
    ax.set(xlabel="radius", ylabel="points within it")
    log_scale(ax)
    if "label" in style:
        ax.legend()


def curve_at(ax: Any, points: np.ndarray, row: int, **style: Any) -> None:
    curve(ax, np.sort(distances_from(points, row)), **style)


def detector(result: Result, row: int) -> None:
    """One point's curve and strata; its slopes and the windows of its first boundary; and each window pair's p."""
    (low, high), window = result.summary["ranks"], result.summary["window"]
    radii = np.asarray(result.radii)[row]
    ranks = np.arange(low, high)[radii[low:] > SMALLEST_RADIUS]
    strata = result.strata[result.strata.token_id == result.tokens.token_id.iloc[row]]
    slopes = centred_slopes(radii[ranks], ranks)
    left, middle, right = panels(3)

    curve(left, radii, low, color=GREY, marker=".", markersize=3, linestyle="")
    edges = [*strata.first_rank, high]
    for start, stop, dimension, colour in zip(edges, edges[1:], strata.dimension, [BLUE, ORANGE, GREEN] * high):
        left.plot(radii[start:stop], np.arange(start, stop), color=colour, label=f"slope {dimension:,.1f}")
    left.legend(fontsize="small", handlelength=1)
    middle.plot(ranks, np.where(np.isfinite(slopes), slopes, np.nan), color=GREY)
    p = window_pvalues(slopes, window)
    right.plot(ranks, p, color=GREY)
    right.axhline(result.summary["alpha"] / result.summary["max_strata"], color=RED, linewidth=1, label="threshold")
    right.legend(fontsize="small", handlelength=1)
    for boundary in edges[1:-1][:1]:
        middle.axvspan(boundary - 2 * window, boundary - window, color=BLUE, alpha=0.25, linewidth=0)
        middle.axvspan(boundary + window, boundary + 2 * window, color=ORANGE, alpha=0.25, linewidth=0)
        right.plot(boundary, strata.p.iloc[0], "o", color=RED)
    left.set(title="The curve and its strata")
    middle.set(title="Slopes, and the two windows", xlabel="rank", ylabel="slope")
    right.set(title="The windows' t-test", xlabel="rank between the windows", ylabel="p")
    log_scale(middle, "y")
    log_scale(right, "y")


def marked_curves(curves: Mapping[int, np.ndarray], changes: pd.DataFrame, words: Vocabulary) -> None:
    """Figure 6: a panel per token, with each rise and each fall of the slope marked."""
    for ax, (token, radii) in zip(panels(len(curves), 2.7, columns=2) if curves else [], curves.items()):
        curve(ax, radii, color=GREY)
        for rises, marks in changes[changes.token_id == token].groupby("rises"):
            marker, colour, label = ("^", RED, "slope rises") if rises else ("v", BLUE, "slope falls")
            ax.plot(marks.radius, marks["rank"], marker, color=colour, label=label)
            ax.legend(loc="lower right")
        ax.set(title=f"{words.shown(token)}   (id {token})", ylabel="tokens within it")
