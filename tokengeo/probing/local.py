"""A model on this machine, stepped in batches with a key-value cache."""

import copy
from functools import cached_property
from typing import Any

import torch

from ..sources.hub import ModelFiles
from ..sources.models import load_network
from .measure import Advance


class LocalModel:
    def __init__(self, files: ModelFiles, device: str, dtype: str = "float32") -> None:
        self.files, self.device, self.dtype = files, device, dtype
        self._after_prefix: dict[tuple[int, ...], Any] = {(): None}

    @cached_property
    def network(self) -> Any:
        """Loaded on first use, so that a finished run opens without it."""
        return load_network(self.files, "AutoModelForCausalLM", self.device, self.dtype)

    def begin(self, prefix: list[int]) -> Advance:
        """The answer takes ids, or one distribution per row, whose mean embedding it then feeds in."""
        table = self.network.get_input_embeddings()

        def advance(fed: torch.Tensor) -> torch.Tensor:
            fed = fed.to(self.device)
            if not fed.is_floating_point():
                return step(table(fed))
            vectors = table(torch.arange(fed.shape[1], device=self.device))  # some layers scale their weights
            return step(fed.to(vectors.dtype) @ vectors)

        step = self.begin_with_vectors(prefix)
        return advance

    def begin_with_vectors(self, prefix: list[int]) -> Advance:
        """As `begin`, but the answer takes one embedding vector per row."""
        if tuple(prefix) not in self._after_prefix:
            self._after_prefix[tuple(prefix)] = self._run(input_ids=torch.tensor([prefix], device=self.device)).cache
        cache, fresh = copy.deepcopy(self._after_prefix[tuple(prefix)]), True

        def advance(vectors: torch.Tensor) -> torch.Tensor:
            nonlocal cache, fresh
            if fresh and cache is not None:  # every row starts from the prefix's single row
                cache.reorder_cache(torch.zeros(len(vectors), dtype=torch.long, device=self.device))
            output = self._run(inputs_embeds=vectors[:, None], cache=cache)
            cache, fresh = output.cache, False
            logits = output.logits[:, -1].float()
            return torch.log_softmax(logits, dim=1, out=logits)  # in place: a new buffer costs more than the sums

        return advance

    def _run(self, **inputs: Any) -> Any:
        output = self.network(**inputs, use_cache=True)
        if getattr(output, "cache", None) is None:
            raise ValueError(f"{self.files.name} does not predict the next token, so it cannot be probed.")
        return output
