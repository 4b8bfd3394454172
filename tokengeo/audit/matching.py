"""Which point of one result is which of another, and how many of its neighbours it has kept."""

import numpy as np
import pandas as pd

from tokengeo.core.support.checks import first_few
from tokengeo.data.result import ResultData

NEAREST, WIDE = 10, 100  # neighbours; a family that moves as one keeps the first, and loses the second


def matched(first: ResultData, second: ResultData) -> tuple[pd.Series, bool]:
    """The second's token ids, indexed by the first's; and whether they go by row, for want of labels."""
    a = first.names
    b = second.names
    sizes = [each.facts.size for each in (first, second)]
    by_row = a.is_numbered or b.is_numbered
    if a.is_numbered != b.is_numbered:
        by_row = not (_shares_ids(first, second) if a.is_numbered else _shares_ids(second, first))
    if by_row and a.is_numbered != b.is_numbered and sizes[0] != sizes[1]:
        raise ValueError(
            f"One has labels and the other none, and {sizes[0]:,} rows cannot be matched with {sizes[1]:,}. "
            "Give both the same labels."
        )
    if by_row or a.texts.equals(b.texts):  # then a repeated text is no obstacle
        return a.ids.intersection(b.ids).to_series(), by_row
    once_a, once_b = (names.texts.drop_duplicates(keep=False) for names in (a, b))
    return once_a.map(pd.Series(once_b.index, once_b.to_numpy())).dropna().astype(int), by_row


def _shares_ids(numbered: ResultData, other: ResultData) -> bool:
    """Whether the first's 0, 1, 2, … are ids, of which the other has its own choice and order."""
    ids = other.names.labels
    if not (ids.is_unique and all(map(str.isdecimal, ids))):
        return False
    if (numbered.facts.columns or {}).get("labels"):
        return True
    numbers = list(map(int, ids))
    size = numbered.facts.size
    from_one = list(range(1, size + 1))  # as R numbers its rows
    could_be_one_table = min(numbers) < size and max(numbers) < size + other.facts.size
    if numbers == from_one or not could_be_one_table:
        return False
    if numbered.facts.model != "DataFrame" or sorted(numbers) == from_one:
        raise ValueError(
            f"One has no labels, and the other's index ({first_few(ids.tolist(), 3)}) may or may not number its rows. "
            "Give both as DataFrames with the same kind of index to match them by it, or both as arrays to match "
            "them by row."
        )
    return True


def overlaps(first: ResultData, second: ResultData, pairs: pd.Series, k: int) -> pd.Series:
    """By the first's token id, the share of its `k` nearest that are so in both, among the points that both kept.

    It is missing for a token that has fewer such neighbours on record.
    """
    pairs = pairs[~pairs.index.isin(_no_neighbours(first)) & ~pairs.isin(_no_neighbours(second))]
    tested = pairs[pairs.index.isin(first.tokens.token_id) & pairs.isin(second.tokens.token_id)]
    if first.neighbour_ids is None or second.neighbour_ids is None:
        return pd.Series(np.nan, tested.index)

    def nearest(result: ResultData, shared: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """As places among the shared points, in ascending order. An entry that is lacking is −1."""
        near = np.asarray(result.neighbour_ids)[pd.Index(result.tokens.token_id).get_indexer(ids), 1:]
        places = pd.Index(shared).get_indexer(near.ravel()).reshape(near.shape)
        places[(places >= 0).cumsum(axis=1) > k] = -1
        return np.sort(places, axis=1)[:, -k:]

    sides = nearest(first, pairs.index, tested.index), nearest(second, pairs.to_numpy(), tested.to_numpy())
    both = np.sort(np.hstack(sides), axis=1)
    is_whole = (both >= 0).sum(axis=1) == 2 * k
    return pd.Series((both[:, 1:] == both[:, :-1]).sum(axis=1) / k, tested.index).where(is_whole)


def _no_neighbours(result: ResultData) -> list[int]:
    """The excluded points, those set apart, and equal ones, of which only the first was counted."""
    facts = result.facts
    uncounted = [*facts.exclude, *facts.apart, *facts.at_centre]
    if not facts.duplicates or result.radii is None:
        return uncounted
    is_copy = pd.DataFrame(result.radii[:, :NEAREST]).duplicated(keep=False).to_numpy()
    return [*uncounted, *result.tokens.token_id[is_copy]]
