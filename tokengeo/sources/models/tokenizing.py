"""From a text to a model's tokens. A fast tokenizer is cached, since importing transformers takes seconds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers

from tokengeo.storage.cache import cached
from tokengeo.storage.npz import Arrays, json_as_array, json_in


def encode(model: str, revision: str, text: str) -> tuple[list[int], list[str]]:
    """The ids and spellings of the text's own tokens, with none added before or after."""
    text.encode()  # half a surrogate pair would reach the tokenizer as a TypeError
    if (fast := fast_tokenizer(model, revision)) is None:
        slow = _load(model, revision)
        ids = slow(text, add_special_tokens=False)["input_ids"]
        return ids, slow.convert_ids_to_tokens(ids)
    ids = fast.encode(text, add_special_tokens=False).ids
    return ids, [str(fast.id_to_token(token)) for token in ids]


def encoder(model: str, revision: str) -> Callable[[list[str]], list[list[int]]]:
    """For many texts: a function that gives the ids of each."""
    if (fast := fast_tokenizer(model, revision)) is None:
        slow = _load(model, revision)
        return lambda texts: slow(texts, add_special_tokens=False)["input_ids"]
    return lambda texts: [fast.encode(text, add_special_tokens=False).ids for text in texts]


def fast_tokenizer(model: str, revision: str) -> tokenizers.Tokenizer | None:
    """None if the model's tokenizer is written in Python."""

    def describe() -> Arrays:
        tokenizer = _load(model, revision)
        description = tokenizer.backend_tokenizer.to_str() if tokenizer.is_fast else ""
        return {"description": json_as_array(description)}

    # A folder's revision leaves out its text files, which may be anything, such as vocab.txt.
    lists = [Path(model, name) for name in ("vocab.txt", "merges.txt") if Path(model).is_absolute()]
    inputs = [model, revision, [path.stat().st_mtime_ns for path in lists if path.is_file()]]
    if not (description := json_in(cached("tokenizer", inputs, describe)["description"])):
        return None
    fast = tokenizers.Tokenizer.from_str(description)
    fast.no_truncation()
    fast.no_padding()
    return fast


def _load(model: str, revision: str) -> Any:
    from .model_files import locate_again
    from .networks import require_tokenizer

    return require_tokenizer(locate_again(model, revision))
