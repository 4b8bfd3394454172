"""Time and peak memory, beside peers in the same run. Each job runs in a new process, one after another."""

import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

import tokengeo as tg
from tokengeo.audit.training.trials import CONTROLS
from tokengeo.core.counting import BFLOAT16_WIDTH, products, tiled
from tokengeo.core.counting.centring import Centring
from tokengeo.core.support.blocks import spans
from tokengeo.core.support.parallel import CORES
from tokengeo.core.support.samples import seeded_sample
from tokengeo.storage.code import code_digest
from tokengeo_book import published
from tokengeo_book.records import Record, records_of

CODE = code_digest("tokengeo.core.counting")
Source = str | tuple[int, int]  # a model, or the shape of a Gaussian cloud
Job = Callable[..., Callable[[], Any]]  # sets up, untimed, and returns the work to time


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    kind = "with" if products.has_bfloat16() else "without"
    return f"{CORES} cores of {name[1] if name else platform.processor()}, {kind} bfloat16 in hardware"


def record() -> Record:
    """No timing comes out the same twice, so the digest of the code that counts stands for a slice."""
    if (found := next(records_of("benchmark"))).get("code") != CODE:
        raise ValueError("The record benchmark is of other code than today's. Run make bench")
    return found


def measured(job: Job, *arguments: Any, cache: str | None = None) -> dict[str, float]:
    """The work's seconds and the process's peak memory, with `cache` as the cache folder if it is given."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, job, arguments, cache).result()


def _run(job: Job, arguments: tuple, cache: str | None) -> dict[str, float]:
    if cache:
        os.environ["TOKENGEO_CACHE"] = cache
    work = job(*arguments)
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    if (status := Path("/proc/self/status")).exists():  # Linux's ru_maxrss starts from the parent's
        peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": seconds, "peak GB": peak / 1e9}


def _points(source: Source) -> np.ndarray:
    if isinstance(source, str):
        return tg.load(source).points
    return np.random.default_rng(0).standard_normal(source, dtype=np.float32)


def _tokengeo(source: Source) -> Callable[[], Any]:
    points = _points(source)
    tg.neighbours(points[:300], cache=False)  # loads the compiled loops
    return lambda: tg.neighbours(points, 200, device="cpu", cache=False)


def _in_float32(source: Source) -> Callable[[], Any]:
    return patch.object(products, "has_bfloat16", lambda: False)(_tokengeo(source))


def _scikit_learn(source: Source) -> Callable[[], Any]:
    from sklearn.neighbors import NearestNeighbors

    points = _points(source)
    return lambda: NearestNeighbors(n_neighbors=200, algorithm="brute", n_jobs=-1).fit(points).kneighbors(points)


def _faiss(source: Source) -> Callable[[], Any]:
    import faiss

    points = _points(source)
    return lambda: faiss.knn(points, points, 200)


def _tree(source: Source) -> Callable[[], Any]:
    points = _points(source)
    return lambda: cKDTree(points).query(points, 200, workers=-1)


def counting(sources: Iterable[Source]) -> pd.DataFrame:
    """The 200 neighbours of every point, beside the peers that suit its width."""
    rows = []
    for source in sources:
        shape = _points(source).shape
        peers = {"SciPy's cKDTree": _tree} if shape[1] < 10 else {"scikit-learn": _scikit_learn, "faiss": _faiss}
        if shape[1] >= BFLOAT16_WIDTH and products.has_bfloat16():
            peers = {"tokengeo, held to float32": _in_float32} | peers
        runs = {name: measured(job, source) for name, job in ({"tokengeo": _tokengeo} | peers).items()}
        for name, run in runs.items():
            ratio = run["seconds"] / runs["tokengeo"]["seconds"]
            rows.append({"points": _name(source), "program": name, **run, "time over ours": ratio})
    return pd.DataFrame(rows)


def _name(source: Source) -> str:
    return published.title(source) if isinstance(source, str) else "{:,} × {:,}".format(*source)


def candidates(sources: Iterable[Source]) -> pd.DataFrame:
    """How many distances a row needs in float64. So that any CPU can tell, bfloat16's sums run in float32's units."""
    emulated = replace(
        products.BFLOAT16, multiply=lambda one, other: (one.float() @ other.float().T).bfloat16().float().numpy()
    )
    rows = []
    for source, (name, kind) in product(sources, {"float32": products.FLOAT32, "bfloat16": emulated}.items()):
        points = _points(source)
        with threadpool_limits(1, "blas"), products.one_thread_each():
            *_, proved, counts = tiled.nearest(points, Centring.around(points), 200, kind)
        rows.append((_name(source), name, counts.mean(), (~proved).sum()))
    return pd.DataFrame(rows, columns=["points", "product", "candidates a row", "rows redone"])


def _fibertest(model: str, settings: dict[str, Any]) -> Callable[[], Any]:
    return lambda: tg.fibertest(model, device="cpu", **settings)


def _python(*arguments: str) -> Callable[[], Any]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def waits(model: str) -> pd.DataFrame:
    """From a model's name to an answer, imports included, starting from an empty cache."""
    explain = _python, "-m", "tokengeo", "explain", model, "--id"
    calls: dict[str, tuple] = {
        "fibertest, the first time": (_fibertest, model, {}),
        "fibertest again, at another α": (_fibertest, model, {"alpha": 0.01}),
        "tokengeo explain, the first time": (*explain, "300"),
        "tokengeo explain, for another token": (*explain, "301"),
        "Python's import of pandas alone": (_python, "-c", "import pandas"),
    }
    with tempfile.TemporaryDirectory() as cache:
        return pd.DataFrame(
            {"call": name, "seconds": measured(*job, cache=cache)["seconds"]} for name, job in calls.items()
        )


