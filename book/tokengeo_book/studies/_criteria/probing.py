"""The probing paper's Section 4, judged by counting. `scores` and `dimension` are the tables of `section4`."""

from collections.abc import Callable

import pandas as pd

from tokengeo.bounds import probing_bound
from tokengeo_book.studies._evidence import FEWEST, SAME_CHANCE, chance_of_larger, reading
from tokengeo_book.studies.section4 import COUNTED, NOISE, SCRAMBLED

from . import Check, Trial

FACTOR = 2  # slopes match if neither is more than this many times the other
LEAST_RHO = 0.3


def condition(d: float, latent: int, context: int) -> Trial:
    """Option 1's 30 tokens meet Theorem 1's bound. One token must not."""
    thirty, one = (probing_bound(d, m, ell=3, latent=latent, context=context) for m in (30, 1))
    return Trial(
        Check(thirty.holds, f"With d = {d:.0f} the bound needs {thirty.min_m} response tokens, and Option 1 has 30."),
        Check(one.holds, f"one response token gives 3 readings, where more than {2 * d:.0f} are needed."),
    )


def _in_each_space(check: Callable[[str], Check]) -> Trial:
    return Trial(*map(check, (COUNTED, SCRAMBLED, "embedding")))


def _is_lower(chance: float, low: float, high: float) -> Check:
    passed = {"higher": True, "inconclusive": None}.get(reading(low - 0.5, high - 0.5, SAME_CHANCE), False)
    return Check(passed, f"AUC {chance:.2f} ({low:.2f} to {high:.2f}).")


def groups_told_apart(scores: pd.DataFrame) -> Trial:
    """Figure 2: under every option, low tokens come out lower than random ones."""

    def check(space: str) -> Check:
        return _is_lower(*scores.loc[space, ["AUC", "AUC low", "AUC high"]])

    options = {option: check(f"counted, Option {option}") for option in (1, 2, 3)}
    passes = [each.passed for each in options.values()]
    found = " ".join(f"Option {option}: {each.found}" for option, each in options.items())
    controls = _in_each_space(check)
    return Trial(
        Check(False if False in passes else None if None in passes else True, found), controls.control, controls.ideal
    )


def dimensions_match(scores: pd.DataFrame) -> Trial:
    """Figure 4. A match of medians is dropped where scrambled coordinates have one too."""
    true, noise = scores["median"]["embedding"], scores["median"][NOISE]

    def by_median(space: str) -> Check:
        median = scores["median"][space]
        found = f"Median {median:.1f}, against {true:.1f} in the embedding and {noise:.1f} from noise alone."
        return Check(bool(1 / FACTOR < median / true < FACTOR), found)

    def by_token(space: str) -> Check:
        rho, low, high = scores.loc[space, ["ρ", "ρ low", "ρ high"]]
        return Check(bool(low > LEAST_RHO), f"ρ is {rho:.2f} ({low:.2f} to {high:.2f}). {by_median(space).found}")

    return _in_each_space(by_token if by_median(SCRAMBLED).passed else by_median)


def isolated_are_lower(dimension: pd.DataFrame) -> Trial:
    """Figure 5: tokens under 1 in the whole embedding have a lower probed dimension than the others."""
    isolated = dimension["whole embedding"] < 1
    if isolated.sum() < FEWEST:
        return Trial(Check(None, f"Without the clump, {isolated.sum()} tokens are under 1, which is too few."), None)

    def check(space: str) -> Check:
        return _is_lower(
            *chance_of_larger(*(dimension[space][group].dropna().to_numpy() for group in (~isolated, isolated)))
        )

    return _in_each_space(check)
