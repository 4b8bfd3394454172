"""What a notebook calls: to begin, to put computed figures into prose, to show tables, and to record findings."""

import ast
import difflib
import html
import json
import re
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown, display
from matplotlib_inline.backend_inline import flush_figures

from ..plots import use_style
from ..vocabulary import visible

FINDING = "application/vnd.tokengeo.finding+json"


def begin() -> None:
    """Set the figures' style, and stop at a misspelt parameter, of which Papermill only warns."""
    if shell := get_ipython():
        check_parameters(shell.user_ns["In"])
    use_style()


def check_parameters(cells: list[str]) -> None:
    """Papermill puts its cell, headed `# Parameters`, straight after the one with the defaults."""

    def assigned(cell: str) -> list[str]:
        return [
            node.id
            for node in ast.walk(ast.parse(cell))
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]

    for defaults, injected in zip(cells, cells[1:]):
        if injected.startswith("# Parameters\n"):
            check_names(assigned(injected), assigned(defaults))


def check_names(given: list[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            close = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, n=1))
            raise ValueError(f"This notebook has no parameter {name!r}.{close} It takes {', '.join(known)}.")


def listed(value: Any) -> list[Any]:
    """A parameter as a list. Papermill's `-p` gives only scalars, so `-p ranks 10,400` arrives as text."""
    if isinstance(value, str) and re.fullmatch(r"[(\[]?\d+, *\d+[)\]]?", value):
        return [int(part) for part in re.findall(r"\d+", value)]
    return list(value) if isinstance(value, list | tuple) else [value]


def say(*sentences: str, when: Any = True) -> None:
    """A paragraph of Markdown. The book shows the paragraph and hides the call."""
    if when:
        _display(Markdown(" ".join(filter(None, sentences))))


def _display(content: Any) -> None:
    flush_figures()  # or a figure drawn earlier in the cell would appear after this
    display(content)


def plain(text: str) -> str:
    """Text that neither Markdown nor HTML will read as markup."""
    return re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", text)


def code(*tokens: str) -> str:
    """Tokens for `say`: as themselves, with whitespace made visible."""
    return ", ".join(f'<code class="token">{plain(visible(token))}</code>' for token in tokens)


def number(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or pd.isna(value):
        return "–"
    if isinstance(value, Integral) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 1e-3 or value == 0 else re.sub(r"(\.0)?e-0?", "e-", f"{value:.1e}")


def show(table: pd.DataFrame, percent: str = "share|^power|^overlap") -> None:
    """A table whose tokens stay text. Columns that match `percent` are shown as percentages."""

    def cell(name: str, value: Any) -> str:
        if isinstance(value, np.ndarray):
            return _sparkline(value)
        if isinstance(value, list):
            return " ".join(map(code, value))
        if name == "response":
            return f'<code class="token response">{plain(" ".join(map(visible, value.split(" "))))}</code>'
        if name == "token":
            return code(value)
        if not (value is None or isinstance(value, Real | np.bool_)):
            return html.escape(str(value))
        if name == "token_id":
            return str(value)
        return f"{value:.1%}" if re.search(percent, name) and pd.notna(value) else number(value)

    if table.empty:
        say("*There are none.*")
        return
    head = "".join(f"<th>{html.escape(str(name).replace('_', ' '))}</th>" for name in table.columns)
    rows = [
        [cell(str(name), value) for name, value in zip(table.columns, row)] for row in table.astype(object).to_numpy()
    ]
    _display(HTML(html_table(head, rows)))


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


def to_json(values: Any) -> Any:
    """Tables become lists of rows, and NaN becomes None."""

    def convert(value: Any) -> Any:
        return value.to_dict("records") if isinstance(value, pd.DataFrame) else value.tolist()

    return json.loads(json.dumps(values, default=convert), parse_constant=lambda _: None)


def keep(name: str, **values: Any) -> None:
    """Store figures in the executed notebook, for the pages that gather them."""
    # As one string, since notebooks sort the keys of their JSON and a table's columns have an order.
    display({FINDING: {"json": json.dumps({"name": name, **to_json(values)})}}, raw=True)


def verdict(item: str, agrees: Any, detail: str) -> None:
    """Record for the scorecard whether the run agrees with a numbered item. None is for a diagram."""
    keep("verdict", item=item, agrees=None if agrees is None else bool(agrees), detail=detail)
