"""Time and peak memory, beside peers in the same run. Each job runs in a new process, one after another."""

import multiprocessing
import os
import platform
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo._util.blocks import spans
from tokengeo._util.parallel import CORES, in_parallel
from tokengeo._util.sampling import seeded_sample

Job = Callable[..., Callable[[], Any]]  # sets up, untimed, and returns the work to time


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{CORES} cores of {name[1] if name else platform.processor()}, {platform.system()}, no GPU used"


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


def _ours(points: np.ndarray) -> Callable[[], Any]:
    tg.neighbours(points[:300], cache=False)  # loads the compiled loops
    return lambda: tg.neighbours(points, 200, device="cpu", cache=False)


def _tokengeo(model: str) -> Callable[[], Any]:
    return _ours(tg.load(model).points)


def _scikit_learn(model: str) -> Callable[[], Any]:
    from sklearn.neighbors import NearestNeighbors

    points = tg.load(model).points
    return lambda: NearestNeighbors(n_neighbors=200, algorithm="brute", n_jobs=-1).fit(points).kneighbors(points)


def _faiss(model: str) -> Callable[[], Any]:
    import faiss

    points = tg.load(model).points
    return lambda: faiss.knn(points, points, 200)


def _half_product(model: str) -> Callable[[], Any]:
    from threadpoolctl import threadpool_limits

    points = tg.load(model).points
    threadpool_limits(1, "blas")
    blocks = [points[span] for span in spans(len(points), 1024)]
    tiles = [(block, other) for at, block in enumerate(blocks) for other in blocks[: at + 1]]
    return lambda: in_parallel(lambda tile: (tile[0] @ tile[1].T).shape, tiles)


def counting(model: str) -> pd.DataFrame:
    """The 200 neighbours of every token."""
    tg.load(model)
    jobs = {
        "tokengeo": _tokengeo,
        "scikit-learn": _scikit_learn,
        "faiss": _faiss,
        "half the float32 product alone": _half_product,
    }
    table = pd.DataFrame({"program": name, **measured(job, model)} for name, job in jobs.items())
    return table.assign(**{"time over tokengeo's": table.seconds / table.seconds[0]})


def _fibertest(model: str, settings: dict[str, Any]) -> Callable[[], Any]:
    settings = {"method": "paper"} | settings
    return lambda: tg.fibertest(model, device="cpu", **settings)


def whole_test(model: str) -> pd.DataFrame:
    """From a model's name to the verdicts, imports included, starting from an empty cache."""
    calls: dict[str, dict[str, Any]] = {
        "first call": {},
        "second call, another α": {"alpha": 0.01},
        "calibrated, same neighbours": {"method": "calibrated", "precision": "bfloat16"},
        "1,000 tokens against all": {"sample": 1000},
    }
    with tempfile.TemporaryDirectory() as cache:
        return pd.DataFrame(
            {"call": name, **measured(_fibertest, model, settings, cache=cache)} for name, settings in calls.items()
        )


def _gaussian(rows: int) -> Callable[[], Any]:
    return _ours(np.random.default_rng(0).standard_normal((rows, 64), dtype=np.float32))


def scaling(sizes: Iterable[int]) -> pd.DataFrame:
    """The 200 neighbours of Gaussian points in 64 dimensions."""
    return pd.DataFrame({"points": rows, **measured(_gaussian, rows)} for rows in sizes)


def _probe(model: str, ids: np.ndarray) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as scratch:  # imports are left out, as for the peers; loading is not
        tg.probe(model, tokens=[0], m=1, prefix="", device="cpu", out=scratch)

    def work() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            tg.probe(model, tokens=ids, prefix="", device="cpu", out=scratch)

    return work


def _generate(model: str, ids: np.ndarray, batch: int) -> Callable[[], Any]:
    import torch

    from tokengeo.sources.models.hub import locate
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
    return table.assign(**{"tokens a second": rate, "time over tokengeo's": rate[0] / rate})


def _distances(folder: Path) -> Callable[[], Any]:
    probed = tg.load_probe(folder)
    return lambda: tg.neighbours(
        probed.points, 200, rows=seeded_sample(probed.token_ids, 200, seed=0), device="cpu", cache=False
    )


def _option3(model: str, folder: Path) -> Callable[[], Any]:
    return lambda: tg.probe(model, 3, prefix="", device="cpu", out=folder)


def whole_distributions(model: str) -> pd.DataFrame:
    """Figure 2 at full size: Option 3 for every token, then 200 tokens' distances to all. It takes 10 GB of disk."""
    from tokengeo._util.cache import folder

    with tempfile.TemporaryDirectory(dir=folder()) as scratch:
        steps = {
            "probe every token": measured(_option3, model, Path(scratch)),
            "200 tokens against all": measured(_distances, Path(scratch)),
        }
    return pd.DataFrame({"step": name, **found} for name, found in steps.items())


def large_vocabulary(model: str) -> pd.DataFrame:
    calls: dict[str, dict[str, Any]] = {"every token": {}, "1,000 tokens against all": {"sample": 1000}}
    with tempfile.TemporaryDirectory() as cache:
        return pd.DataFrame(
            {"call": name, **measured(_fibertest, model, settings, cache=cache)} for name, settings in calls.items()
        )
