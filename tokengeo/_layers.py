"""`layers`: how the geometry of a text's tokens changes through a model."""

from pathlib import Path

import numpy as np
import pandas as pd

from ._fibertest import fibertest
from ._settings import FEWEST_POINTS
from ._util.checks import check_count
from ._util.parallel import progress
from .results.movement import NEAREST, overlaps

TWONN_DISCARDS = 0.1  # the share of the largest ratios that its authors leave out
MLE_NEIGHBOURS = 20


def layers(
    model: str | Path,
    text: str | Path,
    *,
    seed: int = 0,
    revision: str | None = None,
    encoding: str = "utf-8-sig",
    device: str = "auto",
) -> pd.DataFrame:
    """A row for each layer's hidden states, from one pass over a text. Layer 0 is the input to the first block.

    Each distinct token counts once, at a random one of its occurrences, so that repeats of "the" decide nothing.
    The columns are the `layer`; the number of `tokens` outside any clump; the median `dimension` and the number
    `rejected` by `fibertest`; the estimates `twonn` (Facco et al.) and `mle` (Levina and Bickel, with 20 neighbours);
    and `overlap`, the mean share of a token's 10 nearest neighbours that it also had in the layer before.

    Args:
        model: A hub name, an alias or a model folder.
        text: A plain text file with at least 270 distinct tokens.
        seed: For the occurrences.
        revision: A branch, tag or commit of a hub model.
        encoding: The file's encoding, if it is not UTF-8.
        device: `"auto"`, `"cpu"` or `"cuda"`.
    """
    from .sources.models.hidden import read_every_layer
    from .sources.models.hub import locate

    files = locate(model, revision)
    states = read_every_layer(files, text, FEWEST_POINTS, check_count("seed", seed, 0), encoding, device)
    rows, earlier = [], None
    for layer, points in enumerate(progress(states, "Testing each layer")):
        try:
            result = fibertest(points, device=device)
        except ValueError as error:
            raise ValueError(f"At layer {layer}: {error}") from None
        radii, same = np.asarray(result.radii), pd.Series(range(len(points)))
        rows.append(
            {
                "layer": layer,
                "tokens": result.summary["tokens"],
                "dimension": result.summary["fiber_median"],
                "rejected": result.summary["manifold_tokens"],
                "twonn": twonn(radii),
                "mle": maximum_likelihood(radii),
                "overlap": np.nan if earlier is None else overlaps(earlier, result, same, NEAREST).mean(),
            }
        )
        earlier = result
    table = pd.DataFrame(rows)
    table.attrs.update(model=files.name, revision=files.revision, seed=seed)
    return table


def twonn(radii: np.ndarray) -> float:
    """In dimension d, the ratio μ of the second radius to the first has −log(1 − F(μ)) = d log μ."""
    log_ratios = np.sort(np.log(radii[:, 2] / radii[:, 1]))[: int(len(radii) * (1 - TWONN_DISCARDS))]
    log_survival = -np.log1p(-np.arange(1, len(log_ratios) + 1) / len(radii))
    return float(log_ratios @ log_survival / (log_ratios @ log_ratios))


def maximum_likelihood(radii: np.ndarray) -> float:
    """One over the mean log ratio of a point's last radius to its earlier ones."""
    return float(1 / np.log(radii[:, [MLE_NEIGHBOURS]] / radii[:, 1:MLE_NEIGHBOURS]).mean())
