"""Which columns of a table are coordinates, and which is the label or a saved index."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..checks import check_shape

LABEL_NAMES = {
    "label",
    "labels",
    "token",
    "tokens",
    "word",
    "words",
    "name",
    "id",
    "token_id",
    "term",
    "text",
}
INDEX_NAME = re.compile(r"|index|unnamed: 0(\.\d+)?")
LabelColumn = str | int | bool | None


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        described = pq.read_metadata(path)
        values = sum(
            described.row_group(group).column(column).num_values
            for group in range(described.num_row_groups)
            for column in range(described.num_columns)
        )
    except (ValueError, OSError) as error:
        raise ValueError(f"{path} is truncated, damaged or not Parquet ({error}). Save it again.") from None
    check_shape((described.num_rows, values // max(described.num_rows, 1)))  # a list column counts in full
    return pd.read_parquet(path)


def split_frame(frame: pd.DataFrame, label_column: LabelColumn = None) -> tuple[np.ndarray, Any]:
    """Coordinates and labels of a typed table. With no label column, the index gives the labels."""
    check_shape(frame.shape)
    names = [str(name) for name in frame.columns]
    columns = [frame.iloc[:, at] for at in range(len(names))]
    vectors = [at for at, column in enumerate(columns) if isinstance(column.iloc[0], np.ndarray | list)]
    texts = [at for at, column in enumerate(columns) if not is_numeric_dtype(column) and at not in vectors]
    label, coordinates = choose_columns(names, texts, label_column, lambda at: columns[at].to_numpy(float))
    labels = frame.index if label is None else columns[label]
    if vectors:
        if len(vectors) > 1:
            raise ValueError(f"Columns {[names[at] for at in vectors]} all hold vectors. Keep one of them.")
        sizes = columns[vectors[0]].map(np.size).to_numpy()
        if (ragged := np.flatnonzero(sizes != sizes[0])).size:
            raise ValueError(f"Row {ragged[0]} has {sizes[ragged[0]]} values, but row 0 has {sizes[0]}.")
        return np.stack(list(columns[vectors[0]])), labels
    if stray := [names[at] for at in coordinates if at in texts]:
        raise ValueError(f"Column {stray[0]!r} is not numeric. Drop it, or name it with label_column=.")
    numbers = frame.iloc[:, coordinates]
    check_shape(numbers.shape)
    plain = numbers.dtypes.nunique() == 1 and isinstance(numbers.dtypes.iloc[0], np.dtype)
    return numbers.to_numpy() if plain else numbers.to_numpy(float, na_value=np.nan), labels


def choose_columns(
    names: list[str], texts: list[int], label_column: LabelColumn, values: Callable[[int], np.ndarray]
) -> tuple[int | None, list[int]]:
    """The label's position, and the coordinates'. `values` gives a column that is not among `texts`."""
    plain = [name.strip().lower() for name in names]
    rest = list(range(len(names)))
    while len(rest) > 1 and INDEX_NAME.fullmatch(plain[rest[0]]) and rest[0] not in texts:
        if not (values(rest[0]) % 1 == 0).all():
            break
        rest.pop(0)  # pandas' saved index
    index = rest[0] - 1 if rest[0] else None

    label: int | None
    if label_column is False:
        label = None
    elif label_column is not None:
        label = _position(names, label_column)
    else:
        named = [at for at in rest if plain[at] in LABEL_NAMES]
        label = next(iter([at for at in named if at in texts] or texts or named), index)
    # Identifiers are never coordinates, even where another column gives the labels.
    ignored = set() if label_column is False else LABEL_NAMES
    return label, [at for at in rest if at != label and plain[at] not in ignored]


def _position(names: list[str], column: str | int) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if type(column) is int and -len(names) <= column < len(names):
        return column % len(names)
    raise ValueError(f"label_column={column!r} is neither a position nor one of the columns {names[:8]}.")
