"""The tokens that Section 4 compares, chosen by their dimensions in the embedding."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo.core.support.samples import seeded_sample
from tokengeo.data.spelling import STRAY
from tokengeo.data.vocabulary import Vocabulary

GROUP = 100  # tokens in each of Figure 2's two groups
LOW, ISOLATED = 5, 1  # the paper's limits on the dimension
MOST_ISOLATED = 64  # of each kind
WIDE = 4000  # random tokens that are read by probabilities, unless all are
MOST_UNDER_EVERY_OPTION = 1000  # random tokens; Options 2 and 3 have a coordinate for each token of the vocabulary
# Table 1's queries: the token for unknown text, which each family spells its own way; two bytes; and two texts.
UNKNOWN = ("<unk>", "<|endoftext|>")
QUERIES = (chr(STRAY + 0xC5), chr(STRAY + 0xC6), "ot", "}")


@dataclass(frozen=True)
class Choice:
    known: pd.DataFrame  # by token id: the paper's slopes `fiber`, `base` and `third`, and whether it is `in_clump`
    groups: dict[str, np.ndarray]
    examples: list[int]  # for Figure 3
    queries: list[int]  # for Table 1
    seed: int

    @classmethod
    def of(cls, model: str, sample: int | None, token: str | int, seed: int) -> "Choice":
        result = tg.fibertest(model, "paper")
        tokens = result.tokens.set_index("token_id")
        known = pd.DataFrame({"base": tokens.base_dimension, "fiber": tokens.fiber_dimension})
        groups = groups_of(known, sample, seed)
        examples = [result.vocabulary.id_of(token), _typical(known, groups["sample"])]
        known["third"] = result.strata.query("stratum == 2").set_index("token_id").dimension
        known["in_clump"] = known.index.isin(result.summary["hubs"])
        return cls(known, groups, examples, _queries(result.vocabulary), seed)

    @property
    def counted(self) -> np.ndarray:
        """The tokens whose responses are sampled."""
        return reduce(np.union1d, [*self.groups.values(), np.array(self.examples + self.queries)])

    @property
    def under_every_option(self) -> np.ndarray:
        spared = np.setdiff1d(
            self.groups["sample"], seeded_sample(self.groups["sample"], MOST_UNDER_EVERY_OPTION, self.seed)
        )
        compared = [ids for name, ids in self.groups.items() if name != "sample"]
        return reduce(np.union1d, [np.setdiff1d(self.counted, spared), *compared])

    def wide(self, whole: bool) -> np.ndarray:
        """A fair sample of the vocabulary, or all of it. It is read by probabilities, with the counted tokens."""
        return seeded_sample(self.known.index.to_numpy(), None if whole else WIDE, self.seed)


def groups_of(known: pd.DataFrame, sample: int | None, seed: int) -> dict[str, np.ndarray]:
    """Token ids, by the name of their group."""
    ids = known.index.to_numpy()
    counted = seeded_sample(ids, sample, seed)
    return {
        "sample": counted,
        "random": seeded_sample(counted, GROUP, seed),
        "low": seeded_sample(ids[known.base < LOW], GROUP, seed),
        "isolated in the base": seeded_sample(ids[known.base < ISOLATED], MOST_ISOLATED, seed),
        "isolated in the fiber": seeded_sample(ids[known.fiber < ISOLATED], MOST_ISOLATED, seed),
    }


def _typical(known: pd.DataFrame, among: np.ndarray) -> int:
    """The token whose two dimensions are nearest to the medians."""
    return int((known.rank(pct=True).loc[among] - 0.5).abs().fillna(1).max(axis=1).idxmin())


def _queries(words: Vocabulary) -> list[int]:
    """Those of Table 1's queries that this vocabulary has."""
    unknown = [token for name in UNKNOWN for token in words.meanings(name)[0]]
    return unknown[:1] + [token for name in QUERIES for token in words.meanings(name)[0][:1]]
