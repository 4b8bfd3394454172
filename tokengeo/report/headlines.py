"""The opening page's sentences. Each is written only if its study ran, from that study's figures."""

from collections.abc import Iterator

import pandas as pd

from .. import published
from .findings import read_findings
from .page import code, number, plain


def paragraphs() -> list[str]:
    parts = {
        "What reproduces": _reproduces(),
        "What is fragile": _fragile(),
        "What survives": _survives(),
        "What prompting recovers": _prompting(),
    }
    return [f"**{title}.** {' '.join(sentences) or 'Not run in this build.'}" for title, sentences in parts.items()]


def _reproduces() -> Iterator[str]:
    for summary in (run["summary"] for run in read_findings("fibertest")):
        if published.alias(summary["model"]):
            yield (
                f"On {published.title(summary['model'])} the paper's test gives {published.counts(summary)}, "
                f"{'exactly' if published.counts_agree(summary) else 'which is not'} as published. "
                f"Its dimension quartiles {'agree' if published.quartiles_agree(summary) else 'differ'}."
            )


def _fragile() -> Iterator[str]:
    for run in read_findings("rounding"):
        yield (
            f"Round {plain(published.title(run['model']))}'s weights differently, and the two lists of rejected "
            f"tokens have [an overlap](limits/sensitivity) of {number(run['paper'])}, where 1 would mean no change."
        )
    for run in read_findings("hubs"):
        counts = pd.DataFrame(run["effects"]).set_index(["method", "removed"])["tokens rejecting"]["paper"]
        yield (
            f"Remove the {run['top']} tokens that are [everybody's neighbours](limits/hubs), and the "
            f"{counts['nothing']:,} rejections on the stored weights become {counts['hubs']:,}."
        )
    for run in read_findings("nulls"):
        rates = pd.DataFrame(run["rates"]).query("method == 'paper'")
        yield (
            f"On smooth shapes, a stated [false-alarm rate](limits/calibration) of 1% per point is really up to "
            f"{rates['raw rate at 0.01'].max():.0%}, though at most {rates.rejections.max()} alarms in a run "
            "survive the correction for many tests."
        )


def _survives() -> Iterator[str]:
    for run in read_findings("hubs"):
        examples = f", such as {code(*run['survivors'][:3])}" if run["survivors"] else ""
        yield (
            f"With those hubs gone, [a calibrated test](limits/calibrated) rejects the manifold hypothesis at "
            f"{len(run['survivors']):,} tokens under every precision{examples}."
        )
        if run["survivors"]:
            yield "That supports the paper's conclusion, with evidence from other tokens."
    for run in read_findings("behaviour"):
        more = sum(row["p after Holm"] < 0.05 and row["effect"] > 0 for row in run["effects"])
        tests = len(run["effects"])
        yield f"Rejected tokens made the output [clearly less stable](limits/behaviour) in {more} of {tests} tests."


def _prompting() -> Iterator[str]:
    for run in read_findings("recovery"):
        yield (
            f"Among {run['tokens']:,} tokens of {plain(published.title(run['model']))}, the paper's Option 1 finds "
            f"{run['overlap']:.1%} of a token's ten nearest neighbours, which the paper does not claim to keep."
        )
    for run in read_findings("measurement"):
        reached = " and ".join(f"{share:.0%} on {plain(name)}" for name, share in run["reached"].items())
        yield f"[A better measurement](probing/measurements) finds {reached}."
