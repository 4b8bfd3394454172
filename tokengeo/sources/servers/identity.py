"""What every server has in common: its answers must be those of the model that was asked for."""

import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import torch
import transformers

from tokengeo.sources.models.networks import quietly
from tokengeo.sources.subject import Subject
from tokengeo.storage.probe_reading import EXACT_TOKENS

from .connection import Connection, Refused

PRECISIONS = ["float32", "half", "quantised"]  # from the finest
ACCEPTS = {"float32": "float32", "float16": "half", "bfloat16": "half", "quantised": "quantised"}  # by dtype=
FILE_ENDING = re.compile(r"([-._](i?q\d\w*|b?fp?\d\d))?\.gguf$", re.IGNORECASE)
NO_MODEL = "tokengeo/no-such-model"
PARAMETERS_MARGIN = 0.02  # for padding, and for the few constants that a GGUF file counts too


class Server(ABC):
    """A `Respondent` that is asked now and then who it is."""

    only_embeds_ids = True  # or rather, it was always sent ids

    def __init__(self, connection: Connection, subject: Subject, served_as: str | None, dtype: str) -> None:
        self.connection, self.subject, self.dtype = connection, subject, dtype
        self.name = served_as or subject.files.name
        self._is_vouched_for = bool(served_as)
        self.vocabulary = subject.config.vocab_size
        self.test_prompts = [[*subject.usual_prefix, len(subject.labels) * at // 5] for at in range(1, 5)]
        self._answers_as: list[Any] = []

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What a run records of the server. Asking for it makes the checks."""
        signature, precision = self._signature()
        model = self._model_served()
        if bits := self._check_model(model):
            precision = "float32" if bits > 31 else "half" if bits > 15 else "quantised"
        if precision in PRECISIONS[PRECISIONS.index(ACCEPTS[self.dtype]) + 1 :]:
            raise ValueError(
                f"The server runs in {precision} precision, which changes the model's answers. Serve it in float32 "
                f"(vLLM: --dtype float32), or accept that with dtype='{precision.replace('half', 'float16')}'."
            )
        name = None if model is None else self.connection.shown(model)
        return {"served": name, "served_precision": precision, "signature": signature, EXACT_TOKENS: True}

    def differs_from(self, state: dict[str, Any]) -> str:
        """How the server differs from the one that began a run. Early releases recorded only its name."""
        now = self.identity
        if state.get("served") not in (None, now["served"], *self._answers_as):
            return f"was begun with {state['served']!r}, but the server now answers as {now['served']!r}"
        if state.get("served_precision") not in (None, now["served_precision"]):
            return f"was begun in {state['served_precision']} precision, which the server no longer has"
        if "signature" in state and not self._agree(state["signature"], now["signature"]):
            return "was begun with other weights, since the server's answers to four test prompts have changed"
        return ""

    def check_unchanged(self) -> None:
        """A run outlasts a restart of the server, which may come back with other weights."""
        if not self._agree(self.identity["signature"], self._signature()[0]):
            raise ValueError(
                "The server's weights changed during the run. Serve the first again, and run again to resume."
            )

    @abstractmethod
    def _signature(self) -> tuple[list[Any], str]:
        """Its answers to the `test_prompts`, and the precision that they show."""

    @abstractmethod
    def _agree(self, before: list[Any], now: list[Any]) -> bool:
        """Whether two signatures are of one model."""

    def choices(self, answer: Any) -> list[dict[str, Any]]:
        """An answer's completions, in order, if it names the model that the first answer did."""
        parts = answer if isinstance(answer, list) else [answer]  # llama.cpp has answered a batch with a list
        try:
            (model,) = {part.get("model") for part in parts}
            choices = sorted((dict(each) for part in parts for each in part["choices"]), key=lambda one: one["index"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.no_completion() from None
        self._answers_as = self._answers_as or [model]
        if [model] != self._answers_as:
            first, now = map(self.connection.shown, (*self._answers_as, model))
            raise ValueError(
                f"The server began as {first!r}, but now answers as {now!r}. Serve the first again, and run again to "
                "resume."
            )
        return choices

    def no_completion(self) -> ValueError:
        return ValueError(f"The answer from {self.connection.url} is not a completion. Check the URL.")

    def _model_served(self) -> Any:
        """Some servers repeat whatever name they are sent, so our own name in an answer proves nothing."""
        (answered,) = self._answers_as
        listed = self.connection.listed
        if answered not in (None, self.name):
            return answered
        if listed:
            return self.name if self.name in listed else next(iter(listed))
        if not (self._is_vouched_for or self._knows_its_name()):
            raise ValueError(
                "The server lists no models and answers to any name, so nothing shows which model it has. If you "
                f"know that it is this one, give served_as={self.name!r}."
            )
        return answered

    def _knows_its_name(self) -> bool:
        request = {"model": NO_MODEL, "prompt": self.test_prompts[0], "max_tokens": 1, "temperature": 0}
        try:
            (answer,) = self.connection.complete([request])
        except Refused:
            return True
        return isinstance(answer, dict) and answer.get("model") == self.name

    def _check_model(self, model: Any) -> float | None:
        """llama-server answers to any name, but lists the file that it has open. Returns its bits per parameter."""
        name = self.connection.shown(model)
        meta = self.connection.listed.get(str(model), {}).get("meta")
        remedy = "If it is the same model, give that name as served_as=."
        if not (
            isinstance(meta, dict) and all(type(meta.get(key)) is int for key in ("n_vocab", "n_embd", "n_params"))
        ):
            if model not in (None, self.name) and self.name not in self.connection.listed:
                raise ValueError(f"The server has {name!r}, not {self.name!r}. {remedy}")
            return None
        config, tokenizer = self.subject.config, self.subject.tokenizer
        # The text side of a model that also sees may have no class with a head.
        has_head = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        kind: Any = transformers.AutoModelForCausalLM if has_head else transformers.AutoModel
        with torch.device("meta"), quietly():
            count = kind.from_config(config, trust_remote_code=False).num_parameters()
        counts = (count, count + self.vocabulary * config.hidden_size)  # a file may hold a head besides
        if (
            meta["n_vocab"] not in (self.vocabulary, len(tokenizer), tokenizer.vocab_size)  # with and without padding
            or meta["n_embd"] != config.hidden_size
            or all(abs(meta["n_params"] / each - 1) > PARAMETERS_MARGIN for each in counts)
        ):
            raise ValueError(
                f"The server has {name!r} open, with {meta['n_vocab']} tokens in {meta['n_embd']} dimensions and "
                f"{meta['n_params']:,} parameters. {self.subject.files.name} has {self.vocabulary} in "
                f"{config.hidden_size}, and {count:,}. Serve the same model."
            )
        if _stem(self.name) != _stem(str(model)):
            raise ValueError(
                f"The server has {name!r} open, which has the shape of {self.name} but not its name. {remedy}"
            )
        return 8 * meta.get("size", 0) / meta["n_params"]


def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", FILE_ENDING.sub("", re.split(r"[\\/]", name)[-1])).lower()
