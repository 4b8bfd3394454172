"""From an executed notebook to a page of the book."""

import ast
import json
import re
from typing import Any

import nbformat
from docutils.nodes import make_id

from .. import published
from ..plots.interactive import PLOTLY_URL
from .findings import Finding
from .outline import Page
from .page import FINDING, plain

UNSHOWN_CALLS = {"begin", "keep", "say", "verdict"}


def findings_in(notebook: Any, page: Page) -> list[Finding]:
    """What the page recorded, each with a link to the section that recorded it."""
    found, anchor = [], ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (headings := re.findall(r"^## (.*)", cell.source, re.MULTILINE)):
            anchor = f"#{make_id(headings[-1])}"
        for output in cell.get("outputs", []):
            if FINDING in output.get("data", {}):
                place = {"model": page.model, "page": f"/{page.name}", "link": f"{page.name}.html{anchor}"}
                found.append({**place, **json.loads(output.data[FINDING]["json"])})
    return found


def without_prose(source: str) -> str:
    """The cell's code without the calls that only write prose or record findings."""

    def is_prose(node: ast.stmt) -> bool:
        if isinstance(node, ast.For | ast.If):
            return all(map(is_prose, node.body + node.orelse))
        if isinstance(node, ast.Assign):
            return ast.unparse(node.targets[0]) == "about"  # by our convention, a sentence that is used twice
        return isinstance(node, ast.Expr) and ast.unparse(node).partition("(")[0] in UNSHOWN_CALLS

    lines = source.splitlines()
    for node in reversed(ast.parse(source).body):
        if is_prose(node):
            del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines).strip()


def staged(notebook: Any, page: Page) -> Any:
    """Fold the set-up and the solutions, and drop progress bars and records. This changes `notebook`."""
    heading = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1]
            continue
        tags = set(cell.metadata.get("tags", []))
        if "solution" not in tags:  # a solution's working is often inside its sentence
            cell.source = without_prose(cell.source)
        cell.outputs = [
            out for out in cell.outputs if out.get("name") != "stderr" and FINDING not in out.get("data", {})
        ]
        for data in (output.data for output in cell.outputs if "text/html" in output.get("data", {})):
            local = "../" * page.name.count("/") + "plotly.min.js"
            data["text/html"] = data["text/html"].replace(PLOTLY_URL, local)
        options: dict[str, Any] = {"image": {"alt": f"Figure for the section “{heading}”"}}
        folded = next((name for name in ("solution", "parameters", "set-up") if name in tags), None)
        if "injected-parameters" in tags or not (cell.source or cell.outputs):
            tags = {"remove-cell"}
        elif folded:
            tags = {"hide-cell"}
            name = "default parameters" if folded == "parameters" else folded
            options |= {"code_prompt_show": f"Show the {name}", "code_prompt_hide": f"Hide the {name}"}
        elif not cell.source:
            tags = {"remove-input"}
        cell.metadata = nbformat.from_dict({"tags": sorted(tags), "mystnb": options})
    if page.per_model and page.model:
        name = plain(published.title(page.model)) + (" (stand-in)" if page.model in published.STAND_INS else "")
        notebook.cells[0].source = re.sub(
            r"^# (.)", lambda found: f"# {name}: {found[1].lower()}", notebook.cells[0].source
        )
    notebook.metadata.pop("papermill", None)  # it holds this machine's paths
    return notebook


def stub(title: str, why: str) -> str:
    """A page in place of one that was not run, so that links to it still resolve."""
    return f"# {title}\n\nThis page was not run in this build. {plain(why)}\n"
