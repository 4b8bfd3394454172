"""Pictures of a space that was recovered from log-probabilities."""

import numpy as np
import pandas as pd

from . import GREY, log_scale, panels


def spectrum(singular_values: np.ndarray, latent: int) -> None:
    (ax,) = panels(height=2.9)
    ax.axvline(latent, color=GREY, linestyle=":", label=f"the latent dimension, {latent:,}")
    ax.plot(np.arange(1, len(singular_values) + 1), singular_values, ".", markersize=3)
    ax.set(xlabel="place", ylabel="singular value")
    log_scale(ax, "y")
    ax.legend()


def dimensions(slopes: pd.DataFrame) -> None:
    """`prompts` against `weights`."""
    (ax,) = panels(height=3.6)
    ends = [slopes.min(axis=None), slopes.max(axis=None)]
    ax.plot(ends, ends, color=GREY, linewidth=1)
    ax.plot(slopes.weights, slopes.prompts, ".", markersize=3, alpha=0.6)
    ax.set(xlabel="dimension, from the weights", ylabel="dimension, from prompts", box_aspect=1)
    log_scale(ax)
