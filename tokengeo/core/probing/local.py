"""A model in memory, stepped in batches with a key-value cache."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch

from .backends import Advance
from .plan import Plan
from .sampling import sample_responses


class LocalModel:
    """A `Predictor` and a `Sampler`. `load` gives a causal language model of transformers."""

    def __init__(self, load: Callable[[], Any], name: str) -> None:
        self._load, self.name = load, name
        self._after_prefix: dict[tuple[int, ...], Any] = {(): None}

    @cached_property
    def network(self) -> Any:
        """Loaded on first use, so that a finished run opens without it."""
        return self._load()

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def vocabulary(self) -> int:
        return self.network.config.get_text_config().vocab_size

    @cached_property
    def only_embeds_ids(self) -> bool:
        """Whether a token's embedding may be fed in place of its id. Falcon-H1 and Gemma 3n do more with an id."""
        by_id, by_vector = self._sample_logits(), self._sample_logits(scale=1.0)
        return by_vector is not None and torch.allclose(by_id, by_vector, atol=1e-4)

    @cached_property
    def takes_vectors(self) -> bool:
        """Gemma 4 takes a token's exact embedding, by looking its id up again, but no other vector."""
        return self.only_embeds_ids and self._sample_logits(scale=0.5) is not None

    @torch.inference_mode()
    def _sample_logits(self, scale: float | None = None) -> Any:
        """After one token, fed as its id or as a multiple of its embedding; None if the model will not have that."""
        ids = torch.tensor([[self.vocabulary // 2]], device=self.device)
        if scale is None:
            return self._run(input_ids=ids).logits
        try:
            return self._run(inputs_embeds=scale * self.network.get_input_embeddings()(ids)).logits
        except (ValueError, RuntimeError):
            return None

    @torch.inference_mode()
    def log_p_after(self, prompts: list[list[int]]) -> torch.Tensor:
        logits = self.network(input_ids=torch.tensor(prompts, device=self.device), logits_to_keep=1).logits
        return logits[:, -1].float().log_softmax(dim=1).cpu()

    @torch.inference_mode()
    def log_p_along(self, prompts: list[list[int]], last: int) -> np.ndarray:
        ids = torch.tensor(prompts, device=self.device)
        logits = self.network(input_ids=ids[:, :-1], logits_to_keep=last, use_cache=False).logits[:, -last:].float()
        log_p = torch.log_softmax(logits, dim=2, out=logits)
        return log_p.gather(2, ids[:, -last:, None])[:, :, 0].cpu().numpy()

    def sample(self, prefix: list[int], ids: np.ndarray, plan: Plan, batch_size: int) -> np.ndarray:
        shape = plan.repeats or 1, plan.m
        draws = np.stack([np.random.default_rng([plan.seed or 0, token]).random(shape) for token in ids])
        return sample_responses(self, prefix, ids, draws, batch_size)

    def begin(self, prefix: list[int]) -> Advance:
        """The function that it returns takes ids, or one distribution per row, whose mean embedding it feeds in."""
        step = self.begin_with_vectors(prefix)

        def advance(fed: torch.Tensor, parents: torch.Tensor | None = None) -> torch.Tensor:
            fed = fed.to(self.device)
            if not fed.is_floating_point():
                return step(fed, parents)
            table = self.network.get_input_embeddings()
            vectors = table(torch.arange(fed.shape[1], device=self.device))  # some layers scale their weights
            return step(fed.to(vectors.dtype) @ vectors)

        return advance

    def begin_with_vectors(self, prefix: list[int]) -> Advance:
        """As `begin`, but that function takes ids or one embedding vector per row."""
        device = self.device
        if tuple(prefix) not in self._after_prefix:
            self._after_prefix[tuple(prefix)] = self._run(input_ids=torch.tensor([prefix], device=device)).cache
        cache = copy.deepcopy(self._after_prefix[tuple(prefix)])
        rows = 0

        def step(fed: torch.Tensor, parents: torch.Tensor | None = None) -> torch.Tensor:
            nonlocal cache, rows
            if fed.is_floating_point() and not self.takes_vectors:
                raise ValueError(f"{self.name} needs token ids, and cannot be fed embeddings. Use feedback='token'.")
            if not rows and cache is not None:  # every row starts from the prefix's single row
                cache.reorder_cache(torch.zeros(len(fed), dtype=torch.long, device=device))
            elif parents is not None and not torch.equal(parents, torch.arange(rows)):
                cache.reorder_cache(parents.to(device))
            kind = "inputs_embeds" if fed.is_floating_point() else "input_ids"
            output = self._run(**{kind: fed[:, None]}, cache=cache)
            cache = output.cache
            rows = len(fed)
            logits = output.logits[:, -1].float()
            return torch.log_softmax(logits, dim=1, out=logits)  # in place: a new buffer costs more than the sums

        return step

    def _run(self, **inputs: Any) -> Any:
        network = self.network
        try:
            output = network(**inputs, use_cache=True)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"{self.name} does not run token by token ({error}), so it cannot be probed.") from error
        if getattr(output, "cache", None) is None:
            raise ValueError(
                f"{self.name} does not predict the next token from a cache, as a decoder does, so it cannot be "
                "probed. Its embedding can still be tested."
            )
        return output
