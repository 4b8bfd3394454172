"""One embedding tensor out of a checkpoint, without loading the model."""

import json
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np

from ..cache import Arrays, cached, digest
from ..checks import check_shape
from ..cloud import Cloud, as_points, new_cloud
from .arrays import open_tensors
from .hub import ModelFiles

CHECKPOINTS = ("model.safetensors", "pytorch_model.bin")
SAFETENSORS_TYPES = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit


def read_embedding(files: ModelFiles, embedding: str) -> Cloud:
    """The input or output embedding, without padding rows. A hub model's is cached, to work offline."""
    if files.local:
        arrays = _extract(files, embedding)
    else:
        key = digest(files.name, files.revision, embedding)
        arrays = cached("embedding", key, lambda: _extract(files, embedding))
    labels = json.loads(arrays["labels"].tobytes())
    if labels is None:
        warnings.warn(f"{files.name} has no tokenizer: rows are numbered, and padding rows stay.", stacklevel=3)
    origin = {"model": files.name, "revision": files.revision, "kind": f"{embedding} embedding"}
    return new_cloud(arrays["points"], labels, **origin)


def _extract(files: ModelFiles, embedding: str) -> Arrays:
    from .models import load_tokenizer, vocabulary

    points = _read_tensor(files, _tensor_names(files, embedding))
    tokenizer = load_tokenizer(files)
    labels = None if tokenizer is None else vocabulary(tokenizer)[: len(points)]
    encoded = np.frombuffer(json.dumps(labels).encode(), np.uint8)
    return {"points": points if labels is None else points[: len(labels)], "labels": encoded}


def _tensor_names(files: ModelFiles, embedding: str) -> list[str]:
    """Every name that the tensor may have in the checkpoint, from a model built without its weights."""
    import torch
    import transformers

    from .models import load_config, quietly

    config = load_config(files)
    with quietly(), torch.device("meta"):
        known = getattr(transformers, (config.architectures or [""])[0], None)
        is_model = isinstance(known, type) and issubclass(known, transformers.PreTrainedModel)
        model = known(config) if known and is_model else transformers.AutoModel.from_config(config)
    layer = model.get_input_embeddings() if embedding == "input" else model.get_output_embeddings()
    if layer is None:
        raise ValueError(f"{files.name} has no output embedding. Use embedding='input'.")
    names = [name for name, weight in model.named_parameters(remove_duplicate=False) if weight is layer.weight]
    if "lm_head.weight" in names:
        names.append("embed_out.weight")  # GPT-NeoX's name for it, which transformers changes on loading
    prefix = f"{model.base_model_prefix}."
    return [form for name in names for form in (name, name.removeprefix(prefix), prefix + name)]


def _read_tensor(files: ModelFiles, names: list[str]) -> np.ndarray:
    filename = _file_holding(files, names)
    if filename.endswith(".safetensors") and not (files.local or files.offline or files.on_disk(filename)):
        part = _read_remote(files, filename, names)
        if part is not None:
            return as_points(part)
    tensors = open_tensors(files.fetch(filename), Path(filename).suffix)
    shape, read = tensors[_first_present(names, tensors, files)]
    check_shape(shape)
    return as_points(read())


def _file_holding(files: ModelFiles, names: list[str]) -> str:
    for checkpoint in CHECKPOINTS:
        if files.has(checkpoint):
            return checkpoint
        if files.has(index := f"{checkpoint}.index.json"):
            shards = json.loads(files.fetch(index).read_bytes())["weight_map"]
            return shards[_first_present(names, shards, files)]
    if files.offline:
        raise OSError(f"The hub cannot be reached and the weights of {files.name} are not cached. Connect once.")
    raise OSError(f"{files.name} has neither {' nor '.join(CHECKPOINTS)}, whole or in shards.")


def _read_remote(files: ModelFiles, filename: str, names: list[str]) -> np.ndarray | None:
    """A safetensors file is 8 bytes of header length, a JSON header with byte offsets, then the tensors."""
    if (prefix := files.read_range(filename, 0, 8)) is None:
        return None
    if (header_length := int.from_bytes(prefix, "little")) > MAX_HEADER_BYTES:
        raise ValueError(f"{filename} of {files.name} is not a safetensors file.")
    header = json.loads(files.read_range(filename, 8, header_length) or b"{}")
    entry = header[_first_present(names, header, files)]
    check_shape(entry["shape"])
    if entry["dtype"] not in SAFETENSORS_TYPES:
        raise ValueError(f"{files.name} is quantised to {entry['dtype']}. Use its unquantised checkpoint.")
    begin, end = entry["data_offsets"]
    data = files.read_range(filename, 8 + header_length + begin, end - begin)
    return np.frombuffer(data or b"", SAFETENSORS_TYPES[entry["dtype"]]).reshape(entry["shape"])


def _first_present(names: list[str], tensors: dict, files: ModelFiles) -> str:
    for name in names:
        if name in tensors:
            return name
    raise ValueError(f"The checkpoint of {files.name} has no {names[0]}. Load its weights file with key=.")
