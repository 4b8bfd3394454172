"""The command `explain`, for one token or for a text."""

import os
import shlex
from dataclasses import replace
from typing import Any

import pandas as pd

import tokengeo as tg
from tokengeo.audit import token_sentences, wording
from tokengeo.audit.explanation import explain
from tokengeo.audit.training.examining import health_of
from tokengeo.audit.training.health import Check, Health, State
from tokengeo.data.spelling import visible

from .both_methods import take_check, under_both_methods
from .printing import print_json, print_table, records

TITLES = {State.FAILS: "Fails on the model", State.SUSPECT: "Suspect"}
MOST_NAMED = 5


def run_explain(about: str | None = None, token_id: int | None = None, as_json: bool = False, **arguments: Any) -> None:
    if (about is None) == (token_id is None) or about == "":
        raise ValueError("Give a text to ask about, or else --id.")
    check = take_check(arguments)
    result, paper = under_both_methods(**arguments)
    token = token_id if about is None else _one_token(result, about)
    if token is None:
        _print_text(result, paper, str(about), check, as_json)
        return
    explanation = explain(result, token, check)
    if paper:
        rows = token_sentences.with_causes(paper, [explanation.token_id]).itertuples()
        beside = [token_sentences.papers_verdict(row, paper.facts.method.alpha) for row in rows]
        explanation = replace(explanation, sentences=explanation.sentences + beside)
    if as_json:
        fields = ("token_id", "name", "state", "conclusion", "sentences", "groups")
        print_json({name: getattr(explanation, name) for name in fields} | {"strata": records(explanation.strata)})
    else:
        print(explanation)


def _one_token(result: tg.Result, text: str) -> int | None:
    """The token that this names, or else the one that the tokenizer makes of it. None if it makes several."""
    try:
        return result.id_of(text)  # first, since a tokenizer would split ␣the or ##ing, as the tables print them
    except ValueError as error:
        if result.facts.quantisation:
            raise ValueError(f"{error} A GGUF file gives no tokenizer here, so ask about one token.") from None
        if not result.facts.has_tokenizer or all(result.vocabulary.meanings(text)):  # or it names two
            raise
    table = result.for_text(text)
    is_known = table.text.tolist() == [text] and table.token_id.iloc[0] in result.names.ids
    return int(table.token_id.iloc[0]) if is_known else None


def _print_text(result: tg.Result, paper: tg.Result | None, text: str, check: Check | None, as_json: bool) -> None:
    table = result.for_text(text)
    health = health_of(result, check, table.token_id.unique())
    if health:
        table["state"] = table.token_id.map(health.tokens.state).fillna(State.NOT_TRIED.value)
    conclusion = _conclusion(table, health) + _about_file(text)
    if as_json:
        print_json({"conclusion": conclusion, "tokens": records(table.reset_index())})
        return
    columns = {"id": table.token_id.map(str)}
    if health:
        columns["state"] = table.state
        for state, title in TITLES.items():
            if names := _having(table, state):
                print(f"{title}: {wording.listed(names)}")
    columns["dimension"] = ["" if pd.isna(value) else wording.short_number(value) for value in table.fiber_dimension]
    for each in filter(None, [result, paper]):
        columns[each.facts.method.name] = [token_sentences.short_verdict(each, token) for token in table.token_id]
    beside = " The paper's method, with nothing left out, stands beside it." if paper else ""
    print(f"{result.facts.source}, under {wording.method_of(result.facts)}.{beside}")
    print_table([*columns, "token"], list(zip(*columns.values(), map(visible, table.text))))
    print("For one token's reasons, give it alone, or give --id.")
    if hint := result.vocabulary.suggestion(text):
        print(f"No one token is exactly that. {hint}")
    print(f"In short: {conclusion}")


def _having(table: pd.DataFrame, state: State) -> list[str]:
    return list(map(visible, table.text[table.state == state].unique()))


def _conclusion(table: pd.DataFrame, health: Health | None) -> str:
    if health is None:
        rejected = table.token_id[table.rejects_manifold].nunique()
        return f"Of those that were tested, the test rejects {rejected or 'none'}."
    if failing := _having(table, State.FAILS):
        return f"The model fails at {wording.such_as(failing[:MOST_NAMED])}, so reword if you can."
    suspects = _having(table, State.SUSPECT)
    said = f"Suspect: {wording.such_as(suspects[:MOST_NAMED])}." if suspects else "We see no sign in any token here."
    said = f"{said} {health.unseen}".strip()
    if health.control_failures is None:
        return f"{said} None was tried on the model{'; --check does that' if health.can_be_tried else ''}."
    return f"{said} The model repeats {len(_having(table, State.PASSES))} of the {table.text.nunique()} distinct ones."


def _about_file(text: str) -> str:
    if not os.path.isfile(text):  # which, unlike pathlib, takes a text that is too long for a name
        return ""
    return (
        "\nThat is about the name alone, and the file of that name was not read. For the file, give "
        f"`tokengeo undertrained` the option --within {shlex.quote(text)}"
    )
