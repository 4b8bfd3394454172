"""Which columns of a table are coordinates, and which is the label or a saved index."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

LABEL_NAMES = {"label", "labels", "token", "tokens", "word", "words", "name", "id", "token_id", "term", "text"}
INDEX_NAME = re.compile(r"|index|level_\d|unnamed: 0(\.\d+)?")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MISSING = re.compile(r"(?i:[+-]?(nan|inf|infinity))|NA|N/A|n/a|None|NULL|#N/A|#[A-Z/0]+[!?]")
MEANT_AS_NUMBER = re.compile(rf"{MISSING.pattern}|(?i:true|false)|[+−-]?\d[\d.,\s]*%?")

ColumnName = str | int


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series
    numbers: np.ndarray  # NaN for whatever is not a number
    words: int  # cells that are neither numbers nor failed attempts at one
    whole: bool  # whether its numbers are written as integers

    @classmethod
    def read(cls, name: str, cells: pd.Series, decimal: str = ".") -> "Column":
        if is_numeric_dtype(cells):
            plain = isinstance(cells.dtype, np.dtype)
            numbers = cells.to_numpy() if plain else cells.to_numpy(float, na_value=np.nan)
            return cls(name, cells, numbers, 0, is_integer_dtype(cells))
        other = "." if decimal == "," else ","
        texts = [cell.strip() if isinstance(cell, str) else str(cell).replace(".", decimal) for cell in cells]
        valid = np.array([other not in text and bool(NUMBER.fullmatch(text)) for text in texts])
        numbers = np.array([float(text.replace(",", ".")) if ok else np.nan for text, ok in zip(texts, valid)])
        words = sum(
            not (ok or NUMBER.fullmatch(text) or MEANT_AS_NUMBER.fullmatch(text))
            for text, ok in zip(texts, valid | cells.isna())
        )
        return cls(
            name, cells, numbers, words, all(text.lstrip("+-").isdigit() for text, ok in zip(texts, valid) if ok)
        )


def choose(
    columns: list[Column], label_column: ColumnName | None, drop_columns: Sequence[ColumnName] | None
) -> tuple[Column | None, list[Column]]:
    """The label, and the coordinates. Other columns of words, of identifiers and of indices are passed over."""
    names = [column.name for column in columns]
    plain = [name.strip().lower() for name in names]
    asked = [drop_columns] if isinstance(drop_columns, str | int) else drop_columns or []
    dropped = {_position(names, "drop_columns", name) for name in asked}
    rest = [at for at in range(len(columns)) if at not in dropped]
    any_fractions = not all(column.whole for column in columns)

    def is_text(at: int) -> bool:
        """A column of numbers with a few words in it is damaged, unless they are whole and lead the row."""
        column = columns[at]
        found = np.isfinite(column.numbers).sum()
        mostly = column.words >= found * (1 if column.whole else 4)
        return column.words > 0 and (mostly or (at == 0 and column.whole and any_fractions))

    texts = [at for at in rest if is_text(at)]
    indices = [at for at in rest if INDEX_NAME.fullmatch(plain[at]) and (plain[at] or not any(plain[:at]))]
    named = [] if label_column is False else [at for at in rest if plain[at] in LABEL_NAMES]
    label: int | None
    if label_column is None:
        label = next(iter([at for at in named if at in texts] or texts or named or indices[-1:]), None)
    else:
        label = None if label_column is False else _position(names, "label_column", label_column)
    coordinates = [columns[at] for at in rest if at not in {label, *texts, *named, *indices}]
    if drop_columns is None and label_column is not False:
        _refuse_identifiers(coordinates, names)
    return None if label is None else columns[label], coordinates


def _position(names: list[str], argument: str, column: ColumnName) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if type(column) is int and -len(names) <= column < len(names):
        return column % len(names)
    raise ValueError(f"{argument}: {column!r} is neither a position nor one of the columns {names[:8]}.")


def _refuse_identifiers(coordinates: list[Column], names: list[str]) -> None:
    """Whole numbers at the edge of fractions, or a running count, may be years, classes or an index."""
    if len(coordinates) < 2 or not all(np.isfinite(column.numbers).all() for column in coordinates):
        return
    first, whole = coordinates[0].numbers, sum(column.whole for column in coordinates)
    counts = coordinates[0].whole and len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all()
    for column in (coordinates[0], coordinates[-1]):
        stands_out = column.whole and whole <= 2 and whole < len(coordinates) and np.ptp(column.numbers) > 0
        if stands_out or counts:
            at = names.index(column.name)
            raise ValueError(
                f"{column.name!r} holds whole numbers that may not be coordinates. Give label_column={at} if they "
                f"label the rows, drop_columns=[{at}] to leave them out, or drop_columns=[] to keep them."
            )
