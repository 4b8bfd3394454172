"""The embedding of a torch module in memory."""

import copy
import re
import warnings
from typing import Any

import torch

from tokengeo.data.cloud import Cloud, new_cloud
from tokengeo.sources.plain_weights import check_stands_alone

from .model_files import ModelFiles, locate
from .networks import load_config, require_tokenizer, vocabulary
from .weights import stored_matrix

LEAST_TURN = 1e-4  # in radians
ADAPTED = re.compile(r"lora_|base_layer\.|original_module\.")  # in the keys of a layer of loralib's or of peft's


def read_module(module: Any, embedding: str = "input", tokenizer: Any = None) -> Cloud:
    """Without the user's `tokenizer` it takes the stored one, which lacks any tokens that were added since."""
    table = getattr(module, f"get_{embedding}_embeddings", lambda: module)()
    kind = torch.nn.Embedding if embedding == "input" else torch.nn.Linear
    if not (isinstance(table, kind) or _is_adapted(table, kind)):
        raise ValueError(f"This {type(module).__name__} has no {embedding} embedding to find. Give that layer.")
    weight = table.weight.detach()
    name = getattr(module, "name_or_path", "")
    if weight.is_meta or not weight.is_floating_point():
        raise ValueError("This embedding is offloaded or quantised. Load the model whole, or give its folder.")
    if _is_adapted(table, kind):
        weight = _rows_in_use(table, embedding)
    else:
        check_stands_alone("This embedding", "weight", table.state_dict(), weight.dtype)
    origin: dict[str, Any] = {"kind": f"{embedding} embedding"}
    origin["model"] = f"{name.rstrip('/') or type(module).__name__} in memory"
    head = getattr(module, "get_output_embeddings", lambda: None)()
    if embedding == "input" and getattr(head, "weight", table.weight) is not table.weight:
        origin["has_own_head"] = True
    labels = None
    try:
        if tokenizer is not None:
            labels = vocabulary(tokenizer)[: len(weight)]
            origin["added"] = sorted(tokenizer.added_tokens_decoder)
        elif name:
            stored = require_tokenizer(files := locate(name))
            labels = vocabulary(stored)[: len(weight)]
            beyond = range(len(labels), _rows_that_count(files, embedding, weight, len(labels)))
            labels += [f"<row {row}>" for row in beyond]
            origin["added"] = [*sorted(stored.added_tokens_decoder), *beyond]
    except OSError as error:
        warnings.warn(f"The rows are numbered, since no tokenizer was found: {error}", stacklevel=5)
    return new_cloud(weight[: len(labels or weight)].to("cpu", copy=True), labels, **origin)


def _rows_that_count(files: ModelFiles, embedding: str, weight: torch.Tensor, tokens: int) -> int:
    """Tokens can be added to a padded embedding with no resize. Training turns their rows, and decay does not."""
    if len(weight) == tokens or len(weight) != load_config(files).get_text_config().vocab_size:
        return len(weight)
    try:
        stored = torch.tensor(stored_matrix(files, embedding)[tokens:]).to(weight.dtype).double()
    except (OSError, ValueError):
        return len(weight)
    now = weight[tokens:].cpu().double()
    turns = (torch.nn.functional.normalize(now) - torch.nn.functional.normalize(stored)).norm(dim=1)
    return tokens + max((turns > LEAST_TURN).nonzero().ravel().tolist(), default=-1) + 1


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
