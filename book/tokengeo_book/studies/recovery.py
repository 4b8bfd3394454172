"""How much of the embedding a probe recovers, token by token."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tokengeo._cloud import Cloud
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import Neighbours, neighbours
from tokengeo.probing import probe
from tokengeo.probing.columns import probe_columns
from tokengeo.probing.plan import OTHER_PREFIXES
from tokengeo.probing.subject import Subject
from tokengeo.sources.loading import load
from tokengeo.sources.models.hub import locate
from tokengeo.sources.whitening import STRENGTH, on_sphere, whiten, whitened_halves
from tokengeo_book.records import identity, recorded

from .slopes import local_dimension

CENTRAL_SHARE = 0.02
NEAREST = 10
OFFERED = 'option="whitened"'


def trained(cloud: Cloud) -> np.ndarray:
    """All ids but the 2% nearest the mean. Those are everybody's neighbours, and would flatter any overlap."""
    distances = np.linalg.norm(cloud.points - cloud.points.mean(axis=0), axis=1)
    return cloud.token_ids[distances > np.quantile(distances, CENTRAL_SHARE)]


def rank_correlation(x: np.ndarray, y: np.ndarray, seed: int = 0) -> tuple[float, float, float]:
    """Spearman's ρ over the finite pairs, with a 95% bootstrap interval."""
    finite = np.isfinite(x) & np.isfinite(y)

    def rho(x: np.ndarray, y: np.ndarray) -> float:
        return float(stats.spearmanr(x, y).statistic)

    pairs = x[finite], y[finite]
    found = stats.bootstrap(pairs, rho, paired=True, vectorized=False, n_resamples=300, method="percentile", rng=seed)
    return rho(*pairs), float(found.confidence_interval.low), float(found.confidence_interval.high)


def shared_neighbours(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Per row, the share of the ids in `one` that are in `other` too."""
    return (one[:, :, None] == other[:, None, :]).any(axis=2).mean(axis=1)


def compare(
    embedding: np.ndarray, measured: Mapping[str, np.ndarray], seed: int = 0, dimensions: bool = True
) -> pd.DataFrame:
    """For each measurement of the same tokens: overlap of nearest neighbours, and ρ of local dimension.

    Two controls follow: the last measurement shuffled among the tokens, and a guess that knows the embedding's
    most frequent neighbours and names those for every token.
    """
    k = 200 if dimensions else NEAREST + 1
    truth = neighbours(embedding, k)
    true_ids = truth.ids[:, 1 : NEAREST + 1]

    def overlap(ids: np.ndarray) -> dict[str, float]:
        shares = shared_neighbours(true_ids, ids)
        margin = 1.96 * stats.sem(shares)
        return {
            "overlap": shares.mean(),
            "overlap low": max(shares.mean() - margin, 0),
            "overlap high": shares.mean() + margin,
        }

    def score(near: Neighbours) -> dict[str, float]:
        if not dimensions:
            return overlap(near.ids[:, 1:])
        dimension = local_dimension(near.radii)
        rho = dict(zip(("ρ", "ρ low", "ρ high"), rank_correlation(local_dimension(truth.radii), dimension, seed)))
        return {
            **overlap(near.ids[:, 1 : NEAREST + 1]),
            **rho,
            "median dimension": float(np.nanmedian(dimension)),
        }

    rows = {name: score(near := neighbours(points, k)) for name, points in measured.items()}
    order = np.random.default_rng(seed).permutation(len(true_ids))  # shuffled points keep their neighbours
    rows["control: shuffled"] = score(Neighbours(near.radii[order], order.argsort()[near.ids[order]]))
    popular = np.argsort(-np.bincount(true_ids.ravel()), kind="stable")[:NEAREST]
    rows["control: same ten for all"] = overlap(np.tile(popular, (len(true_ids), 1)))
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measurement").reset_index()


def candidates(model: str, ids: np.ndarray) -> dict[str, np.ndarray]:
    """The measurements tried, from the paper's Option 3 to the one that `probe` offers."""
    plain = probe(model, "log", ids).points
    subject = Subject.read(locate(model))
    openings = subject.tokenizer(list(OTHER_PREFIXES), add_special_tokens=False)["input_ids"]
    others = [probe(model, "log", ids, prefix=subject.usual_prefix + opening).points for opening in openings]
    smooth = probe(model, "log", ids, m=3, feedback="expected").points
    return {
        "Option 3": probe(model, 3, ids).points,
        "centred log-probabilities": plain,
        "logs, five prefixes side by side": np.hstack([plain, *others]),
        "logs, 3 steps fed the expected embedding": smooth,
        "logs, fully whitened": whiten(plain, 1),
        **{f"logs, whitened to {power}, unit length": on_sphere(whiten(plain, power)) for power in (0.5, STRENGTH, 1)},
        "mean of four prefixes, whitened, unit length": on_sphere(whiten(np.mean(others, axis=0))),
        "3 expected steps, whitened, unit length": np.hstack(
            [on_sphere(whiten(step)) for step in np.hsplit(smooth, 3)]
        ),
        OFFERED: whitened_halves(np.hstack([plain, np.mean(others, axis=0)])),  # as `probe` does, from the same runs
    }


def trained_sample(model: str, size: int | None, seed: int = 0) -> Cloud:
    cloud = load(model)
    return cloud.select(seeded_sample(trained(cloud), size, seed))


def is_tied(model: str) -> bool:
    return np.array_equal(load(model).points, load(model, embedding="output").points)


def side_by_side(model: str, size: int, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """Every measurement that the package offers, as one `table` for one sample of tokens. See `recorded`."""

    def run() -> dict[str, Any]:
        sample = trained_sample(model, size, seed)
        names: dict[int | str, str] = {
            1: "Option 1",
            2: "Option 2",
            3: "Option 3",
            "log": "log",
            "whitened": "whitened",
        }
        measured = {name: probe(model, option, sample.token_ids).points for option, name in names.items()}
        if is_tied(model):  # otherwise the columns are of another embedding
            with suppress(ValueError):  # a model that caps its logits has none
                columns = probe_columns(model, max(2048, 2 * sample.points.shape[1]), seed=seed)
                measured["columns"] = columns.select(sample.token_ids).points
        return {"compared": len(sample.points), "table": compare(sample.points, measured, seed)}

    return recorded("measurements", run, again, **identity(model), size=size, seed=seed)
