"""A word with two senses beside a word with one, each as often as the other."""

from importlib.resources import files

import numpy as np
import pandas as pd

from tokengeo.results.result import Result


def sentences(seed: int = 0) -> pd.DataFrame:
    """`word`, `sense` and `sentence`, shuffled. A model wrote the sentences and labelled their senses."""
    with files(__package__).joinpath("_polysemy.csv").open(encoding="utf-8") as source:
        return pd.read_csv(source).sample(frac=1, random_state=seed, ignore_index=True)


def occurrences(result: Result, written: pd.DataFrame) -> pd.DataFrame:
    """The rows of `result.tokens` for the word of each sentence, with its `word`, its `sense` and its `boundary`.

    The boundary is the rank of the strongest one that rejects, if any does.
    """
    bare = result.tokens.bare_token.str.lstrip("Ġ▁")
    found = result.tokens[bare.isin(written.word)]
    if bare[found.index].tolist() != written.word.tolist():
        raise ValueError(f"{result.summary['model']} does not read each of these words as one token. Try another.")
    strata = result.strata.assign(boundary=result.strata.groupby("token_id").first_rank.shift(-1))
    strongest = strata[strata.rejects_manifold].sort_values("p").drop_duplicates("token_id").set_index("token_id")
    boundary = found.token_id.map(strongest.boundary)
    return found.assign(word=written.word.to_numpy(), sense=written.sense.to_numpy(), boundary=boundary)


def same_sense(result: Result, found: pd.DataFrame, senses: np.ndarray, nearest: int = 10) -> float:
    """Among the neighbours of `found` that are in `found` too, the share with the same one of `senses`."""
    assert result.neighbour_ids is not None
    near = result.neighbour_ids[found.index, 1 : nearest + 1]
    places = pd.Index(found.token_id).get_indexer(near.ravel()).reshape(near.shape)
    agree = (senses[places] == senses[:, None])[places >= 0]
    return float(agree.mean()) if agree.size else float("nan")
