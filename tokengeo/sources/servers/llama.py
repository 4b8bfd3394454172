"""Samples through llama-server, which we draw from its probabilities.

Its own samples cannot be counted. It answers with an error, and no ids, once it has written a stray byte.
"""

from functools import cached_property

import numpy as np

from tokengeo.core.probing.plan import Plan

from .probabilities import ProbabilityServer

FIRST_LISTED = 256  # log-probabilities, among which most draws fall
WIDENING = 16


class LlamaSampler(ProbabilityServer):
    """A `Sampler`."""

    def sample(self, prefix: list[int], ids: np.ndarray, plan: Plan, batch_size: int) -> np.ndarray:
        repeats = plan.repeats or 1
        draws = np.vstack([np.random.default_rng([plan.seed or 0, token]).random((repeats, plan.m)) for token in ids])
        written = np.array([[*prefix, token] for token in ids.repeat(repeats)])
        for position in range(plan.m):
            written = np.column_stack([written, self._drawn(written, draws[:, position], FIRST_LISTED)])
        return written[:, -plan.m :].reshape(len(ids), repeats, plan.m)

    @cached_property
    def _size(self) -> int:
        """How many tokens the server's file has, which may lack the model's padding."""
        entry = self.connection.listed.get(self.identity["served"], {})
        return (entry.get("meta") or {}).get("n_vocab", self.vocabulary)

    def _drawn(self, prompts: np.ndarray, draws: np.ndarray, listed: int) -> np.ndarray:
        """Invert each distribution at its uniform draw, from the likeliest token down, and only as far as needed."""
        distinct, rows = np.unique(prompts, axis=0, return_inverse=True)
        tokens = np.empty(len(prompts), np.int64)
        for row, top in enumerate(self.likeliest(distinct.tolist(), min(listed, self._size))):
            sums = np.exp(list(top.values())).cumsum()
            if listed >= self._size:
                sums /= sums[-1]
            own = rows.ravel() == row
            tokens[own] = np.array([*top, -1])[sums.searchsorted(draws[own], "right")]
        if (beyond := tokens < 0).any():
            tokens[beyond] = self._drawn(prompts[beyond], draws[beyond], WIDENING * listed)
        return tokens
