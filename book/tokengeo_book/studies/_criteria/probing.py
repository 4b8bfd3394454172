"""The probing paper's Section 4.

Each figure's criterion takes the tokens' `fiber` and `base` dimensions, with three more columns: `probed`, and the
same slope in two control spaces, `scrambled` and `perfect`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tokengeo.bounds import probing_bound
from tokengeo_book.studies._evidence import FEWEST, SAME_CHANCE, chance_of_larger, reading
from tokengeo_book.studies.prompts import slope_at_each

from . import Check, Trial

FACTOR = 2  # slopes match if neither is more than this many times the other
SPACES = {"probed": "", "scrambled": "with scrambled coordinates, ", "perfect": "with the embedding as the probe, "}


def with_controls(
    dimension: pd.DataFrame, embedding: np.ndarray, probed: np.ndarray, ranks: tuple[int, int], seed: int = 0
) -> pd.DataFrame:
    """Scrambling shuffles each coordinate among the tokens. A perfect probe returns the embedding itself."""
    scrambled = np.random.default_rng(seed).permuted(probed, axis=0)
    return dimension.assign(scrambled=slope_at_each(scrambled, ranks), perfect=slope_at_each(embedding, ranks))


def _in_each_space(dimension: pd.DataFrame, check: Callable[[pd.Series], Check]) -> Trial:
    checks = []
    for space, opening in SPACES.items():
        found = check(dimension[space])
        checks.append(Check(found.passed, opening + found.found if opening else _capitalised(found.found)))
    return Trial(*checks)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def slopes_match(one: np.ndarray | float, other: np.ndarray) -> np.ndarray:
    return (one < FACTOR * other) & (other < FACTOR * one)


def _all(passes: list[bool | None]) -> bool | None:
    return False if False in passes else None if None in passes else True


def _lower(group: pd.Series, others: pd.Series) -> tuple[bool | None, str]:
    chance, low, high = chance_of_larger(others.dropna().to_numpy(), group.dropna().to_numpy())
    passed = {"higher": True, "inconclusive": None}.get(reading(low - 0.5, high - 0.5, SAME_CHANCE), False)
    return passed, f"{chance:.2f} ({low:.2f} to {high:.2f})"


def condition(d: float, latent: int, context: int) -> Trial:
    """Option 1's 30 tokens meet Theorem 1's bound. One token must not."""
    thirty, one = (probing_bound(d, m, ell=3, latent=latent, context=context) for m in (30, 1))
    return Trial(
        Check(thirty.holds, f"With d = {d:.0f} the bound needs {thirty.min_m} response tokens, and Option 1 has 30."),
        Check(one.holds, f"one response token gives 3 readings, where more than {2 * d:.0f} are needed."),
    )


def groups_told_apart(dimension: pd.DataFrame, slopes: pd.DataFrame, groups: Mapping[str, np.ndarray]) -> Trial:
    """Figure 2: under every option, tokens of base dimension under 5 come out lower than random ones."""
    (random_name, random), (low_name, low) = groups.items()
    options = {
        name: _lower(rows.dimension[rows.group == low_name], rows.dimension[rows.group == random_name])
        for name, rows in slopes[slopes.source.str.startswith("Option")].groupby("source")
    }
    chances = "; ".join(f"{name}, {text}" for name, (_, text) in options.items())
    found = f"The chance that a low token comes out under a random one: {chances}."
    passed = _all([passed for passed, _ in options.values()])
    if passed is None:
        unclear = " and ".join(str(name) for name, (met, _) in options.items() if met is None)
        found += f" One half is within the interval of {unclear}."
    if (truly_low := (dimension.base[low] <= 5).sum()) < len(low):  # a record rounds 4.9996 to 5
        median = dimension.base[low].median()
        passed = None
        found = f"Only {truly_low} of the {len(low)} low tokens are under 5; the median is {median:.1f}. {found}"

    def control(slope: pd.Series) -> Check:
        passed, text = _lower(slope[low], slope[random])
        return Check(passed, f"the chance is {text}.")

    controls = _in_each_space(dimension, control)
    return Trial(Check(passed, found), controls.control, controls.ideal)


def curves_match(dimension: pd.DataFrame, token_id: int) -> Trial:
    """Figure 3: the probed slope matches the base slope, for this token and for most others."""

    def check(slope: pd.Series) -> Check:
        matches = pd.Series(slopes_match(slope.to_numpy(), dimension.base.to_numpy()), dimension.index)
        found = f"the token's slope is {slope[token_id]:.1f}, against a base slope of {dimension.base[token_id]:.1f}."
        passed = bool(matches[token_id] and matches.mean() > 0.5)
        return Check(passed, f"{found} The two match at {matches.mean():.0%} of the tokens.")

    return _in_each_space(dimension, check)


def on_the_base(slope: pd.Series, base: pd.Series) -> float:
    return slope.between(*base.quantile([0.05, 0.95])).mean()


def histograms_match(dimension: pd.DataFrame) -> Trial:
    """Figure 4: the median probed dimension matches the median base dimension."""
    base, fiber = dimension.base.median(), dimension.fiber.median()

    def check(slope: pd.Series) -> Check:
        median = slope.median()
        found = f"the median is {median:,.1f}, against {base:,.1f} (base) and {fiber:,.1f} (fiber)."
        shared = f"Of the tokens, {on_the_base(slope, dimension.base):.0%} lie within the base's middle 90%."
        return Check(bool(slopes_match(median, base)), f"{found} {shared}")

    return _in_each_space(dimension, check)


def isolated_are_lower(dimension: pd.DataFrame) -> Trial:
    """Figure 5: tokens under 1, in the fiber and in the base alike, have a lower probed dimension than the others."""
    under_1 = {name: dimension[name] < 1 for name in ("fiber", "base")}
    groups = {name: isolated for name, isolated in under_1.items() if isolated.sum() >= FEWEST}
    sizes = " and ".join(f"{isolated.sum():,} in the {name}" for name, isolated in under_1.items())
    if not groups:
        return Trial(Check(None, f"Too few tokens are under 1: {sizes}."), None)

    def check(slope: pd.Series) -> Check:
        found = {name: _lower(slope[isolated], slope[~isolated]) for name, isolated in groups.items()}
        chances = " and ".join(f"{text} in the {name}" for name, (_, text) in found.items())
        passed = _all([passed for passed, _ in found.values()])
        return Check(passed, f"the chance that an isolated token comes out lower is {chances}.")

    trial = _in_each_space(dimension, check)
    passed, found = trial.result.passed, f"Tokens under 1: {sizes}. {trial.result.found}"
    if passed and len(groups) < len(under_1):
        passed, found = None, f"{found} That half is as the paper says, and the other has too few tokens to judge."
    return replace(trial, result=Check(passed, found))
