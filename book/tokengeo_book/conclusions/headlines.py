"""The opening page's answers. Each is written only if its study ran, from that study's figures and its control."""

from collections.abc import Iterator

import pandas as pd

from tokengeo_book import published
from tokengeo_book.findings import read_findings
from tokengeo_book.page.words import code, counted, plain

from . import prompting, singularities


def paragraphs() -> list[str]:
    answers = {
        "Do the published numbers come out again?": _published(),
        "Does the list of unusual tokens hold still?": _rounding(),
        "What makes the counts bend?": _hubs(),
        "Is anything left without those popular tokens?": _survivors(),
        "Does a bend show a pinch or a crossing?": _gallery(),
        "Then what are the tokens that are left?": _families(),
        "Do such tokens unsettle the model?": _behaviour(),
        "Can prompting copy a shape?": _planted(),
        "How much of the real tokens does it recover?": _option_1(),
        "Can other prompts do better?": _columns(),
    }
    return [
        f"**{question}** {' '.join(answer) or 'This build has not run that study yet.'}"
        for question, answer in answers.items()
    ]


def _name(finding: dict) -> str:
    return plain(published.title(finding["model"]))


def _published() -> Iterator[str]:
    for run in read_findings("fibertest"):
        summary, printed = run["summary"], published.table1_row(run["summary"]["model"])
        if printed:
            yield (
                f"On {_name(run)} the manifold paper's test finds {summary['manifold_rejects']:,} bends, at "
                f"{summary['manifold_tokens']:,} of the {summary['tokens']:,} tokens, and "
                f"[the paper reports](manifold/tables) {printed['manifold_rejects']:,}. For comparison, "
                f"with one setting slightly changed, the test finds {run['control']['summary']['manifold_rejects']:,}. "
                "The paper also measures how steep the lines are, and those figures "
                f"{'come' if published.quartiles_agree(summary) else 'do not come'} out again."
            )


def _rounding() -> Iterator[str]:
    for run in read_findings("rounding"):
        yield (
            f"The paper's list comes out only if {_name(run)}'s coordinates are rounded in one way. "
            f"[Leave them unrounded](limits/sensitivity), which moves a typical distance by {run['moved']:.3%}, "
            f"and {run['kept']:,} of its {counted(run['listed'], 'token')} "
            f"{'stays' if run['kept'] == 1 else 'stay'} on the list."
        )


def _hubs() -> Iterator[str]:
    for run in read_findings("hubs"):
        counts = pd.DataFrame(run["effects"]).set_index(["method", "removed"])["tokens rejecting"]["paper"]
        yield (
            f"On the unrounded points the paper's test picks out {counted(counts['nothing'], 'token')}. Take away the "
            f"{counted(run['top'], 'token')} that are most often [other tokens' neighbours](limits/hubs), and it "
            f"picks out {counts['hubs']:,}. Take away as many at random instead, and it picks out {counts['random']:,}."
        )


def _survivors() -> Iterator[str]:
    for run in read_findings("hubs"):
        examples = f", such as {code(*run['survivors'][:3])}" if run["survivors"] else ""
        yield (
            "[A second test, of our own,](limits/calibrated) still picks out "
            f"[{counted(len(run['survivors']), 'token')}](the-survivors) however the coordinates are rounded{examples}."
        )
        for nulls in read_findings("nulls"):
            rates = pd.DataFrame(nulls["rates"]).query("method == 'calibrated'")
            yield f"On {len(rates)} simple smooth shapes it picks out {counted(rates.rejections.sum(), 'point')}."
        yield "Its promise about false alarms holds only where each ball has one nearly flat, evenly filled piece."


