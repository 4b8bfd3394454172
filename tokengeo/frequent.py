"""Hubs: the points that are everybody's neighbours."""

from typing import Any

import numpy as np
import pandas as pd

from .checks import check_count
from .counting import neighbours
from .sources import load_on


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
    """The most frequent neighbours, as a table of `token_id`, `token` and `share`, the largest share first.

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
    cloud = load_on(device, source, {"precision": precision, **options})
    count = len(cloud.points)
    if k >= count:
        raise ValueError(f"k={k} needs more than {k} points, but there are {count}. Lower k.")
    # At least 200, which is the count that `fibertest` caches.
    near = neighbours(cloud.points, min(max(k + 1, 200), count), metric=metric, device=device)
    share = np.bincount(near.ids[:, 1 : k + 1].ravel(), minlength=count) / count
    rows = np.argsort(-share, kind="stable")[:top]
    labels = [cloud.labels[row] for row in rows]
    table = pd.DataFrame({"token_id": cloud.token_ids[rows], "token": labels, "share": share[rows]})
    table.attrs.update(cloud.provenance)
    return table
