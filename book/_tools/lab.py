"""`make lab`: copies of the lab and of every computed page, for Jupyter Lab to open."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import nbformat

from tokengeo.cache import digest
from tokengeo_book.findings import build_folder

from . import downloads
from .build import add_models, chosen_outline
from .outline import Page
from .portable import Links, file_name


def _contents(notebook: nbformat.NotebookNode) -> str:
    """Running a notebook and saving it is no edit."""
    return digest([cell.source for cell in notebook.cells if cell.source])


def write(pages: Sequence[Page], folder: Path) -> list[str]:
    """Bring each copy up to date, unless its reader has edited it. Returns the names of those that were edited."""
    folder.mkdir(parents=True, exist_ok=True)
    ledger, edited = folder / ".written.json", []
    written = json.loads(ledger.read_text()) if ledger.exists() else {}
    links = Links(pages, lambda page, anchor: file_name(page.name) if page.computes else None)
    for name, notebook in downloads.notebooks(pages, links):
        try:
            present = _contents(nbformat.read(folder / name, 4))
        except FileNotFoundError:
            present = None
        except ValueError:
            present = "unreadable"
        if present not in (None, written.get(name)):
            edited.append(name)
        elif present != _contents(notebook):
            nbformat.write(notebook, folder / name)
            written[name] = _contents(notebook)
    ledger.write_text(json.dumps(written))
    return edited


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models(parser)
    parts = chosen_outline(parser, parser.parse_args(argv))
    for name in write([page for part in parts.values() for page in part], folder := build_folder() / "lab"):
        print(f"{folder / name} has your edits, and is kept. Delete it to get a fresh copy.")


if __name__ == "__main__":
    main()
