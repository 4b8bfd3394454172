"""Every numbered item of a paper, with what this build found for it."""

import html

from tokengeo_book.findings import Finding, read_findings
from tokengeo_book.page import _display
from tokengeo_book.page.tables import html_table

from .verdicts import ITEMS, OWN, ran_on, statement


def deciding(item: str, verdicts: list[Finding]) -> list[Finding]:
    """The runs on the paper's own models if there are any, and otherwise the first run, or each probed model's."""
    found = [verdict for verdict in verdicts if verdict["item"] == item]
    return [verdict for verdict in found if ran_on(verdict) == OWN] or (
        found if item.startswith("probing") else found[:1]
    )


def _linked(paper: str) -> dict[str, tuple[str, list[Finding]]]:
    verdicts, links = read_findings("verdict"), {}
    for name, item in ITEMS.items():
        if name.startswith(f"{paper} "):
            runs = deciding(name, verdicts)
            address = runs[0]["link"] if runs else f"{item.page}.html"
            links[name] = f'<a href="{html.escape(address)}">{name.removeprefix(f"{paper} ")}</a>', runs
    return links


def _cell(runs: list[Finding]) -> str:
    """The item's own link leads to the first run, so each later run has one."""
    if not runs:
        return '<p><span class="status">not run</span></p>'
    later = (
        f'{statement(run)}<p><a href="{html.escape(run["link"])}">See it for this model</a></p>' for run in runs[1:]
    )
    return "<hr>".join([statement(runs[0]), *later])


def scorecard(paper: str) -> None:
    rows = [
        [f"{link}<br><small>{ITEMS[name].about}</small>", _cell(runs)] for name, (link, runs) in _linked(paper).items()
    ]
    table = html_table("<th>Item</th><th>What came out, and on what</th>", rows, "scorecard")
    _display(f"The scorecard of the {paper} paper", "text/html", table)


def item_links(paper: str) -> None:
    links = "".join(f"<li>{link}: {ITEMS[name].about}</li>" for name, (link, _) in _linked(paper).items())
    _display(f"The items of the {paper} paper", "text/html", f'<ul class="items">{links}</ul>')
