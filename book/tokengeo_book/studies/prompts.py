"""The probing paper's figures and its Table 1, for one model."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.probing import probe
from tokengeo.probing.runs import Probed

from .slopes import local_dimension

ADDRESS = re.compile(r"[\w.+-]*@[\w-]+(\.[\w-]+)+")


def ranks_past(clump_size: int) -> tuple[int, int]:
    """Ranks whose outer half lies well beyond a clump of untrained tokens."""
    return 10, max(200, 4 * clump_size)


def slope_at_each(points: np.ndarray, ranks: tuple[int, int], rows: np.ndarray | None = None) -> np.ndarray:
    return local_dimension(neighbours(points, ranks[1], rows=rows).radii, ranks)


def under(dimension: pd.Series, threshold: float, count: int, seed: int = 0) -> tuple[np.ndarray, bool]:
    """`count` random ids under the threshold, or the lowest if there are too few; and whether there were enough."""
    ids = dimension.index[dimension < threshold].to_numpy()
    enough = len(ids) >= count
    return (seeded_sample(ids, count, seed) if enough else dimension.nsmallest(count).index.to_numpy()), enough


def by_isolation(probed: pd.Series, isolated: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Figure 5's data: the probed dimension of each set of isolated tokens, after that of the other tokens."""
    return pd.concat(
        pd.DataFrame({"group": group, "source": f"lowest in {name} dimension", "dimension": values})
        for name, ids in isolated.items()
        for group, values in {"other tokens": probed.drop(ids), "these tokens": probed[ids]}.items()
    ).reset_index(drop=True)


def settling(model: str, ids: Iterable[int], repeats: Iterable[int], seed: int = 0, prefix: str = "") -> pd.DataFrame:
    """How far sampled frequencies are from the probabilities along the greedy response, at two positions."""
    ids = list(ids)
    exact, rows = probe(model, 1, ids, m=2, prefix=prefix).points, []
    for count in repeats:
        counted = probe(model, 1, ids, m=2, prefix=prefix, repeats=count, seed=seed).points
        error = (counted - exact).reshape(len(ids), 2, -1)
        rows += [
            (count, name, float(np.sqrt(np.mean(error[:, at] ** 2)))) for at, name in enumerate(("first", "second"))
        ]
    return pd.DataFrame(rows, columns=["repeats", "position", "error"])


def same_opening(model: str, ids: Iterable[int], prefix: str = "") -> float:
    """The largest share of these tokens whose responses begin with one and the same token."""
    first = probe(model, 1, list(ids), m=1, prefix=prefix).responses[:, 0]
    return float(np.bincount(first).max() / len(first))


def responses(probed: Probed, ids: Iterable[int]) -> pd.DataFrame:
    """For a page that may be published. A model can recite a real person's e-mail address, so those are masked."""
    rows = probed.rows_of(ids)
    texts = [ADDRESS.sub("[e-mail address]", probed.texts[row]) for row in rows]
    return pd.DataFrame({"token_id": probed.token_ids[rows], "response": texts})


def oddest(probed: Probed, count: int = 4) -> pd.DataFrame:
    """Glitch-token candidates: those whose coordinates are nearest to another token's, and farthest from any."""
    order = probed.token_ids[neighbours(probed.points, 2).radii[:, 1].argsort(kind="stable")]
    why = ["nearest"] * count + ["farthest"] * count
    return responses(probed, [*order[:count], *order[-count:]]).assign(why=why)
