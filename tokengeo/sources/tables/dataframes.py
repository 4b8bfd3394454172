"""DataFrames, and the files that hold them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokengeo.core.support.checks import check_shape
from tokengeo.data.cloud import Cloud, new_cloud
from tokengeo.sources.arrays import readable

from .column import Column
from .roles import ColumnName, choose


def read_columnar(path: Path, kind: str) -> pd.DataFrame:
    """A Parquet or a Feather file, or a folder of Parquet parts."""
    import pyarrow.dataset

    with readable(path, kind.title()):
        data = pyarrow.dataset.dataset(list(map(str, parquet_parts(path) or [path])), format=kind)
        rows = data.count_rows()
        values = 0
        for described in (part.metadata for part in data.get_fragments() if kind == "parquet"):
            groups = map(described.row_group, range(described.num_row_groups))
            values += sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
        is_one_table = all(part.physical_schema.names == data.schema.names for part in data.get_fragments())
    if not is_one_table:
        raise ValueError(f"The Parquet files in {path} have different columns. Give one of them.")
    check_shape((rows, values // max(rows, 1) or len(data.schema)))  # a list column counts in full
    with readable(path, kind.title()):
        return data.to_table().to_pandas()


def parquet_parts(folder: Path) -> list[Path]:
    """With part 2 before part 10."""
    parts = filter(Path.is_file, folder.glob("[!._]*.parquet") if folder.is_dir() else ())
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.name))


def as_frame(source: Any) -> Any:
    """A table or a column of pandas, Arrow, polars or their kin as a DataFrame. Anything else stays as it is."""
    source = source.to_pandas() if hasattr(type(source), "to_pandas") else source
    return source.to_frame() if isinstance(source, pd.Series) else source


def split_frame(frame: pd.DataFrame, label_column: ColumnName | None = None, **choices: Any) -> Cloud:
    """Coordinates and labels. With no label column, the index gives the labels."""
    check_shape(frame.shape)
    if type(label_column) is int and label_column in frame.columns:  # a name comes before a position
        label_column = str(label_column)
    columns = [Column.read(str(head), cells) for head, cells in frame.items()]
    roles = choose(columns, True, label_column, **choices)
    if not roles.coordinates:
        raise ValueError("No column of this table holds numbers.")
    if gap := roles.first_gap():
        column, row = gap
        cell = column.cells.iloc[row]
        found = "NaN" if pd.isna(cell) is True else "infinity" if np.isinf(column.numbers[row]) else repr(cell)
        raise ValueError(f"Row {row} has {found} in column {column.name!r}. Mend it, or give drop_columns=.")
    labels = roles.label.cells if roles.label else frame.index
    described = roles.described()
    if not roles.label and frame.index.name is not None:  # which tells ids from mere row numbers
        described["labels"] = [str(frame.index.name)]
    return new_cloud(roles.points(lambda row: f"Row {row}"), labels, model="DataFrame", columns=described)
