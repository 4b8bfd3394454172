"""Which tokens the model wrote, from one completion. What does not tell is refused, and never guessed at."""

import json
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tokengeo.sources.subject import Subject

GENERATION = "generation_config.json"


def ids_in(choice: dict[str, Any]) -> list[int]:
    """Where vLLM and SGLang put them, or else among llama.cpp's or vLLM's log-probabilities. Empty if it has none."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        if ids := choice.get("token_ids"):
            return list(ids)
        if positions := choice["logprobs"].get("content"):
            return [position["id"] for position in positions]
        return [int(name.split("token_id:")[1]) for name in choice["logprobs"]["tokens"]]
    return []


class Reader:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.words = subject.vocabulary

    def tokens_of(self, choice: dict[str, Any], is_one_token: bool) -> list[int]:
        """At least one. A text is read only if it is one token's, since a longer one can be cut in several ways."""
        if choice.get("finish_reason") not in ("length", "stop"):
            raise ValueError(
                "The server broke off or filtered a response, so its samples cannot be counted. Turn off any filter, "
                "and run again to resume."
            )
        ids = ids_in(choice)
        if not ids and is_one_token:
            ids = self._meanings(choice["text"], choice["finish_reason"])
        if not ids or (is_one_token and len(ids) > 1):
            raise ValueError(
                "The server sent no ids, and a text that is not one token's alone, such as a part of a character or "
                "a special token. Use a server that gives ids (vLLM, SGLang, llama-server), or run the model locally."
            )
        if not all(type(token) is int and 0 <= token < self.subject.config.vocab_size for token in ids):
            raise ValueError("The server gave a token id that this model lacks. Is it the same model?")
        return ids

    def _meanings(self, text: str, finish_reason: str) -> list[int]:
        if not text and finish_reason == "stop":
            return self._ends
        if not text or "\N{REPLACEMENT CHARACTER}" in text:
            return []
        ids = self.words.meanings(text)[0]
        # SentencePiece has a spare token for every byte, which no training text holds if the character has its own.
        return [token for token in ids if not self.subject.labels[token].startswith("<0x")] or ids

    @cached_property
    def _ends(self) -> list[int]:
        """The ids at which a server may stop. A chat model has several."""
        files = self.subject.files
        generation = json.loads(files.fetch(GENERATION).read_bytes()) if files.has(GENERATION) else {}
        ends: Any = generation.get("eos_token_id", getattr(self.subject.config, "eos_token_id", None))
        return list({self.subject.tokenizer.eos_token_id, *np.ravel(ends).tolist()} - {None})
