"""Text tables: CSV, TSV, whitespace, GloVe and word2vec. What is ambiguous is refused, never guessed."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokengeo.core.support.checks import MAX_POINTS, check_choice, check_count, check_shape
from tokengeo.data.cloud import Cloud, new_cloud
from tokengeo.sources.formats import unpacked

from .column import Column
from .dialect import (
    SAMPLE_LINES,
    Lines,
    find_quoting,
    find_separator,
    first_records,
    long_cells,
    records,
    with_whole_keys,
)
from .layout import Layout, find_layout
from .roles import LABEL_NAMES, ColumnName, Roles, choose
from .vectors import CLOSERS

SUFFIXES = (".csv", ".tsv", ".txt", ".vec", ".dat")
MAX_TEXT_BYTES = 8 * 2**30
FRACTION, ANY_NUMBER = r"[+-]?\d*\.\d+(?:[eE][+-]?\d+)?", r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?"
# Cells in which a second separator has kept a value from its row.
GLUED_FORMS = (
    rf"[,;\t\[({{]{ANY_NUMBER}$",  # cat,5 and [5
    rf"^\s*{ANY_NUMBER}[,;\t\])}}]",  # 5,cat and 5]
    rf"(?<!:\d\d)[ |:=]{FRACTION}$",  # cat 0.5, but neither `sample 5` nor the time 10:30:00.5
    rf"^\s*{FRACTION}[ |]",  # 0.5 cat
    rf"^{ANY_NUMBER} {ANY_NUMBER}$",  # 5 1, from 0,5 1,5
)
GLUED = re.compile("|".join(GLUED_FORMS))


def read_table(
    path: Path,
    label_column: ColumnName | None = None,
    header: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8-sig",
    encoding_errors: str = "strict",
    **choices: Any,
) -> Cloud:
    """`choices` are those of `choose`."""
    check_choice("header", header, (None, True, False))
    check_count("skip_rows", skip_rows, 0)
    if sep is not None and len(sep) != 1:
        raise ValueError(f"sep must be one character, not {sep!r}.")
    with unpacked(path) as file:
        file.seek(MAX_TEXT_BYTES)
        if file.read(1):
            raise ValueError(f"{path} is past the limit for text, {MAX_TEXT_BYTES:,} bytes. Save it as .npy.")

    def written() -> Iterator[str]:
        with unpacked(path, "rt", encoding=encoding, errors=encoding_errors) as file:
            yield from islice(file, skip_rows, None)

    gives_positions = label_column is not None or choices.get("drop_columns")
    try:
        with long_cells():
            sep = sep or find_separator(written)
            _check_length(written, sep)
            lines: Lines = written
            quoting = find_quoting(lines, sep)
            # Positions that the caller gives count the words of a key one by one.
            if sep == " " and not header and not gives_positions:
                lines, quoting = with_whole_keys(lines, quoting)
            rows = {skip_rows + line: cells for line, cells in first_records(lines, sep, quoting)}
            layout = find_layout(rows, sep, header, decimal)
            if layout.promised_rows is not None and not gives_positions:
                label_column = 0  # word2vec's keys, even if they are numbers
            table = _parse(lambda: islice(lines(), layout.first_line - skip_rows, None), layout, quoting, label_column)
        return _split(table, layout, label_column, choices)
    except UnicodeError as error:
        near = error.object[: error.end + 12][-25:] if isinstance(error, UnicodeDecodeError) else "its start"
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text near {near!s}. For another encoding, give encoding= "
            "('cp1252' or 'utf-16' for a spreadsheet's). For a token that was cut inside a character, as word2vec "
            "cuts long ones, give encoding_errors='backslashreplace'."
        ) from None
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


def _check_length(lines: Lines, sep: str) -> None:
    def is_too_long(rows: Iterable[Any]) -> bool:
        return next(islice(rows, MAX_POINTS + SAMPLE_LINES, None), None) is not None

    # Lines are far quicker to count than rows, but a cell can hold many of them.
    if is_too_long(filter(str.strip, lines())) and (sep == " " or is_too_long(records(lines(), sep))):
        raise ValueError(f"it is past the limit of {MAX_POINTS:,} points. Take a random sample of the rows.")


class _Stream(io.TextIOBase):
    """Lines as the file that pandas needs."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines

    def read(self, size: int | None = -1) -> str:
        return next(self.lines, "")  # more at once would make pandas resize its buffers again and again


