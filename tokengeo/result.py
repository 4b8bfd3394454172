"""A test's result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import cfar, result_files


@dataclass(frozen=True, eq=False)
class Result:
    """What `fibertest` found.

    Attributes:
        summary: The row of Table 1, with the source, the settings and the package's version.
        strata: A row per token and stratum.
        tokens: A row per token.
        radii: The curves that were tested, in the order of `tokens`. They are not saved.
    """

    summary: dict[str, Any]
    strata: pd.DataFrame = field(repr=False)
    tokens: pd.DataFrame = field(repr=False)
    radii: np.ndarray | None = field(default=None, repr=False)

    def trace(self, token_id: int) -> pd.DataFrame:
        """The paper's detector at work on one token: `stratum`, `rank`, `radius`, `slope` and the windows' `p`.

        The search starts afresh at each stratum's first rank, so later ranks appear once for each stratum.
        """
        if self.radii is None:
            raise ValueError("A loaded result has no curves. Run fibertest again.")
        if not (rows := np.flatnonzero(self.tokens.token_id == token_id)).size:
            raise ValueError(f"The token with id {token_id} was not tested.")
        first_ranks = self.strata.first_rank[self.strata.token_id == token_id].tolist()
        return cfar.trace(self.radii[rows[0]], first_ranks, self.summary["ranks"][1], self.summary["window"])

    def save(self, folder: str | Path) -> Path:
        """Write strata.csv, tokens.csv and summary.json into `folder`.

        They replace an earlier result there, but never another file of those names. A token that a spreadsheet
        would not keep as text gets a leading apostrophe, which `load_result` removes.
        """
        folder = Path(folder).expanduser()
        result_files.write(folder, self.summary, self.strata, self.tokens)
        return folder


def load_result(folder: str | Path) -> Result:
    """Read what `Result.save` wrote."""
    return Result(*result_files.read(Path(folder).expanduser()))
