"""Proofreading the compiled book: whatever a page printed must stand in its HTML, character for character."""

from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from .running import code_cells


def _text(markup: str) -> str:
    """Without whitespace, which the layout is free to change."""
    return "".join(BeautifulSoup(markup, "html.parser").get_text().split())


def printed(notebook: Any) -> Iterator[str]:
    """Each paragraph, table and printed text of an executed notebook."""
    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        data = output.get("data", {})
        if "text/html" in data:
            yield _text(data["text/html"])
        elif "text/markdown" in data:
            yield _text(MarkdownIt().render(data["text/markdown"]))
        elif output.get("name") == "stdout":
            yield "".join(output.text.split())


def missing(notebook: Any, compiled: str) -> list[str]:
    """What was printed and is not in the compiled page. Code is left out, where the same words could stand."""
    page = BeautifulSoup(compiled, "html.parser")
    rest = "".join("".join(output.get_text() for output in page.select(".cell_output")).split())
    lost = []
    for text in filter(None, printed(notebook)):
        if text in rest:
            rest = rest.partition(text)[2]  # in order, so that a sentence printed twice must stand twice
        else:
            lost.append(text)
    return lost
