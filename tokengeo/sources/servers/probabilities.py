"""Log-probabilities from an OpenAI-style completions server, such as vLLM or llama.cpp.

We ask for one token at a time and append the likeliest id ourselves. So end-of-text stops nothing, and the
server's own sampling settings play no part.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from tokengeo.core.probing.backends import Advance
from tokengeo.core.support.blocks import spans
from tokengeo.sources.subject import Subject

from .connection import Connection, Refused
from .identity import Server

PROMPTS_PER_REQUEST = 8
ROUNDING = 0.05  # by how much a server's probabilities may miss a sum of 1, in half precision
LLAMA_FLOOR, VLLM_FLOOR = -87, -9999  # below the first, a float32 probability underflows; the second stands for −∞
SIGNED = 5  # log-probabilities after each test prompt
HALF_STEP = 2**-10  # half precision makes every logit of 1 or more a multiple of this
DRIFT, ROUGH_DRIFT = 0.02, 0.2  # of a log-probability, on average, between runs of one model in float32, and in less
NO_ECHO = (
    "This server does not give the probabilities of a prompt's own tokens by id, as vLLM does, so it cannot screen "
    "them all. Give check=True for the suspects alone, or run the model locally."
)


class ProbabilityServer(Server):
    """A `Predictor` of the `needs` largest log-probabilities, or with None of all."""

    def __init__(
        self, connection: Connection, subject: Subject, served_as: str | None, dtype: str, needs: int | None
    ) -> None:
        super().__init__(connection, subject, served_as, dtype)
        self.needs = needs or self.vocabulary
        self.letter = subject.tokenizer("a", add_special_tokens=False)["input_ids"][-1]

    def begin(self, prefix: list[int]) -> Advance:
        columns: list[list[int]] = []

        def advance(fed: torch.Tensor) -> torch.Tensor:
            columns.append(fed.tolist())
            return self.log_p_after([[*prefix, *row] for row in zip(*columns)])

        return advance

    def log_p_after(self, prompts: list[list[int]]) -> torch.Tensor:
        """With −∞ for those that the server was not asked for, or that underflowed there."""
        log_p = torch.full((len(prompts), self.vocabulary), -torch.inf)
        for row, top in enumerate(self.likeliest(prompts, self.needs)):
            log_p[row, list(top)] = torch.tensor(list(top.values()))
        return log_p

    def log_p_along(self, prompts: list[list[int]], last: int) -> np.ndarray:
        """Under `echo`, a server gives the prompt's tokens too, before the one that it writes."""
        if self.connection.is_llama:
            raise ValueError(NO_ECHO)
        settings = {"max_tokens": 1, "temperature": 0, "logprobs": 1, "echo": True, "return_tokens_as_token_ids": True}
        batches = [prompts[span] for span in spans(len(prompts), PROMPTS_PER_REQUEST)]
        try:
            answers = self.connection.complete([{"model": self.name, "prompt": each, **settings} for each in batches])
        except Refused as error:
            raise ValueError(f"{error} {NO_ECHO}") from None
        choices = [choice for answer in answers for choice in self.choices(answer)]
        if len(choices) != len(prompts):
            raise ValueError(NO_ECHO)
        return np.array([_echoed(prompt, choice)[-last:] for prompt, choice in zip(prompts, choices)])

    def likeliest(self, prompts: list[list[int]], needs: int) -> Iterator[dict[int, float]]:
        """After each prompt, the `needs` largest log-probabilities, by id."""
        batches = [prompts[span] for span in spans(len(prompts), PROMPTS_PER_REQUEST)]
        # Whole distributions take megabytes each as JSON, so only a few answers are held at a time.
        at_once = max(self.connection.concurrency, 2**20 // (PROMPTS_PER_REQUEST * needs))
        for span in spans(len(batches), at_once):
            yield from self._ask(batches[span], needs)

    @property
    def _steering(self) -> dict[str, Any]:
        """llama.cpp drops a position that ends in incomplete UTF-8, so it gets a bias towards a plain letter.

        It reports probabilities from before that bias. Other servers may not, or refuse it, so they never get it.
        """
        return {"logit_bias": {str(self.letter): 100}} if self.connection.is_llama else {}

    def _signature(self) -> tuple[list[Any], str]:
        tops = self._ask([self.test_prompts], min(SIGNED, max(self.needs, 2)))
        if self._steering and all(top.get(self.letter, -1.0) > -1e-9 for top in tops):
            raise ValueError("The server applies logit_bias before it reports probabilities, which spoils them.")
        signature = [{str(token): value for token, value in top.items() if value > -math.inf} for top in tops]
        steps = np.concatenate([np.diff(list(top.values())) for top in signature]) / HALF_STEP
        is_half = (abs(steps - steps.round()) < 0.02).sum() > 0.75 * len(steps)
        return signature, "half" if is_half else "float32"

    def _agree(self, before: list[Any], now: list[Any]) -> bool:
        gaps = [abs(old[token] - new[token]) for old, new in zip(before, now) for token in old.keys() & new.keys()]
        most = DRIFT if self.identity["served_precision"] == "float32" else ROUGH_DRIFT
        return 2 * len(gaps) > sum(map(len, before)) and bool(np.mean(gaps) < most)

    def _ask(self, batches: list[list[list[int]]], needs: int) -> list[dict[int, float]]:
        """A request for each batch of prompts, and the likeliest tokens after each prompt."""
        settings = {"max_tokens": 1, "temperature": 0, "logprobs": needs, "return_tokens_as_token_ids": True}
        requests = [{"model": self.name, "prompt": prompts, **settings, **self._steering} for prompts in batches]
        tops = []
        for prompts, choices in zip(batches, map(self.choices, self.connection.complete(requests))):
            if [choice["index"] for choice in choices] != list(range(len(prompts))):
                raise ValueError(
                    f"The server dropped a position: it answered {len(choices)} of {len(prompts)} prompts."
                )
            tops += [self._entries(choice, needs) for choice in choices]
        return tops

    def _entries(self, choice: dict[str, Any], needs: int) -> dict[int, float]:
        if not isinstance(logprobs := choice.get("logprobs") or {}, dict):
            raise self.no_completion()
        positions = logprobs.get("content") or logprobs.get("top_logprobs")
        if not isinstance(positions, list) or len(positions) != 1 or not positions[0]:
            raise ValueError(
                "The server dropped a position: it gave no log-probabilities for the next token. If it gives only "
                "text, probe it with repeats=."
            )
        try:
            if logprobs.get("content"):
                top = {int(entry["id"]): entry["logprob"] for entry in positions[0]["top_logprobs"]}
            else:
                top = {int(name.split("token_id:")[1]): value for name, value in positions[0].items()}
        except (KeyError, IndexError, ValueError, TypeError, AttributeError, OverflowError):
            raise ValueError("The server names tokens by text, not by id. Use vLLM or llama.cpp.") from None
        if len(top) < needs:
            raise ValueError(
                f"The server gave too few log-probabilities: {len(top)} of the {needs:,} needed. "
                "Raise its limit (vLLM: --max-logprobs), or use option 1 with a smaller ell."
            )
        if not 0 <= min(top) <= max(top) < self.vocabulary:
            raise ValueError(f"The server gave token id {max(top)}, which this model lacks. Is it the same model?")
        if not all(type(value) in (int, float) and value <= 1e-4 for value in top.values()):
            raise ValueError(
                "The server gave log-probabilities that are null, positive or no numbers. Serve the model in "
                "float32 or bfloat16, and have it send log-probabilities (vLLM: --logprobs-mode raw_logprobs)."
            )
        self._check_distribution(list(top.values()))
        floor = LLAMA_FLOOR if logprobs.get("content") else VLLM_FLOOR
        return {token: float(value) if value > floor else -math.inf for token, value in top.items()}

    def _check_distribution(self, log_p: list[float]) -> None:
        """Raw logits can all be negative, but are not the largest values of any distribution."""
        total = math.fsum(map(math.exp, log_p))
        most_of_the_rest = (self.vocabulary - len(log_p)) * math.exp(min(log_p))
        if not 1 - ROUNDING - most_of_the_rest < total < 1 + ROUNDING:
            raise ValueError(
                "The server's probabilities cannot add up to 1. Have it send log-probabilities, not logits "
                "(vLLM: --logprobs-mode raw_logprobs)."
            )


def _echoed(prompt: list[int], choice: dict[str, Any]) -> list[float]:
    """The log-probabilities of the prompt's tokens after its first, if they are of just those tokens."""
    logprobs = choice.get("logprobs")
    if not isinstance(logprobs, dict) or (logprobs.get("tokens") or [])[:-1] != [f"token_id:{at}" for at in prompt]:
        raise ValueError(NO_ECHO)
    values = (logprobs.get("token_logprobs") or [])[1:-1]
    if len(values) != len(prompt) - 1 or not all(type(value) in (int, float) and value <= 1e-4 for value in values):
        raise ValueError(NO_ECHO)
    return values
