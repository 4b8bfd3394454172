"""One embedding tensor out of a checkpoint, without loading the model."""

import json
import re
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub as hf
import numpy as np

from tokengeo.core.support.checks import check_shape
from tokengeo.data.cloud import Cloud, as_points, float_type, new_cloud
from tokengeo.sources.arrays import Stored, Tensors, open_tensors, read_array, readable
from tokengeo.sources.plain_weights import check_stands_alone, quantised
from tokengeo.storage.cache import cached
from tokengeo.storage.npz import Arrays, json_as_array, json_in

from .model_files import ADD_TOKENIZER, TOKENIZER_FILES, ModelFiles

SAFETENSORS_TYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
FLOATS = (*SAFETENSORS_TYPES, *SAFETENSORS_TYPES.values())


def read_embedding(files: ModelFiles, embedding: str) -> Cloud:
    """The input or output embedding, without padding rows. A hub model's is cached, to work offline."""
    if files.local:
        arrays = _extract(files, embedding)
    else:
        inputs = [files.name, files.revision, embedding]
        arrays = cached("embedding", inputs, lambda: _extract(files, embedding), partial(_has_its_tokens, files))
    labels = json_in(arrays["labels"])
    if labels is None:
        said = f"{files.name} has no tokenizer: rows are numbered, and padding rows stay."
        warnings.warn(f"{said} {ADD_TOKENIZER}", stacklevel=6)
    origin: dict[str, Any] = {"model": files.name, "revision": files.revision, "kind": f"{embedding} embedding"}
    origin |= {"spelling": json_in(arrays["spelling"]), "has_tokenizer": labels is not None}
    return new_cloud(arrays["points"], labels, **origin)


def _has_its_tokens(files: ModelFiles, arrays: Arrays) -> bool:
    """During an outage, a tokenizer that was never downloaded seems not to exist."""
    return len(arrays["labels"]) > len("null") or not any(map(files.has, TOKENIZER_FILES))


def _static(files: ModelFiles) -> Arrays:
    """A model2vec model is one matrix of token vectors."""
    from tokenizers import Tokenizer

    tensors = open_tensors(path := files.fetch("model.safetensors"), ".safetensors")
    if tensors.keys() - {"weights"} != {"embeddings"}:
        raise ValueError(f"The tokens of {files.name} share their vectors. Give {path.name} itself, with key=.")
    points = as_points(read_array(path, tensors, "embeddings"))
    with readable(words := files.fetch("tokenizer.json"), "a tokenizer"):
        label_of = Tokenizer.from_file(str(words)).id_to_token
    labels = [label_of(at) or f"<unused {at}>" for at in range(len(points))]
    return {"points": points, "labels": json_as_array(labels), "spelling": json_as_array(None)}


def stored_matrix(files: ModelFiles, side: str) -> np.ndarray:
    """The input or output embedding, with its padding rows."""
    from .architecture import Embedding
    from .networks import load_config

    config = load_config(files)
    embedding = Embedding(files, config, side)
    name, stored = _find(files, files.checkpoint(config), embedding.stored_name)
    check_shape(stored.shape)
    if stored.dtype not in FLOATS:
        raise quantised(files.name, f"{name} holds {stored.dtype}")
    if stored.shape[1] != embedding.width:
        raise quantised(files.name, f"{name} has {stored.shape[1]} columns in place of {embedding.width}")
    return as_points(stored.read())


def _extract(files: ModelFiles, side: str) -> Arrays:
    if re.search(rb'"model_type":\s*"model2vec"', files.fetch("config.json").read_bytes()):
        return _static(files)
    from .networks import load_tokenizer, spelling_of, vocabulary

    points = stored_matrix(files, side)
    if (tokenizer := load_tokenizer(files)) is None:
        return {"points": points, "labels": json_as_array(None), "spelling": json_as_array(None)}
    labels = vocabulary(tokenizer)[: len(points)]
    spelling = json_as_array(spelling_of(tokenizer))
    return {"points": points[: len(labels)], "labels": json_as_array(labels), "spelling": spelling}


def _find(files: ModelFiles, filename: str, choose: Callable[[Any], str]) -> tuple[str, Stored]:
    if filename.endswith(".json"):
        try:
            shards = dict(json.loads(files.fetch(filename).read_bytes())["weight_map"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{filename} of {files.name} is damaged. Download the model again.") from None
        name = choose(shards)
        check_stands_alone(files.name, name, shards)
        filename = shards[name]
    remote = filename.endswith(".safetensors") and files.sends_in_parts(filename)
    tensors = _open_remote(files, filename) if remote else open_tensors(files.fetch(filename), Path(filename).suffix)
    name = choose(tensors)
    check_stands_alone(files.name, name, tensors)
    return name, tensors[name]


def _open_remote(files: ModelFiles, filename: str) -> Tensors:
    """A safetensors file is 8 bytes of header length, a header with each tensor's offsets, then the tensors."""
    header = files.read_range(filename, 0, 8)
    if (length := int.from_bytes(header, "little")) <= hf.constants.SAFETENSORS_MAX_HEADER_LENGTH:
        header += files.read_range(filename, 8, length)
    # The hub's parser for remote files neither retries nor says where the header ends, so use its local one.
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "header")).write_bytes(header)
        try:
            entries = hf.parse_local_safetensors_file_metadata(path).tensors
        except hf.errors.SafetensorsParsingError:
            raise ValueError(f"{filename} of {files.name} is not a safetensors file. Try another revision.") from None

    def read(entry: Any) -> np.ndarray:
        begin, end = entry.data_offsets
        data = files.read_range(filename, len(header) + begin, end - begin)
        return np.frombuffer(data, float_type(SAFETENSORS_TYPES[entry.dtype])).reshape(entry.shape)

    return {name: Stored(tuple(entry.shape), entry.dtype, partial(read, entry)) for name, entry in entries.items()}
