"""Do singular tokens make a model's output less stable? The design is fixed here, ahead of any result."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import optimize, stats

from tokengeo import probing
from tokengeo._cloud import Cloud
from tokengeo._fibertest import fibertest
from tokengeo._util.blocks import spans
from tokengeo._util.cache import cached
from tokengeo._util.device import resolve_device
from tokengeo._util.hashing import code_digest
from tokengeo._util.npz import Arrays
from tokengeo._util.parallel import progress
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.detectors.verdicts import holm
from tokengeo.probing.local import LocalModel
from tokengeo.probing.sampling import sample_responses
from tokengeo.sources.models.hub import locate
from tokengeo.sources.models.networks import require_tokenizer, special_tokens
from tokengeo_book.records import on_record, recorded
from tokengeo_book.tokens import kinds_of, whole_vocabulary

from ._evidence import SAME_EFFECT, reading
from .recovery import rank_correlation
from .sensitivity import rejected

CODE = code_digest(__file__, *probing.__path__)
PROMPTS = ("Yesterday she wrote about", "The next item on the list is", "I have never understood")
NUDGE, NUDGES = 0.05, 4  # its length as a share of the median norm, and how many random directions
MEASURES = ("swap", "nudge", "variety")
FULL, REDUCED = {"most": 1000, "samples": 16, "length": 12}, {"most": 80, "samples": 4, "length": 4}


def matched_controls(cloud: Cloud, cases: np.ndarray, barred: Iterable[int]) -> np.ndarray:
    """A distinct control per case: alike in starting a word, and nearest in log frequency rank and norm.

    A byte-pair vocabulary is numbered in order of merging, so the id stands for the frequency rank.
    """
    features = stats.zscore(np.column_stack([np.log1p(cloud.token_ids), np.linalg.norm(cloud.points, axis=1)]))
    starts = kinds_of(whole_vocabulary(cloud))["starts a word"].to_numpy()
    pool = np.setdiff1d(cloud.token_ids, [*cases, *barred])
    cost = np.linalg.norm(features[cases, None] - features[pool], axis=2) + 1e6 * (starts[cases, None] != starts[pool])
    return pool[optimize.linear_sum_assignment(cost)[1]]


def nearest_but(cloud: Cloud, ids: np.ndarray, hubs: Iterable[int]) -> np.ndarray:
    """Each token's nearest neighbour that is no hub."""
    barred = list(hubs)
    near = neighbours(cloud.points, len(barred) + 2, rows=ids).ids[:, 1:]
    return near[np.arange(len(ids)), (~np.isin(near, barred)).argmax(axis=1)]


def jensen_shannon(log_p: torch.Tensor, log_q: torch.Tensor) -> np.ndarray:
    """The divergence between rows of log-probabilities, in bits."""
    log_mean = torch.logaddexp(log_p, log_q) - np.log(2)
    halves = log_p.exp() * (log_p - log_mean) + log_q.exp() * (log_q - log_mean)
    return (halves.sum(dim=1) / (2 * np.log(2))).cpu().numpy()


def disagreement(samples: np.ndarray) -> np.ndarray:
    """Of (tokens, samples, positions): the chance that two different samples differ at a position."""
    count = samples.shape[1]
    return (samples[:, :, None] != samples[:, None]).mean(axis=3).sum(axis=(1, 2)) / (count * (count - 1))


