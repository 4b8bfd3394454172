"""Figures that one run passes to another: the findings of a build's pages, and the records of long runs."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import published
from ..storage import atomic, read_versioned
from .page import to_json

RECORD_VERSION = 1
SHIPPED = Path(__file__).with_name("of_the_book")  # only in the wheel that a built book carries
Finding = dict[str, Any]
MAPS = {"Figure 7": "llemma7b", "Figure 8": "pythia6.9b", "Figure 9": "mistral7b", "Figure 10": "gpt2"}


def build_folder() -> Path:
    return Path(os.environ.get("TOKENGEO_BUILD", "build"))


def write_findings(findings: list[Finding]) -> None:
    """A file for each name, so that a page depends only on the findings that it reads."""
    folder = build_folder() / "findings"
    for path in folder.glob("*.json"):
        path.unlink()
    for name in {finding["name"] for finding in findings}:
        with atomic(folder / f"{name}.json") as draft:
            draft.write_text(json.dumps([finding for finding in findings if finding["name"] == name]))


def read_findings(name: str) -> list[Finding]:
    """The findings of this name, in the book's order. Away from a build, those that came with the wheel."""
    for folder in (build_folder(), SHIPPED):
        with suppress(FileNotFoundError):
            return json.loads((folder / "findings" / f"{name}.json").read_bytes())
    return []


def map_figures(model: str) -> list[str]:
    """Which of Figures 7 to 10 a model's map is, or stands in for."""
    models = [published.alias(model), *published.STAND_INS.get(model, [])]
    return [figure for figure, wanted in MAPS.items() if wanted in models]


def write_record(name: str, **values: Any) -> Path:
    """Keep the figures of a run too long for `make book`."""
    path = build_folder() / "records" / f"{name}.json"
    with atomic(path) as draft:
        draft.write_text(json.dumps({"format_version": RECORD_VERSION, **to_json(values)}, indent=1) + "\n")
    return path


def records_of(name: str) -> Iterator[dict[str, Any]]:
    """The reader's own run if there is one, and then the one that comes with the book."""
    for folder in (build_folder(), Path(__file__).parents[2] / "book", SHIPPED):
        with suppress(FileNotFoundError):
            yield read_versioned(folder / "records" / f"{name}.json", RECORD_VERSION)


def read_record(name: str) -> dict[str, Any]:
    """The first of `records_of`."""
    for record in records_of(name):
        return record
    raise FileNotFoundError(f"There is no record {name}. Install the wheel that the book carries, which has it.")
