"""From an embedding or a result to the health of its tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tokengeo.data.cloud import Cloud, Kind
from tokengeo.data.result import ResultData
from tokengeo.sources.loading import load
from tokengeo.sources.models.particulars import Particulars, particulars
from tokengeo.storage import remembered
from tokengeo.storage.cache import cached
from tokengeo.storage.hashing import fingerprint
from tokengeo.storage.npz import Arrays

from .health import Check, Health, State, untried
from .signs import OF_HEAD, UNMOVED, Sign, Start, find_signs

USUAL_SPREAD = 0.02  # that transformers gives a new row, unless the model has its own
ONLY_THE_CLUMP = (
    "This result has no vectors, so only the clump was looked at. Give the model itself for the other signs."
)
NO_MODEL = "The model could not be read again, so its added tokens and its output embedding were not looked at."
NO_HEAD = "Its output embedding was not at hand, so only the input's was looked at."


def by_weights(cloud: Cloud, read_head: Callable[[], Cloud] | None = None) -> Health:
    """Nothing is tried. `read_head` gives the output embedding, for a cloud that does not say where that is."""
    known, unseen = Particulars(), ""
    try:
        known = _particulars(cloud.provenance)
    except OSError:
        unseen = NO_MODEL
    added = np.flatnonzero(np.isin(cloud.token_ids, known.added)).tolist()
    start = Start([USUAL_SPREAD, known.start_spread or USUAL_SPREAD], added) if cloud.kind.is_embedding else None
    clump = remembered.find_clump(cloud.points)
    rows = np.arange(len(cloud.points))
    found = _signs(cloud.points, start)
    is_original = _originals(cloud.token_ids, found["twin"], known)
    found[Sign.EQUAL] = found[Sign.EQUAL] & ~is_original
    found |= {Sign.CLUMP: np.isin(rows, clump.rows), Sign.FRINGE: np.isin(rows, clump.fringe)}
    head = {}
    try:
        head = _signs_of_head(cloud, known, read_head, start)
    except OSError:
        unseen = NO_HEAD
    cases = {sign.value: found[sign] for sign in UNMOVED}
    if head:
        head[Sign.EQUAL] = head[Sign.EQUAL] & ~_originals(np.arange(len(head["twin"])), head["twin"], known)
        cases |= {OF_HEAD + sign: head[sign][cloud.token_ids] for sign in UNMOVED}
    cases |= {sign.value: found[sign] for sign in Sign if sign not in UNMOVED}
    tokens = untried(
        cloud.token_ids,
        np.select(list(cases.values()), list(cases), ""),
        found[Sign.CLUMP],
        known,
        distance=clump.distance,
        is_original=is_original,
        twin=np.where(found[Sign.EQUAL] | is_original, cloud.token_ids[found["twin"]], -1),
        is_input_twin=found[Sign.EQUAL] & (cloud.kind is Kind.INPUT or not known.has_own_head),
    )
    return Health(tokens, cloud.vocabulary, cloud.provenance, known, cloud, unseen)


def health_of(result: ResultData, check: Check | None = None, ids: Any = None) -> Health | None:
    """None unless the points are a model's tokens. A `check` tries these `ids`, or else the suspects, or all."""
    facts = result.facts
    if not facts.kind.is_embedding and check is None:
        return None
    cloud = result.cloud
    if cloud is None and check and facts.kind.is_embedding and facts.has_tokenizer:
        cloud = _embedding(facts, "output" if facts.kind is Kind.OUTPUT else "input")
    health = by_weights(cloud) if cloud else _by_clump(result)
    return with_trials(health, check, ids)


def with_trials(health: Health, check: Check | None, ids: Any = None) -> Health:
    if check is None:
        return health
    from .trials import tried

    if ids is None:
        ids = health.tokens.index if check.screens else worth_listing(health)
    return tried(health, np.asarray(ids, int), check)


def worth_listing(health: Health) -> np.ndarray:
    """The ids of those that fail, that have a sign, or that were added."""
    tokens = health.tokens
    return tokens.index[tokens.state.isin([State.FAILS, State.SUSPECT]) | (tokens.sign != "") | tokens.added].to_numpy()


def _originals(ids: np.ndarray, twin: np.ndarray, known: Particulars) -> np.ndarray:
    """The rows of a model's own tokens that added tokens began as copies of. That is no fault of theirs."""
    is_new = np.isin(ids, known.added) & ~np.isin(ids, known.ends)
    own, new = (np.bincount(twin[which], minlength=len(ids))[twin] for which in (~is_new, is_new))
    return ~is_new & (own == 1) & (new > 0)


def _by_clump(result: ResultData) -> Health:
    facts = result.facts
    ids = result.names.ids
    sign = np.select([ids.isin(facts.clump), ids.isin(facts.fringe)], [Sign.CLUMP.value, Sign.FRINGE.value], "")
    tokens = untried(ids, sign, ids.isin(facts.clump), Particulars())
    return Health(tokens, result.names, facts | {"has_tokenizer": False}, Particulars(), unseen=ONLY_THE_CLUMP)


def _particulars(origin: dict[str, Any]) -> Particulars:
    if not Kind(origin["kind"]).is_embedding or origin["revision"] is None:
        return Particulars(added=origin.get("added", []))
    return particulars(origin["model"], origin["revision"])


def _embedding(origin: dict[str, Any], side: str) -> Cloud:
    from tokengeo.sources.models.model_files import locate_unchanged
    from tokengeo.sources.models.weights import read_embedding

    return read_embedding(locate_unchanged(origin["model"], origin["revision"]), side)


def _signs(points: np.ndarray, start: Start | None) -> Arrays:
    if points.size <= remembered.SMALL_CLOUD:
        return find_signs(points, start)
    return cached("signs", [fingerprint(points), start], lambda: find_signs(points, start))


def _signs_of_head(
    cloud: Cloud, known: Particulars, read_head: Callable[[], Cloud] | None, start: Start | None
) -> Arrays:
    """Empty if the model has no output embedding of its own."""

    def of(read: Callable[[], Cloud]) -> Arrays:
        try:
            head = read().points
        except ValueError:  # as for an encoder
            return {}
        is_other = len(head) > cloud.token_ids.max() and not np.array_equal(head, cloud.points)
        return find_signs(head, start) if is_other else {}

    origin = cloud.provenance
    if cloud.kind is not Kind.INPUT:
        return {}
    if known.has_own_head:
        inputs = [origin["model"], origin["revision"], start]
        return cached("head", inputs, lambda: of(partial(_embedding, origin, "output")))
    if origin.get("quantisation"):  # a GGUF file
        return of(partial(load, origin["model"], embedding="output"))
    if not origin.get("has_own_head"):  # which a model in memory says
        return {}
    if read_head is None:
        raise OSError(NO_HEAD)
    return of(read_head)
