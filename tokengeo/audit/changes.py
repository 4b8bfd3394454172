"""What a comparison opens with: the tokens that were added, those that training missed, and the clump."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tokengeo.core.support.blocks import spans
from tokengeo.data.cloud import Cloud
from tokengeo.data.result import ResultData

from .training.examining import health_of
from .training.sentences import about_added
from .wording import counted, such_as

NAMED = 8
KIN = 0.99  # a fine-tune keeps at least this share of its base's tokens
NO_SIGN = (
    "No new row is zero, at the mean, a copy or random. Whether one that began elsewhere has moved, we cannot see."
)
STILL = 1e-6  # of a row's length


@dataclass
class Changes:
    sentences: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    added: list[int] | None = None
    unmoved: list[int] | None = None


def what_changed(first: ResultData, second: ResultData, pairs: pd.Series, by_row: bool) -> Changes:
    """`pairs` has the second's ids by the first's."""
    changes = Changes()
    knows_all = all(len(each.names.ids) == each.facts.size for each in (first, second))
    if first.facts.kind.is_embedding and second.facts.kind.is_embedding and knows_all:
        still = pairs[_is_still(first.cloud, second.cloud, pairs)].to_numpy()
        if by_row or first.names.texts.isin(second.names.texts).mean() >= KIN:
            _tell_of_added(changes, first, second, still if len(still) < len(pairs) else still[:0])
        if len(still):
            changes.sentences.append(f"Of the {len(pairs):,} matched tokens, {len(still):,} have not moved.")
    if first.facts.hubs is not None and second.facts.hubs is not None:
        _tell_of_clump(changes, first, second, pairs)
    return changes


def _tell_of_added(changes: Changes, first: ResultData, second: ResultData, still: np.ndarray) -> None:
    """Where A was saved after the tokens were added, only B's tokenizer tells which those are."""
    health = health_of(second)
    assert health
    added = second.names.ids[
        ~second.names.labels.isin(first.names.labels) & ~second.names.texts.isin(first.names.texts)
    ]
    changes.added = added.tolist()
    changes.sentences.append(f"B has {counted(len(added), 'token') if len(added) else 'no token'} that A lacks.")
    if health.cloud is None:
        changes.sentences += ["A saved result does not tell which of them training missed."] * bool(len(added))
        return
    changes.unmoved = np.intersect1d(added, health.with_sign(health.signs_of_rest)).tolist()
    if len(added):
        changes.sentences += about_added(health, added.to_numpy()) or [NO_SIGN]
    else:
        earlier = health.tokens.index[health.tokens.added].to_numpy()
        changes.sentences += about_added(health, earlier)
        if len(ids := np.intersect1d(earlier, still)):
            names = such_as(health.names.shown(ids[::-1][:NAMED]))
            changes.sentences.append(f"Added tokens that are as in A: {len(ids):,}, of which the newest are {names}.")
    changes.sentences += [health.unseen] * bool(health.unseen)


def _is_still(first: Cloud | None, second: Cloud | None, pairs: pd.Series) -> np.ndarray:
    """Rows that are the same in both, but for a factor, since weight decay shrinks a row that nothing else moves."""
    is_still = np.zeros(len(pairs), bool)
    if first is None or second is None or first.points.shape[1] != second.points.shape[1]:
        return is_still
    rows = [pd.Index(cloud.token_ids).get_indexer(ids) for cloud, ids in ((first, pairs.index), (second, pairs))]
    for span in spans(len(pairs), 1024):
        before, after = first.points[rows[0][span]].astype(float), second.points[rows[1][span]].astype(float)
        lengths = [np.linalg.norm(block, axis=1, keepdims=True) for block in (before, after)]
        gaps = np.linalg.norm(before * lengths[1] - after * lengths[0], axis=1, keepdims=True)
        is_still[span] = ((gaps <= STILL * lengths[0] * lengths[1]) & ((lengths[0] > 0) == (lengths[1] > 0)))[:, 0]
    return is_still


def _tell_of_clump(changes: Changes, first: ResultData, second: ResultData, pairs: pd.Series) -> None:
    before, after = first.facts.clump, second.facts.clump
    if not (before or after):
        return
    was_in, is_in = pairs.index.isin(before), pairs.isin(after).to_numpy()
    left, entered = pairs.index[was_in & ~is_in], pairs.index[is_in & ~was_in]
    changes.sentences.append(
        f"The clump has {len(before):,} in A and {len(after):,} in B. Of those that both have, "
        f"{len(entered) or 'none'} entered it and {len(left) or 'none'} left it."
    )
    names = second.names if first.names.is_numbered else first.names
    for name, ids in {"A": left, "B": entered}.items():
        if len(ids):
            changes.groups[f"In the clump in {name} alone ({len(ids):,})"] = names.shown(ids[:NAMED])
