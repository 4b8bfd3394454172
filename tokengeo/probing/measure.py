"""Steps 2 to 6 of Algorithm 1, for a batch of tokens."""

from collections.abc import Callable

import numpy as np
import torch

from tokengeo._util.blocks import spans

from .plan import Plan

Advance = Callable[[torch.Tensor], torch.Tensor]  # appends a token per row, and gives the next log-probabilities
Begin = Callable[[list[int]], Advance]  # clears the context, and puts a prefix in it


@torch.inference_mode()
def measure(
    begin: Begin, plan: Plan, prefixes: list[list[int]], batch_size: int, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's coordinates and response."""
    if plan.repeats:
        return _from_frequencies(begin, plan, prefixes[0], batch_size, ids)
    points, responses = _along_greedy(begin, plan, prefixes[0], ids)
    if others := [_along_greedy(begin, plan, prefix, ids)[0] for prefix in prefixes[1:]]:
        points = np.hstack([points, np.mean(others, axis=0)])
    return points, responses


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


def sample_responses(advance: Advance, ids: np.ndarray, draws: np.ndarray) -> tuple[torch.Tensor, int]:
    """A response per id, by inverting each distribution at the uniform `draws`; and the vocabulary's size."""
    response = [torch.tensor(ids)]
    for draw in torch.tensor(draws).T:
        cumulative = advance(response[-1]).exp().cumsum(dim=1, dtype=torch.float64)
        target = draw[:, None].to(cumulative.device) * cumulative[:, -1:]
        response.append(torch.searchsorted(cumulative, target, right=True)[:, 0].cpu())
    return torch.stack(response[1:], dim=1), cumulative.shape[1]


def _from_frequencies(
    begin: Begin, plan: Plan, prefix: list[int], batch_size: int, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    repeats = plan.repeats or 1
    draws = np.concatenate([np.random.default_rng([plan.seed or 0, token]).random((repeats, plan.m)) for token in ids])
    queries = ids.repeat(repeats)
    parts = [sample_responses(begin(prefix), queries[at], draws[at]) for at in spans(len(draws), batch_size)]
    samples = torch.cat([part for part, _ in parts]).view(len(ids), repeats, plan.m)
    readings = []
    for drawn in [samples.flatten(1)] if plan.option == 2 else samples.unbind(dim=2):
        counts = torch.zeros(len(ids), parts[0][1]).scatter_add_(1, drawn, torch.ones(drawn.shape))
        readings.append(_largest(counts / drawn.shape[1], plan.ell))
    return torch.cat(readings, dim=1).numpy(), samples[:, 0].numpy()


def _largest(probabilities: torch.Tensor, ell: int | None) -> torch.Tensor:
    return probabilities if ell is None else probabilities.topk(ell).values
