"""Responses that a completions server samples: whole if it gives their ids, and otherwise a token at a time."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tokengeo.core.probing.plan import Plan

from .connection import Refused
from .identity import Server
from .written import Reader, ids_in

# The model's own distribution. llama.cpp's defaults cut it, and vLLM takes its own from the model's files.
STANDARD = {"temperature": 1, "top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
VLLM = {"top_k": -1, "min_p": 0, "repetition_penalty": 1}
LLAMA = {"samplers": ["temperature"], "mirostat": 0, "dynatemp_range": 0}
EXTRAS: list[dict[str, Any]] = [VLLM | LLAMA, VLLM, {}]
WHOLE_IDS = {"return_token_ids": True}
IDS_IN_LOGPROBS = {"logprobs": 1, "return_tokens_as_token_ids": True}  # these can skip a position, so one at a time
SAMPLES_PER_REQUEST = (128, 32, 16, 8, 4, 2, 1)
SIGNED_TOKENS = 8
COMPARED = 4  # samples after each test prompt, to see that they are no copies

Request = tuple[list[int], int, int, int]  # the prompt, how many samples, their length, and the seed


class SamplingServer(Server):
    """A `Sampler`."""

    def sample(self, prefix: list[int], ids: np.ndarray, plan: Plan, batch_size: int) -> np.ndarray:
        """A response that comes back short, as at an end of text, goes on in a new request."""
        longest = plan.m if WHOLE_IDS.keys() <= self._settings.keys() else 1
        seeds = {token: np.random.default_rng([plan.seed or 0, token]) for token in ids.tolist()}
        responses: dict[int, list[list[int]]] = {token: [[] for _ in range(plan.repeats or 1)] for token in seeds}
        while True:
            alike: dict[tuple[int, ...], list[list[int]]] = {}
            for token, own in responses.items():
                for response in (each for each in own if len(each) < plan.m):
                    alike.setdefault((token, *response), []).append(response)
            if not alike:
                return np.array([[response[: plan.m] for response in own] for own in responses.values()])
            most = self._settings["n"]
            requests = []
            waiting = []
            for (token, *begun), group in alike.items():
                for start in range(0, len(group), most):
                    waiting.append(part := group[start : start + most])
                    seed = int(seeds[token].integers(2**31 - most))  # far apart, as each sample takes the next
                    requests.append(([*prefix, token, *begun], len(part), min(longest, plan.m - len(begun)), seed))
            for part, choices in zip(waiting, self._complete(requests, self._settings)):
                for response, choice in zip(part, choices):
                    response += self._reader.tokens_of(choice, is_one_token=longest == 1)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.subject)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings = self._most_taken()
        if _are_copies(self._test_texts(settings, count=min(COMPARED, settings["n"]))):
            settings["n"] = 1  # SGLang, in its deterministic mode, gives all of a request's samples one seed
        by_seed = [self._first_texts(settings, seed) for seed in range(COMPARED)]
        if _are_copies(zip(*by_seed)):
            raise ValueError(
                "The server gives the same samples for any seed, so repeats would be copies. Start it with no fixed "
                "seed, fixed temperature or cache of answers, or run the model locally."
            )
        for asking in (WHOLE_IDS, IDS_IN_LOGPROBS):
            with suppress(Refused):
                trials = self._complete([(prompt, 1, 1, 0) for prompt in self.test_prompts], settings | asking)
                if any(ids_in(choices[0]) for choices in trials):
                    return settings | asking
        return settings

    def _most_taken(self) -> dict[str, Any]:
        """A server that refuses a setting beyond OpenAI's own is taken not to have it."""
        *tries, plainest = (STANDARD | extra | {"n": count} for extra in EXTRAS for count in SAMPLES_PER_REQUEST)
        for settings in tries:
            with suppress(Refused):
                self._complete([(self.test_prompts[0], settings["n"], 1, 0)], settings)
                return settings
        return plainest

    def _test_texts(self, settings: dict[str, Any], count: int, seed: int = 0) -> list[list[str]]:
        requests = [(prompt, count, SIGNED_TOKENS, seed) for prompt in self.test_prompts]
        return [[choice["text"] for choice in choices] for choices in self._complete(requests, settings)]

    def _first_texts(self, settings: dict[str, Any], seed: int = 0) -> list[str]:
        return [texts[0] for texts in self._test_texts(settings, 1, seed)]

    def _complete(self, requests: list[Request], settings: dict[str, Any]) -> list[list[dict[str, Any]]]:
        bodies = [
            {"model": self.name, **settings, "prompt": prompt, "n": count, "max_tokens": length, "seed": seed}
            for prompt, count, length, seed in requests
        ]
        found = [self.choices(answer) for answer in self.connection.complete(bodies)]
        if not all(choices and all(isinstance(each.get("text"), str) for each in choices) for choices in found):
            raise self.no_completion()
        return found

    def _signature(self) -> tuple[list[Any], str]:
        return self._first_texts({"temperature": 0}), "unknown"

    def _agree(self, before: list[Any], now: list[Any]) -> bool:
        return sum(old != new for old, new in zip(before, now)) <= 1  # a near tie can turn one response


def _are_copies(samples_by_prompt: Iterable[Sequence[str]]) -> bool:
    return sum(len(set(samples)) > 1 for samples in samples_by_prompt) <= 1  # a near tie can turn one, here too
