"""The builder, the lessons and the helper import downward only, and released names keep their paths."""

import ast
import inspect
import pkgutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LESSONS = ("tokengeo.plots", "tokengeo.published", "tokengeo.report", "tokengeo.studies")
FOR_LESSONS = ("IPython", "matplotlib", "matplotlib_inline", "openTSNE", "plotly", "seaborn", "skdim", "sklearn")
BUILDER = ("book", "jupyter_book", "jupyter_client", "jupytext", "nbformat", "papermill", "sphinx")
# What a figure may know of the helper: the types of what it is given, and the report's own figure.
FOR_FIGURES = ("tokengeo.plots", "tokengeo.result.Result", "tokengeo.shapes.Shape", "tokengeo.vocabulary.Vocabulary")
FOR_FIGURES += ("tokengeo.answers.explorer.explorer",)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def imports(source, package):
    """Every name that the source imports, in full, also from inside a function."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(source, package):
    return [
        name
        for name in imports(source, package)
        if within(name, BUILDER)
        or (not within(package, LESSONS) and within(name, LESSONS + FOR_LESSONS))
        or (within(package, ["tokengeo.sources"]) and within(name, ["tokengeo.probing"]))
        or (within(package, ["tokengeo.plots"]) and within(name, ["tokengeo"]) and not within(name, FOR_FIGURES))
    ]


def test_the_layers_import_downward_only():
    found = {
        str(path): forbidden(path.read_text("utf-8"), ".".join(path.relative_to(ROOT).parts[:-1]))
        for path in ROOT.glob("tokengeo/**/*.py")
    }
    assert len(found) > 50
    # The report's t-SNE map is an option, which imports these only when it is asked for.
    optional = found.pop(str(ROOT / "tokengeo" / "answers" / "maps.py"))
    assert {*optional} == {"openTSNE.TSNE", "sklearn.decomposition.PCA"}
    assert not {path: names for path, names in found.items() if names}


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("tokengeo.report", "import papermill"),
        ("tokengeo", "from . import published"),
        ("tokengeo.counting", "import matplotlib.pyplot as plt"),
        ("tokengeo.sources", "def read():\n    from ..probing.runs import run_in"),
        ("tokengeo.plots", "from ..fiber import fibertest"),
        ("tokengeo.plots", "import tokengeo as tg"),
    ],
)
def test_each_rule_catches_its_breach(package, source):
    assert forbidden(source, package)


def test_released_names_keep_their_paths_and_parameters():
    lines = (ROOT / "tests" / "stored" / "names.txt").read_text().splitlines()[1:]
    assert len(lines) > 40
    for path, *parameters in map(str.split, lines):
        found = pkgutil.resolve_name(path)
        if parameters:
            now = inspect.signature(found).parameters.values()
            by_position = [each.name for each in now if each.kind == each.POSITIONAL_OR_KEYWORD]
            released = [name for name in parameters if name in by_position]
            assert {*parameters} <= {each.name for each in now}, path
            assert by_position[: len(released)] == released, path
            added = [each for each in now if each.name not in parameters]
            assert all(each.default is not each.empty or each.kind == each.VAR_KEYWORD for each in added), path


def test_the_references_modules_are_reached_through_the_package():
    program = "import tokengeo as tg; print(len(tg.shapes.disk(7).points)); tg.bounds.Bound; tg.autoregression.shift"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "7\n"
