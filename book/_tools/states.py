"""The state of each thing that a page can use. A page runs again when one of its states differs."""

import ast
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from tokengeo._util.hashing import digest
from tokengeo.sources.models.hub import locate

_distributions = cache(packages_distributions)


def of_file(path: str) -> str | None:
    """None if it is missing. Python counts without its comments, docstrings and layout, which change no result."""
    try:
        text = Path(path).read_text("utf-8")
    except FileNotFoundError:
        return None
    return _of_code(text) if path.endswith(".py") else digest(text)


@cache
def _of_code(text: str) -> str:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return digest(text)  # the page will run, and report it
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest(ast.dump(tree))


@cache
def of_library(module: str) -> list[str]:
    """The versions of the distributions that provide a top-level module; none for Python's own."""
    return sorted(version(name) for name in _distributions().get(module, []) if name != "tokengeo")


@cache
def of_model(model: str) -> Any:
    """What changes when the model does; or the error that says why it cannot be had."""
    try:
        if (path := Path(model).expanduser()).is_file():
            return path.stat().st_size, path.stat().st_mtime_ns
        return (path / "probe.json").read_text() if (path / "probe.json").is_file() else locate(model).revision
    except (OSError, ValueError) as error:
        return error
