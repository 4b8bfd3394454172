"""A notebook's parameters, as Papermill hands them over."""

import ast
import difflib
import json
import re
from contextlib import suppress
from typing import Any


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
    """A parameter as a list. Papermill's `-p` gives only scalars, so `10,400` and `["a", "b"]` arrive as text."""
    if isinstance(value, str) and re.fullmatch(r"[(\[]?\d+(, *\d+)+[)\]]?", value):
        return [int(part) for part in re.findall(r"\d+", value)]
    if isinstance(value, str) and re.fullmatch(r"\[.+\]", value):
        with suppress(ValueError):  # a token such as [CLS] is itself
            return json.loads(value)
    return list(value) if isinstance(value, list | tuple) else [value]
