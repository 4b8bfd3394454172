"""Tables in a terminal, and answers for a script."""

import json
from typing import Any

import pandas as pd


def print_table(header: list[str], rows: list[Any]) -> None:
    """The token stands last, where its width cannot push a column out of line."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    for *cells, token in (header, *rows):
        print(*(cell.ljust(width) for cell, width in zip(cells, widths)), token, sep="  ")


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With None for a missing value."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_json(answer: dict[str, Any]) -> None:
    print(json.dumps(answer, indent=2, allow_nan=False))
