"""Steps 2 to 6 of Algorithm 1, for a batch of tokens."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .plan import Plan

# Appends a token per row, and gives the next log-probabilities. Locally, `parents` picks the rows to continue.
Advance = Callable[..., torch.Tensor]
Begin = Callable[[list[int]], Advance]  # clears the context, and puts a prefix in it


@torch.inference_mode()
def measure(
    backend: Any, plan: Plan, prefixes: list[list[int]], batch_size: int, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's coordinates and response, from a `LocalModel` or a server."""
    if plan.repeats:
        samples = backend.sample(prefixes[0], ids, plan, batch_size)
        return frequencies(samples, backend.vocabulary, plan.option == 2, plan.ell), samples[:, 0]
    points, responses = _along_greedy(backend.begin, plan, prefixes[0], ids)
    if others := [_along_greedy(backend.begin, plan, prefix, ids)[0] for prefix in prefixes[1:]]:
        points = np.hstack([points, np.mean(others, axis=0)])
    return points, responses


def frequencies(samples: np.ndarray, vocabulary: int, pooled: bool, ell: int | None) -> np.ndarray:
    """Step 5. `samples` has an axis for the token, the repeat and the position. `pooled` counts over all positions."""
    responses, readings = torch.tensor(samples, dtype=torch.long), []
    for drawn in [responses.flatten(1)] if pooled else responses.unbind(dim=2):
        counts = torch.zeros(len(drawn), vocabulary).scatter_add_(1, drawn, torch.ones(drawn.shape))
        readings.append(_largest(counts / drawn.shape[1], ell))
    return torch.cat(readings, dim=1).numpy()


def _along_greedy(begin: Begin, plan: Plan, prefix: list[int], ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    advance, fed = begin(prefix), torch.tensor(ids)
    readings: list[torch.Tensor] = []
    response = []
    for _ in range(plan.m):
        log_p = advance(fed)
        top = log_p.topk(plan.needs or 1)
        if plan.logarithmic:
            fixed = log_p[:, :: max(1, log_p.shape[1] // (plan.ell or 1))][:, : plan.ell]
            readings.append(fixed - fixed.mean(dim=1, keepdim=True))
        elif plan.option == 2 and readings:
            readings[0] += log_p.exp()
        else:
            readings.append((top.values if plan.needs else log_p).exp())
        response.append(top.indices[:, 0])
        fed = log_p.exp() if plan.feedback == "expected" else response[-1]
    points = _largest(readings[0] / plan.m, plan.ell) if plan.option == 2 else torch.cat(readings, dim=1)
    return points.cpu().numpy(), torch.stack(response, dim=1).cpu().numpy()


def _largest(probabilities: torch.Tensor, ell: int | None) -> torch.Tensor:
    return probabilities if ell is None else probabilities.topk(ell).values
