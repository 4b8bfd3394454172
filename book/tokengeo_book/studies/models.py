"""For three chapters on GPT-2: the record of many models, and of pairs that share a tokenizer."""

from typing import Any

import numpy as np

import tokengeo as tg
from tokengeo.audit.report.robustness import with_random_directions
from tokengeo.core.support.parallel import progress
from tokengeo_book import published
from tokengeo_book.records import Record, recorded

from .measures import PAPERS_DISTANCE, rejected

WRITERS = ["gpt2", "EleutherAI/pythia-70m", "EleutherAI/pythia-160m", "HuggingFaceTB/SmolLM2-135M"]
ENCODERS = ["google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"]
HELD_OUT = [  # of the making of the rule for the clump
    "google-t5/t5-small",
    "google/flan-t5-small",
    "google-bert/bert-base-cased",
    "sentence-transformers/all-mpnet-base-v2",
    "facebook/bart-large-cnn",
    "openai/whisper-tiny",
]
CONTROL_SAMPLE = 500
PAIRS = [  # a second model of None is the first, rounded
    ("gpt2", None),
    ("EleutherAI/pythia-70m", None),
    ("gpt2", "openai-community/gpt2-medium"),
    ("EleutherAI/pythia-70m", "EleutherAI/pythia-70m-deduped"),
    ("EleutherAI/pythia-160m", "EleutherAI/pythia-160m-deduped"),
]


def _tested(model: str) -> dict[str, Any]:
    default, euclidean = tg.fibertest(model), tg.fibertest(model, **PAPERS_DISTANCE)
    return {
        "model": published.title(model),
        "in the clump": len(default.summary["hubs"]),
        "metric": default.summary["metric"],
        "crowding": round(default.summary["crowding"], 2),
        "dimension": round(default.summary["fiber_median"]),
        "Euclidean dimension": round(euclidean.summary["fiber_median"]),
        "rejected": len(default.rejected),
        "Euclidean rejected": len(euclidean.rejected),
        "both rejected": len(np.intersect1d(default.rejected.token_id, euclidean.rejected.token_id)),
    }


def _controls(model: str) -> dict[str, Any]:
    """The dimension of random directions with the lengths of the tokens outside the clump."""
    points = np.delete(tg.load(model).points, tg.undertrained(model).query("in_clump").token_id, axis=0)
    twin = with_random_directions(points, np.arange(len(points)))

    def dimension(**options: Any) -> int:
        return round(tg.fibertest(twin, sample=CONTROL_SAMPLE, **options).summary["fiber_median"])

    return {"control": dimension(), "Euclidean control": dimension(metric="euclidean", keep_hubs=True)}


def _copied(model: str) -> dict[str, Any]:
    if model not in WRITERS:
        return {}
    table = tg.undertrained(model, check=True)
    return {"cannot repeat": table.confirmed[table.in_clump].sum(), "random failures": table.attrs["control_failures"]}


def _lists(model: str, precision: str) -> dict[str, np.ndarray]:
    cloud = tg.load(model, precision)
    paper, calibrated = tg.fibertest(cloud, "paper", precision=precision), tg.fibertest(cloud, **PAPERS_DISTANCE)
    return {"clump": calibrated.summary["hubs"], "paper's test": rejected(paper), "calibrated": rejected(calibrated)}


def _pair(model: str, other: str | None) -> dict[str, Any]:
    first, second = _lists(model, "stored"), _lists(other, "stored") if other else _lists(model, "bfloat16")
    name = f"{published.title(model)} and {published.title(other) if other else 'itself, rounded'}"
    counts = {key: [len(ids), len(second[key]), len(np.intersect1d(ids, second[key]))] for key, ids in first.items()}
    return {"pair": name, **counts}


def survey(again: bool = False) -> Record:
    """A row of `models` for each model. A row of `pairs` has each list's length in the first, the second and both."""

    def run() -> Record:
        everyone = progress(WRITERS + ENCODERS + HELD_OUT, "Models")
        models = [_tested(model) | _controls(model) | _copied(model) for model in everyone]
        return {"models": models, "pairs": [_pair(*pair) for pair in progress(PAIRS, "Pairs")]}

    def is_reproduced(record: Record) -> bool:
        lists = _lists(WRITERS[0], "stored")
        same_lengths = all(record["pairs"][0][key][0] == len(ids) for key, ids in lists.items())
        return same_lengths and _tested(WRITERS[0]).items() <= record["models"][0].items()

    return recorded("models", run, is_reproduced, again)
