"""Text tables: CSV, TSV, whitespace, GloVe and word2vec. What is ambiguous is refused, never guessed."""

import csv
import re
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..checks import MAX_POINTS, check_choice, check_count, check_shape
from .frames import LABEL_NAMES, LabelColumn, choose_columns
from .layout import Layout, find_layout, find_separator, is_number, split_lines

SUFFIXES = (".csv", ".tsv", ".txt", ".vec", ".dat")
MAX_TEXT_BYTES = 8 * 2**30
SAMPLE_LINES = 200


def read_table(
    path: Path,
    label_column: LabelColumn = None,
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
        raise ValueError(
            f"{path} has {size:,} bytes; the limit for text is {MAX_TEXT_BYTES:,}. Save it as .npy."
        )
    try:
        with path.open(encoding=encoding) as file:
            filled = ((n, line) for n, line in enumerate(file) if n >= skip_rows and line.strip(" \t\n,;"))
            lines = dict(islice(filled, SAMPLE_LINES))
            sep = sep or find_separator(lines)
            file.seek(0)
            quoting = _find_quoting(file, sep)
        layout = find_layout(split_lines(lines, sep, quoting), sep, header, decimal)
        return _split(_parse(path, layout, quoting, encoding, label_column), layout, label_column)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or give encoding= "
            "('cp1252' or 'utf-16' for a spreadsheet's other text formats)."
        ) from None
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


def _find_quoting(lines: Iterable[str], sep: str) -> int:
    """GloVe files and plain TSV have bare quotes as tokens, which must not swallow the lines after them."""
    edge = "[ \t]" if sep == " " else re.escape(sep)
    inside = r'[^"\t]' if sep == "\t" else '[^"]'
    unclosed = re.compile(rf'(^|{edge})"(?!({inside}|"")*"({edge}|$))')
    quoting, count = csv.QUOTE_MINIMAL, 0
    for line in lines:
        count += bool(line.strip())
        if count > MAX_POINTS + SAMPLE_LINES:
            raise ValueError(
                f"it is past the limit of {MAX_POINTS:,} points. Take a random sample of the rows."
            )
        if sep in " \t" and '"' in line and unclosed.search(line):
            quoting = csv.QUOTE_NONE
    return quoting


def _parse(
    path: Path, layout: Layout, quoting: int, encoding: str, label_column: LabelColumn
) -> pd.DataFrame:
    """The data rows, indexed by line number. Columns that could be labels stay text."""
    names = layout.names or []
    as_text = {0, 1, layout.width - 1, layout.width}
    as_text |= {
        at for at, name in enumerate(names) if name == label_column or name.strip().lower() in LABEL_NAMES
    }
    as_text |= {label_column % layout.width} if type(label_column) is int else set()
    with path.open(encoding=encoding) as file, warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", pd.errors.DtypeWarning
        )  # a stray word is reported later, with its line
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
    return table.loc[filled.any(axis=1), filled.any(axis=0)]


def _ragged(line: Any, cells: int, layout: Layout) -> ValueError:
    return ValueError(
        f"line {line} has {cells} cells, but the other rows have {layout.width}. Mend that row; "
        "if it is a title or a header, give skip_rows= or header=, and if the separator is wrong, sep=."
    )


def _split(
    table: pd.DataFrame, layout: Layout, label_column: LabelColumn
) -> tuple[np.ndarray, list[str] | None]:
    if layout.promised_rows not in (None, len(table)):
        raise ValueError(
            f"its first line promises {layout.promised_rows} rows, but it has {len(table)}: truncated?"
        )
    check_shape(table.shape)
    columns = [table[name] for name in table]
    numbers = [_as_numbers(column, layout.decimal) for column in columns]
    header = layout.names
    names = [(header + [""] * layout.width)[int(at)] if header else f"column {int(at) + 1}" for at in table]
    texts = [at for at, column in enumerate(columns) if _is_text(column, numbers[at])]
    label, coordinates = choose_columns(names, texts, label_column, numbers.__getitem__)
    if not coordinates:
        raise ValueError("no column holds only numbers. Give sep= or decimal=.")

    for at in coordinates:
        if (bad := np.flatnonzero(~np.isfinite(numbers[at]))).size:
            line, cell = table.index[bad[0]], columns[at].iloc[bad[0]]
            if table.loc[line].iloc[at:].isna().all():
                raise _ragged(line, at, layout)
            raise ValueError(
                f"line {line} has {'no value' if pd.isna(cell) else repr(str(cell))} in {names[at]!r}, where a finite "
                "number belongs. Mend that row; if it is a title, a header or a label, give skip_rows=, header= or label_column=."
            )
    points = np.column_stack([numbers[at] for at in coordinates])
    if label_column is None:
        _refuse_numeric_labels(points, [names[at] for at in coordinates], label in texts, coordinates[0] == 0)
    if label is None:
        return points, None
    labels = columns[label].fillna("").astype(str)
    if (swallowed := labels.str.contains(rf"{re.escape(layout.sep)}[\d.eE+-]+\n")).any():
        raise ValueError(
            f"line {swallowed.idxmax()} opens a quote that takes in the next rows. Close or double it."
        )
    return points, list(labels)


def _as_numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """Floats, with NaN for whatever is not a number."""
    if is_numeric_dtype(column):
        return column.to_numpy(float)
    other = "." if decimal == "," else ","
    cells = [cell if isinstance(cell, str) else repr(cell).replace(".", decimal) for cell in column]
    valid = [is_number(cell) and other not in cell and cell.strip()[-1:] not in "aA" for cell in cells]
    return np.array([float(cell.replace(",", ".")) if ok else np.nan for cell, ok in zip(cells, valid)])


def _is_text(column: pd.Series, numbers: np.ndarray) -> bool:
    """Mostly words. A column of numbers with a few words in it is more likely damaged than a label."""
    return 2 * int((np.isnan(numbers) & column.notna()).sum()) >= len(column)


def _refuse_numeric_labels(points: np.ndarray, names: list[str], labelled: bool, leftmost: bool) -> None:
    """Whole numbers at the edge of fractions, or a running count, may be years, classes or an index."""
    if points.shape[1] < 2:
        return
    whole = (points % 1 == 0).all(axis=0)
    counts = len(points) > 2 and points[0, 0] in (0, 1) and (np.diff(points[:, 0]) == 1).all()
    for at in (0, -1):
        alone = whole[at] and whole.sum() <= 2 and not whole.all() and np.ptp(points[:, at]) > 0
        if (at == 0 and counts and leftmost) or (alone and not labelled):
            remedy = (
                "Remove it if it is an index" if labelled else f"Give label_column={at} if it labels the rows"
            )
            raise ValueError(
                f"{names[at]!r} holds whole numbers that may not be coordinates. {remedy}, or "
                f"label_column={'the position of the labels' if labelled else False} to keep it as a coordinate."
            )
