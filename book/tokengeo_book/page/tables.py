"""A table as HTML, as plain text and as CSV. In each, its tokens stay text."""

import base64
import csv
import html
import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._tokens import as_spreadsheet_text, visible

from .words import code, number, plain

LONG = 15  # rows; a longer table offers a download
MOST_SHOWN = 1000
LONGEST_UNBROKEN = 24  # characters; a longer text may wrap


def _cell_text(name: str, value: Any, percent: str) -> str:
    if isinstance(value, np.ndarray):
        return "(a curve)"
    if isinstance(value, list):
        return " ".join(map(visible, value))
    if name == "response":
        return " ".join(map(visible, value.split(" ")))
    if name == "token":
        return visible(value)
    if name == "token_id" or not (value is None or isinstance(value, Real | np.bool_)):
        return str(value)
    return f"{value:.1%}" if re.search(percent, name) and pd.notna(value) else number(value)


def _cell_html(name: str, value: Any, percent: str) -> str:
    if isinstance(value, np.ndarray):
        return _sparkline(value)
    if isinstance(value, list):
        return " ".join(map(code, value))
    if name == "token":
        return code(value)
    text = _cell_text(name, value, percent)
    if name == "response":
        return f'<code class="token response">{plain(text)}</code>'
    return f'<span class="long">{html.escape(text)}</span>' if len(text) > LONGEST_UNBROKEN else html.escape(text)


def _cells(table: pd.DataFrame, write: Any, percent: str) -> list[list[str]]:
    rows = table.head(MOST_SHOWN).astype(object).to_numpy()
    return [[write(str(name), value, percent) for name, value in zip(table.columns, row)] for row in rows]


def as_text(table: pd.DataFrame, percent: str) -> str:
    return pd.DataFrame(_cells(table, _cell_text, percent), columns=table.columns).to_string(index=False)


def as_csv(table: pd.DataFrame) -> bytes:
    """Every row, with numbers at full precision and without the curves."""

    def cell(name: str, value: Any) -> Any:
        return as_spreadsheet_text(_cell_text(name, value, "")) if isinstance(value, str | list) else value

    columns = {
        name: [cell(str(name), value) for value in column]
        for name, column in table.items()
        if not isinstance(column.iloc[0], np.ndarray)
    }
    # Without the mark, Excel reads UTF-8 in a legacy code page.
    return pd.DataFrame(columns).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def as_html(table: pd.DataFrame, percent: str, name: str) -> str:
    head = "".join(f"<th>{html.escape(str(column).replace('_', ' '))}</th>" for column in table.columns)
    shown = html_table(head, _cells(table, _cell_html, percent))
    if len(table) <= LONG:
        return shown
    size = f"{len(table):,} rows" + (f", of which the first {MOST_SHOWN:,} are shown" * (len(table) > MOST_SHOWN))
    address = f"data:text/csv;base64,{base64.b64encode(as_csv(table)).decode()}"
    link = f'<a download="{html.escape(name)}.csv" href="{address}">Download as CSV</a>'
    return f'<p class="table-download">{size}. {link}</p>{shown}'


def html_table(head: str, rows: list[list[str]], style: str = "") -> str:
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    classes = f"results mathjax_ignore tex2jax_ignore {style}"
    return f'<div class="{classes}"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _sparkline(radii: np.ndarray) -> str:
    """A volume curve on log-log axes, the size of a word."""
    ranks = np.unique(np.geomspace(1, len(radii) - 1, 40).astype(int))
    ranks = ranks[radii[ranks] > 0]
    x, y = ((values - values.min()) / (np.ptp(values) or 1) for values in (np.log(radii[ranks]), np.log(ranks)))
    points = " ".join(f"{2 + 86 * across:.0f},{38 - 36 * up:.0f}" for across, up in zip(x, y))
    line = f'<polyline points="{points}" fill="none" stroke="#0173b2" stroke-width="1.5"/>'
    return f'<svg width="90" height="40" role="img" aria-label="volume against radius">{line}</svg>'
