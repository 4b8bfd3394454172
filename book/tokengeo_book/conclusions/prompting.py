"""The conclusions of the chapters on probing. Each takes its wording from its figures."""

from typing import Any

import pandas as pd

from tokengeo_book import published
from tokengeo_book.page.words import counted, joined, plain
from tokengeo_book.studies._criteria.probing import on_the_base, slopes_match
from tokengeo_book.studies._evidence import FEWEST, chance_of_larger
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
        "The paper's options come within a quarter of the planted column in "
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


def check(pairs: pd.DataFrame) -> str:
    """Of a record, against a few tokens that were probed again."""
    said = (
        f"To check the record, this build probed the ends of {len(pairs)} of its "
        f"distances again, and {pairs.agrees.sum()} "
        f"came out within 1%. With the ends mismatched, {pairs.control.sum()} did."
    )
    if pairs.agrees.mean() > 0.5 > pairs.control.mean():
        return said + " (Rounding can change a response where two tokens are all but tied.)" * (not pairs.agrees.all())
    return f"{said} **So the record is not confirmed.** Make it again before you lean on this page."


def openings(share: float, without_prefix: float | None = None) -> str:
    """A model that begins every response alike has hardly read the token."""
    said = f"Of 200 random tokens, {share:.0%} share the commonest first token of a response"
    said += "." if without_prefix is None else f", against {without_prefix:.0%} with no prefix."
    if share < 0.9:
        return f"{said} So the responses do depend on the token."
    return f"{said} **So this trial is hardly fair to the method.** Try the model's start token as the `prefix`."


def without_the_clump(dimension: pd.DataFrame, slopes: pd.DataFrame) -> str:
    """Figure 2 again, since tokens with one and the same vector must get one and the same response."""
    slopes = slopes.assign(in_clump=dimension.in_clump[slopes.token_id].to_numpy())
    random, low = (rows for _, rows in slopes[slopes.source.str.startswith("Option")].groupby("group", sort=False))
    central, size = low[low.in_clump].token_id.nunique(), low.token_id.nunique()
    if not central or size - central < FEWEST:
        return f"{central} of the {size} low tokens are in the clump."
    chances = {
        option: chance_of_larger(random.dimension[random.source == option].to_numpy(), rows.dimension.to_numpy())
        for option, rows in low[~low.in_clump].groupby("source")
    }
    holding = [option for option, (_, least, _) in chances.items() if least > 0.5]
    figures = joined(f"{chance:.2f}" for chance, *_ in chances.values())
    ending = (
        "So the difference is not the clump's alone"
        if len(holding) == 3
        else f"The difference then holds for {joined(holding) or 'no option'}"
    )
    return (
        f"{central} of the {size} low tokens are in the clump, whose tokens "
        "are so alike that their responses can hardly "
        f"differ. The criterion does not allow for that. Without them the three chances are {figures}. {ending}."
    )


def histograms(dimension: pd.DataFrame) -> str:
    """Two medians can be near while the histograms have little in common."""
    probed, perfect = (on_the_base(dimension[name], dimension.base) for name in ("probed", "perfect"))
    if probed > 0.5:
        meaning = "The histograms largely coincide."
    else:
        meaning = "**Only the medians are near: the histograms do not coincide.**"
        if perfect <= 0.5:
            meaning += " But nor does a perfect probe's, at our ranks, so that is no evidence against prompting."
    return f"{meaning} We added the share within the base's middle 90% after seeing Pythia-70m's figure."


def spans(probed: float, bases: pd.Series) -> str:
    """Figure 4's criterion, had the base been fitted over other ranks."""
    met = slopes_match(probed, bases)
    said = (
        f"Fitted out to {joined(map(str, bases.index))} times the step's rank, the median base dimension of 100 "
        f"tokens is {joined(f'{base:.1f}' for base in bases)}."
    )
    if met.all() or not met.any():
        return f"{said} The probed median matches {'all' if met.all() else 'none'} of these."
    matching = joined(f"{base:.1f}" for base in bases[met])
    return f"{said} The probed median matches only {matching}, **so this outcome hangs on our choice of ranks.**"


def levelling(lengths: pd.DataFrame) -> str:
    before, last = lengths["median dimension"].iloc[-2:]
    if abs(last / before - 1) < 0.1:
        return "It levels off, as the dimension of a faithful copy would."
    return (
        f"It {'is still rising' if last > before else 'falls'}, by {abs(last / before - 1):.0%} in the last step, "
        "where a faithful copy's would level off. "
        "So how near it comes to the base dimension depends on the choice of 30."
    )


def isolated(dimension: pd.DataFrame) -> str:
    under_1 = dimension[(dimension.fiber < 1) | (dimension.base < 1)]
    if under_1.empty:
        return ""
    said = f"Of the {counted(len(under_1), 'isolated token')}, {under_1.in_clump.sum():,} are in the clump."
    if under_1.in_clump.mean() < 0.9:
        return said
    return (
        f"{said} So this figure is about that one clump, and the empty space around it, and not about scattered tokens."
    )


def token_by_token(table: pd.DataFrame) -> str:
    """`table` has Option 1, and then the two controls."""
    first, shuffled, same_ten = (row for _, row in table.iterrows())
    more = "more" if first["overlap low"] > shuffled["overlap high"] else "no more"
    said = f"Option 1 finds {more} true neighbours than shuffled responses, and misses {1 - first.overlap:.0%} of them."
    if same_ten.overlap > first.overlap:
        said += " A guess that knows the most frequent neighbours, and looks at no response, does better."
    if first["ρ low"] <= 0:
        return f"{said} A higher probed dimension is no sign of a higher true one."
    return (
        f"{said} A higher probed dimension is {'a' if first['ρ'] > 0.3 else 'only a faint'} sign of a higher true one."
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
