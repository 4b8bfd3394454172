"""What the report concludes, in words that need neither paper. The command prints the opening too."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

import numpy as np

from tokengeo.audit import wording
from tokengeo.audit.token_sentences import with_causes
from tokengeo.audit.wording import counted, short_number, such_as
from tokengeo.data.cloud import Kind
from tokengeo.data.result import ResultData

from .robustness import OTHER_METRIC, Checks, Trial

QUESTIONS = ("What we found.", "Does it matter?", "What to do.")
EXAMPLES = 3
TEXT, CHARACTERS, UNSEEN = "pieces of text", "single characters", "bytes and invisible characters"
KINDS = {  # of a model's tokens, by their text; the first that fits
    "reserved names": r"\s*(\[\w+\]|<.+>)",
    UNSEEN: r"(\s|[\x00-\x1f\x7f]|\\x[0-9a-f]{2})*",
    CHARACTERS: r"(##| )?[^\x00-\x7f]",
    TEXT: r"(?s).*",
}
SCRIPTS = {"CJK": "Chinese", "LATIN": "rare Latin"}  # by the first word of a character's name
EVERYDAY = {"\\t": "the tab", "\\r": "the carriage return", "␣␣": "runs of spaces"}  # by how a name begins
GRADES = {0.75: "holds", 0.25: "holds only in part", 0: "does not hold"}  # by the share that a check keeps
BY_METRIC = {"euclidean": "by Euclidean distance", "angle": "by angle"}
SAME_DIMENSION = 1.2  # as a ratio


def by_kind(result: ResultData, ids: list[int]) -> dict[str, list[str]]:
    """The names of these tokens, with the pieces of text first."""
    known = [token for token in ids if token in result.names.ids]
    if not result.facts.kind.is_embedding:
        return {"points": result.names.shown(known)} if known else {}
    groups: dict[str, list[str]] = {kind: [] for kind in reversed(KINDS)}
    for text, name in zip(result.names.readable(known), result.names.shown(known)):
        groups[next(kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, text))].append(name)
    return {kind: names for kind, names in groups.items() if names}


def opening(result: ResultData) -> dict[str, str]:
    """Three questions with their answers, and a word on the rejections."""
    facts = result.facts
    is_model = result.facts.kind.is_embedding
    answers = dict(zip(QUESTIONS, (_on_training if is_model else _on_points)(result)))
    noun = "token" if is_model else "point"
    rejected = result.rejected
    judged = facts.tokens - result.is_tied.sum()
    tested = f" of the {judged:,} tested" if judged < facts.points else ""
    tested += " outside the clump" if facts.apart else ""
    if rejected.empty:
        return answers | {"Besides that,": f"a test for unevenly spread neighbours rejects no {noun}{tested}."}
    if not set(facts.clump) <= {*facts.exclude, *facts.apart}:
        meaning = "The clump was left in that test, and may cause most of this."
    elif is_model:
        meaning = "That alone needs no action: the usual cause is a family of similar words."
    else:
        meaning = "That can mark a seam in the data, but take a tight cluster as the first explanation."
    strongest = such_as(result.names.shown(rejected.token_id[:1]))
    found = (
        f"a test rejects {counted(len(rejected), noun)}{tested}, such as {strongest}, for unevenly spread neighbours."
    )
    return answers | {"Besides that,": f"{found} {meaning}"}


def next_command(result: ResultData) -> str:
    """What the last answer leads to, if anything. It holds no path of this machine."""
    facts = result.facts
    if not facts.kind.is_embedding or facts.hubs is None:
        return ""
    is_on_hub = facts.revision and not PurePath(facts.model).is_absolute()
    words = ["tokengeo", "undertrained", facts.model if is_on_hub else "YOUR-MODEL"]
    if facts.branch:
        words += ["--revision", facts.branch]
    return shlex.join(words + (["--embedding", "output"] if facts.kind is Kind.OUTPUT else []))


def _on_training(result: ResultData) -> tuple[str, str, str]:
    facts = result.facts
    hubs = result.facts.hubs
    if hubs is None:
        return "This result is too old to name under-trained tokens.", "We cannot tell.", "Test the model again."
    to_check = "If the model writes text, add --check to try each one on it."
    if not hubs:
        return (
            "No group of tokens looks under-trained, as those do that training seldom saw.",
            "The model's token vectors show no problem, though a single bad token would escape us.",
            f"Nothing. This command lists the likeliest ones. {to_check}",
        )
    kinds = "; ".join(_described(kind, names) for kind, names in by_kind(result, hubs).items())
    return (
        f"{len(hubs):,} of the model's {facts.size:,} tokens (the pieces that it cuts "
        f"text into) are probably under-trained{f': {kinds}' if kinds else ''}.",
        f"For text that holds one of the {len(hubs):,}, yes: the model may misread it. Most models have some.",
        f"Replace them in your text, or else use another model for it. This command lists the tokens. {to_check}",
    )


def _described(kind: str, names: list[str]) -> str:
    if len(names) == 1:
        return such_as(names)
    said = f"{len(names):,} {kind}"
    if kind == UNSEEN:
        known = [words for start, words in EVERYDAY.items() if any(name.startswith(start) for name in names)]
        return f"{said}, with {wording.joined(known)}" if known else said
    if kind == CHARACTERS:
        scripts = Counter(unicodedata.name(name[-1], "other").split()[0] for name in names)
        common = [SCRIPTS.get(script, script.title()) for script, _ in scripts.most_common(EXAMPLES + 1)]
        return f"{said}, such as {wording.joined(common)} ones"
    plain = [name for name in names if name.lstrip("␣").isascii() and name[-1].isalpha()] or names
    places = np.unique(np.linspace(0, len(plain) - 1, EXAMPLES if kind == TEXT else 1).astype(int))
    return f"{said}, such as {such_as([plain[at] for at in places])}"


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
            "We see no fault.",
            "Nothing.",
        )
    return (
        f"{len(hubs):,} of the {total} form a clump, a tight group that is near to very many others.",
        "Yes: the clump distorts any search for neighbours. It is often empty inputs, or tokens that were not trained.",
        "Check how the points of the clump came about.",
    )


def under_checks(result: ResultData, checks: Checks) -> dict[str, str]:
    """Whether each finding holds, and the figures."""
    facts = result.facts
    trials = {"after rounding": checks.rounded, BY_METRIC[OTHER_METRIC[facts.method.metric]]: checks.other_distance}
    run = {name: trial for name, trial in trials.items() if trial and trial.dimensions}
    controls = {"in the featureless cloud": checks.featureless, "among random directions": checks.same_lengths}
    controls = {name: trial for name, trial in controls.items() if trial.dimensions}
    if not (run and controls):
        return {"We cannot tell.": "The checks left most distances tied, so the test had no verdicts."}

    def holding(share_kept: Callable[[Trial], float]) -> str:
        grades = {name: _grade(share_kept(trial)) for name, trial in run.items()}
        if len(grades) > 1 and len(same := set(grades.values())) == 1:
            return same.pop()
        return ", but ".join(f"{grade} {name}" for name, grade in grades.items())

    def figures(trials: dict[str, Trial], figure: Callable[[Trial], str]) -> str:
        return " and ".join(f"{figure(trial)} {name}" for name, trial in trials.items())

    def median(trial: Trial) -> str:
        return short_number(trial.dimensions[1])

    def has_our_dimension(trial: Trial) -> bool:
        return 1 / SAME_DIMENSION < trial.dimensions[1] / facts.fiber_median < SAME_DIMENSION

    said = {}
    if (hubs := len(facts.clump)) and checks.rounded:
        kept = checks.rounded.clump or 0
        in_control = checks.featureless.clump
        said[f"The clump {_grade(kept / hubs)} after rounding."] = (
            f"Of its {hubs:,}, it keeps {kept:,}. The featureless cloud has "
            f"{f'a clump of {in_control:,}' if in_control else 'no clump'}."
        )
    if tried := checks.other_distance.tried:
        expected = checks.featureless.tried * len(result.rejected) / facts.tokens
        title = f"The list of rejections {holding(lambda trial: len(trial.rejected) / tried)}."
        if any(len(control.rejected) >= expected / 2 for control in controls.values()):
            title = "Random points give such rejections too."
        said[title] = (
            f"Of {tried:,} that were tested again, the test rejects {figures(run, _rejections)}. Of "
            f"{checks.featureless.tried:,} random points it rejects {figures(controls, _rejections)}, where the real "
            f"rate would give {expected:.0f}."
        )
    by_chance = any(map(has_our_dimension, controls.values()))
    said[f"The dimension of {short_number(facts.fiber_median)} {holding(has_our_dimension)}."] = (
        f"It is {figures(run, median)}. It is {figures(controls, median)}, so the real one is "
        f"{'no more than' if by_chance else 'not just'} what the points' spread or their lengths imply."
    )
    return said


def _rejections(trial: Trial) -> str:
    return f"{len(trial.rejected):,}"


def _grade(share_kept: float) -> str:
    return next(grade for least, grade in GRADES.items() if share_kept >= least)


def second_opinion(result: ResultData, paper: ResultData) -> str:
    """What the paper's method finds, and why that differs."""
    facts = paper.facts
    rejected = with_causes(paper).query("rejects_manifold")
    shared = rejected.token_id.isin(result.rejected.token_id).sum()
    said = f"It rejects {len(rejected):,}"
    if facts.manifold_rejects > len(rejected):
        said += f" (it counts that as {facts.manifold_rejects:,} rejections, since some change their pace twice)"
    said += f", and {shared or 'none'} of those {'is' if shared < 2 else 'are'} in our list." if len(rejected) else "."
    if hubs := len({*facts.clump} - {*facts.exclude}):
        said += f" It keeps the clump of {hubs:,}, which enters many balls all at once"
        count = rejected.at_clump.sum()
        said += f". The clump causes the rejection at {count:,} of those tokens, so the lists differ." if count else "."
    if facts.precision != result.facts.precision:
        said += f" Its figures are from values rounded to {facts.precision}, as the paper's are."
    return (
        f"{said} Its median dimension is {wording.dimension(facts.fiber_median, facts)}. It also rejects points "
        "of a perfect sphere, where our test does not, so trust our list, and use this one to check the paper."
    )
