"""DataFrames and Parquet files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..checks import check_shape
from .columns import Column, ColumnName, choose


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


def split_frame(
    frame: pd.DataFrame, label_column: ColumnName | None = None, drop_columns: Sequence[ColumnName] | None = None
) -> tuple[np.ndarray, Any]:
    """Coordinates and labels. With no label column, the index gives the labels."""
    check_shape(frame.shape)
    holds_vectors = np.array([isinstance(cell, np.ndarray | list) for cell in frame.iloc[0]])
    if holds_vectors.sum() > 1:
        raise ValueError(f"Columns {list(frame.columns[holds_vectors])} all hold vectors. Keep one of them.")
    if type(label_column) is int and label_column in frame.columns:  # a name comes before a position
        label_column = str(label_column)
    columns = [Column.read(str(name), cells) for name, cells in frame.loc[:, ~holds_vectors].items()]
    label, coordinates = choose(columns, label_column, [] if holds_vectors.any() else drop_columns)
    labels = frame.index if label is None else label.cells
    if holds_vectors.any():
        vectors = frame.iloc[:, holds_vectors.argmax()]
        sizes = vectors.map(np.size).to_numpy()
        if (ragged := np.flatnonzero(sizes != sizes[0])).size:
            raise ValueError(f"Row {ragged[0]} has {sizes[ragged[0]]} values, but row 0 has {sizes[0]}.")
        return np.stack(list(vectors)), labels
    if not coordinates:
        raise ValueError("No column of this table holds numbers.")
    for column in coordinates:
        if (bad := np.flatnonzero(~np.isfinite(column.numbers))).size:
            cell = column.cells.iloc[bad[0]]
            found = "NaN" if pd.isna(cell) else "infinity" if np.isinf(column.numbers[bad[0]]) else repr(cell)
            raise ValueError(f"Row {bad[0]} has {found} in column {column.name!r}. Mend it, or give drop_columns=.")
    return np.column_stack([column.numbers for column in coordinates]), labels
