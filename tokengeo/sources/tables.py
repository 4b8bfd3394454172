"""Text tables: CSV, TSV, whitespace, GloVe and word2vec. What is ambiguous is refused, never guessed."""

import csv
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..checks import MAX_POINTS, check_choice, check_count, check_shape
from .columns import LABEL_NAMES, Column, ColumnName, choose
from .layout import Layout, find_layout, find_separator, records

SUFFIXES = (".csv", ".tsv", ".txt", ".vec", ".dat")
MAX_TEXT_BYTES = 8 * 2**30
SAMPLE_LINES = 200


def read_table(
    path: Path,
    label_column: ColumnName | None = None,
    drop_columns: Sequence[ColumnName] | None = None,
    header: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8-sig",
) -> tuple[np.ndarray, list[str] | None]:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("header", header, (None, True, False))
    check_count("skip_rows", skip_rows, 0)
    if sep is not None and len(sep) != 1:
        raise ValueError(f"sep must be one character, not {sep!r}.")
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise ValueError(f"{path} has {size:,} bytes; the limit for text is {MAX_TEXT_BYTES:,}. Save it as .npy.")
    try:
        with path.open(encoding=encoding) as file:

            def lines() -> Iterable[str]:
                file.seek(0)
                return islice(file, skip_rows, None)

            if sum(1 for line in lines() if line.strip()) > MAX_POINTS + SAMPLE_LINES:
                raise ValueError(f"it is past the limit of {MAX_POINTS:,} points. Take a random sample of the rows.")
            sep = sep or find_separator(
                list(islice((line for line in lines() if line.strip(" \t\n,;")), SAMPLE_LINES))[-50:]
            )
            quoting = _find_quoting(lines(), sep)
            rows = {skip_rows + line: cells for line, cells in islice(records(lines(), sep, quoting), SAMPLE_LINES)}
        layout = find_layout(rows, sep, header, decimal)
        return _split(_parse(path, layout, quoting, encoding, label_column), layout, label_column, drop_columns)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or give encoding= "
            "('cp1252' or 'utf-16' for a spreadsheet's other text formats)."
        ) from None
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


def _find_quoting(lines: Iterable[str], sep: str) -> int:
    """GloVe files and plain TSV have bare quotes as tokens, which must not swallow the lines after them."""
    swallowed = re.compile(rf"{re.escape(sep)}[\d.,eE+-]+\s*\n" if sep != " " else r"( [\d.,eE+-]+){2}")
    sound = 0  # lines
    with suppress(csv.Error):
        for line, cells in records(lines, sep, csv.QUOTE_MINIMAL, strict=True):
            if swallowed.search("\0".join(cells)):
                break
            sound = line + 1
        else:
            return csv.QUOTE_MINIMAL
    if sep in " \t":
        return csv.QUOTE_NONE
    raise ValueError(f"the row after line {sound} opens a quote that it does not close. Close or double it.")


def _parse(path: Path, layout: Layout, quoting: int, encoding: str, label_column: ColumnName | None) -> pd.DataFrame:
    """The data rows, indexed by line number. Columns that could be labels stay text."""
    names = layout.names or []
    as_text = {0, 1, layout.width - 1, layout.width}
    as_text |= {at for at, name in enumerate(names) if name == label_column or name.strip().lower() in LABEL_NAMES}
    as_text |= {label_column % layout.width} if type(label_column) is int else set()
    with path.open(encoding=encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # a stray word is reported later, with its line
        for _ in range(layout.first_line):
            file.readline()
        spare = max(1, *(len(row) + 1 - layout.width for row in layout.sample))
        start = file.tell()
        first = file.readline()
        file.seek(start)
        spare = max(spare, first.count(layout.sep) + 1 - layout.width if layout.sep != " " else 0)
        try:
            table = pd.read_csv(
                file,
                sep=r"\s+" if layout.sep == " " else layout.sep,
                names=range(layout.width + spare),  # spare columns take trailing separators and long rows
                dtype=dict.fromkeys(as_text, str),
                decimal=layout.decimal,
                quoting=quoting,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"line (\d+), saw (\d+)", str(error)):
                raise _ragged(int(found[1]) + layout.first_line, int(found[2]), layout) from None
            raise ValueError(f"a quote is never closed, or the file is truncated ({error}).") from None
    table.index += layout.first_line + 1
    filled = table.notna()
    for at in as_text:
        filled[at] &= table[at].str.strip() != ""
    if (long := filled.iloc[:, layout.width :].any(axis=1)).any():
        raise _ragged(long.idxmax(), int(np.flatnonzero(filled.loc[long.idxmax()])[-1]) + 1, layout)
    named = table.columns.isin([at for at, name in enumerate(names) if name.strip()])
    return table.loc[filled.any(axis=1), filled.any(axis=0) | named]


def _ragged(line: Any, cells: Any, layout: Layout) -> ValueError:
    return ValueError(
        f"line {line} has {cells} cells, but the other rows have {layout.width}. Mend that row; "
        "if it is a title or a header, give skip_rows= or header=, and if the separator is wrong, sep=."
    )


def _split(
    table: pd.DataFrame, layout: Layout, label_column: ColumnName | None, drop_columns: Sequence[ColumnName] | None
) -> tuple[np.ndarray, list[str] | None]:
    if layout.promised_rows not in (None, len(table)):
        raise ValueError(f"its first line promises {layout.promised_rows} rows, but it has {len(table)}: truncated?")
    check_shape(table.shape)
    names = (
        [*layout.names, *[""] * layout.width] if layout.names else [f"column {at + 1}" for at in range(layout.width)]
    )
    columns = [Column.read(names[at], table[at], layout.decimal) for at in table]
    label, coordinates = choose(columns, label_column, drop_columns)
    if not coordinates:
        raise ValueError("no column holds only numbers. Give sep= or decimal=.")
    for column in coordinates:
        if (bad := np.flatnonzero(~np.isfinite(column.numbers))).size:
            line, cell = table.index[bad[0]], column.cells.iloc[bad[0]]
            if table.loc[line, column.cells.name :].isna().all():
                raise _ragged(line, column.cells.name, layout)
            raise ValueError(
                f"line {line} has {'no value' if pd.isna(cell) else repr(str(cell))} in {column.name!r}, where a "
                "finite number belongs. Mend it; for a title, a header or a column that is no coordinate, give "
                "skip_rows=, header=, label_column= or drop_columns=."
            )
    points = np.column_stack([column.numbers for column in coordinates]).astype(float, copy=False)
    labels = None if label is None else list(label.cells.fillna("").astype(str))
    if labels and "total" in labels[-1].lower() and np.allclose(points[-1], points[:-1].sum(axis=0), atol=0.01):
        raise ValueError(f"line {table.index[-1]} is the total of the rows above, not a point. Delete it.")
    return points, labels
