"""Hidden states over a text."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from tokengeo.core.support.blocks import spans
from tokengeo.core.support.checks import check_shape
from tokengeo.core.support.device import on_device
from tokengeo.core.support.parallel import progress
from tokengeo.data.cloud import Cloud, Kind, new_cloud

from . import networks
from .model_files import ModelFiles
from .networks import context_length, load_config, load_network, quietly, require_tokenizer, text_part

MAX_TEXT_BYTES = 20 * 2**20
LONGEST_WINDOW = 512
Texts = str | Path | Sequence[str | Path]
CONTEXT_CHARACTERS = 24
CONTEXT_TOKENS = 12  # for a tokenizer that does not say where in the text its tokens lie


def read_hidden_states(
    files: ModelFiles, layer: int, text: str | Path, encoding: str = "utf-8-sig", device: str = "auto"
) -> Cloud:
    """A point per token of the text, run in overlapping windows and labelled as `before [token] after`."""
    content = _read_text(Path(text).expanduser(), encoding)
    config, tokenizer, (encoded,) = _encoded(files, [content])
    ids = encoded["input_ids"]
    depth = config.num_hidden_layers
    if type(layer) is not int or not -depth - 1 <= layer <= depth:
        raise ValueError(f"layer must be from 0 to {depth} for {files.name} (−1 is the last), not {layer!r}.")
    check_shape((len(ids), config.hidden_size))
    (states,) = on_device(device, partial(_run, files, tokenizer, [ids], np.arange(len(ids)), [layer], True))

    spellings = tokenizer.convert_ids_to_tokens(ids)
    if tokenizer.is_fast:
        sides = [
            (content[max(0, start - CONTEXT_CHARACTERS) : start], content[end : end + CONTEXT_CHARACTERS])
            for start, end in encoded["offset_mapping"]
        ]
    else:
        join = tokenizer.convert_tokens_to_string
        sides = [
            (join(spellings[max(0, at - CONTEXT_TOKENS) : at]), join(spellings[at + 1 : at + 1 + CONTEXT_TOKENS]))
            for at in range(len(ids))
        ]
    labels = [_in_context(token, *side) for token, side in zip(spellings, sides)]
    origin = {"model": files.name, "revision": files.revision, "layer": layer % (depth + 1), "text": str(text)}
    cloud = new_cloud(states, labels, kind=Kind.HIDDEN.value, spelling=networks.spelling_of(tokenizer), **origin)
    columns = {"bare_token": spellings, "position": cloud.token_ids, "context": cloud.labels}
    return replace(cloud, occurrences=pd.DataFrame(columns))


def read_every_layer(
    files: ModelFiles, texts: Texts, fewest: int, seed: int, encoding: str, device: str
) -> list[np.ndarray]:
    """For each layer, before any final norm, a point per distinct token, at a random one of its occurrences."""
    config, tokenizer, encoded = _encoded(files, _contents(texts, fewest, encoding))
    by_text = [each["input_ids"] for each in encoded]
    ids = [token for each in by_text for token in each]
    shuffled = np.random.default_rng(seed).permutation(len(ids))
    positions = np.sort(shuffled[np.unique(np.take(ids, shuffled), return_index=True)[1]])
    if len(positions) < fewest:
        raise ValueError(f"The text has {len(positions)} distinct tokens, and the test needs {fewest}. Give more.")
    layers = range(config.num_hidden_layers + 1)
    check_shape((len(positions), len(layers) * config.hidden_size))
    return on_device(device, partial(_run, files, tokenizer, by_text, positions, layers, False))


def _contents(texts: Texts, fewest: int, encoding: str) -> list[str]:
    """A lone string names a file if there is one, or if it is too short to hold the `fewest` tokens."""
    if isinstance(texts, str) and (len(texts) < fewest or os.path.isfile(os.path.expanduser(texts))):
        texts = Path(texts)
        if not texts.expanduser().exists():
            raise FileNotFoundError(f"There is no file {texts}, and as a text that is too short. Give more, or a file.")
    given = [texts] if isinstance(texts, str | Path) else list(texts)
    if not given or not all(isinstance(each, str | Path) for each in given):
        raise ValueError("text takes a file's name, a string, or a list of strings. Drop any missing values from it.")
    contents = [each if isinstance(each, str) else _read_text(each.expanduser(), encoding) for each in given]
    if (size := sum(map(len, contents))) > MAX_TEXT_BYTES:
        raise ValueError(f"The text has {size:,} characters; the limit is {MAX_TEXT_BYTES:,}. Take a part of it.")
    return contents


def _encoded(files: ModelFiles, contents: list[str]) -> tuple[Any, Any, list[Any]]:
    config = load_config(files).get_text_config()
    tokenizer = require_tokenizer(files)
    if not getattr(config, "num_hidden_layers", None):
        raise ValueError(f"{files.name} does not say how many layers it has. Run it yourself, and give the states.")
    encode = partial(tokenizer, add_special_tokens=False, return_offsets_mapping=tokenizer.is_fast)
    with quietly():
        encoded = [encode(content) for content in contents]
    last = max(max(each["input_ids"], default=0) for each in encoded)
    if last >= getattr(config, "vocab_size", last + 1):
        raise ValueError(
            f"The tokenizer of {files.name} has {tokenizer.convert_ids_to_tokens(last)!r} at id {last}, past its "
            f"embedding's {config.vocab_size:,} rows. Call resize_token_embeddings, and save the model again."
        )
    return config, tokenizer, encoded


@torch.inference_mode()
def _run(
    files: ModelFiles,
    tokenizer: Any,
    by_text: list[list[int]],
    positions: np.ndarray,
    layers: Sequence[int],
    final_norm: bool,
    device: str,
) -> list[np.ndarray]:
    """The states in each of these layers, at these positions, which count on from one text into the next."""
    network = load_network(files, "AutoModel", device)
    before = networks.start_tokens(tokenizer, network.config.get_text_config())
    after = networks.special_tokens(tokenizer)[1]
    network = network.get_encoder() if network.config.is_encoder_decoder else text_part(network)
    states: list[list[np.ndarray]] = [[] for _ in layers]
    windows = list(_windows(by_text, positions, _longest_window(network) - len(before + after)))
    for ids, places in progress(windows, "Running the model"):
        window = torch.tensor([before + ids + after], device=device)
        try:
            hidden = _hidden_states(network, window, final_norm)
            chosen = [hidden[layer] for layer in layers]
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            raise ValueError(f"{files.name} does not run on text alone ({error}). Use a language model.") from error
        for layer, found, earlier in zip(layers, chosen, states):
            if found.shape[:-1] != window.shape:
                raise ValueError(f"Layer {layer} of {files.name} is not one vector per token. Try another layer.")
            earlier.append(found[0, places + len(before)].cpu().numpy())
    return [np.concatenate(states.pop(0)) for _ in layers]


def _hidden_states(network: Any, window: torch.Tensor, final_norm: bool) -> list[torch.Tensor]:
    """The first block's input, and the state after each block. One that is skipped leaves the state as it was."""
    stacks = (part for part in network.modules() if isinstance(part, torch.nn.ModuleList))
    blocks: Any = next((stack for stack in stacks if len(stack) == network.config.num_hidden_layers), [])
    calls: dict[int, tuple[Any, Any]] = {}

    def note(number: int, _: Any, inputs: Any, output: Any) -> None:
        calls[number] = inputs, output[0] if isinstance(output, tuple | list) else output

    with ExitStack() as hooks:
        for number, block in enumerate(blocks, 1):
            hooks.enter_context(block.register_forward_hook(partial(note, number)))
        hidden = list(network(input_ids=window, output_hidden_states=True).hidden_states)
    normed = hidden[-1]
    outputs = [output for _, output in calls.values()]
    if outputs and hidden[0] is outputs[0]:  # Mamba and its kin begin with that output, and give the last twice
        hidden = [calls[1][0][0], *hidden[:-1]]
    if len(hidden) != len(outputs) + 1 or not all(map(torch.equal, hidden[1:-1], outputs)):
        return hidden  # the stack is not one of whole blocks, as in ALBERT and XLM, which have no final norm
    hidden[-1] = outputs[-1]
    by_layer = [hidden[sum(number <= layer for number in calls)] for layer in range(len(blocks) + 1)]
    return [*by_layer[:-1], normed] if final_norm else by_layer