def instability(
    cloud: Cloud, ids: np.ndarray, hubs: Iterable[int], samples: int, length: int, seed: int = 0
) -> pd.DataFrame:
    """The three measures per token, averaged over the prompts. Each batch of tokens is cached."""
    if not len(ids):
        raise ValueError("There are no tokens to measure. If the tests reject none, study another model.")
    files = locate(cloud.provenance["model"])
    tokenizer, model = require_tokenizer(files), LocalModel(files, resolve_device("auto"))
    prefixes = [
        special_tokens(tokenizer)[0] + tokenizer(text, add_special_tokens=False)["input_ids"] for text in PROMPTS
    ]
    swaps = nearest_but(cloud, ids, hubs)
    rng = np.random.default_rng(seed)
    # Every token gets the same nudges and the same random draws, which takes noise out of the comparison.
    nudges, draws = (
        rng.normal(size=(NUDGES, cloud.points.shape[1])),
        rng.random((len(PROMPTS), samples, length)),
    )
    nudges *= NUDGE * np.median(np.linalg.norm(cloud.points, axis=1)) / np.linalg.norm(nudges, axis=1, keepdims=True)

    @torch.inference_mode()
    def measure(span: slice) -> Arrays:
        def after(prefix: list[int], tokens: np.ndarray, nudge: np.ndarray | float = 0.0) -> torch.Tensor:
            vectors = model.network.get_input_embeddings()(torch.tensor(tokens, device=model.device))
            return model.begin_with_vectors(prefix)(vectors + torch.tensor(nudge).to(vectors))

        tokens, found = ids[span], []
        for prefix, drawn in zip(prefixes, draws):
            plain = after(prefix, tokens)
            swap = jensen_shannon(plain, after(prefix, swaps[span]))
            nudged = np.mean([jensen_shannon(plain, after(prefix, tokens, nudge)) for nudge in nudges], axis=0)
            sampled = sample_responses(model.begin, prefix, tokens, np.tile(drawn, (len(tokens), 1, 1)), 512)
            found.append([swap, nudged, disagreement(sampled)])
        return dict(zip(MEASURES, np.mean(found, axis=0)))

    def batch(span: slice) -> pd.DataFrame:
        inputs = [files.name, files.revision, prefixes, ids[span], swaps[span], nudges, draws.tolist()]
        return pd.DataFrame(
            cached("instability", CODE, [*inputs, version("transformers")], lambda: measure(span)), index=ids[span]
        )

    return pd.concat(map(batch, progress(spans(len(ids), 512 // samples), "Prompting")))


def _source(cloud: Cloud) -> dict[str, Any]:
    return {name: cloud.provenance[name] for name in ("model", "revision")}


def experiment(
    cloud: Cloud, most: int, samples: int, length: int, seed: int = 0, again: bool = False
) -> dict[str, Any]:
    """The `hubs`, each method's `pairs` of `most` cases and their controls, and what was `measured` of those tokens.

    That is their `instability`, and their `base` dimension under the paper's method. See `recorded`.
    """

    def run() -> dict[str, Any]:
        paper = fibertest(cloud, "paper")
        hubs = np.array(paper.summary["hubs"], int)
        results = {"paper": paper, "calibrated": fibertest(cloud)}
        lists = {name: np.array(sorted(rejected(result)), int) for name, result in results.items()}
        barred = np.concatenate([hubs, *lists.values()])
        cases = {name: seeded_sample(ids, most, seed) for name, ids in lists.items()}
        pairs = {name: (ids, matched_controls(cloud, ids, barred)) for name, ids in cases.items()}
        everyone = np.unique(np.concatenate([ids for pair in pairs.values() for ids in pair]))
        measured = instability(cloud, everyone, hubs, samples, length, seed).assign(base=paper.tokens.base_dimension)
        return {"hubs": hubs, "pairs": pairs, "measured": measured.reset_index(names="token_id")}

    found = recorded("behaviour", run, again, **_source(cloud), most=most, samples=samples, length=length, seed=seed)
    pairs = {name: tuple(np.array(ids, int) for ids in pair) for name, pair in found["pairs"].items()}
    return found | {"pairs": pairs, "measured": pd.DataFrame(found["measured"]).set_index("token_id").astype(float)}


def study(cloud: Cloud, full: bool, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """The `experiment` at one of its two sizes. A record of the `full` one is preferred to the reduced one."""
    full = full or (not again and bool(on_record("behaviour", **_source(cloud), **FULL, seed=seed)))
    return experiment(cloud, **(FULL if full else REDUCED), seed=seed, again=again) | {"full": full}


def effects(measured: pd.DataFrame, pairs: Mapping[str, tuple[np.ndarray, np.ndarray]], seed: int = 0) -> pd.DataFrame:
    """Per group and measure: the mean paired difference in its own standard deviations, and a sign-flip test."""

    def size(differences: np.ndarray, axis: int = -1) -> np.ndarray:
        return differences.mean(axis=axis) / differences.std(axis=axis, ddof=1)

    rows = []
    for group, (cases, controls) in pairs.items():
        for name in MEASURES if len(cases) >= 5 else ():
            one, other = measured.loc[cases, name].to_numpy(), measured.loc[controls, name].to_numpy()
            low, high = stats.bootstrap((one - other,), size, method="percentile", rng=seed).confidence_interval
            p = stats.permutation_test((one - other,), np.mean, permutation_type="samples", rng=seed).pvalue
            rows.append((group, name, one.mean(), other.mean(), size(one - other), low, high, p))
    table = pd.DataFrame(rows, columns=["method", "measure", "rejected", "controls", "effect", "low", "high", "p"])
    adjusted = holm(table.p.to_numpy())
    words = [reading(low, high, SAME_EFFECT, p < 0.05) for low, high, p in zip(table.low, table.high, adjusted)]
    return table.assign(**{"p after Holm": adjusted, "reading": words})


def trends(measured: pd.DataFrame, dimension: pd.Series, seed: int = 0) -> pd.DataFrame:
    """Spearman's ρ between each measure and a dimension, over the tokens that have one."""
    both = measured.assign(dimension=dimension).dropna()
    rows = [
        (name, len(both), *rank_correlation(both[name].to_numpy(), both.dimension.to_numpy(), seed))
        for name in MEASURES
    ]
    return pd.DataFrame(rows, columns=["measure", "tokens", "ρ", "low", "high"])
