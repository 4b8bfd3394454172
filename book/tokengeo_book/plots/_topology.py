"""Pictures for the probing paper's mathematics: embeddings, transversality, Whitney's count and Takens's delays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import BLUE, GREEN, GREY, ORANGE, RED, panels

RING = {"marker": "o", "linestyle": "", "markersize": 11, "markerfacecolor": "none", "markeredgecolor": RED}


def _bare(ax: Any, title: str) -> None:
    ax.set_title(title)
    ax.set_aspect("equal", adjustable="datalim")
    ax.axis("off")


def images_of_a_circle(angles: np.ndarray, images: Mapping[str, np.ndarray], faults: Mapping[str, tuple]) -> None:
    """Each image has a row per coordinate. Colour follows the angle, and a ring marks an image's fault."""
    for ax, (name, image) in zip(panels(len(images), 2.3), images.items()):
        ax.scatter(*image, c=angles, cmap="hsv", s=7, linewidths=0)
        if name in faults:
            ax.plot(*faults[name], **RING | {"markeredgecolor": "black"})
        _bare(ax, name)


def meetings(x: np.ndarray, curves: Mapping[str, np.ndarray], nudge: float) -> None:
    """Each curve against the x axis, between two copies of it that are moved up and down by `nudge`."""
    for ax, (name, y) in zip(panels(len(curves), 2.2, sharey=True), curves.items()):
        ax.axhline(0, color="black")
        ax.plot(x, y, color=BLUE, linewidth=2)
        ax.plot(x, y + nudge, x, y - nudge, color=ORANGE, linestyle="--", linewidth=1)
        ax.set(title=name, ylim=(-0.8, 1.1))
        ax.axis("off")


def pairs_that_agree(angles: np.ndarray, knot: np.ndarray, gaps: np.ndarray, crossings: np.ndarray) -> None:
    """A knot's shadow, and the square of its pairs of angles with the zeros of each coordinate's `gaps`."""
    shadow, square = panels(2, 3.7, width_ratios=[2, 3])
    order = knot[2].argsort()  # the higher strand is drawn over the lower
    shadow.scatter(*knot[:2, order], c=knot[2, order], cmap="viridis", s=30, linewidths=0)
    _bare(shadow, "Two coordinates, the third as colour")
    for gap, colour, name in zip(gaps, (BLUE, ORANGE, GREEN), ("first", "second", "third")):
        square.contour(angles, angles, gap, levels=[0], colors=colour, linewidths=1.3)
        square.plot([], [], color=colour, label=f"the {name}\nagrees")
    square.plot(*crossings.T, **RING, label="the shadow\ncrosses itself")
    turns = {"ticks": [0, np.pi, 2 * np.pi], "labels": ["0", "π", "2π"]}
    square.set_xticks(**turns)
    square.set_yticks(**turns)
    square.set(title="Pairs of points", xlabel="angle s", ylabel="angle t", aspect="equal")
    square.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=1)


def delays(times: np.ndarray, states: np.ndarray, delayed: np.ndarray) -> None:
    """A hidden orbit, the one series that is read from it, and that series against itself. Rows are times."""
    hidden, series, rebuilt = panels(3, 2.7)
    hidden.plot(states[:, 0], states[:, 2], color=GREY, linewidth=0.5)
    hidden.set(title="The hidden states", xlabel="first coordinate", ylabel="third coordinate")
    series.plot(times[: len(times) // 3], states[: len(times) // 3, 0], color=BLUE, linewidth=0.8)
    series.set(title="All that we read", xlabel="time", ylabel="reading")
    rebuilt.plot(delayed[:, 0], delayed[:, 1], color=BLUE, linewidth=0.5)
    rebuilt.set(title="Rebuilt from the readings", xlabel="a reading", ylabel="the next reading")


def bad_knobs(knobs: np.ndarray) -> None:
    """The settings at which two tokens collide. `knobs` holds a₁, a₂ and a₃, each over a grid of pairs."""
    plane, space = panels(2, 3.4)
    plane.scatter(knobs[0], knobs[1], s=2, color=RED, linewidths=0)
    plane.set(title="m = 2: a patch of the plane", xlabel="a₁", ylabel="a₂")
    figure, place = space.figure, space.get_subplotspec()
    space.remove()
    space = figure.add_subplot(place, projection="3d")
    space.plot_surface(*knobs, color=RED, linewidth=0, antialiased=False, rcount=80, ccount=80)
    space.set(title="m = 3: a surface in space", xticklabels=[], yticklabels=[], zticklabels=[])
    for axis, name in zip((space.xaxis, space.yaxis, space.zaxis), ("a₁", "a₂", "a₃")):
        axis.set_label_text(name)
        axis.labelpad = -10
