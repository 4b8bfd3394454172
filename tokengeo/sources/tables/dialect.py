"""How a text table's lines are cut into cells: the separator, the quotes, and keys of several words."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, takewhile

from .column import MISSING, NUMBER
from .vectors import is_written_vector

SEPARATORS = ("\t", ";", ",", " ")
SAMPLE_LINES = 200
FEWEST_LINES, SAMPLE_CELLS = 20, 200_000  # for a wide table
LONGEST_CELL = 2**24  # characters; a vector or a document in one cell is past csv's own limit

Lines = Callable[[], Iterator[str]]  # each call starts again from the top


def is_number(cell: str) -> bool:
    """A number, or what stands for a missing one."""
    return bool(NUMBER.fullmatch(cell.strip()) or MISSING.fullmatch(cell.strip()))


def holds_numbers(cell: str) -> bool:
    return is_number(cell) or is_written_vector(cell)


@contextmanager
def long_cells() -> Iterator[None]:
    before = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def records(
    lines: Iterable[str], sep: str, quoting: int = csv.QUOTE_MINIMAL, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that has any cells, with the number of its first line. Trailing empty cells are dropped."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip(" \n") for line in lines)
    reader = csv.reader(lines, delimiter=sep, quoting=quoting, skipinitialspace=sep == " ", strict=strict)  # type: ignore[arg-type]
    start = 0
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield start, cells
        start = reader.line_num


def first_records(lines: Lines, sep: str, quoting: int) -> Iterator[tuple[int, list[str]]]:
    """Enough to show the layout."""
    for count, (line, cells) in enumerate(islice(records(lines(), sep, quoting), SAMPLE_LINES), 1):
        yield line, cells
        if count >= FEWEST_LINES and count * len(cells) > SAMPLE_CELLS:
            return


def find_separator(lines: Lines) -> str:
    """The first separator that cuts most rows into numbers and a few labels, or that sets a whole vector apart."""
    filled = (line for line in lines() if line.strip(" \t\n,;"))
    sample = list(islice(filled, SAMPLE_LINES))[-50:]  # the last of them are past any title
    for sep in reversed(SEPARATORS) if _has_counts(lines) else SEPARATORS:
        rows = [cells for line in sample for _, cells in records([line], sep)]
        if _most(map(_is_mainly_numbers, rows)) or _sets_vectors_apart(lines, sep):
            return sep
    return next((sep for sep in SEPARATORS if all(sep in line for line in sample)), "\t")


def _most(answers: Iterable[bool]) -> bool:
    counts = Counter(answers)
    return counts[True] >= max(counts[False], 1)


def _is_mainly_numbers(row: list[str]) -> bool:
    return len(row) > 1 and _most(is_number(cell) for cell in row if cell)


def _has_counts(lines: Lines) -> bool:
    """Whether the first line could be word2vec's numbers of rows and of columns."""
    return bool(re.fullmatch(r"\d+ \d+\s*", next(lines(), "")))


def _sets_vectors_apart(lines: Lines, sep: str) -> bool:
    try:  # a printed array runs over many lines, so these rows are read from the top
        rows = [cells for _, cells in islice(records(lines(), sep), 20)]
    except csv.Error:
        return False
    has_header = bool(rows) and not any(map(holds_numbers, rows[0]))

    def has_vector(row: list[str]) -> bool:
        """Numbers with no brackets are the rest of a row, unless they stand beside a label and apart from others."""
        apart = has_header or not any("." in cell and is_number(cell) for cell in row)
        bare = apart and not all(map(holds_numbers, row))
        return any(is_written_vector(cell, bare) for cell in row)

    return _most(map(has_vector, rows))


def find_quoting(lines: Lines, sep: str) -> int:
    """In GloVe, word2vec and plain TSV files a quote is part of a token, and must not swallow the next lines."""
    if sep in " \t" and _has_literal_quotes(lines, sep):
        return csv.QUOTE_NONE
    # A quoted cell that holds the end of a row of values has swallowed that row.
    row_end = re.compile(rf"{re.escape(sep)}[\d.,eE+-]+\s*\n" if sep != " " else r"( [\d.,eE+-]+){2}")
    sound = 0  # lines
    with suppress(csv.Error):
        for line, cells in records(lines(), sep, strict=True):
            suspects = filter(row_end.search, cells) if row_end.search("\0".join(cells)) else ()
            if any(_holds_a_rows_values(cell, cells) for cell in suspects):
                break
            sound = line + 1
        else:
            return csv.QUOTE_MINIMAL
    if sep in " \t":
        return csv.QUOTE_NONE
    raise ValueError(f"the row after line {sound} opens a quote that it does not close. Close or double it.")


def _holds_a_rows_values(cell: str, row: list[str]) -> bool:
    """A review may end a line with $1,000, but it has far fewer numbers than the rest of its row."""
    inside, in_all = (len(re.findall(r"\d+(?:\.\d+)?", text)) for text in (cell, " ".join(row)))
    return not is_written_vector(cell) and 2 * inside >= in_all - inside


def _has_literal_quotes(lines: Lines, sep: str) -> bool:
    """A CSV writer quotes every label or only those that need it, so a needless pair among bare labels is text."""
    if sep == " " and _has_counts(lines):
        return True
    rows = quoted = needless = 0
    for line in lines():
        rows += bool(line.strip())
        quoted += '"' in line
        if '"' in line and any(map(holds_numbers, cells := line.rstrip("\n").replace("\t", sep).split(sep))):
            needless += any(re.fullmatch(r'"[^"\s,;]+"', cell) and not is_number(cell[1:-1]) for cell in cells)
    return needless > 0 and 2 * quoted < rows


def with_whole_keys(lines: Lines, quoting: int) -> tuple[Lines, int]:
    """If these are words followed by values, quote each key that is several words, such as `new york`."""
    sample = [cells for _, cells in islice(records(lines(), " ", quoting), SAMPLE_LINES)]
    values = [len(list(takewhile(is_number, reversed(row[1:])))) for row in sample]
    has_header = any(not count and len(row) > max(values) for count, row in zip(values[:10], sample))
    if has_header or not _most(count > 1 and not is_number(row[0]) for count, row in zip(values, sample)):
        return lines, quoting
    width = Counter(reversed(values)).most_common(1)[0][0]

    def rewritten(line: str) -> str:
        if quoting != csv.QUOTE_NONE and '"' in line:
            return line
        key, *rest = line.lstrip(" \t").rsplit(None, width) or [""]
        words = re.split("[ \t]+", key)
        if len(words) > 1 and all(map(is_number, rest)) and not _is_a_value_too_many(words[-1], rest):
            return " ".join([_quoted(key), *rest]) + "\n"
        return re.sub(r'[^ \t\n]*"[^ \t\n]*', lambda word: _quoted(word[0]), line) if '"' in line else line

    return lambda: map(rewritten, lines()), csv.QUOTE_MINIMAL


def _is_a_value_too_many(word: str, values: list[str]) -> bool:
    """A number that ends a key belongs to it only if it is whole and the values are not, as in `apollo 11`."""
    return is_number(word) and (not word.isdigit() or _most(value.lstrip("-").isdigit() for value in values))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
