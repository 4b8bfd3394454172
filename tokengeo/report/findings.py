"""What the pages of a build found, and the scorecard drawn from it."""

import html
import json
import os
from pathlib import Path
from typing import Any

from IPython.display import HTML

from .. import published
from ..storage import atomic, read_versioned
from .page import html_table, to_json

RECORD_VERSION = 1
Finding = dict[str, Any]

# item: (what it is, the paper's model for it, the page to link when it was not run)
SCORECARD: dict[str, dict[str, tuple[str, str | None, str]]] = {
    "manifold": {
        "Figure 1": ("data flow", None, "ideas/points"),
        "Figure 2": ("histogram of dimension", "gpt2", "manifold/tables"),
        "Figure 3": ("the strip", None, "ideas/bundles"),
        "Figure 4": ("no fiber bundle", None, "ideas/bundles"),
        "Figure 5": ("the method", None, "ideas/test"),
        "Figure 6": ("three tokens' curves", "gpt2", "manifold/tables"),
        "Figure 7": ("map of Llemma7B", "llemma7b", "manifold/tables"),
        "Figure 8": ("map of Pythia6.9B", "pythia6.9b", "manifold/tables"),
        "Figure 9": ("map of Mistral7B", "mistral7b", "manifold/tables"),
        "Figure 10": ("map of GPT-2", "gpt2", "manifold/tables"),
        "Table 1": ("rejections", None, "manifold/tables"),
        "Table 1, dimensions": ("quartiles", None, "manifold/tables"),
        "Table 2": ("bundle violations", None, "manifold/tables"),
        "Theorem 1": ("slopes fall", None, "ideas/bundles"),
        "Theorem 2": ("singularities persist", None, "manifold/persistence"),
    },
    "probing": {
        "Algorithm 1": ("probing", "llemma7b", "probing/running"),
        "Theorem 1": ("the bound", "llemma7b", "probing/theory"),
        "Figure 1": ("flow chart", "llemma7b", "probing/theory"),
        "Figure 2": ("three options", "llemma7b", "probing/running"),
        "Figure 3": ("one token's curves", "llemma7b", "probing/running"),
        "Figure 4": ("histograms", "llemma7b", "probing/running"),
        "Figure 5": ("isolated tokens", "llemma7b", "probing/running"),
        "Table 1": ("responses", "llemma7b", "probing/running"),
    },
}


def build_folder() -> Path:
    return Path(os.environ.get("TOKENGEO_BUILD", "build"))


def read_findings(name: str) -> list[Finding]:
    """The findings of this name, in the book's order."""
    return [
        finding for finding in json.loads((build_folder() / "findings.json").read_bytes()) if finding["name"] == name
    ]


def map_figures(model: str) -> list[str]:
    """Which of Figures 7 to 10 a model's map is, or stands in for."""
    models = [published.alias(model), *published.STAND_INS.get(model, [])]
    return [item for item, (what, wanted, _) in SCORECARD["manifold"].items() if "map" in what and wanted in models]


def status(paper: str, item: str, verdicts: list[Finding]) -> tuple[str, str, str]:
    """An item's status, detail and link. A run on the paper's own model comes before one on a stand-in."""
    _, wanted, page = SCORECARD[paper][item]
    found = [verdict for verdict in verdicts if verdict["item"] == f"{paper} {item}"]
    own = [verdict for verdict in found if wanted is None or published.alias(verdict["model"] or "") == wanted]
    if not found:
        return "not run in this build", "", f"{page}.html"
    first = (own or found)[0]
    if not own:
        return "run on a stand-in", f"{published.title(first['model'])}: {first['detail']}", first["link"]
    return (
        {None: "drawn", True: "reproduced", False: "differs"}[first["agrees"]],
        first["detail"],
        first["link"],
    )


def scorecard(paper: str) -> HTML:
    verdicts, rows = read_findings("verdict"), []
    for item, (what, _, _) in SCORECARD[paper].items():
        state, detail, link = status(paper, item, verdicts)
        badge = f'<span class="status {state.split()[0]}">{state}</span>'
        rows.append(
            [
                f'<a href="{html.escape(link)}">{item}</a><br><small>{what}</small>',
                f"{badge} {html.escape(detail)}",
            ]
        )
    return HTML(html_table("<th>Item</th><th>In this build</th>", rows, "scorecard"))


def write_record(name: str, **values: Any) -> Path:
    """Keep the figures of a run too long for `make book`."""
    path = build_folder() / "records" / f"{name}.json"
    with atomic(path) as draft:
        draft.write_text(json.dumps({"format_version": RECORD_VERSION, **to_json(values)}, indent=1) + "\n")
    return path


def record_path(name: str) -> Path:
    """The reader's own run if there is one, or else the one that comes with the book."""
    own = build_folder() / "records" / f"{name}.json"
    return own if own.exists() else Path("book", "records", f"{name}.json")


def read_record(name: str) -> dict[str, Any]:
    return read_versioned(record_path(name), RECORD_VERSION)