def _probe(model: str, ids: np.ndarray) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as scratch:  # imports are left out, as for the peers; loading is not
        tg.probe(model, tokens=[0], m=1, prefix="", device="cpu", out=scratch)

    def work() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            tg.probe(model, tokens=ids, prefix="", device="cpu", out=scratch)

    return work


def _generate(model: str, ids: np.ndarray, batch: int) -> Callable[[], Any]:
    import torch

    from tokengeo.sources.models.model_files import locate
    from tokengeo.sources.models.networks import load_network

    network = load_network(locate(model), "AutoModelForCausalLM", "cpu")
    options = {"max_new_tokens": 30, "do_sample": False, "eos_token_id": None, "output_logits": True}

    def respond(span: slice) -> list[Any]:
        prompt = torch.tensor(ids[span, None])
        output = network.generate(
            prompt, attention_mask=torch.ones_like(prompt), return_dict_in_generate=True, **options
        )
        return [logits.softmax(dim=1).topk(3).values for logits in output.logits]

    return lambda: [respond(span) for span in spans(len(ids), batch)]


def probing(model: str, count: int = 1024) -> pd.DataFrame:
    """Option 1 in tokens a second. One call a token is timed on fewer tokens."""
    ids = seeded_sample(tg.load(model).token_ids, count, seed=0)
    jobs: dict[str, tuple] = {
        "tokengeo": (_probe, model, ids),
        "generate, batches of 256": (_generate, model, ids, 256),
        "generate, one call a token": (_generate, model, ids[:: max(1, len(ids) // 32)], 1),
    }
    table = pd.DataFrame({"program": name, "tokens": len(job[2]), **measured(*job)} for name, job in jobs.items())
    rate = table.tokens / table.seconds
    return table.assign(**{"tokens a second": rate, "time over ours": rate[0] / rate})


def _check(model: str, settings: dict[str, Any]) -> Callable[[], Any]:
    cloud = tg.load(model)
    tg.undertrained(cloud)  # the signs, which both ways need
    return lambda: tg.undertrained(cloud, device="cpu", **settings)


def checking(model: str, count: int = 500) -> pd.DataFrame:
    """Trying tokens on the model, from an empty cache. The careful check is timed on a sample, and on its controls."""
    ids = tg.load(model).token_ids
    sample = seeded_sample(ids, count, seed=1)
    ways: dict[str, tuple] = {
        'check="all"': (len(ids), {"check": "all"}),
        "check=True": (len(sample) + CONTROLS, {"check": True, "tokens": sample}),
    }
    rows = []
    for name, (tokens, settings) in ways.items():
        with tempfile.TemporaryDirectory() as cache:
            rows.append({"call": name, "tokens": tokens, **measured(_check, model, settings, cache=cache)})
    table = pd.DataFrame(rows)
    rate = table.tokens / table.seconds
    return table.assign(**{"tokens a second": rate, "time a token over the first": rate[0] / rate})
