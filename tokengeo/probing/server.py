"""A model behind an OpenAI-style completions server, such as vLLM or llama.cpp.

We ask for one token at a time and append the likeliest id ourselves. So end-of-text stops nothing, and the
server's own sampling settings play no part.
"""

import math
import re
from functools import cached_property
from typing import Any

import torch

from tokengeo._util.blocks import spans

from .connection import Connection
from .measure import Advance

PROMPTS_PER_REQUEST = 8
ROUNDING = 0.05  # by how much a server's probabilities may miss a sum of 1, in half precision


class Server:
    agrees_with_format_1 = True

    def __init__(self, connection: Connection, name: str, tokenizer: Any, config: Any, needs: int | None) -> None:
        self.connection, self.name, self.tokenizer, self.config = connection, name, tokenizer, config
        self.vocabulary = config.vocab_size
        self.needs = needs or self.vocabulary
        self.letter = tokenizer("a", add_special_tokens=False)["input_ids"][-1]

    @property
    def served(self) -> str | None:
        model, _ = self._greeting
        return None if model is None else self.connection.shown(model)

    def begin(self, prefix: list[int]) -> Advance:
        columns: list[list[int]] = []

        def advance(fed: torch.Tensor) -> torch.Tensor:
            columns.append(fed.tolist())
            return self.log_p_after([[*prefix, *row] for row in zip(*columns)])

        return advance

    @cached_property
    def _greeting(self) -> tuple[Any, dict[str, Any]]:
        """The model that the server's first answer names, and the settings that it needs.

        llama.cpp drops a position that ends in incomplete UTF-8, so it gets a bias towards a plain letter. It reports
        probabilities from before that bias. Other servers may not, so they are never given it.
        """
        bias = {"logit_bias": {str(self.letter): 100}}
        (answer,) = self.connection.complete([self._request([[self.letter]], bias)])
        model, (logprobs,) = self._unpack(answer, 1)
        self._check_model(model)
        if "content" not in logprobs:
            return model, {}
        if self._entries(logprobs).get(self.letter, -1.0) > -1e-9:
            raise ValueError("The server applies logit_bias before it reports probabilities, which spoils them.")
        return model, bias

    def _check_model(self, model: Any) -> None:
        """llama-server answers whatever name it is asked for, but lists the shape of the file that it has open."""
        listed, name = self.connection.listed_models(), self.connection.shown(model)
        shape = listed.get(str(model), {}).get("meta")
        if not (isinstance(shape, dict) and {"n_vocab", "n_embd"} <= shape.keys()):
            if model not in (None, self.name) and self.name not in listed:
                raise ValueError(
                    f"The server answers as {name!r}, not as {self.name!r}. If that is the same "
                    "model, give that name as served_as=."
                )
            return
        sizes = (self.vocabulary, len(self.tokenizer), self.tokenizer.vocab_size)  # with and without padding
        if shape["n_vocab"] not in sizes or shape["n_embd"] != self.config.hidden_size:
            theirs = self.connection.shown(f"{shape['n_vocab']} tokens in {shape['n_embd']} dimensions")
            raise ValueError(
                f"The server has {name!r} open, with {theirs}, but {self.name} has "
                f"{self.vocabulary} in {self.config.hidden_size}. Serve the same model."
            )
        if _letters(self.name.rpartition("/")[2]) not in _letters(str(model)):
            raise ValueError(
                f"The server has {name!r} open, which has the shape of {self.name} but not its name. If it is the same "
                "model, give that name as served_as=."
            )

    def log_p_after(self, prompts: list[list[int]]) -> torch.Tensor:
        """Log-probabilities, with −∞ for those that the server was not asked for."""
        (first_model, steering), batches = self._greeting, spans(len(prompts), PROMPTS_PER_REQUEST)
        log_p = torch.full((len(prompts), self.vocabulary), -torch.inf)
        # Whole distributions take megabytes each as JSON, so only a few answers are held at a time.
        at_once = max(self.connection.concurrency, 2**20 // (PROMPTS_PER_REQUEST * self.needs))
        for group in (batches[span] for span in spans(len(batches), at_once)):
            requests = [self._request(prompts[batch], steering) for batch in group]
            for batch, answer in zip(group, self.connection.complete(requests)):
                model, choices = self._unpack(answer, len(prompts[batch]))
                if model != first_model:
                    raise ValueError(
                        f"The server began as {self.served!r}, but now answers as {self.connection.shown(model)!r}. "
                        "Serve the first again, and run again to resume."
                    )
                for row, top in enumerate(map(self._entries, choices), batch.start):
                    self._check_distribution(list(top.values()))
                    log_p[row, list(top)] = torch.tensor(list(top.values()))
        return log_p

    def _request(self, prompts: list[list[int]], steering: dict[str, Any]) -> dict[str, Any]:
        settings = {"max_tokens": 1, "temperature": 0, "logprobs": self.needs, "return_tokens_as_token_ids": True}
        return {"model": self.name, "prompt": prompts, **settings, **steering}

    def _unpack(self, answer: Any, prompts: int) -> tuple[Any, list[dict[str, Any]]]:
        """The model that the answer names, and each prompt's `logprobs`."""
        parts = answer if isinstance(answer, list) else [answer]  # llama.cpp has answered a batch with a list
        try:
            (model,) = {part.get("model") for part in parts}
            choices = sorted((choice for part in parts for choice in part["choices"]), key=lambda one: one["index"])
            found = [dict(choice.get("logprobs") or {}) for choice in choices]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(f"The answer from {self.connection.url} is not a completion. Check the URL.") from None
        if [choice["index"] for choice in choices] != list(range(prompts)):
            raise ValueError(f"The server dropped a position: it answered {len(choices)} of {prompts} prompts.")
        return model, found

    def _entries(self, logprobs: dict[str, Any]) -> dict[int, float]:
        positions = logprobs.get("content") or logprobs.get("top_logprobs")
        if not isinstance(positions, list) or len(positions) != 1 or not positions[0]:
            raise ValueError("The server dropped a position: it gave no log-probabilities for the next token.")
        try:
            if logprobs.get("content"):
                top = {int(entry["id"]): entry["logprob"] for entry in positions[0]["top_logprobs"]}
            else:
                top = {int(name.split("token_id:")[1]): value for name, value in positions[0].items()}
        except (KeyError, IndexError, ValueError, TypeError, AttributeError, OverflowError):
            raise ValueError("The server names tokens by text, not by id. Use vLLM or llama.cpp.") from None
        if len(top) < self.needs:
            raise ValueError(
                f"The server gave too few log-probabilities: {len(top)} of the {self.needs:,} needed. "
                "Raise its limit (vLLM: --max-logprobs), or use option 1 with a smaller ell."
            )
        if not 0 <= min(top) <= max(top) < self.vocabulary:
            raise ValueError(f"The server gave token id {max(top)}, which this model lacks. Is it the same model?")
        if not all(type(value) in (int, float) and value <= 1e-4 for value in top.values()):
            raise ValueError(
                "The server gave log-probabilities that are null, positive or no numbers. Serve the model in "
                "float32 or bfloat16, and have it send log-probabilities (vLLM: --logprobs-mode raw_logprobs)."
            )
        return {token: float(max(value, -1e4)) for token, value in top.items()}

    def _check_distribution(self, log_p: list[float]) -> None:
        """Raw logits can all be negative, but are not the largest values of any distribution."""
        total = math.fsum(map(math.exp, log_p))
        most_of_the_rest = (self.vocabulary - len(log_p)) * math.exp(min(log_p))
        if not 1 - ROUNDING - most_of_the_rest < total < 1 + ROUNDING:
            raise ValueError(
                "The server's probabilities cannot add up to 1. Have it send log-probabilities, not logits "
                "(vLLM: --logprobs-mode raw_logprobs)."
            )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
