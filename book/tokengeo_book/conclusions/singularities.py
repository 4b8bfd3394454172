"""The conclusions of the gallery and of the study of the survivors. Each follows the figures that it is given."""

import pandas as pd

from tokengeo_book.page.words import counted, joined
from tokengeo_book.studies.gallery import NOTICED
from tokengeo_book.studies.planted import TELLS

SEES, SINGLES_OUT = 0.8, 0.65  # AUCs


def _the(names: pd.Series) -> str:
    return joined(f"the {name}" for name in names) or "none"


def best_count(table: pd.DataFrame) -> pd.Series:
    """The better of the two counting tests' AUCs, in each setting of the benchmark."""
    return table[["paper", "calibrated"]].max(axis=1)


def benchmark(table: pd.DataFrame) -> str:
    seen, matched = best_count(table) >= SEES, table.directions >= table["HADES, published"]
    return (
        f"The better of the two counting tests has an AUC of {SEES} or more in {seen.sum()} of the {len(table)} "
        f"settings, so counting {'sees' if seen.mean() > 0.5 else 'misses'} most of these crossings. The directions "
        f"have {table.directions.min():.2f} to {table.directions.max():.2f}, and reach HADES's published figure in "
        f"{matched.sum()}."
    )


def sightings(table: pd.DataFrame) -> str:
    """For one setting of the gallery."""
    sentences, singular = [], table[table.singular].round({"AUC": 2})  # as the figure shows it
    for name, rows in singular.groupby("instrument", sort=False):
        title = {"paper": "paper's test", "calibrated": "calibrated test"}.get(str(name), name)
        sentences.append(f"The {title} locates {_the(rows['shape'][rows.AUC >= SEES])}.")
    best = singular.groupby("shape", sort=False).AUC.max()
    missed = f"None of the three locates {_the(best.index[best < SEES])}." if (best < SEES).any() else ""
    return f"{' '.join(sentences)} {missed or 'So each singular shape is located by at least one.'}"


def false_flags(table: pd.DataFrame) -> str:
    smooth = table[~table.singular & (table.flagged >= NOTICED)]
    named = {name: _the(smooth["shape"][smooth.instrument == name].unique()) for name in table.instrument.unique()}
    return (
        f"Under some setting, the calibrated test flags {NOTICED:.0%} or more of {named['calibrated']}; the crossing "
        f"score, of {named['crossing score']}; and the paper's test, of {named['paper']}."
    )


def families(calibrated: float, crossing: float) -> str:
    return (
        f"The calibrated test {'singles' if calibrated >= SINGLES_OUT else 'does not single'} out the families, and "
        f"the crossing score {'does' if crossing >= SINGLES_OUT else 'does not'}."
        + " It ranks them below the other points."
        * (crossing < 1 - SINGLES_OUT)
    )


def fading(change: str, shapes: pd.DataFrame) -> str:
    """Whether this change tells the rejections of smooth shapes, which should go, from those of singular ones."""
    smooth, singular = shapes[~shapes.singular], shapes[shapes.singular]
    if smooth.empty or singular.empty:
        return f"**{change}:** too few shapes reject to tell."
    if smooth.goes.all():
        rule = "rejections that stay point to a singularity"
        rule += ", but those that go do not rule one out" if singular.goes.any() else ", and those that go to none"
    elif not singular.goes.any():
        rule = "rejections that go point to a smooth shape, but those that stay prove nothing"
    else:
        rule = "the check does not tell the two kinds apart"
    return (
        f"**{change}:** of the smooth shapes, the rejections go on {_the(smooth['shape'][smooth.goes])} and stay on "
        f"{_the(smooth['shape'][~smooth.goes])}. Of the singular ones, they go on "
        f"{_the(singular['shape'][singular.goes])} and stay on {_the(singular['shape'][~singular.goes])}. "
        f"So at this setting, {rule}."
    )


def grouping(survivors: int, in_families: int, control: int) -> str:
    if in_families <= survivors / 2:
        conclusion = "So no more than half of them come in groups."
    elif control > survivors / 2:
        conclusion = "That says nothing, since random tokens do so too."
    else:
        conclusion = "So most of them come in groups, and a group should be counted as one finding."
    return (
        f"Of the {counted(survivors, 'survivor')}, {in_families:,} are in families, against {control:,} of as many "
        f"random tokens. {conclusion}"
    )


def firmness(table: pd.DataFrame) -> str:
    """From the survivors that each change leaves in place. The last row is the control."""
    changes, control = table.iloc[:-1], table.iloc[-1]
    weakest = changes.loc[changes["still reject"].idxmin()]
    holds = (changes["still reject"] >= changes["no longer reject"]).all()
    return (
        f"The fewest, {weakest['still reject']:,}, still reject with {weakest.change}, against "
        f"{control['still reject']:,} with {control.change}. "
        + (
            "Most of those that are left to test hold under every change."
            if holds
            else "So the list depends on these choices: under some change, most of those left to test stop rejecting."
        )
    )


