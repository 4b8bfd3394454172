"""The conclusions of the chapters on probing. Each takes its wording from its figures."""

from typing import Any

import pandas as pd

from tokengeo_book import published
from tokengeo_book.page.words import counted, joined, plain
from tokengeo_book.studies.homology import LONG

FEATURES = ["clusters", "loops", "voids"]


def loops(circle: int, eight: int, control: int) -> str:
    found = (
        f"The circle comes back with {counted(circle, 'loop')}, the figure of eight with {eight}, "
        f"and the scrambled control with {control or 'none'}."
    )
    if control:
        return f"{found} Since the control has a loop too, this run cannot tell."
    if (circle, eight) == (1, 2):
        return f"{found} So one of the paper's own options does copy these shapes through a real model."
    return f"{found} So in this run Option 3 does not bring both shapes back."


def _as_planted(found: pd.DataFrame) -> pd.Series:
    truth = found[found.reading == "planted"].set_index("shape")[FEATURES]
    return (found[FEATURES] == truth.loc[found["shape"]].to_numpy()).all(axis=1)


def counts_by_reading(found: pd.DataFrame) -> pd.DataFrame:
    ticks = (_as_planted(found) & (found.reading != "planted")).map({True: " ✓", False: ""})
    entries = found[FEATURES].astype(str).agg(", ".join, axis=1) + ticks
    return found.assign(entry=entries).pivot_table("entry", "shape", "reading", "first", sort=False).reset_index()


def shapes_back(found: pd.DataFrame) -> str:
    right = _as_planted(found).groupby(found.reading, sort=False).sum()
    total, control = right.pop("planted"), right.pop("control")
    counts = joined(f"{count} under {name}" for name, count in right.items())
    return (
        f"Of the {total} shapes, all three counts are right for {counts}. They are right for {control} in the control."
    )


def dimension_is_weak(found: pd.DataFrame) -> str:
    """Whether the paper's options can get the dimension right, to within a quarter, while they get a count wrong."""
    truth = found[found.reading == "planted"].set_index("shape").dimension
    close = (found.dimension / truth[found["shape"]].to_numpy()).between(0.75, 1.25)
    options = found.reading.str.startswith("Option")
    said = (
        "By our greedy shortcut, the options come within a quarter of the planted column in "
        f"{close[options].sum()} of {options.sum()} cases."
    )
    if misled := (close & options & ~_as_planted(found)).sum():
        return (
            f"{said} In {misled} of those a count above is wrong, so a matching "
            "dimension does not show a faithful copy."
        )
    return f"{said} In none of those is a count above wrong."


def bound(shape: str, least: int, below: float, above: float) -> str:
    said = (
        f"The {shape} collides in {below:.0%} of the choices of {least - 1} "
        f"readings, and in {above:.0%} of those of {least}"
    )
    if above < below / 4:
        return f"{said}: a sharp drop, just at its bound."
    return f"{said}, so its bound marks no sharp change."


def suspects(variants: pd.DataFrame) -> str:
    """What restores the circle's one piece and one loop, with all of Option 1's positions."""
    whole = variants.assign(whole=(variants.clusters == 1) & (variants.loops == 1))
    kept = whole.set_index(["m", "feedback", "probabilities"]).whole
    longest = kept[variants.m.max()]
    if longest["token", "sorted"]:
        return "Option 1 keeps the loop here, so there is nothing to explain."
    mends = {"Leaving out the sorting": ("token", "unsorted"), "Leaving out the choice": ("expected", "sorted")}
    mends["Leaving out both"] = ("expected", "unsorted")
    said = [f"{name} {'brings the loop back' if longest[key] else 'does not help'}." for name, key in mends.items()]
    if kept[1, "token", "sorted"]:
        said.append("Yet the first three sorted probabilities alone keep it, so it is lost along the response.")
    return " ".join(said)


def cut_or_stretched(zoom: pd.DataFrame) -> str:
    said = []
    for (feedback, m), rows in zoom.groupby(["feedback", "m"], sort=False):
        left = rows["longest step"].iloc[-1] / rows["longest step"].iloc[0]
        if left < 0.1:
            meaning = "it is only **stretched**"
        elif feedback == "token":
            meaning = "the choice has **cut** it"
        else:  # nothing in this process can jump
            meaning = "though smooth on paper, it is **too steep to follow**: the longer the response, the steeper"
        how = "a chosen token" if feedback == "token" else "the expected point"
        said.append(f"With {how} and m = {m}, {left:.1%} of the step is left, so {meaning}.")
    return " ".join(said)