def _parse(lines: Lines, layout: Layout, quoting: int, label_column: ColumnName | None) -> pd.DataFrame:
    """The data rows, indexed by line number. Columns that could be labels stay text."""
    names = layout.names or []
    as_text = {0, 1, layout.width - 1, layout.width}
    as_text |= {at for at, name in enumerate(names) if name == label_column or name.strip().lower() in LABEL_NAMES}
    as_text |= {label_column % layout.width} if type(label_column) is int else set()
    # If the first row had more cells than we name, even empty ones, pandas would make an index of its first.
    first = [] if layout.sep == " " else next(csv.reader(lines(), delimiter=layout.sep, quoting=quoting))  # type: ignore[arg-type]
    longest = max(layout.width, len(first), *map(len, layout.sample))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # a stray word is reported later, with its line
        try:
            table = pd.read_csv(
                _Stream(lines()),
                sep=r"\s+" if layout.sep == " " else layout.sep,
                names=range(longest + 1),  # spare columns take trailing separators and long rows
                converters=dict.fromkeys(as_text, lambda cell: cell or None),  # dtype= would wrap every column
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
    table = table.copy()  # which joins the columns into blocks, so that what follows is not done for each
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


def _split(table: pd.DataFrame, layout: Layout, label_column: ColumnName | None, choices: dict[str, Any]) -> Cloud:
    if layout.promised_rows not in (None, len(table)):
        raise ValueError(f"its first line promises {layout.promised_rows} rows, but it has {len(table)}: truncated?")
    check_shape(table.shape)
    names = (
        [*layout.names, *[""] * layout.width] if layout.names else [f"column {at + 1}" for at in range(layout.width)]
    )
    columns = [Column.read(names[at], cells, layout.decimal) for at, cells in table.items()]
    if layout.promised_rows is not None:  # that line gives the width too
        choices = choices | {"keep_columns": range(len(columns))}
    roles = choose(columns, bool(layout.names), label_column, **choices)
    if not roles.coordinates:
        raise ValueError("no column holds only numbers. Give sep= or decimal=.")
    if gap := roles.first_gap():
        column, row = gap
        line, cell = table.index[row], column.cells.iloc[row]
        if table.loc[line, column.cells.name :].isna().all():
            raise _ragged(line, column.cells.name, layout)
        raise ValueError(
            f"line {line} has {'no value' if pd.isna(cell) else repr(str(cell))} in {column.name!r}, where a "
            "finite number belongs. Mend it; for a title, a header or a column that is no coordinate, give "
            "skip_rows=, header=, label_column= or drop_columns=."
        )
    points = roles.points(lambda row: f"row {row + 1} of the data").astype(float, copy=False)
    if (label_column is None or label_column is False) and not choices.get("drop_columns"):
        _refuse_glued(roles, layout)
    labels = None if roles.label is None else _labels(roles.label)
    if labels and "total" in labels[-1].lower() and np.allclose(points[-1], points[:-1].sum(axis=0), atol=0.01):
        raise ValueError(f"line {table.index[-1]} is the total of the rows above, not a point. Delete it.")
    return new_cloud(points, labels, columns=roles.described())


def _labels(column: Column) -> list[str]:
    """A token may begin with a space. One that the heading and every cell have belongs to the separator."""
    labels = list(column.cells.fillna("").astype(str))
    is_spaced = all(text.startswith(" ") for text in [column.name, *labels])
    return [label[1:] for label in labels] if is_spaced else labels


def _refuse_glued(roles: Roles, layout: Layout) -> None:
    """Refuse a column next to the coordinates that holds some of their values, unless a header gives it one name."""
    places = [roles.columns.index(roles.coordinates[end]) for end in (0, -1)]
    used = set(roles.coordinates)
    for at in range(max(places[0] - 1, 0), min(places[1] + 2, len(roles.columns))):
        column = roles.columns[at]
        *first_words, last_word = re.split(r"[,;\t |:]", column.name.strip().lower())
        if column in used or (layout.names and (not first_words or last_word in LABEL_NAMES)):
            continue
        cells = column.cells.dropna().head(SAMPLE_LINES).astype(str)
        if len(cells) and _holds_values(column, cells, roles.coordinates[0]):
            raise ValueError(
                f"{column.name!r} has cells such as {cells.iloc[0]!r}, which seem to hold a part of the vector. Save "
                f"the file with one separator and no brackets, or give sep=; or label_column={at} if they are labels."
            )


def _holds_values(column: Column, cells: pd.Series, coordinate: Column) -> bool:
    if not column.words:  # fractions beside vectors that no bracket closes
        return not column.whole and coordinate.width > 0 and not coordinate.cells.iloc[0].rstrip().endswith(CLOSERS)
    if coordinate.whole:  # `sample 5` is a label if the numbers count up, and else could be a row's first value
        endings = cells.str.extract(r" (-?\d+)$", expand=False).astype(float)
        if endings.notna().all() and not endings.is_monotonic_increasing:
            return True
    return sum(bool(GLUED.search(cell)) for cell in cells) > 0.75 * len(cells)
