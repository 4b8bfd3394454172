"""The model to be probed: its tokens, and who answers for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokengeo._util.device import Answer, on_device
from tokengeo.sources.models import networks
from tokengeo.sources.models.hub import ModelFiles

from .connection import Connection
from .local import LocalModel
from .server import Server


@dataclass(frozen=True)
class Subject:
    files: ModelFiles
    config: Any
    tokenizer: Any
    labels: list[str]
    start: list[int]  # the ids that the tokenizer puts before a text

    @classmethod
    def read(cls, files: ModelFiles) -> "Subject":
        config, tokenizer = networks.load_config(files).get_text_config(), networks.require_tokenizer(files)
        if not hasattr(config, "vocab_size"):
            raise ValueError(f"{files.name} is no language model, so it cannot be probed.")
        labels = networks.vocabulary(tokenizer)[: config.vocab_size]
        return cls(files, config, tokenizer, labels, networks.special_tokens(tokenizer)[0])

    @property
    def context(self) -> int:
        return networks.context_length(self.config)

    @property
    def usual_prefix(self) -> list[int]:
        return networks.start_tokens(self.tokenizer, self.config)

    def decode(self, responses: list[list[int]]) -> list[str]:
        """A model can answer with a padding row, which has no text."""
        return self.tokenizer.batch_decode([[token for token in row if token < len(self.labels)] for row in responses])

    def settings(self, dtype: str, server: str | None, served_as: str | None) -> dict[str, str]:
        """What a run records of who answered."""
        return {"dtype": dtype} if server is None else {"server": server, "served_as": served_as or self.files.name}

    def locally(self, task: Callable[[LocalModel], Answer], device: str = "auto", dtype: str = "float32") -> Answer:
        return on_device(device, lambda chosen: task(LocalModel(self.files, chosen, dtype)))

    def served(self, connection: Connection, served_as: str | None, dtype: str, needs: int | None) -> Server:
        """For the `needs` largest log-probabilities, or with None for all."""
        return Server(connection, self, served_as, dtype, needs)
