"""How the report opens, in words that need neither paper. The command prints that too."""

import re
import shlex
from pathlib import PurePath

import numpy as np

from tokengeo.audit.training.health import Health, State
from tokengeo.audit.training.sentences import findings
from tokengeo.audit.wording import counted, such_as
from tokengeo.data.cloud import Kind
from tokengeo.data.result import ResultData

QUESTIONS = ("What we found.", "Does it matter?", "What to do.")
CLUMP = "Its clump is a tight group of those vectors, near the centre."


def opening(result: ResultData, health: Health | None, in_families: int) -> dict[str, str]:
    """Three questions with their answers, and a word on the rejections, of which so many are `in_families`."""
    facts = result.facts
    answers = dict(zip(QUESTIONS, _on_training(result, health) if health else _on_points(result)))
    noun = "token" if health else "point"
    rejected = result.rejected
    judged = facts.tokens - result.is_tied.sum()
    tested = f" of the {judged:,} tested" if judged < facts.points else ""
    tested += " outside the clump" if facts.apart else ""
    if rejected.empty:
        return answers | {"Besides that,": f"a test for unevenly spread neighbours rejects no {noun}{tested}."}
    if not set(facts.clump) <= {*facts.exclude, *facts.apart}:
        meaning = "The clump was left in that test, and may cause most of this."
    elif health:
        meaning = "That does not show that the model handles them badly."
    else:
        meaning = "A seam in the data gives that, and so does a tight cluster."
    if in_families:
        meaning += f" Of them, {in_families:,} lie in groups of close neighbours."
    example = such_as(result.names.shown([example_of_rejection(result)]))
    named = f"such as {example}" if len(rejected) > 1 else example
    found = f"a test rejects {counted(len(rejected), noun)}{tested}, {named}, for unevenly spread neighbours."
    return answers | {"Besides that,": f"{found} {meaning}"}


def example_of_rejection(result: ResultData) -> int:
    """The strongest, or among a model's tokens the strongest that reads as a word."""
    ids = result.rejected.token_id.tolist()
    words = [token for token, text in zip(ids, result.names.readable(ids)) if re.search(r"[^\W\d_]{3}", text)]
    return words[0] if words and result.facts.kind.is_embedding else ids[0]


def next_command(result: ResultData, health: Health | None) -> str:
    """What the last answer leads to, if anything. It holds no path of this machine."""
    facts = result.facts
    if health is None or facts.hubs is None or not (step := _next_step(health)[1]):
        return ""
    is_on_hub = facts.revision and not PurePath(facts.model).is_absolute()
    words = ["tokengeo", "undertrained", facts.model if is_on_hub else "YOUR-MODEL"]
    if facts.branch:
        words += ["--revision", facts.branch]
    if facts.kind is Kind.OUTPUT:
        words += ["--embedding", "output"]
    return shlex.join(words + step)


def _next_step(health: Health) -> tuple[str, list[str]]:
    """The advice, and the flags that carry it out."""
    tokens = health.tokens
    was_screened = tokens.was_tried.all()
    search = ["--within", "YOUR-TEXT.txt"]
    if len(health.having(State.FAILS)):
        advice = "Find out whether your text holds a failing token, and reword it if so. This command finds them:"
        return advice, ["--check-all", *search]
    if health.can_be_tried and not was_screened:
        return "Try every token on the model. For a small model this command takes some minutes:", ["--check-all"]
    if len(health.having(State.SUSPECT)) and health.example_of:
        cannot = "" if health.can_be_tried else "We cannot try this model, since it writes no text. "
        return f"{cannot}Find out whether your text holds a suspect token. This command finds them:", search
    if health.cloud is None:
        return "Ask about the model itself, and not its saved result:", ["--top", "100"]
    if health.origin["revision"] is None:
        return "To try its tokens, give the model's hub name or its folder to this command:", ["--check-all"]
    return "We know of nothing more to try.", []


def _on_training(result: ResultData, health: Health) -> tuple[str, str, str]:
    if result.facts.hubs is None and health.cloud is None:
        return "This result is too old to name under-trained tokens.", "We cannot tell.", "Test the model again."
    said = findings(health)
    terms = [f"The model cuts text into {result.facts.size:,} kinds of piece, its tokens, and has a vector for each."]
    if any("clump" in sentence for sentence in said):
        terms.append(CLUMP)
    found = " ".join(terms + said)
    if len(failing := health.having(State.FAILS)):
        matters = f"Yes, for a text that produces a failing token.{_how_many_occur(health, failing)}"
    elif len(suspects := health.having(State.SUSPECT)):
        matters = "We cannot tell from the vectors. In some models such tokens fail, and in others they work."
        matters += _how_many_occur(health, suspects)
    elif health.tokens.was_tried.all():
        matters = (
            "No token that we could judge fails. That a model repeats a token does not show that it knows it well."
        )
    else:
        matters = "We cannot tell, since not every token was tried."
    return found, matters, _next_step(health)[0]


def _how_many_occur(health: Health, ids: np.ndarray) -> str:
    if not health.example_of:
        return ""
    count = sum(health.example_of(token) is not None for token in ids)
    return f" We found a text that produces the token for {count:,} of those {len(ids):,}."


def _on_points(result: ResultData) -> tuple[str, str, str]:
    facts = result.facts
    hubs = result.facts.hubs
    total = f"{facts.size:,} points"
    if hubs is None:
        return (
            f"There are {total}. This result is too old to say if they have a clump.",
            "We cannot tell.",
            "Test them again.",
        )
    if not hubs:
        return (
            f"The {total} have no clump, a tight group that is near to very many others.",
            "No, though that is the only fault that we look for.",
            "Nothing, as far as a clump goes.",
        )
    return (
        f"{len(hubs):,} of the {total} form a clump, a tight group that is near to very many others.",
        "Yes: the clump distorts any search for neighbours. It is often empty inputs, or tokens that were not trained.",
        "Check how the points of the clump came about.",
    )
