"""Recovering the output embedding from each token's log-probability after many prompts.

The log-probabilities, centred both ways, are the hidden states times that embedding. So their rank is the latent
dimension, and their singular vectors are the embedding up to a linear map. That is due to Carlini et al., "Stealing
Part of a Production Language Model", and to Finlayson, Ren and Swayamdipta, "Logits of API-Protected LLMs Leak
Proprietary Information" (both 2024).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tokengeo._cloud import Cloud
from tokengeo._util import cache
from tokengeo._util.blocks import BLOCK_VALUES, spans
from tokengeo._util.checks import check_count, check_shape
from tokengeo._util.hashing import code_digest, fingerprint
from tokengeo._util.npz import Arrays
from tokengeo.sources.probe_runs import Probed

from .runs import folder_of, run_in

CODE = code_digest(__file__)
MOST_PROMPTS = 16_384  # their products with one another take 2 GB
SPARE = 8  # singular values that must follow a drop; the last few of any matrix fall away
LEAST_DROP = 10
RESOLVED = 1e-7  # of the largest singular value: a smaller one, found from its square, is noise
ROUNDING = 0.01  # the most that rounding adds to a log-probability, as a root mean square


@dataclass(frozen=True, eq=False)
class Columns(Cloud):
    """A `Cloud` of every token, as wide as the latent dimension that was found.

    Attributes:
        singular_values: Those of the centred log-probabilities, largest first. They drop after that dimension.
    """

    singular_values: np.ndarray = field(repr=False)


def probe_columns(
    model: str | Path,
    prompts: int = 2048,
    *,
    power: float = 0.25,
    stretch: float = 6.0,
    seed: int = 0,
    revision: str | None = None,
    batch_size: int = 256,
    device: str = "auto",
    server: str | None = None,
    served_as: str | None = None,
    concurrency: int = 4,
    timeout: float = 120,
    retries: int = 5,
) -> Columns:
    """Give every token coordinates from its log-probability after random prompts of two tokens.

    This needs every log-probability, in float32. It recovers the output embedding up to a linear map, and that is
    the input embedding only where the two are tied. The answers are saved in the cache as they come, at 4 bytes for
    each prompt and token, so a second call resumes or loads them.

    Args:
        model: A hub name, an alias or a model folder. With `server`, only its tokenizer is read.
        prompts: How many to send. They must outnumber the latent dimension; twice as many is better.
        power: The answers leave a linear map unknown, and this and `stretch` guess at it. Each axis has a spread of
            its singular value over the median one, to this power. Both defaults were chosen on SmolLM2-135M.
        stretch: The spread that is added along the tokens' mean log-probability, from frequent tokens to rare ones.
        seed: For the prompts.
        revision: As in `probe`, and so are the arguments after it.
    """
    prompts, seed = check_count("prompts", prompts, 2 * SPARE), check_count("seed", seed, 0)
    if prompts > MOST_PROMPTS:
        raise ValueError(f"prompts={prompts:,} is past the limit of {MOST_PROMPTS:,}.")
    if not (0 <= power <= 1 and 0 <= stretch <= 1000):
        raise ValueError(f"power runs from 0 to 1 and stretch from 0 to 1,000, but they are {power} and {stretch}.")
    check_count("batch_size", batch_size)
    from tokengeo.sources.models.hub import locate

    files = locate(model, revision)

    from .connection import Connection
    from .subject import Subject

    subject = Subject.read(files)
    size = len(subject.labels)
    check_shape((prompts, size))
    pairs = np.random.default_rng(seed).choice(size**2, min(prompts, size**2), replace=False)
    settings = {"model": files.name, "revision": files.revision, "option": "columns", "prompts": prompts, "seed": seed}
    settings |= {"prefix": subject.start, **subject.settings("float32", server, served_as)}

    ask = partial(_ask, subject, settings, pairs, batch_size)
    if server is None:
        answers = subject.locally(ask, device)
    else:
        answers = ask(subject.served(Connection(server, concurrency, timeout, retries), served_as, "float32", None))
    found = cache.cached("columns", CODE, [fingerprint(answers.points)], lambda: _principal_axes(answers.points))
    points, origin = _weighted(found, power, stretch), answers.provenance | {"power": power, "stretch": stretch}
    return Columns(points, subject.labels, origin, np.arange(size), found["singular_values"])


def _ask(subject: Any, settings: dict[str, Any], pairs: np.ndarray, batch_size: int, backend: Any) -> Probed:
    """A run with a row for each prompt. A prompt's id is its two tokens, as the digits of one number."""
    import torch

    size = len(subject.labels)

    @torch.inference_mode()
    def measure(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        advance = backend.begin(subject.start)
        _, log_p = (advance(torch.tensor(tokens)) for tokens in np.divmod(batch, size))
        return log_p[:, :size].cpu().numpy(), log_p.argmax(dim=1, keepdim=True).cpu().numpy()

    labels = [subject.labels[first] + subject.labels[second] for first, second in zip(*np.divmod(pairs, size))]
    folder = folder_of(None, settings, pairs, backend)
    return run_in(folder, settings, pairs, labels, (size, 1), batch_size, backend, measure, subject.decode)


def _principal_axes(log_p: np.ndarray) -> Arrays:
    """The centred matrix's `singular_values`, and as `axes` its right singular vectors down to their drop.

    Each axis has a spread of 1. `mean` is the combination of them that gives each token's mean log-probability.
    """
    prompts, tokens = log_p.shape
    by_prompt = log_p.mean(axis=1, keepdims=True, dtype=np.float64)

    def centred_blocks() -> Iterator[np.ndarray]:
        for span in spans(tokens, BLOCK_VALUES // prompts):
            block = log_p[:, span] - by_prompt
            block -= block.mean(axis=0)
            yield block

    # The small side's products give the same singular values, and in float64 they still resolve float32's rounding.
    squares, mixtures = np.linalg.eigh(sum(block @ block.T for block in centred_blocks()))
    values = np.sqrt(squares[::-1].clip(min=0))[: min(prompts, tokens) - 1]  # centring takes one dimension
    width = latent_dimension(values, log_p.shape)
    mixtures = mixtures[:, ::-1][:, :width] * (np.sqrt(tokens) / values[:width])
    axes = np.vstack([(block.T @ mixtures).astype(np.float32) for block in centred_blocks()])
    mean = log_p.mean(axis=0, dtype=np.float64) - by_prompt.mean()
    return {"axes": axes, "singular_values": values, "mean": mean.astype(np.float32) @ axes / tokens}


def latent_dimension(singular_values: np.ndarray, shape: tuple[int, ...]) -> int:
    """How many values come before the steepest drop, among the drops that leave nothing but rounding."""
    values = singular_values.clip(min=RESOLVED * singular_values[0])
    left_over = np.sqrt(np.cumsum(singular_values[::-1] ** 2)[::-1] / np.prod(shape))
    drops = np.where(left_over[1:] < ROUNDING, values[:-1] / values[1:], 0)[: len(values) - SPARE]
    width = int(drops.argmax()) + 1
    # GPT-2's cliff is several values wide, so it is measured from a little before to a little after.
    if not drops.any() or values[max(width - SPARE, 0)] < LEAST_DROP * values[width + SPARE - 1]:
        prompts, tokens = shape
        if tokens <= prompts:
            raise ValueError(
                f"The answers vary in every direction, and more prompts cannot help. Either the {tokens:,} tokens are "
                "too few to show the latent dimension, or the log-probabilities are rounded or capped."
            )
        raise ValueError(
            f"{prompts:,} prompts are too few: their answers vary in every direction, so the latent dimension is "
            f"about {len(singular_values):,} or more. Try prompts={2 * prompts}. If it is known to be smaller, then "
            "the log-probabilities are rounded, as in half precision, or the model caps its logits."
        )
    return width


def _weighted(found: Arrays, power: float, stretch: float) -> np.ndarray:
    """Distances as if the stretched mean were one more coordinate, but in no more coordinates than there are axes."""
    values = found["singular_values"][: found["axes"].shape[1]]
    mean = found["mean"] / np.linalg.norm(found["mean"])
    metric = np.diag((values / np.median(values)) ** (2 * power)) + stretch**2 * np.outer(mean, mean)
    return found["axes"] @ np.linalg.cholesky(metric).astype(np.float32)