def _windows(by_text: list[list[int]], positions: np.ndarray, room: int) -> Iterator[tuple[list[int], np.ndarray]]:
    """The tokens of one text that a window sees, and the `positions` in its middle half, far from either cut."""
    margin = room // 4
    offset = 0
    for ids in by_text:
        for kept in spans(len(ids), len(ids) if len(ids) <= room else room - 2 * margin):
            start = max(min(kept.start - margin, len(ids) - room), 0)
            first, stop = np.searchsorted(positions, [offset + kept.start, offset + kept.stop])
            if stop > first:
                yield ids[start : start + room], positions[first:stop] - offset - start
        offset += len(ids)


def _longest_window(network: Any) -> int:
    # RoBERTa and its kin number their positions from after the padding id.
    padding = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return min(LONGEST_WINDOW, context_length(network.config) - (0 if padding is None else padding + 1))


def _in_context(token: str, before: str, after: str) -> str:
    words = f"{before}[{token}]{after}".split()
    cut_first, cut_last = (len(side) == CONTEXT_CHARACTERS and " " in side.strip() for side in (before, after))
    return " ".join(words[cut_first : len(words) - cut_last])  # those may be parts of words


def _read_text(path: Path, encoding: str) -> str:
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise ValueError(f"{path} has {size:,} bytes; the limit is {MAX_TEXT_BYTES:,}. Take a part of it.")
    try:
        content = path.read_text(encoding=encoding)
    except (UnicodeError, LookupError):
        raise ValueError(f"{path} is not {encoding} text. Save it as UTF-8, or give encoding=.") from None
    if not content.strip():
        raise ValueError(f"{path} is empty. Give a file of plain text.")
    return content
