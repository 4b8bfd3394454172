"""One state for each token. `undertrained`, `explain`, `compare` and the report all read it from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tokengeo.core.support.checks import check_count
from tokengeo.data.cloud import Cloud, Kind
from tokengeo.data.vocabulary import Vocabulary
from tokengeo.sources.models.particulars import Particulars

from .signs import AT_START, UNMOVED

MOST_TWINS = 5  # to name


class State(StrEnum):
    """From the worst."""

    FAILS = "fails"
    SUSPECT = "suspect"
    PASSES = "passes"
    NOT_TRIED = "not tried"


@dataclass(frozen=True)
class Check:
    """How tokens are to be tried."""

    screens: bool
    server: str | None = None
    served_as: str | None = None
    seed: int = 0
    device: str = "auto"


def checked_check(
    check: Any, server: str | None = None, served_as: str | None = None, seed: int = 0, device: str = "auto"
) -> Check | None:
    """From a user's arguments. None if nothing is to be tried."""
    if check not in (False, True, "all"):
        raise ValueError(f"check must be False, True or 'all', not {check!r}.")
    if not check and (server or served_as):
        raise ValueError("A server is only for the copy check. Give check=True too.")
    seed = check_count("seed", seed, 0)
    return Check(check == "all", server, served_as, seed, device) if check else None


@dataclass(frozen=True, eq=False)
class Health:
    tokens: pd.DataFrame  # by token id, with the columns of `untried`
    names: Vocabulary
    origin: dict[str, Any]
    particulars: Particulars
    cloud: Cloud | None = None
    unseen: str = ""  # a sentence on what could not be looked at
    control_failures: float | None = None  # the share of random tokens that do not pass, once any were tried

    @property
    def is_model(self) -> bool:
        return Kind(self.origin["kind"]).is_embedding

    @property
    def can_be_tried(self) -> bool:
        return self.particulars.writes

    def having(self, *states: State) -> np.ndarray:
        """The ids of the tokens in these states."""
        return self.tokens.index[self.tokens.state.isin(states)].to_numpy()

    @property
    def signs_of_rest(self) -> Iterable[str]:
        """Those of a row that never moved. Two output rows can be equal because brief training moved them alike."""
        is_head = self.origin["kind"] == Kind.OUTPUT and self.particulars.has_own_head
        return AT_START if is_head else UNMOVED

    def with_sign(self, signs: Iterable[str]) -> np.ndarray:
        return self.tokens.index[self.tokens.sign.isin(list(signs))].to_numpy()

    @property
    def ranking(self) -> np.ndarray:
        """Every id: the failing first, then those with a sign, and the added before others; then by distance."""
        tokens = self.tokens
        has_sign = tokens.sign != ""
        keys = [tokens.distance, ~tokens.in_clump, ~(has_sign & tokens.added), ~has_sign, tokens.state != State.FAILS]
        return tokens.index[np.lexsort(keys)].to_numpy()

    def twins(self, token: int) -> list[int]:
        """A few of the tokens with its vector, or else the one that the model mistook it for."""
        equal = [other for other in self._groups.get(self.tokens.twin[token], []) if other != token]
        mistaken_for = int(self.tokens.mistaken_for[token])
        return equal[:MOST_TWINS] or ([mistaken_for] if mistaken_for >= 0 else [])

    @cached_property
    def _groups(self) -> dict[int, list[int]]:
        twins = self.tokens.twin[self.tokens.twin >= 0]
        return {first: group.index[: MOST_TWINS + 1].tolist() for first, group in twins.groupby(twins)}

    @cached_property
    def example_of(self) -> Callable[[int], str | None] | None:
        """Gives a text that produces a token. None without a tokenizer."""
        from .examples import example_finder

        if not self.origin.get("has_tokenizer"):
            return None
        try:
            return example_finder(self.origin["model"], self.origin["revision"], self.names)
        except OSError:  # a saved result can outlive its model
            return None


def untried(ids: Any, sign: Any, in_clump: Any, particulars: Particulars, **known: Any) -> pd.DataFrame:
    """The table of a `Health`. `twin` is the first token with an equal row, and a missing id is −1."""
    index = pd.Index(ids, name="token_id")
    columns = {
        "distance": np.nan,
        "in_clump": in_clump,
        "added": index.isin(particulars.added),
        "special": index.isin(particulars.special),
        "sign": sign,
        "twin": -1,
        "is_input_twin": False,
        "is_original": False,
        "state": np.where(sign == "", State.NOT_TRIED.value, State.SUSPECT.value),
        "was_tried": False,
        "copy_probability": np.nan,
        "copy_at_most": np.nan,
        "beginning": -1,
        "mistaken_for": -1,
    }
    return pd.DataFrame(columns | known, index)
