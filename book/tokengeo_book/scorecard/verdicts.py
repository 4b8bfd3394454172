"""The papers' numbered items, and how a page states what came out for one of them."""

import html
from dataclasses import dataclass

from tokengeo_book import published
from tokengeo_book.findings import MAPS, Finding
from tokengeo_book.page import _display, keep
from tokengeo_book.studies._criteria import Trial

DIAGRAM, SHAPE, PRINTED = "a diagram", "a shape", "printed numbers"
OWN, STAND_IN, OTHER = "the paper's model", "a stand-in", "another source"
ALL_FOUR = tuple(published.TITLES)
LLEMMA = ("llemma7b",)


@dataclass(frozen=True)
class Item:
    about: str
    page: str  # to link when it was not run
    ground: str | tuple[str, ...]  # the paper's models for it; or, if it needs none, what we run it on
    success: str | None = None  # the outcome if its criterion is met; None if it has no criterion


ITEMS = {
    "manifold Figure 1": Item("how a model writes", "ideas/points", DIAGRAM),
    "manifold Figure 2": Item("histogram of dimension", "manifold/tables", ("gpt2",), "agrees"),
    "manifold Figure 3": Item("the strip", "ideas/bundles", SHAPE, "agrees"),
    "manifold Figure 4": Item("no fiber bundle", "ideas/bundles", SHAPE, "agrees"),
    "manifold Figure 5": Item("the method", "ideas/test", DIAGRAM),
    "manifold Figure 6": Item("three tokens' curves", "manifold/tables", ("gpt2",)),
    **{
        f"manifold {figure}": Item(
            f"map of {published.TITLES[model]}",
            "manifold/tables",
            (model,),
            "agrees" if figure in ("Figure 8", "Figure 10") else None,
        )
        for figure, model in MAPS.items()
    },
    "manifold Table 1": Item("rejections", "manifold/tables", ALL_FOUR, "reproduced"),
    "manifold Table 1, dimensions": Item("quartiles", "manifold/tables", ALL_FOUR, "reproduced"),
    "manifold Table 2": Item("tokens where the slope rises", "manifold/tables", ALL_FOUR, "reproduced"),
    "manifold Theorem 1": Item("slopes only fall", "ideas/bundles", SHAPE),
    "manifold Theorem 2": Item("singularities persist", "manifold/persistence", PRINTED, "recomputed"),
    "probing Algorithm 1": Item("coordinates by prompting", "probing/running", LLEMMA),
    "probing Theorem 1": Item("enough readings embed", "probing/theory", SHAPE),
    "probing Theorem 1, its condition": Item("30 tokens are enough", "probing/running", LLEMMA, "agrees"),
    "probing Figure 1": Item("flow chart", "probing/theory", DIAGRAM),
    "probing Figure 2": Item("three options", "probing/running", LLEMMA, "agrees"),
    "probing Figure 3": Item("one token's curves", "probing/running", LLEMMA),
    "probing Figure 4": Item("histograms", "probing/running", LLEMMA, "agrees"),
    "probing Figure 5": Item("isolated tokens", "probing/running", LLEMMA, "agrees"),
    "probing Table 1": Item("responses", "probing/running", LLEMMA),
}


def ran_on(verdict: Finding) -> str:
    ground = ITEMS[verdict["item"]].ground
    if isinstance(ground, str):
        return ground
    if published.alias(verdict["model"] or "") in ground:
        return OWN
    for_llemma = verdict["item"].startswith("probing")  # only a language model can be probed
    return STAND_IN if for_llemma or verdict["model"] in published.STAND_INS else OTHER


def statement(verdict: Finding) -> str:
    """The two parts of the status, what was found, and the controls."""
    outcome, ground = verdict["outcome"], ran_on(verdict)
    if ground in (OWN, STAND_IN, OTHER) and verdict["model"]:
        ground += f": {published.title(verdict['model'])}"
    badges = f'<span class="status {outcome}">{outcome}</span> <span class="ground">{html.escape(ground)}</span>'
    controls = "".join(f'<p class="control">{html.escape(line)}</p>' for line in verdict["controls"])
    return f"<p>{badges}</p><p>{html.escape(verdict['found'])}</p>{controls}"


def judge(item: str, trial: Trial, model: str | None = None) -> None:
    """Show and record how an item's criterion came out. The item is the last figure or table shown."""
    outcome = {True: ITEMS[item].success, False: "differs", None: "inconclusive"}[trial.passed]
    controls = [
        f"{name}, which {'passes' if check.passed else 'does not pass'}: {check.found}"
        for name, check in {"Control": trial.control, "Positive control": trial.ideal}.items()
        if check
    ]
    _record(item=item, model=model, outcome=outcome, found=trial.result.found, controls=controls)


def illustrate(item: str, found: str, model: str | None = None) -> None:
    """Show and record an item that has no honest criterion."""
    _record(item=item, model=model, outcome="illustrated", found=found, controls=[])


def drawn(item: str, found: str) -> None:
    keep("verdict", item=item, outcome="drawn", found=found, controls=[])


def _record(**verdict: object) -> None:
    text = f"{verdict['item']}: {verdict['outcome']}, on {ran_on(verdict)}. {verdict['found']}"
    _display(text, "text/html", f'<div class="verdict mathjax_ignore tex2jax_ignore">{statement(verdict)}</div>')
    keep("verdict", **verdict)
