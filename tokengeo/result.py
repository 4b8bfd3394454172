"""A test's result, and its files."""

import csv
import json
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import cfar
from .storage import as_spreadsheet_text, atomic, read_versioned

FORMAT_VERSION = 1
TRUTH = {"true": True, "false": False}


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

        A token that a spreadsheet would not keep as text gets a leading apostrophe, which `load_result` removes.
        """
        folder = Path(folder).expanduser()
        guarded = [as_spreadsheet_text(token) for token in self.tokens.token]
        summary = json.dumps({"format_version": FORMAT_VERSION, **self.summary}, indent=2)
        with ExitStack() as drafts:  # an earlier result stays until all three are written
            drafts.enter_context(atomic(folder / "summary.json")).write_text(summary + "\n")
            self.strata.to_csv(drafts.enter_context(atomic(folder / "strata.csv")), index=False)
            self.tokens.assign(token=guarded).to_csv(
                drafts.enter_context(atomic(folder / "tokens.csv")),
                index=False,
                quoting=csv.QUOTE_NONNUMERIC,
                encoding="utf-8-sig",  # without the mark, Excel reads UTF-8 in a legacy code page
            )
        return folder


def load_result(folder: str | Path) -> Result:
    """Read what `Result.save` wrote."""
    folder = Path(folder).expanduser()
    summary = read_versioned(folder / "summary.json", FORMAT_VERSION)
    strata = _read_table(folder / "strata.csv", summary["rows"])
    tokens = _read_table(folder / "tokens.csv", summary["tokens"])
    tokens["token"] = tokens.token.str.removeprefix("'")
    return Result(summary, strata, tokens)


def _read_table(path: Path, rows: int) -> pd.DataFrame:
    """Every cell is read as text first: no token is taken for a missing value, and floats come back exactly."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, engine="python", encoding="utf-8-sig")
        for name in table.columns.drop("token", errors="ignore"):
            if name.startswith("rejects_"):
                table[name] = np.array([TRUTH[cell.lower()] for cell in table[name]], bool)
            else:
                whole = name in ("token_id", "stratum", "first_rank")
                table[name] = np.array([cell or "nan" for cell in table[name]], np.int64 if whole else float)
    except (ValueError, KeyError, AttributeError) as error:
        raise ValueError(f"{path} is truncated or was edited ({error}). Save the result again.") from None
    if len(table) != rows:
        raise ValueError(f"{path} has {len(table):,} rows, but its summary says {rows:,}. Save the result again.")
    return table
