"""How well `probe_columns` recovers the output embedding, and whether the manifold tests can tell the two apart."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._cloud import Cloud
from tokengeo._compare import compare
from tokengeo._fibertest import fibertest
from tokengeo._util.parallel import progress
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.probing.columns import probe_columns
from tokengeo.sources.loading import load
from tokengeo.sources.models.hub import locate
from tokengeo.sources.models.networks import load_network
from tokengeo_book.records import identity, recorded

from . import recovery
from .slopes import local_dimension

ASKED = 2000  # tokens whose neighbours are found, where not every token's are
PROMPTS = 2048  # in the book's trials of all these models
MODELS = [
    "HuggingFaceTB/SmolLM2-135M",  # on which the weighting was chosen
    "EleutherAI/pythia-70m",
    "gpt2",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-360M",
    "EleutherAI/gpt-neo-125m",
]
POWERS, STRETCHES = (0, 0.25, 0.5), (0, 3, 6, 12)


def nearest(points: np.ndarray, kept: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return neighbours(points[kept], recovery.NEAREST + 1, rows=rows).ids[:, 1:]


def overlaps(truth: Cloud, spaces: Any, seed: int) -> list[float]:
    """Each space's overlap with the truth, for a sample of the trained tokens against all of them."""
    kept = recovery.trained(truth)
    rows = seeded_sample(np.arange(len(kept)), ASKED, seed)
    wanted = nearest(truth.points, kept, rows)
    return [float(recovery.shared_neighbours(wanted, nearest(points, kept, rows)).mean()) for points in spaces]


def weightings(model: str, prompts: int, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """A `table` of the overlap under each `power` and `stretch`. See `recorded`."""

    def run() -> dict[str, Any]:
        table = pd.DataFrame(product(POWERS, STRETCHES), columns=["power", "stretch"])
        spaces = (probe_columns(model, prompts, seed=seed, **each).points for each in table.to_dict("records"))
        return {"table": table.assign(overlap=overlaps(load(model, embedding="output"), spaces, seed))}

    return recorded("columns-weightings", run, again, model=model, prompts=prompts, seed=seed)


def across(models: Sequence[str], prompts: int, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """A `table` with a row for each model. A record is found by the models' names, so that none is downloaded."""

    def run() -> dict[str, Any]:
        return {"table": pd.DataFrame(_scores(model, prompts, seed) for model in progress(models, "Models"))}

    return recorded("columns-models", run, again, models=list(models), prompts=prompts, seed=seed)


def _scores(model: str, prompts: int, seed: int) -> dict[str, Any]:
    found, truth = probe_columns(model, prompts, seed=seed), load(model, embedding="output")
    kept = recovery.trained(truth)
    table = recovery.compare(truth.points[kept], {"columns": found.points[kept]}, seed, dimensions=False)
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(truth.points.T)).clip(min=0))
    return {
        **identity(model),
        "tied": recovery.is_tied(model),
        "latent dimension": truth.points.shape[1],
        "found": found.points.shape[1],
        **dict(zip(["overlap", "overlap, shuffled", "overlap, same ten"], table.overlap)),
        "overlap, ellipsoid": overlaps(truth, [truth.points * _last_gain(model)], seed)[0],
        "widest spread": spreads[-1] / np.median(spreads),
    }


def _last_gain(model: str) -> np.ndarray:
    """What the last normalisation multiplies each coordinate by. A fitted ellipsoid leaves just this unknown."""
    network = load_network(locate(model), "AutoModelForCausalLM", "cpu", "float32")
    layers = [layer for layer in network.modules() if type(layer).__name__.endswith("Norm")]
    return layers[-1].weight.detach().numpy()


def manifold_tests(model: str, prompts: int, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """Each test on the output embedding and on the recovered space: a `table`, and a sample's `dimensions`.

    Each space finds its own hubs. The control gives the recovered points to the wrong tokens. See `recorded`.
    """

    def run() -> dict[str, Any]:
        spaces = load(model, embedding="output"), probe_columns(model, prompts, seed=seed)
        rows = []
        for method in ("paper", "calibrated"):
            results = [fibertest(space, method, ranks=(10, 200)) for space in spaces]
            summary = compare(*results).summary
            counts = [summary[name] for name in ("rejected_a", "rejected_b", "rejected_both", "expected_by_chance")]
            rows.append((method, *counts))
        hubs = [set(result.summary["hubs"]) for result in results]
        slopes = [pd.Series(local_dimension(np.asarray(each.radii)), each.tokens.token_id) for each in results]
        both = pd.concat(slopes, axis=1, keys=["weights", "prompts"], join="inner")
        shuffled = np.random.default_rng(seed).permutation(both.prompts)
        return {
            "table": pd.DataFrame(rows, columns=["test", "from the weights", "from prompts", "in both", "by chance"]),
            "hubs": [*map(len, hubs), len(hubs[0] & hubs[1])],
            "medians": both.median().to_dict(),
            "ρ": both.weights.corr(both.prompts, "spearman"),
            "ρ, shuffled": both.weights.corr(pd.Series(shuffled, both.index), "spearman"),
            "dimensions": both.loc[seeded_sample(both.index.to_numpy(), 1000, seed)].round(1).to_dict("list"),
        }

    return recorded("columns-tests", run, again, **identity(model), prompts=prompts, seed=seed)
