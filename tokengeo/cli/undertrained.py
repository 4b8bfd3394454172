"""The command `undertrained`."""

import math
from typing import Any

import pandas as pd

import tokengeo as tg
from tokengeo.data.spelling import visible

from .printing import print_json, print_table, records

HIT = 3  # the exit status where the files hold a failing or a suspect token
TWINS = 2  # to name in a line


def run_undertrained(as_json: bool = False, **arguments: Any) -> int:
    table = tg.undertrained(**arguments)
    if as_json:
        print_json({**table.attrs, "tokens": records(table)})
    else:
        _print(table)
    return HIT if "within" in arguments and len(table) else 0


def _print(table: pd.DataFrame) -> None:
    columns = {"id": table.token_id.map(str), "state": table.state, "distance": table.distance.map("{:.3f}".format)}
    if "confirmed" in table:
        columns["copy probability"] = list(map(_probability, table.copy_probability, table.copy_at_most))
        columns["after"] = [visible(text or "") for text in table.beginning]
    if "count" in table:
        columns["count"] = table["count"].map("{:,}".format)
        columns["first at"] = [f"{visible(file)}:{line}" for file, line in zip(table.file, table.line)]
    columns["sign"] = [sign or "added" * added for sign, added in zip(table.sign, table.added)]
    columns["twins"] = [" ".join(map(visible, twins[:TWINS])) for twins in table.twins]
    if "example" in table and "count" not in table:
        columns["produced by"] = list(map(_example, table.example, table.text))
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    if len(table):
        print_table([*columns, "token"], list(zip(*columns.values(), map(visible, table.text))))
    print(*table.attrs["findings"], sep="\n")
    if "confirmed" in table:
        print(f"Of random tokens, {table.attrs['control_failures']:.0%} do not pass.")


def _probability(measured: float, bound: float) -> str:
    return f"at most {bound:.2g}" if bound >= 0 else "" if math.isnan(measured) else f"{measured:.2g}"


def _example(example: str | None, text: str) -> str:
    return "no text found" if example is None else "its text" if example == text else visible(example)