def _gallery() -> Iterator[str]:
    for run in read_findings("gallery"):
        rejected, table = run["mixture"]["rejected"], pd.DataFrame(run["benchmark"])
        counting = singularities.best_count(table).median()
        yield (
            f"{'Not by itself.' if rejected else 'Our trial gave no false alarm.'} In [a smooth cloud with clusters]"
            f"(limits/gallery), which has neither, the second test picks out {rejected:,} of "
            f"{counted(run['mixture']['points'], 'point')}. Where two shapes really cross, counting "
            f"{'can notice' if counting >= singularities.SEES else 'tends to miss it'}: it typically ranks a point "
            f"at a crossing or a rim above an ordinary one {counting:.0%} of the time, where a guess scores 50%. The "
            f"neighbours' directions score {table.directions.median():.0%}, by a rule that we chose on those shapes."
        )


def _families() -> Iterator[str]:
    for run in read_findings("survivors"):
        grouped, smooth = run["grouped"], pd.DataFrame(run["smooth"])
        if not (total := grouped["survivors"]):
            yield "There are none to study."
            continue
        yield (
            f"On the unrounded points there are {total:,}, and {grouped['in_families'] / total:.0%} of them fall into "
            f"[small families of near neighbours](limits/survivors), against {grouped['control'] / total:.0%} of "
            f"random tokens. In a {'' if run['full'] else 'recorded '}run we also fitted smooth mixtures of clusters "
            f"to {_name({'model': run['modelled']})}'s tokens, and tested those."
        )
        yield singularities.smooth_model(smooth)
        if run["direct"]["members"]:
            yield f"Having seen that, we tried a more direct way. {singularities.smoothed(**run['direct'])}"
        yield singularities.crossings(pd.DataFrame(run["readings"]))


def _behaviour() -> Iterator[str]:
    for run in read_findings("behaviour"):
        effects = pd.DataFrame(run["effects"])
        if len(effects):
            yield "The manifold paper expects so. We [compared them with similar tokens](limits/behaviour)."
            yield singularities.unsteadiness(effects)
            if effects.controls[effects.measure == "variety"].mean() > 0.9:
                yield "One of our measures is near its ceiling, and could hardly have risen."
    for run in read_findings("trends"):
        trends = pd.DataFrame(run["trends"])
        yield (
            f"The paper also expects more unsteadiness where a token's line is steeper. Of {len(trends)} measures, "
            f"{(trends.low > 0).sum()} go that way and {(trends.high < 0).sum()} the other way."
        )


def _planted() -> Iterator[str]:
    for run in read_findings("planted"):
        yield (
            f"We [planted a circle and a figure of eight](probing/planted) among {_name(run)}'s tokens, and read them "
            f"with the probing paper's Option 3. {prompting.loops(*run['loops'])}"
        )


def _option_1() -> Iterator[str]:
    runs = read_findings("option 1")
    for run in runs:
        overlap = {row["space"]: row["overlap"] for row in run["scores"]}
        yield (
            f"Among [{run['probed']:,} tokens of {_name(run)}]({run['page']}), the paper's Option 1 with "
            f"{run['repeats']} repeats finds {overlap['counted, Option 1']:.1%} of a token's ten nearest neighbours. "
            f"Our greedy shortcut finds {overlap['greedy, Option 1']:.1%}, and scrambled answers "
            f"{overlap['counted, scrambled']:.1%}."
        )
    if runs:
        yield "That paper does not claim to keep neighbours. The scorecard below has what it does claim."


def _columns() -> Iterator[str]:
    for run in read_findings("columns"):
        scores = pd.DataFrame(run["scores"])
        yield (
            f"[Another method](probing/columns) needs every probability that a model gives. With {run['prompts']:,} "
            f"prompts it finds from {scores.overlap.min():.0%} to {scores.overlap.max():.0%} of the neighbours, in "
            f"{'recorded ' * run['recorded']}runs on {len(scores)} models, where naming the same ten finds at most "
            f"{scores['overlap, same ten'].max():.0%}. We also ran the tests on what it recovers of {_name(run)}."
        )
        yield from (prompting.rejections(*row.values()) for row in run["tests"])
