"""Tokenizers and whole models, through transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from .hub import ModelFiles

TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "tokenizer_config.json")


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' loading reports, for this block only."""
    logging = transformers.utils.logging
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda make, args, kwargs: make(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


def load_config(files: ModelFiles) -> Any:
    try:
        with quietly():
            return transformers.AutoConfig.from_pretrained(**files.pretrained)
    except ValueError:
        raise ValueError(
            f"transformers {transformers.__version__} does not know the architecture of {files.name}, and a "
            "model's own code is never run. Upgrade transformers, or load its .safetensors file with key=."
        ) from None


def load_tokenizer(files: ModelFiles) -> Any | None:
    """None if the model has no tokenizer files, where transformers would make up an empty tokenizer."""
    if not any(files.has(name) for name in TOKENIZER_FILES):
        return None
    with quietly():
        return transformers.AutoTokenizer.from_pretrained(**files.pretrained)


def require_tokenizer(files: ModelFiles) -> Any:
    if (tokenizer := load_tokenizer(files)) is None:
        raise OSError(f"{files.name} has no tokenizer files. Save its tokenizer beside it with save_pretrained.")
    return tokenizer


def vocabulary(tokenizer: Any) -> list[str]:
    """Each id's spelling. `decode` would merge distinct byte tokens into one replacement character."""
    spellings = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    return [f"<unused {at}>" if spelling is None else spelling for at, spelling in enumerate(spellings)]


def load_network(files: ModelFiles, kind: str, device: str, dtype: str = "float32") -> Any:
    """The whole model, as the transformers class `kind`, ready for inference."""
    config = load_config(files)
    with quietly():
        network, report = getattr(transformers, kind).from_pretrained(
            **files.pretrained, config=config, dtype=getattr(torch, dtype), output_loading_info=True
        )
    # transformers fills missing weights at random. Only an encoder's pooler may be absent: we never use it.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"The checkpoint of {files.name} lacks {missing[0]}, so it cannot run as {kind}.")
    return network.to(device).eval()


def special_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer itself puts before and after a text."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, added = encoded["input_ids"], encoded["special_tokens_mask"]
    return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]
