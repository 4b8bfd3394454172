"""From the tokens that a caller names to the rows that are tested."""

import warnings

import numpy as np

from tokengeo.core.selection import Selection
from tokengeo.core.support.checks import check_choice, check_count, first_few
from tokengeo.core.support.samples import seeded_sample
from tokengeo.data.cloud import Cloud
from tokengeo.data.vocabulary import Tokens


def excludes_hubs(exclude: Tokens, keep_hubs: bool) -> tuple[bool, Tokens]:
    """Whether the clump goes, and which other tokens do. Alone, `"hubs"` means the clump; in a list it is a token."""
    check_choice("keep_hubs", keep_hubs, (False, True))
    if not (isinstance(exclude, str) and exclude == "hubs"):
        return False, exclude
    if keep_hubs:
        raise ValueError("keep_hubs=True and exclude='hubs' contradict each other. Give one of them.")
    return True, ()


def select(
    cloud: Cloud, tokens: Tokens | None, exclude: Tokens, hubs: np.ndarray, sample: int | None, seed: int
) -> Selection:
    """The arguments are those of `fibertest`, and the rows of the `hubs` that are to be left out."""
    asked = np.arange(len(cloud.points)) if tokens is None else cloud.rows_of(tokens)
    if sample is not None:
        sample, seed = check_count("sample", sample), check_count("seed", seed, 0)
    dropped = np.union1d(cloud.vocabulary.rows_of(exclude, "exclude"), hubs)
    tested = np.setdiff1d(asked, dropped)
    lost = np.intersect1d(asked, dropped)
    names = first_few([f"{cloud.labels[row]!r} (id {cloud.token_ids[row]})" for row in lost], 5)
    remedy = "To keep a hub, give keep_hubs=True." if np.isin(lost, hubs).any() else "Check both lists."
    if not len(tested):
        raise ValueError(f"No token is left to test{f', without {names}' if names else ''}. {remedy}")
    if tokens is not None and len(lost):
        warnings.warn(f"Asked for, but also left out, and so not tested: {names}. {remedy}", stacklevel=4)
    return Selection(seeded_sample(tested, sample, seed), dropped)
