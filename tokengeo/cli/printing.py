"""Tables in a terminal."""

from typing import Any


def print_table(header: list[str], rows: list[Any]) -> None:
    """The token stands last, where its width cannot push a column out of line."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    for *cells, token in (header, *rows):
        print(*(cell.ljust(width) for cell, width in zip(cells, widths)), token, sep="  ")
