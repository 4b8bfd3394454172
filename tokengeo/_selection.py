"""Which points are tested and which are left out, and the tested points' neighbours among the rest."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from ._cloud import Cloud
from ._clump import hub_rows
from ._tokens import Tokens
from ._util.checks import check_count, first_few
from ._util.sampling import seeded_sample
from .counting import Neighbours, neighbours

RANK_STEP = 100  # neighbours are counted in multiples of this, so that nearby settings share a cache entry
MOST_STRUCK = 200


@dataclass(frozen=True)
class Selection:
    """Rows of a cloud, in ascending order. The `dropped` are neither tested nor anybody's neighbours."""

    tested: np.ndarray
    dropped: np.ndarray


def excludes_hubs(exclude: Tokens) -> bool:
    """The word alone asks for the rule. In a list it is a token like any other."""
    return isinstance(exclude, str) and exclude == "hubs"


def select(
    cloud: Cloud, tokens: Tokens | None, exclude: Tokens, sample: int | None, seed: int, metric: str, device: str
) -> Selection:
    """The arguments are those of `fibertest`."""
    asked = np.arange(len(cloud.points)) if tokens is None else cloud.rows_of(tokens)
    if sample is not None:
        sample, seed = check_count("sample", sample), check_count("seed", seed, 0)
    if excludes_hubs(exclude):
        dropped = hub_rows(cloud.points, metric, device)
    else:
        dropped = np.unique(cloud.vocabulary.rows_of(exclude, "exclude"))
    tested, lost = np.setdiff1d(asked, dropped), np.intersect1d(asked, dropped)
    names = first_few([f"{cloud.labels[row]!r} (id {cloud.token_ids[row]})" for row in lost], 5)
    if not len(tested):
        cause = f": exclude removes {names}" if names else ""
        raise ValueError(f"No token is left to test{cause}. Check both lists.")
    if tokens is not None and len(lost):
        warnings.warn(f"Asked for, but also excluded, and so not tested: {names}.", stacklevel=3)
    return Selection(seeded_sample(tested, sample, seed), dropped)


def nearest_kept(points: np.ndarray, chosen: Selection, k: int, metric: str, device: str) -> Neighbours:
    """Each tested row's `k` nearest rows that are not dropped, with itself first."""
    tested, dropped = chosen.tested, chosen.dropped
    # A few dropped rows are struck from a longer count, so that trying another `exclude` needs no recount.
    # Many are deleted first. So is any under the cosine metric, which would refuse a dropped row of zeros.
    if len(dropped) > MOST_STRUCK or (len(dropped) and metric == "cosine"):
        kept = np.setdiff1d(np.arange(len(points), dtype=np.int32), dropped)
        near = nearest_kept(points[kept], Selection(np.searchsorted(kept, tested), dropped[:0]), k, metric, device)
        return Neighbours(near.radii, kept[near.ids])

    counted = min(RANK_STEP * max(2, math.ceil((k + len(dropped)) / RANK_STEP)), len(points))
    test_all = len(tested) + len(dropped) == len(points)
    near = neighbours(points, counted, rows=None if test_all else tested, metric=metric, device=device)
    if not len(dropped):
        return Neighbours(near.radii[:, :k], near.ids[:, :k])
    stays = ~np.isin(near.ids, dropped)
    stays &= stays.cumsum(axis=1, dtype=np.int32) <= k
    if test_all:
        stays[dropped] = False
    return Neighbours(near.radii[stays].reshape(-1, k), near.ids[stays].reshape(-1, k))
