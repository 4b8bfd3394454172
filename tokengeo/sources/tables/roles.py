"""Which columns of a table are coordinates, which is the label, and which are passed over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .column import Column
from .strangers import refuse_strangers
from .vectors import is_whole, stack

LABEL_NAMES = {"label", "labels", "token", "tokens", "word", "words", "name", "id", "token_id", "term", "text"}
VECTOR_NAME = re.compile(r"(.*[ _])?(embedding|emb|vector|vec)s?")
IDS_NAME = re.compile(r"(.*[ _])?(ids|mask)")  # a tokenizer's lists
VECTOR_START = re.compile(r"(\w*[\[(])+\s*-?\d+\.\d")  # of one that was cut short, or of a whole matrix
INDEX_NAME = re.compile(r"|index|level_\d|unnamed: 0(\.\d+)?")
LONGEST_LISTING = 8

ColumnName = str | int


@dataclass(frozen=True)
class Roles:
    columns: list[Column]
    label: Column | None
    coordinates: list[Column]  # columns of numbers, or one column of vectors

    def points(self, place: Callable[[int], str]) -> np.ndarray:
        """`place` names a row for a message."""
        first = self.coordinates[0]
        if first.width:
            return stack(first.name, first.cells, first.width, place)
        return np.column_stack([column.numbers for column in self.coordinates])

    def first_gap(self) -> tuple[Column, int] | None:
        """The first column of coordinates with something other than a finite number, and that row."""
        for column in self.coordinates:
            if not column.width and (rows := np.flatnonzero(~np.isfinite(column.numbers))).size:
                return column, int(rows[0])
        return None

    def described(self) -> dict[str, list[str]]:
        """The columns' names by role. A long series of coordinates is given by its first and its last."""
        used = set(self.coordinates)
        coordinates: list[str] = []
        for is_used, run in groupby(self.columns, used.__contains__):
            names = [column.name for column in run] if is_used else []
            series = [list(alike) for _, alike in groupby(names, lambda name: name.rstrip("0123456789"))]
            for part in series if len(series) <= LONGEST_LISTING else [names]:
                coordinates += part if len(part) <= LONGEST_LISTING else [f"{part[0]} … {part[-1]}"]
        return {
            "coordinates": coordinates,
            "labels": [self.label.name] if self.label else [],
            "passed_over": [column.name for column in self.columns if column not in used and column is not self.label],
        }


def choose(
    columns: list[Column],
    has_header: bool,
    label_column: ColumnName | None = None,
    drop_columns: Sequence[ColumnName] | None = None,
    keep_columns: Sequence[ColumnName] | None = None,
    whole_numbers: bool = False,
) -> Roles:
    """The label and the coordinates. Other columns of words, of identifiers and of indices are passed over."""
    names = [column.name for column in columns]
    plain = [name.strip().lower() for name in names]
    dropped = _positions(names, "drop_columns", drop_columns)
    kept = _positions(names, "keep_columns", keep_columns)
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
    label = None if label_column is None or label_column is False else _position(names, "label_column", label_column)
    numeric = sorted({*rest} - {label, *texts, *named, *indices})
    # Vectors under a label's name are the points only if nothing else could be.
    unnamed = [at for at in texts if at not in {label, *named, *indices} and not IDS_NAME.fullmatch(plain[at])]
    has_others = numeric or any(columns[at].width for at in unnamed)
    vectors = _vector_column(columns, unnamed if has_others else [at for at in texts if at != label], numeric)
    if label_column is None:
        words = [at for at in texts if at != vectors and not isinstance(columns[at].cells.iloc[0], np.ndarray | list)]
        others = [at for at in named if at not in texts]
        label = next(iter([at for at in named if at in words] or words or others or indices[-1:]), None)
    keeps_all = drop_columns is not None and not dropped
    if vectors is None and not keeps_all:
        numbers = {at: columns[at] for at in numeric}
        refuse_strangers(numbers, dropped, kept, whole_numbers or label_column is False, has_header)
    coordinates = [columns[at] for at in (numeric if vectors is None else [vectors])]
    return Roles(columns, None if label is None else columns[label], coordinates)


def _vector_column(columns: list[Column], texts: list[int], numeric: list[int]) -> int | None:
    """The one among `texts` that holds the points, in which case the `numeric` columns only describe them."""
    found = [at for at in texts if columns[at].width]
    if len(found) > 1:
        raise ValueError(
            f"Columns {[columns[at].name for at in found]} all hold vectors. Leave out all but one, as with "
            f"drop_columns=[{found[-1]}]."
        )
    for at in found or texts:
        column, first = columns[at], columns[at].cells.iloc[0]
        is_named_so = VECTOR_NAME.fullmatch(column.name.strip().lower())
        if not found and (is_named_so or VECTOR_START.match(str(first))) and len(str(first)) > 40:
            raise ValueError(
                f"{column.name!r} has {str(first)[:40]!r}…, which is no whole list of numbers. Save its vectors as "
                f"lists, or give drop_columns=[{at}] to use the other columns."
            )
        if found and not is_named_so and _is_rivalled(column, [columns[other] for other in numeric]):
            raise ValueError(
                f"The points could be the vectors in {column.name!r}, or the {len(numeric)} columns of numbers. Give "
                f"drop_columns=[{at}] for the numbers, or drop those for the vectors."
            )
    return next(iter(found), None)


def _is_rivalled(vectors: Column, numbers: list[Column]) -> bool:
    """Whether columns of numbers could as well be the points: as many, or fractions beside lists of whole numbers."""
    first = vectors.cells.iloc[0]
    fractional = sum(not column.whole for column in numbers)
    rivals = len(numbers) if isinstance(first, str) else fractional
    return vectors.width <= rivals or (fractional > 1 and is_whole(first))


def _positions(names: list[str], argument: str, columns: Sequence[ColumnName] | None) -> set[int]:
    listed = [columns] if isinstance(columns, str | int) else columns or []
    return {_position(names, argument, column) for column in listed}


def _position(names: list[str], argument: str, column: ColumnName) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if type(column) is int and -len(names) <= column < len(names):
        return column % len(names)
    raise ValueError(f"{argument}: {column!r} is neither a position nor one of the columns {names[:8]}.")
