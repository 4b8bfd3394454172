"""Names for the rows of a matrix, from a list or a file."""

import os
import re
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from tokengeo.data.cloud import Cloud, new_cloud

from .tables.dialect import find_quoting, is_number, records
from .tables.roles import LABEL_NAMES


def named(cloud: Cloud, labels: Any) -> Cloud:
    if labels is None:
        return cloud
    if isinstance(labels, str | os.PathLike):
        labels = _read_labels(labels, len(cloud.points))
    if isinstance(labels, Mapping | Set):
        raise ValueError("labels must be in the order of the rows. For a vocabulary, give sorted(ids, key=ids.get).")
    names = np.ravel(labels).tolist() if hasattr(labels, "shape") else list(labels)
    if len(names) != len(cloud.points):
        raise ValueError(
            f"There are {len(names):,} labels for {len(cloud.points):,} points. Give one for each. In a file, one "
            "column has no header, and several have a header and tabs between them."
        )
    return new_cloud(cloud.points, names, **cloud.provenance)


def _read_labels(path: str | os.PathLike, count: int) -> list[str]:
    """As TensorBoard's embedding projector has them: one to a line, or several columns under a header."""
    try:
        lines = Path(path).expanduser().read_text("utf-8-sig").removesuffix("\n").split("\n")
    except (FileNotFoundError, UnicodeError):
        raise ValueError(f"labels is {str(path)!r}, which is no file of UTF-8 text, nor a key of the source.") from None
    if 2 * sum("\t" in line for line in lines) > len(lines):  # a few tokens may hold tabs
        return _label_column([f"{line}\n" for line in lines])
    # A blank line may be a label. Those after the last point are not, unless a header has pushed them there.
    if not "".join(lines[count:]).strip() and lines[0].strip().lower() not in LABEL_NAMES:
        lines = lines[:count]
    are_quoted = all(re.fullmatch('".*"', line) for line in lines)  # as R writes them
    return [line[1:-1].replace('""', '"') for line in lines] if are_quoted else lines


def _label_column(lines: list[str]) -> list[str]:
    """Words come before numbers, and then a label's usual heading before another."""
    header, *rows = (cells for _, cells in records(lines, "\t", find_quoting(lambda: iter(lines), "\t")))
    if long := next((row for row in rows if len(row) > len(header)), None):
        raise ValueError(f"The labels' row {long} has more cells than their header, {header}. Mend one of them.")
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(len(header))]

    def merit(at: int) -> tuple[bool, bool]:
        return not all(map(is_number, filter(None, columns[at]))), header[at].strip().lower() in LABEL_NAMES

    return columns[max(range(len(header)), key=merit)]
