"""DataFrames and Parquet files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tokengeo._cloud import Cloud, new_cloud
from tokengeo._util.checks import check_shape
from tokengeo.sources.arrays import readable

from .roles import Column, ColumnName, choose


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with readable(path, "Parquet"):
        described = pq.read_metadata(path)
    groups = map(described.row_group, range(described.num_row_groups))
    values = sum(group.column(column).num_values for group in groups for column in range(group.num_columns))
    check_shape((described.num_rows, values // max(described.num_rows, 1)))  # a list column counts in full
    return pd.read_parquet(path)


def split_frame(
    frame: pd.DataFrame, label_column: ColumnName | None = None, drop_columns: Sequence[ColumnName] | None = None
) -> Cloud:
    """Coordinates and labels. With no label column, the index gives the labels."""
    check_shape(frame.shape)
    if type(label_column) is int and label_column in frame.columns:  # a name comes before a position
        label_column = str(label_column)
    roles = choose([Column.read(str(head), cells) for head, cells in frame.items()], label_column, drop_columns)
    if not roles.coordinates:
        raise ValueError("No column of this table holds numbers.")
    if gap := roles.first_gap():
        column, row = gap
        cell = column.cells.iloc[row]
        found = "NaN" if pd.isna(cell) is True else "infinity" if np.isinf(column.numbers[row]) else repr(cell)
        raise ValueError(f"Row {row} has {found} in column {column.name!r}. Mend it, or give drop_columns=.")
    labels = roles.label.cells if roles.label else frame.index
    return new_cloud(roles.points(lambda row: f"Row {row}"), labels, model="DataFrame", columns=roles.described())
