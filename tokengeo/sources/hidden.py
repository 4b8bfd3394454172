"""One layer's hidden states over a text file."""

from pathlib import Path

import numpy as np
import torch

from ..checks import check_shape
from ..cloud import Cloud, new_cloud
from ..work import progress, resolve_device, spans
from .hub import ModelFiles
from .models import load_config, load_network, quietly, require_tokenizer, special_tokens

MAX_TEXT_BYTES = 20 * 2**20
LONGEST_WINDOW = 512
CONTEXT_CHARACTERS = 24


def read_hidden_states(
    files: ModelFiles, layer: int, text: str | Path, encoding: str = "utf-8-sig", device: str = "auto"
) -> Cloud:
    """A point per token of the text, run in consecutive windows and labelled as `before [token] after`."""
    content = _read_text(Path(text).expanduser(), encoding)
    config, tokenizer = load_config(files).get_text_config(), require_tokenizer(files)
    depth = config.num_hidden_layers
    if type(layer) is not int or not -depth - 1 <= layer <= depth:
        raise ValueError(f"layer must be from 0 to {depth} for {files.name} (−1 is the last), not {layer!r}.")
    with quietly():
        encoded = tokenizer(content, add_special_tokens=False, return_offsets_mapping=True)
    ids = encoded["input_ids"]
    check_shape((len(ids), config.hidden_size))

    before, after = special_tokens(tokenizer)
    network = load_network(files, "AutoModel", resolve_device(device))
    network = network.get_encoder() if config.is_encoder_decoder else network
    # RoBERTa and its kin number their positions from after the padding id.
    unusable = getattr(getattr(network, "embeddings", None), "padding_idx", -1) + 1
    longest = min(LONGEST_WINDOW, getattr(config, "max_position_embeddings", 10**9) - unusable)
    states = []
    for span in progress(spans(len(ids), longest - len(before) - len(after)), "Running the model"):
        with torch.inference_mode():
            window = torch.tensor([before + ids[span] + after], device=network.device)
            hidden = network(input_ids=window, output_hidden_states=True).hidden_states[layer]
        states.append(hidden[0, len(before) : hidden.shape[1] - len(after)].cpu().numpy())

    spellings = tokenizer.convert_ids_to_tokens(ids)
    labels = [_in_context(token, content, *span) for token, span in zip(spellings, encoded["offset_mapping"])]
    origin = {
        "model": files.name,
        "revision": files.revision,
        "layer": layer % (depth + 1),
        "text": str(text),
    }
    return new_cloud(np.concatenate(states), labels, kind="hidden states", **origin)


def _in_context(token: str, content: str, start: int, end: int) -> str:
    before, after = content[max(0, start - CONTEXT_CHARACTERS) : start], content[end : end + CONTEXT_CHARACTERS]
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
