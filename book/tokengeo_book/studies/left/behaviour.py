"""Do rejected tokens make a model's output less stable?"""

from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
import pandas as pd
import torch
from scipy import optimize, stats

import tokengeo as tg
from tokengeo.core.probing.sampling import sample_responses
from tokengeo.core.support.blocks import spans
from tokengeo.core.support.device import resolve_device
from tokengeo.core.support.parallel import progress
from tokengeo.data.cloud import Cloud
from tokengeo.sources.models.model_files import locate
from tokengeo.sources.models.networks import require_tokenizer, special_tokens
from tokengeo.sources.subject import StoredModel
from tokengeo.storage.cache import cached
from tokengeo.storage.npz import Arrays
from tokengeo_book.records import Record, identity, recorded
from tokengeo_book.tokens import kinds_of, whole_vocabulary

from ..measures import PAPERS_DISTANCE, mean_by_family, rejected
from .families import numbered

PROMPTS = ("Yesterday she wrote about", "The next item on the list is", "I have never understood")
NUDGE, NUDGES = 0.05, 4  # its length as a share of the median norm, and how many random directions
MEASURES = ("swap", "nudge", "variety")
SAMPLES, LENGTH = 16, 12  # of the continuations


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
    near = tg.neighbours(cloud.points, len(barred) + 2, rows=ids).ids[:, 1:]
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
    files = locate(cloud.provenance["model"])
    tokenizer, model = require_tokenizer(files), StoredModel(files, resolve_device("auto"))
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
            sampled = sample_responses(model, prefix, tokens, np.tile(drawn, (len(tokens), 1, 1)), 512)
            found.append([swap, nudged, disagreement(sampled)])
        return dict(zip(MEASURES, np.mean(found, axis=0)))

    def batch(span: slice) -> pd.DataFrame:
        inputs = [files.name, files.revision, prefixes, ids[span], swaps[span], nudges, draws.tolist()]
        return pd.DataFrame(
            cached("instability", [*inputs, version("transformers")], lambda: measure(span)), index=ids[span]
        )

    return pd.concat(map(batch, progress(spans(len(ids), 512 // samples), "Prompting")))


def experiment(cloud: Cloud, seed: int = 0, again: bool = False) -> pd.DataFrame:
    """A row for each rejected token: its `method`, its `family`, and each measure less that of its control."""
    results = {"paper": tg.fibertest(cloud, "paper"), "calibrated": tg.fibertest(cloud, **PAPERS_DISTANCE)}
    hubs, cases = results["paper"].summary["hubs"], {method: rejected(result) for method, result in results.items()}
    barred = np.concatenate([hubs, *cases.values()])
    pairs = {method: [ids.tolist(), matched_controls(cloud, ids, barred).tolist()] for method, ids in cases.items()}
    everyone = np.unique(np.hstack(list(pairs.values())))

    def run() -> Record:
        measured = instability(cloud, everyone, hubs, SAMPLES, LENGTH, seed)
        return {"pairs": pairs, "measured": measured.reset_index(names="token_id")}

    def is_reproduced(record: Record) -> bool:
        today = instability(cloud, everyone[:2], hubs, 2, 1, seed)[["swap", "nudge"]]
        return record["pairs"] == pairs and np.allclose(
            today, pd.DataFrame(record["measured"][:2])[today.columns], 0.05
        )

    settings = {**identity(cloud.provenance["model"]), "samples": SAMPLES, "length": LENGTH, "seed": seed}
    record = recorded("behaviour", run, is_reproduced, again, **settings)
    measured = pd.DataFrame(record["measured"]).set_index("token_id")[list(MEASURES)]
    return pd.concat(
        (measured.loc[ids] - measured.loc[controls].to_numpy()).assign(
            method=method, family=numbered(results[method], cases[method])
        )
        for method, (ids, controls) in pairs.items()
    )


def effects(differences: pd.DataFrame) -> pd.DataFrame:
    """Of `experiment`: each mean by family, in standard deviations of the tokens' differences."""
    return pd.DataFrame(
        {
            "method": method,
            "measure": name,
            **mean_by_family((rows[name] / rows[name].std()).to_numpy(), rows.family.to_numpy()),
        }
        for method, rows in differences.groupby("method", sort=False)
        for name in MEASURES
    )
