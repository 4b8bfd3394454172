"""Refusals of weights that a model does not use as they are stored: quantised ones, and those under an adapter."""

import re
from collections.abc import Iterable

# As transformers, bitsandbytes, compressed-tensors, quanto and others name what lies beside a quantised `weight`.
SCALES = re.compile(r"(weight[._])?(scales?(_inv|_weight)?|absmax|qweight|packed|SCB)$")
# A LoRA's matrices, and the names under which peft keeps a layer that it has wrapped.
ADAPTED = re.compile(r"\b(lora_(embedding_)?[AB]|base_layer|original_module|token_adapter)\b")
EIGHT_BITS = re.compile(r"(torch\.)?(q?u?int8|float8.*|[IU]8|F8_.*)")  # in torch's spelling, or that of safetensors
PACKED = ("qweight", "weight_packed")  # several codes to an integer


def check_stands_alone(source: str, name: str, names: Iterable[str], dtype: object = None) -> None:
    """Refuse the tensor `name` if its layer has scales or an adapter for it among the `names`."""
    layer = name[: name.rfind(".") + 1]
    is_weight = name == f"{layer}weight"
    is_coded = EIGHT_BITS.fullmatch(str(dtype)) or name.endswith(PACKED)
    for other in (other.removeprefix(layer) for other in names if other.startswith(layer) and other != name):
        if (is_weight and SCALES.match(other)) or (is_coded and SCALES.search(other)):
            raise quantised(source, f"{name} comes with {layer}{other}")
        if is_weight and ADAPTED.match(other):
            raise adapter_refusal(source)


def check_nothing_left_over(source: str, unused: Iterable[str]) -> None:
    """transformers passes over scales and adapters that the configuration does not announce."""
    for name in sorted(unused):
        if SCALES.match(name.rpartition(".")[2]):
            raise quantised(source, f"it has {name}, which transformers would ignore")
        if ADAPTED.search(name):
            raise adapter_refusal(source)


def quantised(source: str, evidence: str) -> ValueError:
    return ValueError(f"{source} looks quantised: {evidence}. Use the original model, or a GGUF file of it.")


def adapter_refusal(source: str) -> ValueError:
    return ValueError(
        f"{source} holds an adapter, such as a LoRA. Merge it into its model, as peft's merge_and_unload() does, and "
        "save that in a new folder. For the model without it, move the adapter's files away."
    )
