"""The opening page's answers. Each is written only if its study ran, from that study's figures and its control."""

from collections.abc import Iterator

import pandas as pd

from .. import published
from ._words import code, counted, joined, plain
from .findings import read_findings


def paragraphs() -> list[str]:
    answers = {
        "Do the published numbers come out again?": _published(),
        "Does the list of unusual tokens hold still?": _rounding(),
        "What makes the counts bend?": _hubs(),
        "Is anything left without them?": _survivors(),
        "Do such tokens unsettle the model?": _behaviour(),
        "How much does prompting recover?": _prompting(),
    }
    return [f"**{question}** {' '.join(answer) or 'Not run in this build.'}" for question, answer in answers.items()]


def _name(finding: dict) -> str:
    return plain(published.title(finding["model"]))


def _published() -> Iterator[str]:
    for run in read_findings("fibertest"):
        summary, printed = run["summary"], published.table1_row(run["summary"]["model"])
        if printed:
            yield (
                f"On {_name(run)} the paper's test finds {summary['manifold_rejects']:,} bends, at "
                f"{summary['manifold_tokens']:,} of its {summary['tokens']:,} tokens, and "
                f"[the paper reports](manifold/tables) {printed['manifold_rejects']:,}. With one setting changed, "
                f"as a control, it finds {run['control']['summary']['manifold_rejects']:,}. "
                "A line's steepness is a dimension, and the typical dimensions that the paper prints "
                f"{'also come' if published.quartiles_agree(summary) else 'do not come'} out again."
            )


def _rounding() -> Iterator[str]:
    for run in read_findings("rounding"):
        yield (
            f"The paper's list comes out only if {_name(run)}'s coordinates are rounded in one way. "
            f"[Leave them unrounded](limits/sensitivity), which moves a typical distance by {run['moved']:.3%}, "
            f"and {run['kept']:,} of its {counted(run['listed'], 'token')} "
            f"{'stays' if run['kept'] == 1 else 'stay'} on the list."
        )
    for run in read_findings("hubs"):
        if run["overlap"] is not None:
            yield (
                "A steadier list is possible: a second test of ours, with the popular tokens of the next paragraph "
                f"removed, gives lists before and after rounding that overlap by {run['overlap']:.0%}."
            )


def _hubs() -> Iterator[str]:
    for run in read_findings("hubs"):
        counts = pd.DataFrame(run["effects"]).set_index(["method", "removed"])["tokens rejecting"]["paper"]
        yield (
            f"On the unrounded points the paper's test picks out {counted(counts['nothing'], 'token')}. Take away the "
            f"{run['top']} tokens that are most often [other tokens' neighbours](limits/hubs), and it picks out "
            f"{counts['hubs']:,}. Take away {run['top']} at random instead, and it picks out {counts['random']:,}."
        )


def _survivors() -> Iterator[str]:
    for run in read_findings("hubs"):
        examples = f", such as {code(*run['survivors'][:3])}" if run["survivors"] else ""
        yield (
            f"[Our second test](limits/calibrated) still picks out [{counted(len(run['survivors']), 'token')}]"
            f"(the-survivors) however the coordinates are rounded{examples}."
        )
        for nulls in read_findings("nulls"):
            rates = pd.DataFrame(nulls["rates"]).query("method == 'calibrated'")
            yield f"On {len(rates)} simple smooth shapes it picks out {counted(rates.rejections.sum(), 'point')}."
        for roll in (roll for roll in read_findings("smooth roll") if roll["rejected"]):
            yield (
                f"But it picks out {counted(roll['rejected'], 'point')} of [a smooth, rolled-up sheet](limits/advice), "
                "so this does not show that the tokens' space has a pinch."
            )


def _behaviour() -> Iterator[str]:
    for run in read_findings("behaviour"):
        effects = pd.DataFrame(run["effects"])
        if len(effects):
            readings = joined(f"“{word}” in {count}" for word, count in effects.reading.value_counts().items())
            yield (
                f"We compared them with matched ordinary tokens in [{len(effects)} ways](limits/behaviour), and the "
                f"result is {readings}. The data allow differences from {effects.low.min():+.1f} to "
                f"{effects.high.max():+.1f} standard deviations, where the paper expects a rise."
            )


def _prompting() -> Iterator[str]:
    for run in read_findings("recovery"):
        yield (
            f"Among {run['tokens']:,} tokens of {_name(run)}, the paper's main method finds {run['overlap']:.1%} of a "
            f"token's ten nearest neighbours, where shuffled answers find {run['shuffled']:.1%}, and guessing the same "
            f"ten popular tokens every time finds {run['popular']:.1%}. The paper does not claim to keep neighbours."
        )
    for run in read_findings("measurement"):
        for name, share in run["reached"].items():
            control = run["hubs_alone"][name]
            yield (
                f"[Another measurement](probing/measurements) finds {share:.0%} on {plain(name)}, "
                f"{'but' if control > share else 'where'} that guess finds {control:.0%}."
            )
