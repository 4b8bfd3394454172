"""What the report concludes, in words that need neither paper. The command prints the opening too."""

import re
import shlex
import unicodedata
from collections import Counter
from pathlib import PurePath

import numpy as np

from tokengeo.results import wording
from tokengeo.results.data import ResultData
from tokengeo.results.readings import with_causes
from tokengeo.results.wording import counted, short_number, such_as

from .checks import Checks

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
SAME_DIMENSION = 1.2  # as a ratio


def by_kind(result: ResultData, ids: list[int]) -> dict[str, list[str]]:
    """The names of these tokens, with the pieces of text first."""
    known = [token for token in ids if token in result.names.ids]
    if not wording.is_vocabulary(result.summary):
        return {"points": result.names.shown(known)} if known else {}
    groups: dict[str, list[str]] = {kind: [] for kind in reversed(KINDS)}
    for text, name in zip(result.names.readable(known), result.names.shown(known)):
        groups[next(kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, text))].append(name)
    return {kind: names for kind, names in groups.items() if names}


def opening(result: ResultData) -> dict[str, str]:
    """Three questions with their answers, and a word on the rejections."""
    summary, is_model = result.summary, wording.is_vocabulary(result.summary)
    answers = dict(zip(QUESTIONS, (_on_training if is_model else _on_points)(result)))
    noun, rejected = "token" if is_model else "point", result.tokens[result.tokens.rejects_manifold]
    judged = summary["tokens"] - wording.is_tied(result).sum()
    tested = f" of the {judged:,} tested" if judged < summary["points"] else ""
    if rejected.empty:
        return answers | {"Besides that,": f"a test for unevenly spread neighbours rejects no {noun}{tested}."}
    if not set(summary.get("hubs", ())) <= set(summary["exclude"]):
        meaning = "The clump was left in that test, and may cause most of this."
    elif is_model:
        meaning = "That alone needs no action: the usual cause is a family of similar words."
    else:
        meaning = "That can mark a seam in the data, but take a tight cluster as the first explanation."
    strongest = such_as(result.names.shown(rejected.nsmallest(1, "p_manifold").token_id))
    found = (
        f"a test rejects {counted(len(rejected), noun)}{tested}, such as {strongest}, for unevenly spread neighbours."
    )
    return answers | {"Besides that,": f"{found} {meaning}"}


def next_command(result: ResultData) -> str:
    """What the last answer leads to, if anything. It holds no path of this machine."""
    summary = result.summary
    if not wording.is_vocabulary(summary) or "hubs" not in summary:
        return ""
    is_on_hub = summary["revision"] and not PurePath(summary["model"]).is_absolute()
    words = ["tokengeo", "undertrained", summary["model"] if is_on_hub else "YOUR-MODEL"]
    if "branch" in summary:
        words += ["--revision", summary["branch"]]
    return shlex.join(words + (["--embedding", "output"] if summary["kind"].startswith("output") else []))


def _on_training(result: ResultData) -> tuple[str, str, str]:
    summary, hubs = result.summary, result.summary.get("hubs")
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
        f"{len(hubs):,} of the model's {summary['points'] + len(summary['exclude']):,} tokens (the pieces that it cuts "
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
    summary, hubs = result.summary, result.summary.get("hubs")
    total = f"{summary['points'] + len(summary['exclude']):,} points"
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
    summary, control = result.summary, checks.featureless
    trials = {"after rounding": checks.rounded, "by angle": checks.cosine}
    run = {name: trial for name, trial in trials.items() if trial and trial.dimensions}
    if not (run and control.dimensions):
        return {"We cannot tell.": "The checks left most distances tied, so the test had no verdicts."}

    def holding(shares: list[float]) -> str:
        grades = [next(grade for least, grade in GRADES.items() if share >= least) for share in shares]
        return grades[0] if grades == grades[:1] * 2 else ", but ".join(map(" ".join, zip(grades, run)))

    def figures(values: list[str]) -> str:
        return " and ".join(map(" ".join, zip(values, run)))

    said = {}
    if hubs := len(summary["hubs"]):
        stay = [trial.clump for trial in run.values()]
        said[f"The clump {holding([count / hubs for count in stay])}."] = (
            f"Of its {hubs:,}, the clump keeps {figures([f'{count:,}' for count in stay])}. The featureless "
            f"cloud has {f'a clump of {control.clump:,}' if control.clump else 'no clump'}."
        )
    if tried := checks.cosine.tried:
        again, expected = (
            [trial.rejected for trial in run.values()],
            control.tried * summary["manifold_tokens"] / summary["tokens"],
        )
        is_chance = control.rejected >= expected / 2
        title = (
            "A featureless cloud gives such rejections too"
            if is_chance
            else f"The list of rejections {holding([count / tried for count in again])}"
        )
        said[f"{title}."] = (
            f"Of {tried:,} that were tested again, the test rejects {figures(list(map(str, again)))}. In the "
            f"featureless cloud it rejects {control.rejected:,} of {control.tried:,}, where the real rate would give "
            f"{expected:.0f}."
        )
    ours, medians = summary["fiber_median"], [trial.dimensions[1] for trial in run.values()]
    is_same = [
        float(1 / SAME_DIMENSION < median / ours < SAME_DIMENSION) for median in [*medians, control.dimensions[1]]
    ]
    said[f"The dimension of {short_number(ours)} {holding(is_same[:-1])}."] = (
        f"It is {figures(list(map(short_number, medians)))}. The featureless cloud's is "
        f"{short_number(control.dimensions[1])}, so the real one is {'' if is_same[-1] else 'not '}just "
        "what the spread of the points implies."
    )
    return said


def second_opinion(result: ResultData, paper: ResultData) -> str:
    """What the paper's method finds, and why that differs."""
    summary, rejected = paper.summary, with_causes(paper).query("rejects_manifold")
    shared = rejected.token_id.isin(result.tokens.token_id[result.tokens.rejects_manifold]).sum()
    said = f"It rejects {len(rejected):,}"
    if summary["manifold_rejects"] > len(rejected):
        said += f" (it counts that as {summary['manifold_rejects']:,} rejections, since some change their pace twice)"
    said += f", and {shared or 'none'} of those {'is' if shared < 2 else 'are'} in our list." if len(rejected) else "."
    if hubs := len({*summary.get("hubs", ())} - {*summary["exclude"]}):
        said += f" It keeps the clump of {hubs:,}, which enters many balls all at once"
        count = rejected.at_clump.sum()
        said += f". The clump causes the rejection at {count:,} of those tokens, so the lists differ." if count else "."
    if summary["precision"] != result.summary["precision"]:
        said += f" Its figures are from values rounded to {summary['precision']}, as the paper's are."
    return (
        f"{said} Its median dimension is {wording.dimension(summary['fiber_median'], summary)}. It also rejects points "
        "of a perfect sphere, where our test does not, so trust our list, and use this one to check the paper."
    )
