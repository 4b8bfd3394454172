"""Hubs: the points that are everybody's neighbours."""

from typing import Any

import numpy as np
import pandas as pd

from ._util.blocks import row_blocks
from ._util.checks import check_count
from ._util.sampling import seeded_sample
from .counting import neighbours
from .sources.loading import load

SAMPLE = 500  # neighbourhoods from which the rule takes its shares
SIZES = np.round(25 * np.sqrt(2) ** np.arange(15)).astype(int)  # 25, 35, 50, … 3,200
MOST, MANY = 1 / 2, 1 / 4  # shares
STRAGGLERS = 0.2  # points between those two shares, for each hub


def hub_rows(points: np.ndarray, metric: str = "euclidean", device: str = "auto") -> np.ndarray:
    """The rows that `exclude="hubs"` removes: those before a cliff in the list of shares.

    In many dimensions the points nearest the middle are frequent neighbours even in a smooth cloud, but their
    shares tail off gradually. A clump's do not. So take the shares among the k nearest, for growing k, and stop at
    the first k where fewer than k points are in most neighbourhoods and hardly any others are in many.
    """
    candidates = np.arange(len(points))
    if metric == "cosine":  # a row of zeros has no direction, and the count itself will say so unless it is excluded
        candidates = np.flatnonzero(np.concatenate([block.any(axis=1) for _, block in row_blocks(points)]))
        points = points if len(candidates) == len(points) else points[candidates]
    if not (sizes := SIZES[len(points) > 3 * SIZES]).size:
        return candidates[:0]
    asked = seeded_sample(np.arange(len(points)), SAMPLE, seed=0)
    others = neighbours(points, sizes[-1] + 1, rows=asked, metric=metric, device=device).ids[:, 1:]
    for k in sizes:
        share = shares(others[:, :k], len(points))
        (found,) = np.nonzero(share > MOST)
        if 0 < len(found) < k and (share > MANY).sum() <= (1 + STRAGGLERS) * len(found):
            return candidates[found]
    return candidates[:0]


def shares(neighbourhoods: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` points, the share of these neighbourhoods that it is in."""
    return np.bincount(neighbourhoods.ravel(), minlength=count) / len(neighbourhoods)


def hubs_among(points: np.ndarray, neighbourhoods: np.ndarray, metric: str, device: str) -> np.ndarray:
    """The hubs that these neighbourhoods hold. The rule has its own count, which is spared if no point is frequent."""
    share = shares(neighbourhoods, len(points))
    found = hub_rows(points, metric, device) if share.max() > MANY else np.arange(0)
    return found[share[found] > 0]


def hubs(
    source: Any,
    top: int = 100,
    precision: str | None = None,
    *,
    k: int = 100,
    metric: str = "euclidean",
    device: str = "auto",
    **options: Any,
) -> pd.DataFrame:
    """The most frequent neighbours, as a table of `token_id`, `token`, `share` and `hub`, the largest share first.

    `hub` says whether `exclude="hubs"` would remove the token. `attrs["hubs"]` has the ids of all that it would.

    Args:
        source: Anything that `load` takes.
        top: How many to list.
        precision: As for `load`: the stored values by default.
        k: A token's `share` is the share of all tokens that have it among their `k` nearest others.
        metric: `"euclidean"` or `"cosine"`.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        **options: Passed to `load`.
    """
    top, k = check_count("top", top, 0), check_count("k", k)
    cloud = load(source, precision, device=device, **options)
    count = len(cloud.points)
    if k >= count:
        raise ValueError(f"k={k} needs more than {k} points, but there are {count}. Lower k.")
    # At least 300, which is what `fibertest` will need to strike these out.
    near = neighbours(cloud.points, min(max(k + 1, 300), count), metric=metric, device=device)
    share, picked = shares(near.ids[:, 1 : k + 1], count), hub_rows(cloud.points, metric, device)
    rows = np.argsort(-share, kind="stable")[:top]
    labels = [cloud.labels[row] for row in rows]
    table = pd.DataFrame({"token_id": cloud.token_ids[rows], "token": labels, "share": share[rows]})
    table["hub"] = np.isin(rows, picked)
    table.attrs.update(cloud.provenance, hubs=cloud.token_ids[picked].tolist())
    return table