def families(table: pd.DataFrame) -> str:
    if table.empty:
        return "This vocabulary lacks a member of each family."
    order, loop = (
        table.pivot_table(name, "family", "space", sort=False) for name in ("share in order", "longest loop")
    )
    means = order.mean()
    kept = joined(f"{means[name]:.0%} under {name}" for name in means.index.drop(["embedding", "control"]))
    said = (
        f"On average {means['embedding']:.0%} of a family is in order in the embedding, against "
        f"{means['control']:.0%} of random tokens. The share is {kept}."
    )
    looped = loop.index[(loop.embedding > LONG) & (loop.control <= LONG)]
    if looped.empty:
        return f"{said} No family has a long bar in the embedding itself, so there is no loop for a probe to recover."
    back = [
        f"the {name} under {space}"
        for name in looped
        for space in loop.columns.drop(["embedding", "control"])
        if loop.loc[name, space] > LONG
    ]
    return f"{said} The embedding has a long bar for the {joined(looped)}. It comes back for {joined(back) or 'none'}."


def models_table(scores: pd.DataFrame) -> pd.DataFrame:
    table = scores.assign(model=scores.model.map(published.title)).drop(columns=["revision", "widest spread"])
    return table.rename(columns=lambda name: name.removeprefix("overlap, ").replace("latent dimension", "D"))


def across(scores: pd.DataFrame) -> str:
    """Against the aims: the latent dimension within 1%, over half of the neighbours, and at best 80%."""
    names = scores.model.map(published.title).map(plain)
    off = (scores.found / scores["latent dimension"] - 1).abs().max()
    said = [f"The latent dimension is {'always' if off <= 0.01 else 'not always'} found to within 1%."]
    best = scores.overlap.max()
    said.append(
        f"Our goal for the overlap was 80%, and the best, {best:.0%}, {'meets' if best >= 0.8 else 'misses'} it."
    )
    for name, row in zip(names, scores.to_dict("records")):
        if row["overlap"] < 0.5:
            rest = scores["widest spread"][scores.overlap >= 0.5].max()
            said.append(f"**On {name} our guess fails**, with {row['overlap']:.0%}.")
            if row["widest spread"] > rest:
                said.append(
                    f"Its embedding is the most lopsided: its widest direction has {row['widest spread']:.0f} times "
                    f"the spread of its median one, against at most {rest:.0f} in the others. We know no way to see "
                    "that from the answers, so on a closed model, trust the dimension more than the neighbours."
                )
    return " ".join(said)


def dimensions(run: dict[str, Any]) -> str:
    rho, medians = run["ρ"], run["medians"]
    true, found, both = run["hubs"]
    return (
        f"The median dimension is {medians['weights']:.1f} from the weights and {medians['prompts']:.1f} from prompts. "
        f"Spearman's ρ between the two is {rho:.2f}, and {run['ρ, shuffled']:z.2f} with the tokens shuffled, so "
        "prompts "
        f"{'order the tokens much as the weights do' if rho > 0.8 else 'do not give the order of the weights'}. "
        f"The weights have {counted(true, 'hub')} and the recovered space has {found:,}, with {both:,} in common."
    )


def rejections(test: str, true: int, found: int, both: int, chance: float) -> str:
    name = "The paper's test" if test == "paper" else "The calibrated test"
    if not true:
        return f"{name} has no list to recover."
    if both <= max(1, 10 * chance):
        return f"{name} does not carry over: {both:,} of its {counted(true, 'token')} reject in both."
    extent = "largely" if min(both / true, both / found) > 0.8 else "in part"
    return (
        f"{name} carries over {extent}: prompts find {both / true:.0%} of its tokens, "
        f"and {both / found:.0%} of those that they find are on the true list."
    )


def measurements(table: pd.DataFrame) -> str:
    rows = table.set_index("measurement")
    tried, controls = rows[:-2], rows[-2:]
    earned = tried.index[tried["overlap low"] > controls["overlap high"].max()]
    ordered = tried.index[tried["ρ"] > 0.8]
    return (
        f"The best is {tried.overlap.idxmax()}, with {tried.overlap.max():.0%} of the neighbours. "
        f"Those that clearly beat both controls are {joined(earned) or 'none'}. "
        f'Our aim for `"whitened"` was 50%, which it {"reaches" if tried.overlap["whitened"] >= 0.5 else "misses"}. '
        "A ρ over 0.8, high enough for a slope to stand in for the embedding's, "
        f"is reached by {joined(ordered) or 'none'}."
    )
