"""The embedding of a torch module in memory."""

import copy
import re
import warnings
from typing import Any

import torch

from tokengeo.data.cloud import Cloud, new_cloud
from tokengeo.sources.plain_weights import check_stands_alone

from .model_files import locate
from .networks import load_config, require_tokenizer, vocabulary

ADAPTED = re.compile(r"lora_|base_layer\.|original_module\.")  # in the keys of a layer of loralib's or of peft's


def read_module(module: Any, embedding: str = "input") -> Cloud:
    """Rows past the stored tokenizer are padding, unless the embedding was resized for tokens that the user added."""
    table = getattr(module, f"get_{embedding}_embeddings", lambda: module)()
    kind = torch.nn.Embedding if embedding == "input" else torch.nn.Linear
    if not (isinstance(table, kind) or _is_adapted(table, kind)):
        raise ValueError(f"This {type(module).__name__} has no {embedding} embedding to find. Give that layer.")
    weight = table.weight.detach()
    name = getattr(module, "name_or_path", "")
    labels = None
    if weight.is_meta or not weight.is_floating_point():
        raise ValueError("This embedding is offloaded or quantised. Load the model whole, or give its folder.")
    if _is_adapted(table, kind):
        weight = _rows_in_use(table, embedding)
    else:
        check_stands_alone("This embedding", "weight", table.state_dict(), weight.dtype)
    if name:
        try:
            labels = vocabulary(require_tokenizer(files := locate(name)))[: len(weight)]
            if len(weight) == load_config(files).get_text_config().vocab_size:
                weight = weight[: len(labels)]
            labels += [f"<row {row}>" for row in range(len(labels), len(weight))]
        except OSError as error:
            warnings.warn(f"The rows are numbered, since no tokenizer was found: {error}", stacklevel=5)
    origin = {"model": f"{name.rstrip('/') or type(module).__name__} in memory", "kind": f"{embedding} embedding"}
    return new_cloud(weight.to("cpu", copy=True), labels, **origin)


def _is_adapted(layer: Any, kind: type) -> bool:
    has_weight = hasattr(layer, "weight") and any(isinstance(part, kind) for part in layer.modules())
    return has_weight and any(map(ADAPTED.search, layer.state_dict()))


@torch.no_grad()
def _rows_in_use(layer: Any, embedding: str) -> torch.Tensor:
    """Under an adapter, `weight` is still the base's. So run a copy of the layer, without its dropout."""
    layer = copy.deepcopy(layer).float()
    layer.eval()
    rows, width = layer.weight.shape
    if embedding == "output":
        axes = torch.eye(width, device=layer.weight.device)
        return (layer(axes) - layer(0 * axes[:1])).T.contiguous()
    # Gemma and its kin scale what they look up, which is no part of the stored weight.
    scale = next((part.embed_scale for part in layer.modules() if hasattr(part, "embed_scale")), 1)
    return layer(torch.arange(rows, device=layer.weight.device)) / scale
