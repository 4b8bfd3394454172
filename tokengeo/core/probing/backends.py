"""What Algorithm 1 needs of a model. One in memory can do both kinds of thing, and a server does one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

import numpy as np

from .plan import Plan

if TYPE_CHECKING:  # a misspelt argument is refused without waiting for torch
    import torch

# Appends a token per row, and gives the next log-probabilities. Locally, `parents` picks the rows to continue.
Advance = Callable[..., "torch.Tensor"]


class Predictor(Protocol):
    """It gives the probabilities of the next token."""

    def begin(self, prefix: list[int]) -> Advance:
        """Clear the context, and put the prefix in it."""

    def log_p_after(self, prompts: list[list[int]]) -> "torch.Tensor":
        """The next token's log-probabilities after each of these prompts, which have one length."""

    def log_p_along(self, prompts: list[list[int]], last: int) -> np.ndarray:
        """The log-probability of each of the `last` tokens of these prompts, given those before it."""


class Sampler(Protocol):
    """It writes responses."""

    @property
    def vocabulary(self) -> int: ...

    def sample(self, prefix: list[int], ids: np.ndarray, plan: Plan, batch_size: int) -> np.ndarray:
        """Responses to the prefix and each id, with an axis for the id, the repeat and the position."""
