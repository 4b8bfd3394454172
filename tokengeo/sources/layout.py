"""How a text table is laid out, from its first lines: separator, decimal mark, title and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

SEPARATORS = ("\t", ";", ",", " ")
NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)|NA|#N/A", re.IGNORECASE)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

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


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def split_lines(lines: dict[int, str], sep: str, quoting: int = csv.QUOTE_MINIMAL) -> Rows:
    rows = {}
    for number, line in lines.items():
        line = line.replace("\t", " ").strip(" \r\n") if sep == " " else line
        cells = next(csv.reader([line], delimiter=sep, quoting=quoting, skipinitialspace=sep == " "), [])  # type: ignore[arg-type]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows[number] = cells
    return rows


def find_separator(lines: dict[int, str]) -> str:
    """The first separator that cuts most of the last lines into numbers, give or take a label."""
    last = dict(list(lines.items())[-50:])
    for sep in SEPARATORS:
        rows = split_lines(last, sep).values()
        good = sum(len(row) > 1 and 2 * sum(map(is_number, row)) >= sum(map(bool, row)) for row in rows)
        if good and 2 * good >= len(rows):
            return sep
    return next((sep for sep in SEPARATORS if all(sep in line for line in last.values())), "\t")


def find_layout(rows: Rows, sep: str, header: bool | None, decimal: str | None) -> Layout:
    if not any(is_number(cell) for row in rows.values() for cell in row):
        raise ValueError("its first lines hold no numbers. If they should, give sep= or skip_rows=.")
    width = Counter(len(row) for row in reversed(rows.values())).most_common(1)[0][0]
    numbers = list(rows)
    top = rows[numbers[0]]
    promised = None
    if sep == " " and len(top) == 2 and top[0].isdigit() and top[1] == str(width - 1) and _has_words(rows):
        promised, numbers = int(top[0]), numbers[1:]

    # Coordinates are the columns that hold numbers in most rows. A title or a header has none there.
    body = [row for row in rows.values() if len(row) == width and any(map(is_number, row))] or [top]
    numeric = [
        at for at in range(width) if 2 * sum(at < len(row) and is_number(row[at]) for row in body) > len(body)
    ]

    def has_numbers(number: int) -> bool:
        return any(is_number(cell) for at, cell in enumerate(rows[number]) if at in numeric)

    def is_header(number: int) -> bool:
        return len(rows[number]) >= width and not has_numbers(number)

    first_full = next(
        (number for number in numbers if len(rows[number]) >= width and has_numbers(number)), None
    )
    if first_full is None:
        raise ValueError("no column holds only numbers. Give sep= or decimal=.")
    above = [number for number in numbers if number < first_full]
    header_line = next((number for number in reversed(above) if is_header(number)), None)
    if header_line is not None and header is False:
        raise ValueError(f"line {header_line + 1} is not numbers, but header=False. Give skip_rows=.")
    if header_line is None and promised is None and header is not False:
        below = [row for number, row in rows.items() if number > first_full and len(row) == width]
        if header or _numbers_the_columns(rows[first_full], below, numeric, first_full):
            header_line = first_full

    # Without a header above it, a short row with numbers is a broken row rather than a title.
    data = (
        [n for n in numbers if n > header_line]
        if header_line is not None
        else [n for n in numbers if has_numbers(n)]
    )
    if not data:
        raise ValueError("it has a header but no rows.")
    sample = [rows[number] for number in numbers if number >= data[0]]
    names = None if header_line is None else rows[header_line]
    decimal = decimal or _find_decimal(
        [row[at].strip() for row in sample for at in numeric if at < len(row)], sep
    )
    return Layout(sep, decimal, names, data[0], max(width, len(names or ())), promised, sample)


def _has_words(rows: Rows) -> bool:
    return any(not is_number(row[0]) for row in rows.values()) or len(rows[max(rows)]) > 2


def _numbers_the_columns(row: list[str], below: list[list[str]], numeric: list[int], line: int) -> bool:
    """Whether a first row such as 0,1,2 is the header that pandas writes, and not a point."""
    cells = [row[at].strip() for at in numeric if is_number(row[at])]
    if len(cells) < 2 or not all(cell.isdigit() for cell in cells):
        return False
    steps = np.diff([int(cell) for cell in cells])
    counts_up = cells[0] == "0" and (steps == 1).all()
    whole_below = all(re.fullmatch(r"\s*[+-]?\d*\s*", other[at]) for other in below for at in numeric)
    named_corner = len(cells) < len(numeric) or not row[0].strip()
    titled = any(cell.strip().lower() in ("label", "token", "word") for cell in row) and counts_up
    if (steps > 0).all() and named_corner or titled or counts_up and not whole_below:
        return True
    if counts_up or (not whole_below and (steps > 0).all() and len(cells) > 2):
        raise ValueError(
            f"line {line + 1} could be column names or a point. Give header=True or header=False."
        )
    return False


def _find_decimal(cells: list[str], sep: str) -> str:
    commas = [cell for cell in cells if "," in cell and is_number(cell)]
    if len(commas) <= sum("." in cell for cell in cells):
        return "."
    if sep != ";" and all(GROUPED.fullmatch(cell) for cell in commas):
        raise ValueError(
            f"{commas[0]!r} could have a decimal comma or a thousands separator. "
            "Give decimal=',', or save the file without thousands separators."
        )
    return ","