def smooth_model(table: pd.DataFrame) -> str:
    """The first row is the real embedding, and the second the single Gaussian."""
    real, control, mixtures = table.rejections.iloc[0], table.rejections.iloc[1], table.iloc[2:]
    found = (
        f"The real tokens give {counted(real, 'rejection')}, the smooth mixtures up to "
        f"{mixtures.rejections.max():,}, and one Gaussian with no clusters {control:,}."
    )
    if control >= real / 10:
        return f"{found} The single Gaussian is not far enough below the real tokens, so this comparison cannot tell."
    if len(as_often := mixtures[mixtures.rejections >= real]):
        own, others = as_often["share of survivors' twins"], as_often["share of other twins"]
        same_places = ((own > 0) & (own >= 5 * others)).any()
        return (
            f"{found} So a smooth model can reject as often, {'and' if same_places else 'but not'} at the same places."
        )
    if mixtures.rejections.max() >= real / 10:
        return f"{found} So smooth clusters do cause rejections, but none of these models has as many."
    return f"{found} So these smooth models come nowhere near."


def places(table: pd.DataFrame) -> str:
    """Where the mixture with the most rejections has them, beside the real embedding in the first row."""
    real, most = table.iloc[0], table.iloc[1:].sort_values("rejections").iloc[-1]
    if not (real.rejections and most.rejections):
        return "There are too few rejections to say where they lie."
    own, others = most["share of survivors' twins"], most["share of other twins"]
    return (
        f"In the mixture that rejects most, the slope rises at {most['share that are rises']:.0%} of the rejections, "
        f"and {most['share in families']:.0%} are in families, against {real['share that are rises']:.0%} and "
        f"{real['share in families']:.0%} for the real tokens. Of the survivors' twins {own:.1%} reject, and of the "
        f"other twins {others:.2%}."
    )


def smoothed(members: int, rejecting: int, control: int) -> str:
    found = (
        f"With each family replaced by a smooth blob, {rejecting / members:.0%} of its members still reject, against "
        f"{control / members:.0%} in random groups."
    )
    if control >= members / 10:
        return f"{found} Since those reject too, this tells us nothing."
    verb = "is" if rejecting >= members / 4 else "is seldom"
    return f"{found} So a smooth cluster {verb} enough to cause such a rejection."


def crossings(table: pd.DataFrame) -> str:
    """From a row for each family and instrument."""
    if table.empty:
        return "No family is large enough to search for a crossing."
    able, tried = table.family[table["AUC, with noise"] >= TELLS].nunique(), table.family.nunique()
    like, unlike = (table.family[table.reading == word].nunique() for word in ("like a crossing", "no such crossing"))
    apart = table.family[table["AUC, Gaussian"] >= TELLS].nunique()
    control = (
        f"We can tell a planted crossing from a flat disk in {able or 'none'} of the {tried} largest families, and "
        f"from a smooth blob in {apart or 'none'}."
    )
    if not like + unlike:
        return (
            f"{control} No real family is clearly like a crossing or clearly unlike one: so few points, spread over so "
            "many dimensions, cannot tell."
        )
    return (
        f"{control} Of the real families, {like or 'none'} {'look' if like > 1 else 'looks'} like a crossing, and such "
        f"a crossing is ruled out in {unlike or 'none'}."
    )


def unsteadiness(effects: pd.DataFrame) -> str:
    """What `behaviour.effects` shows, for each test's tokens apart, since the two lists need not behave alike."""
    sentences = []
    for method, rows in effects.groupby("method", sort=False):
        higher, lower = ((rows.reading == word).sum() for word in ("higher", "lower"))
        of_all = f"of {len(rows)} measures"
        if higher and lower:
            outcome = f"unsettle the model more than their controls on {higher} {of_all}, and less on {lower}"
        elif higher:
            outcome = f"unsettle the model more than their controls on {higher} {of_all}, as the paper expects"
        elif lower:
            outcome = f"unsettle the model less than their controls on {lower} {of_all}, and clearly more on none"
        elif (rows.reading == "much the same").all():
            outcome = "unsettle the model about as much as their controls do"
        else:
            outcome = "show no clear difference from their controls, though one is not ruled out"
        test = "the paper's test" if method == "paper" else "our own test"
        reach = f"the data allow {rows.low.min():+.2f} to {rows.high.max():+.2f} standard deviations"
        sentences.append(f"The tokens that {test} rejects {outcome}: {reach}.")
    return " ".join(sentences)
