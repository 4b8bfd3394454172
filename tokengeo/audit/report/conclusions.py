"""Whether the report's findings hold under its checks, and what the paper's method makes of the same points."""

from collections.abc import Callable

from tokengeo.audit import wording
from tokengeo.audit.token_sentences import with_causes
from tokengeo.audit.wording import short_number
from tokengeo.data.result import ResultData

from .robustness import OTHER_METRIC, Checks, Trial

GRADES = {0.75: "holds", 0.25: "holds only in part", 0: "does not hold"}  # by the share that a check keeps
BY_METRIC = {"euclidean": "by Euclidean distance", "angle": "by angle"}
SAME_DIMENSION = 1.2  # as a ratio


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
            f"Of {tried:,} tested again, the test rejects {figures(run, _rejections)}. Of "
            f"{checks.featureless.tried:,} points of each random cloud it rejects {figures(controls, _rejections)}, "
            f"where the real rate would give {expected:.0f}."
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
    return f"{said} Its median dimension is {wording.dimension(facts.fiber_median, facts)}."
