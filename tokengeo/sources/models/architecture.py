"""Which of a checkpoint's tensors transformers would use as an embedding, asked of a model without weights."""

from collections.abc import Iterable
from typing import Any

import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

from tokengeo.sources.plain_weights import check_stands_alone

from .model_files import ModelFiles
from .networks import WRAPPERS, loading, text_part

# For a configuration that names no class, or one that transformers has since renamed.
CLASSES_BY_CONFIG = ("MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING", "MODEL_FOR_CAUSAL_LM_MAPPING", "MODEL_MAPPING")


class Embedding:
    """The input or the output embedding of a model that is built on the meta device."""

    def __init__(self, files: ModelFiles, config: Any, side: str) -> None:
        self.files = files
        with loading(files), torch.device("meta"):
            self.model = _model_class(config)(config)
        layer = _input_layer(self.model) if side == "input" else self.model.get_output_embeddings()
        if not _is_matrix(layer):
            remedy = "Use embedding='input'" if side == "output" else "Load its weights file with key="
            raise ValueError(f"{files.name} has no {side} embedding of tokens. {remedy}.")
        self.width = layer.weight.shape[1]
        # A checkpoint's own head is used even where the configuration says that it is tied, as Flan-T5's does.
        own = [f"{name}.weight" for name, module in self.model.named_modules(remove_duplicate=False) if module is layer]
        tied = [name for name, weight in self.model.named_parameters(remove_duplicate=False) if weight is layer.weight]
        self.names = own + tied

    def stored_name(self, stored: Iterable[str]) -> str:
        """Its name among a checkpoint's names, which transformers changes as it loads them."""
        transforms = get_model_conversion_mapping(self.model, WRAPPERS)
        state = self.model.state_dict()
        renamings = [entry for entry in transforms if isinstance(entry, WeightRenaming)]
        converters = [entry for entry in transforms if isinstance(entry, WeightConverter)]
        prefix = self.model.base_model_prefix
        sources = {}
        for name in stored:
            loaded, converted = rename_source_key(name, renamings, converters, prefix, state)
            if loaded not in state:
                loaded, converted = rename_source_key(name, [], [], prefix, state)
            sources[loaded] = name, converted
        if self.names[0] not in sources:
            self._check_is_not_wrapped(sources)
        for name, converted in (sources[name] for name in self.names if name in sources):
            if converted:
                raise ValueError(
                    f"transformers reshapes {name} of {self.files.name} as it loads it. Load the model there, "
                    "and give the embedding's weight as a tensor."
                )
            return name
        raise ValueError(
            f"The checkpoint of {self.files.name} has no {self.names[0]}. If it is quantised, use the original "
            "model, and if it has an adapter, merge that. If its keys have a prefix, take that off, or load its "
            "weights file with key=."
        )

    def _check_is_not_wrapped(self, stored: Iterable[str]) -> None:
        """Or a tied head would stand in for an embedding that an adapter has changed."""
        layer = self.names[0].split(".")[-2]
        parts = (f".{name}".partition(f".{layer}.")[2] for name in stored)
        check_stands_alone(self.files.name, f"{layer}.weight", [f"{layer}.{part}" for part in parts if part])


def _model_class(config: Any) -> type:
    named = getattr(transformers, (config.architectures or [""])[0], None)
    if isinstance(named, type) and issubclass(named, transformers.PreTrainedModel):
        return named
    for mapping in (getattr(transformers, name) for name in CLASSES_BY_CONFIG):
        if type(config) in mapping:
            return mapping[type(config)]
    raise ValueError(f"no model class takes a {type(config).__name__}")


def _input_layer(model: Any) -> Any:
    """A model of two towers, such as CLIP, has no input embedding of its own, but its text tower has."""
    for part in (model, text_part(model)):
        try:
            layer = part.get_input_embeddings()
        except (NotImplementedError, AttributeError):
            continue
        if _is_matrix(layer) and not isinstance(layer, torch.nn.Linear):  # that would project patches or sounds
            return layer
    return None


def _is_matrix(layer: Any) -> bool:
    return getattr(getattr(layer, "weight", None), "ndim", None) == 2
