"""A table's column, with what its cells hold: numbers, words or vectors."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from .vectors import vector_width

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MISSING = re.compile(r"(?i:[+-]?(nan|inf|infinity))|NA|N/A|n/a|None|NULL|#N/A|#[A-Z/0]+[!?]")
MEANT_AS_NUMBER = re.compile(rf"{MISSING.pattern}|(?i:true|false)|[+−-]?\d[\d.,\s]*%?")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pd.Series
    numbers: np.ndarray  # NaN for whatever is not a number
    words: int  # cells that are neither numbers nor failed attempts at one
    width: int = 0  # of its vectors, if it holds one in each cell

    @classmethod
    def read(cls, name: str, cells: pd.Series, decimal: str = ".") -> "Column":
        if is_numeric_dtype(cells):
            plain = isinstance(cells.dtype, np.dtype)
            numbers = cells.to_numpy() if plain else cells.to_numpy(float, na_value=np.nan)
            return cls(name, cells, numbers, 0)
        if width := vector_width(cells):
            return cls(name, cells, np.full(len(cells), np.nan), len(cells), width)
        other = "." if decimal == "," else ","
        texts = [cell.strip() if isinstance(cell, str) else str(cell).replace(".", decimal) for cell in cells]
        valid = np.array([other not in text and bool(NUMBER.fullmatch(text)) for text in texts])
        numbers = np.array([float(text.replace(",", ".")) if ok else np.nan for text, ok in zip(texts, valid)])
        words = sum(
            not (ok or NUMBER.fullmatch(text) or MEANT_AS_NUMBER.fullmatch(text))
            for text, ok in zip(texts, valid | cells.isna())
        )
        return cls(name, cells, numbers, words)

    @cached_property
    def whole(self) -> bool:
        """Whether its numbers are integers, however they are written."""
        return not self.width and bool(((self.numbers == np.round(self.numbers)) | np.isnan(self.numbers)).all())
