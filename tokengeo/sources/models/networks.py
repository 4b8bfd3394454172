"""Tokenizers and whole models, through transformers."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers

from tokengeo.data.spelling import Spelling
from tokengeo.sources.formats import sniff
from tokengeo.sources.plain_weights import adapter_refusal, check_nothing_left_over
from tokengeo.storage.files import raise_unless_damage

from .model_files import ADAPTER, ADD_TOKENIZER, MODEL_SUFFIXES, TOKENIZER_FILES, VOCABULARIES, ModelFiles

# What torch.compile, FSDP and activation checkpointing put into a key, for the model or for a block.
ANYWHERE = r"_orig_mod\.|_fsdp_wrapped_module\.|_checkpoint_wrapped_module\."
# DistributedDataParallel and peft put theirs only before it.
WRAPPERS = {rf"^(?:{ANYWHERE}|module\.|base_model\.model\.)+": "", rf"(?:{ANYWHERE})+": ""}
NO_DECODER = "reads text as an encoder does, or only with an image"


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


@contextmanager
def loading(files: ModelFiles) -> Iterator[None]:
    """Load quietly, and give a message for whatever transformers or the libraries under it raise."""
    try:
        with quietly():
            yield
    except Exception as error:
        for path in Path(files.name).iterdir() if files.local else ():
            if path.suffix in MODEL_SUFFIXES and path.is_file():
                sniff(path)  # a clone without git-lfs has pointers for its large files
        raise_unless_damage(error, files.name)
        if isinstance(error, OSError):
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise ValueError(
            f"transformers cannot load {files.name} ({type(error).__name__}: {cause}). Download it again if it is "
            "damaged. An embedding can also be read from its weights file, with key=."
        ) from error


def load_config(files: ModelFiles) -> Any:
    if files.has(ADAPTER):  # transformers would apply it to the network, but not to the embedding that we read
        raise adapter_refusal(files.name)
    with loading(files), suppress(ValueError):
        return transformers.AutoConfig.from_pretrained(**files.pretrained)
    raise ValueError(
        f"transformers {transformers.__version__} does not know the architecture of {files.name}, and a "
        "model's own code is never run. Upgrade transformers, or load its .safetensors file with key=."
    )


def load_tokenizer(files: ModelFiles) -> Any | None:
    """None if the model has no vocabulary, where transformers would make up a tokenizer of special tokens alone."""
    if not any(files.has(name) for name in TOKENIZER_FILES):
        return None
    with loading(files):  # Mistral's own library, if it is installed, would give one spelling to many tokens
        tokenizer = transformers.AutoTokenizer.from_pretrained(**files.pretrained, mistral_format=False)
    if str(tokenizer.init_kwargs.get("vocab_file")).endswith("tekken.json"):  # converted, but without its start token
        tokenizer.bos_token = "<s>"
        tokenizer.add_bos_token = True
    needed = tokenizer.vocab_files_names.values()  # none, for one that reads bytes
    return tokenizer if not needed or any(map(files.has, [*VOCABULARIES, *needed])) else None


def require_tokenizer(files: ModelFiles) -> Any:
    if (tokenizer := load_tokenizer(files)) is None:
        raise OSError(f"{files.name} has no tokenizer. {ADD_TOKENIZER}")
    return tokenizer


def vocabulary(tokenizer: Any) -> list[str]:
    """Each id's spelling. `decode` would merge distinct byte tokens into one replacement character."""
    ids = set(tokenizer.get_vocab().values())  # with gaps, the last of them lie past len(tokenizer)
    size = max(len(tokenizer), max(ids) + 1)
    # A fast tokenizer gives None for a gap. The others fail there, or give their unknown token.
    asked = list(range(size)) if tokenizer.is_fast or size == len(tokenizer) else sorted(ids)
    spellings = dict(zip(asked, tokenizer.convert_ids_to_tokens(asked)))
    return [f"<unused {at}>" if spellings.get(at) is None else spellings[at] for at in range(size)]


def load_network(files: ModelFiles, kind: str, device: str, dtype: str = "float32") -> Any:
    """The whole model, as the transformers class `kind`, ready for inference."""
    config = load_config(files)
    if kind == "AutoModelForCausalLM" and not (kind := decoder_class(config)):
        raise ValueError(f"{files.name} {NO_DECODER}, so it cannot be probed. Its embedding can still be tested.")
    files.checkpoint(config)  # for its refusals
    # Or for a hub model with only .bin weights, transformers posts its name to a service that converts them.
    with loading(files), mock.patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"):
        network, report = getattr(transformers, kind).from_pretrained(
            **files.pretrained,
            config=config,
            dtype=getattr(torch, dtype),
            key_mapping=WRAPPERS,
            output_loading_info=True,
        )
    check_nothing_left_over(files.name, report["unexpected_keys"])
    # transformers fills missing weights at random. Only an encoder's pooler may be absent: we never use it.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        fault = f"The checkpoint of {files.name} lacks {missing[0]}, so it cannot run as {kind}."
        if renamed := sorted(key for key in report["unexpected_keys"] if key.endswith(f".{missing[0]}")):
            fault += f" It has {renamed[0]}: take that prefix off its keys, and save it again."
        raise ValueError(fault)
    return network.to(device).eval()


def decoder_class(config: Any) -> str:
    """The class of transformers that continues a text with this model, which may also see or hear. Empty if none."""
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return "AutoModelForCausalLM"
    if type(config) not in transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING:
        return ""
    inputs = inspect.signature(transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING[type(config)].forward).parameters
    needs_image = "pixel_values" in inputs and inputs["pixel_values"].default is inspect.Parameter.empty  # as BLIP
    reads_both_ways = getattr(config.get_text_config(), "use_bidirectional_attention", None) is True  # as PaliGemma
    return "" if needs_image or reads_both_ways else "AutoModelForMultimodalLM"


def continues_text(config: Any) -> bool:
    """Transformers also offers an encoder, such as BERT, as a causal model."""
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    return bool(decoder_class(config)) and not is_masked and not config.is_encoder_decoder


def context_length(config: Any) -> int:
    """A model with no limit gives none, or −1."""
    length = getattr(config, "max_position_embeddings", None) or 0
    return length if length > 0 else 10**9


def text_part(network: Any) -> Any:
    """The language model inside one that also sees or hears; otherwise the model itself."""
    text = network.config.get_text_config()
    parts = (part for part in network.modules() if isinstance(part, transformers.PreTrainedModel))
    return next((part for part in parts if type(part.config) is type(text)), network)


def special_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """What the tokenizer itself puts before and after a text."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, added = encoded["input_ids"], encoded["special_tokens_mask"]
    return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]


def start_tokens(tokenizer: Any, config: Any) -> list[int]:
    """What the tokenizer puts before a text, or else the model's start token, if it has one.

    A model's first position is unlike all the others, and can drown the token that stands there.
    """
    known: Any = (tokenizer.bos_token_id, getattr(config, "bos_token_id", None))
    return special_tokens(tokenizer)[0] or [each for each in known if each in range(len(tokenizer))][:1]


def spelling_of(tokenizer: Any) -> str | None:
    """By how it cuts two words. None if that does not tell."""
    pieces = ""
    with suppress(Exception):  # one for DNA may have no token for a word, and raises nothing narrower
        pieces = "".join(tokenizer.tokenize("a the"))
    marks = {"</w>": Spelling.WORD_ENDS, "Ġ": Spelling.BYTES, "▁": Spelling.SENTENCEPIECE}
    return next((spelling.value for mark, spelling in marks.items() if mark in pieces), None)
