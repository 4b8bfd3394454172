"""What a result holds. The modules that answer from it take this, and `Result` offers their answers as methods."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._cloud import Cloud
from tokengeo._tokens import Vocabulary


@dataclass(frozen=True, eq=False)
class ResultData:
    summary: dict[str, Any]
    strata: pd.DataFrame = field(repr=False)
    tokens: pd.DataFrame = field(repr=False)
    radii: np.ndarray | None = field(default=None, repr=False)
    neighbour_ids: np.ndarray | None = field(default=None, repr=False)
    labels: pd.Series | None = field(default=None, repr=False)
    cloud: Cloud | None = field(default=None, repr=False)

    @cached_property
    def names(self) -> Vocabulary:
        """Every point. Without `labels`, which are saved with the curves, only the tested ones are known."""
        if self.labels is None:
            return names_of(self.tokens.token, self.tokens.token_id, self.summary["kind"], self._noun)
        return names_of(self.labels, self.labels.index, self.summary["kind"])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What a name is looked up in. A hidden state's label is a passage, and its token alone names it."""
        if self.summary["kind"] != "hidden states":
            return self.names
        bare = self.tokens.get("bare_token", self.tokens.token)
        return Vocabulary(bare, self.tokens.token_id.to_numpy(), from_model=True, noun=self._noun)

    @property
    def _noun(self) -> str:
        all_tested = len(self.tokens) == self.summary.get("points") and not self.summary.get("exclude")
        return "token" if all_tested else "tested token"

    def id_of(self, token: str | int) -> int:
        """An id passes as it is, since it may be that of an excluded point whose label was not saved."""
        return int(token) if type(token) is int or isinstance(token, np.integer) else self.vocabulary.id_of(token)


def names_of(labels: Any, ids: Any, kind: str, noun: str = "token") -> Vocabulary:
    return Vocabulary(labels, np.asarray(ids), from_model=kind != "points", literal=kind == "hidden states", noun=noun)
