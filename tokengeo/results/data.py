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
            return Vocabulary(self.tokens.token, self.tokens.token_id, self.summary["kind"])
        return Vocabulary(self.labels, self.labels.index, self.summary["kind"])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What a name is looked up in. A hidden state's label is a passage, and its token alone names it."""
        if self.summary["kind"] != "hidden states":
            return self.names
        bare = self.tokens.get("bare_token", self.tokens.token)
        return Vocabulary(bare, self.tokens.token_id, "tokens")

    def id_of(self, token: str | int) -> int:
        """An id passes as it is, since it may be that of an excluded point whose label was not saved."""
        try:
            return int(token) if type(token) is int or isinstance(token, np.integer) else self.vocabulary.id_of(token)
        except ValueError as error:
            if len(self.vocabulary.ids) == self.summary["points"] + len(self.summary["exclude"]):
                raise
            raise ValueError(f"{error} This result can search only the tokens that it tested.") from None
