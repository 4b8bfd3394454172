"""How a text table is laid out, from its first rows: decimal mark, title and header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from .column import NUMBER
from .dialect import holds_numbers, is_number
from .roles import LABEL_NAMES

GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
SERIES = 8  # so many numbers in order, such as wavelengths, are no chance

Rows = dict[int, list[str]]  # the cells of each line that has any, by line number from 0


@dataclass(frozen=True)
class Layout:
    sep: str
    decimal: str
    names: list[str] | None
    first_line: int  # of the data
    width: int
    promised_rows: int | None  # by word2vec's first line
    sample: list[list[str]]


def find_layout(rows: Rows, sep: str, header: bool | None, decimal: str | None) -> Layout:
    if not any(holds_numbers(cell) for row in rows.values() for cell in row):
        raise ValueError("its first lines hold no numbers. If they should, give sep= or skip_rows=.")
    width = Counter(len(row) for row in reversed(rows.values())).most_common(1)[0][0]
    rows = _without_comments(rows, sep, width, header)
    numbers = list(rows)
    top = rows[numbers[0]]
    promised = None
    if sep == " " and len(top) == 2 and top[0].isdigit() and top[1] == str(width - 1) and _has_words(rows):
        promised = int(top[0])
        numbers = numbers[1:]

    # Coordinates are the columns that hold numbers in most rows. A title or a header has none there.
    body = [row for row in rows.values() if len(row) == width and any(map(holds_numbers, row))] or [top]
    numeric = [
        at for at in range(width) if 2 * sum(at < len(row) and holds_numbers(row[at]) for row in body) > len(body)
    ]

    def has_numbers(number: int) -> bool:
        return any(holds_numbers(rows[number][at]) for at in numeric if at < len(rows[number]))

    def is_header(number: int) -> bool:
        return len(rows[number]) >= width and not has_numbers(number)

    first_full = next((number for number in numbers if len(rows[number]) >= width and has_numbers(number)), None)
    if first_full is None:
        raise ValueError("no column holds only numbers. Give sep= or decimal=.")
    above = [number for number in numbers if number < first_full]
    header_line = next((number for number in reversed(above) if is_header(number)), None)
    if header_line is not None and header is False:
        raise ValueError(f"line {header_line + 1} is not numbers, but header=False. Give skip_rows=.")
    corner = []
    if header and header_line is None and above and len(rows[above[-1]]) == width - 1:
        header_line = above[-1]
        corner = [""]  # R, for one, gives the row names no heading
    if header_line is None and promised is None and header is not False:
        below = [row for number, row in rows.items() if number > first_full and len(row) == width]
        if header or _numbers_the_columns(rows[first_full], below, numeric, first_full):
            header_line = first_full

    # Without a header above it, a short row with numbers is a broken row rather than a title.
    data = (
        [n for n in numbers if n > header_line] if header_line is not None else [n for n in numbers if has_numbers(n)]
    )
    if not data:
        raise ValueError("it has a header but no rows.")
    sample = [rows[number] for number in numbers if number >= data[0]]
    names = None if header_line is None else corner + rows[header_line]
    if names and names[0] == "#" and len(names) > width:  # as np.savetxt writes a header
        names = names[1:]
    decimal = decimal or _find_decimal([row[at].strip() for row in sample for at in numeric if at < len(row)], sep)
    return Layout(sep, decimal, names, data[0], max(width, len(names or ())), promised, sample)


def _without_comments(rows: Rows, sep: str, width: int, header: bool | None) -> Rows:
    """Those at the top. The last stays if it names the columns, as np.savetxt writes a header."""

    def is_comment(number: int) -> bool:
        row = rows[number]
        is_point = len(row) == width > 1 and sum(map(holds_numbers, row)) >= width / 2  # its key may be #
        return row[0].partition(" ")[0] in ("#", "%") and not is_point

    comments = list(takewhile(is_comment, rows))
    rest = {number: row for number, row in rows.items() if number not in comments}
    if not comments or not rest:
        return rows
    names = rows[comments[-1]][1:] if sep == " " else rows[comments[-1]]
    if len(names) != width or any(map(holds_numbers, names)) or header is False:
        return rest
    first = next(iter(rest.values()))
    if (
        sep == " "
        and not header
        and any(name.lower() in LABEL_NAMES and "." in cell for name, cell in zip(names, first))
    ):
        raise ValueError(
            f"line {comments[-1] + 1} could be column names or a comment. Give header=True or header=False."
        )
    return {comments[-1]: rows[comments[-1]], **rest}


def _has_words(rows: Rows) -> bool:
    return any(not is_number(row[0]) for row in rows.values()) or len(rows[max(rows)]) > 2


def _numbers_the_columns(row: list[str], below: list[list[str]], numeric: list[int], line: int) -> bool:
    """Whether a first row with numbers, such as pandas' 0,1,2, is a header. If it could be either, it is refused."""
    places = [at for at in numeric if holds_numbers(row[at])]
    values = _values(row, places)
    corner = row[0]
    if np.isnan(values).any():
        return False
    is_whole = all(row[at].strip().lstrip("-").isdigit() for at in places)
    rises = bool((np.diff(values) > 0).all())
    counts_up = is_whole and bool((np.diff(values) == 1).all())
    has_names = (
        len(places) < len(numeric) or corner.strip().lower() in LABEL_NAMES
    )  # a word stands over numbers, or is a heading
    others = np.array([_values(other, places) for other in below]).reshape(len(below), len(places))
    is_unlike = is_whole and bool((others % 1 > 0).any())

    if not corner and (is_whole or rises):  # as pandas writes a table with its index
        return True
    counts_from_zero = counts_up and len(values) > 1 and values[0] == 0
    if (has_names and (is_unlike or counts_up)) or (is_unlike and counts_from_zero):
        return True
    is_series = _is_ordered(values) and (has_names or len(values) >= SERIES) and not all(map(_is_ordered, others))
    if not corner or is_series or counts_from_zero or (is_unlike and len(set(values)) > 1):
        raise ValueError(f"line {line + 1} could be column names or a point. Give header=True or header=False.")
    return False


def _is_ordered(values: Any) -> bool:
    return len(values) > 2 and abs(np.sign(np.diff(values)).sum()) == len(values) - 1


def _values(row: list[str], places: list[int]) -> list[float]:
    return [float(row[at].replace(",", ".")) if NUMBER.fullmatch(row[at].strip()) else np.nan for at in places]


def _find_decimal(cells: list[str], sep: str) -> str:
    commas = [cell for cell in cells if "," in cell and is_number(cell)]
    if len(commas) <= sum("." in cell for cell in cells if is_number(cell)):
        return "."
    if sep != ";" and all(GROUPED.fullmatch(cell) for cell in commas):
        raise ValueError(
            f"{commas[0]!r} could have a decimal comma or a thousands separator. "
            "Give decimal=',', or save the file without thousands separators."
        )
    return ","
