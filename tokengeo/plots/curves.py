"""Volume curves, and the detector at work on one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..result import Result
from ..vocabulary import Vocabulary
from . import BLUE, GREEN, GREY, ORANGE, RED, _forwarded, log_scale, panels

__getattr__ = _forwarded(__name__, "curve_at")


def curve(ax: Any, radii: np.ndarray, first_rank: int = 1, **style: Any) -> None:
    """Count against radius, for sorted radii that begin with the point's own 0."""
    ranks = np.arange(len(radii))
    shown = (ranks >= first_rank) & (radii > 0)
    ax.plot(radii[shown], ranks[shown], **style)
    ax.set(xlabel="radius", ylabel="points within it")
    log_scale(ax)
    if "label" in style:
        ax.legend()


def detector(result: Result, row: int) -> None:
    """One point's curve and strata, and the slopes, windows and p-values of the search for its strongest boundary."""
    (low, high), window = result.summary["ranks"], result.summary["window"]
    token_id, radii = result.tokens.token_id.iloc[row], np.asarray(result.radii)[row]
    strata = result.strata[result.strata.token_id == token_id]
    strongest = int(strata.p.argmin())
    search = result.trace(token_id).query("stratum == @strongest")
    left, middle, right = panels(3)

    curve(left, radii, low, color=GREY, marker=".", markersize=3, linestyle="")
    edges, colours = [*strata.first_rank, high], [BLUE, ORANGE, GREEN] * high
    for start, stop, dimension, colour in zip(edges, edges[1:], strata.dimension, colours):
        left.plot(radii[start:stop], np.arange(start, stop), color=colour, label=f"slope {dimension:,.1f}")
    left.legend(fontsize="small", handlelength=1)
    middle.plot(search["rank"], search.slope.where(np.isfinite(search.slope)), color=GREY)
    right.plot(search["rank"], search.p, color=GREY)
    right.axhline(result.summary["alpha"] / result.summary["max_strata"], color=RED, linewidth=1, label="threshold")
    right.legend(fontsize="small", handlelength=1)
    if strongest + 1 < len(strata):
        boundary, (inner, outer) = edges[strongest + 1], colours[strongest : strongest + 2]
        middle.axvspan(boundary - 2 * window, boundary - window, color=inner, alpha=0.25, linewidth=0)
        middle.axvspan(boundary + window, boundary + 2 * window, color=outer, alpha=0.25, linewidth=0)
        right.plot(boundary, strata.p.iloc[strongest], "o", color=RED)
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
