"""`load`: from a model, a file or memory to a cloud of points."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokengeo.core.support.checks import check_choice
from tokengeo.data.cloud import PRECISIONS, Cloud, as_points, new_cloud
from tokengeo.storage.probe_reading import load_probe
from tokengeo.storage.results import is_saved_result

from . import arrays, formats
from .labels import named
from .options import (
    ARRAYS,
    FRAME,
    GGUF,
    HIDDEN,
    LIVE,
    MATRIX,
    MODEL,
    PARQUET,
    TEXT,
    check_options,
    show_options,
    suggesting_names,
)
from .tables import dataframes, text
from .word2vec import read_word2vec

FILE_SUFFIXES = (*arrays.SUFFIXES, *text.SUFFIXES, *formats.OPENERS, ".parquet", ".feather", ".mat", ".gguf")
OTHER_FORMATS = (".zip", ".zst", ".tar", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson")


@suggesting_names
def load(source: Any, precision: str | None = None, **options: Any) -> Cloud:
    """Read points from a model, a file or memory.

    Args:
        source: A hub name, an alias (`gpt2`, `llemma7b`, `mistral7b`, `pythia6.9b`), a model folder, a probe
            run's folder, a file, an array, a sparse matrix, a tensor, a table of pandas, Arrow or polars, or a
            `Cloud`. Or a torch model or `nn.Embedding`. Whatever is in memory is copied as it stands.
        precision: `"stored"` (the default), or `"bfloat16"` or `"float16"` to round each value.

    Returns:
        A `Cloud`, with a point for each row. A file that could be read in two ways is refused, with both remedies.

    Example:
        >>> tg.load([[0.0, 1.5], [2.0, 0.5]], labels=["cat", "dog"]).labels
        ['cat', 'dog']
    """
    check_choice("precision", precision, (None, *PRECISIONS))
    if options.get("layer") is None:  # nothing else runs a model
        options.pop("device", None)
    cloud = _read(dataframes.as_frame(source), {name: value for name, value in options.items() if value is not None})
    return cloud if precision is None else cloud.rounded(precision)


show_options(load)


def _read(source: Any, options: dict[str, Any]) -> Cloud:
    if isinstance(source, Cloud):
        check_options(options, "a cloud")
        as_points(source.points)
        return source
    if isinstance(source, pd.DataFrame):
        check_options(options, FRAME)
        return dataframes.split_frame(source, **options)
    if hasattr(source, "named_parameters"):  # a torch module, recognised without importing torch
        from .models.live import read_module

        check_options(options, LIVE)
        labels = options.pop("labels", None)
        if hasattr(labels, "added_tokens_decoder"):  # a tokenizer of transformers
            return read_module(source, tokenizer=labels, **options)
        return named(read_module(source, **options), labels)
    if not isinstance(source, str | os.PathLike):
        check_options(options, MATRIX)
        return named(new_cloud(_own_points(source)), options.get("labels"))

    path = Path(source).expanduser()
    if (path / "probe.json").is_file():
        check_options(options, "a probe run")
        return load_probe(path)
    if is_saved_result(path):
        raise ValueError(
            f"{source} is a saved result, which has no points. Open it with load_result, or give its source."
        )
    if path.is_file() or (dataframes.parquet_parts(path) and not (path / "config.json").exists()):
        cloud = _read_file(path, options)
        return replace(cloud, provenance=cloud.provenance | {"model": str(source)})
    if path.suffix.lower() in FILE_SUFFIXES and not path.is_dir():
        raise FileNotFoundError(f"There is no file {source}. Check the path; this runs in {Path.cwd()}.")
    check_options(options, HIDDEN if options.keys() & {"layer", "text"} else MODEL)
    return _read_model(os.fspath(source), **options)


def _own_points(source: Any) -> np.ndarray:
    """The caller may go on to change theirs, as training does. Only a matrix on disk stays where it is."""
    points = as_points(source)
    is_converted = points.flags.owndata and isinstance(source, np.ndarray | list) and points is not source
    return points if is_converted or isinstance(points, np.memmap) else points.copy()


def _read_file(path: Path, options: dict[str, Any]) -> Cloud:
    kind = formats.sniff(path) if path.is_file() else "parquet"
    suffix = path.suffix.lower()
    compressed = suffix in formats.OPENERS
    inner_suffix = Path(path.stem).suffix.lower() if compressed else suffix
    if kind == "word2vec":
        check_options(options, "word2vec's binary form")
        return new_cloud(*read_word2vec(path))
    if compressed and (kind or inner_suffix in (*arrays.SUFFIXES, ".parquet")):
        raise ValueError(f"{path} is compressed, and only text is read so. Unpack it.")
    if kind == "gguf":
        from .models.gguf_files import read_gguf

        check_options(options, GGUF)
        return read_gguf(path, **options)
    if kind in ("parquet", "feather") or suffix == ".parquet":
        check_options(options, PARQUET)
        return dataframes.split_frame(dataframes.read_columnar(path, kind or "parquet"), **options)
    if kind or suffix in arrays.SUFFIXES:
        check_options(options, ARRAYS)
        tensors = arrays.open_tensors(path, kind or suffix)
        labels = options.get("labels")
        if isinstance(labels, str) and labels in tensors:
            arrays.check_plain(path, tensors[labels])
            labels = tensors.pop(labels).read()
        return named(new_cloud(arrays.read_array(path, tensors, options.get("key"))), labels)
    if suffix == ".gguf":
        raise ValueError(f"{path} does not begin as a GGUF file does. Download it again.")
    formats.check_text(path, options.get("encoding"))
    if inner_suffix in OTHER_FORMATS:
        raise ValueError(f"{path} is a {inner_suffix} file, which is not read. Unpack it, or save it as CSV or .npy.")
    check_options(options, TEXT)
    labels = options.pop("labels", None)
    return named(text.read_table(path, **options), labels)


def _read_model(model: str, revision: str | None = None, embedding: str = "input", **hidden: Any) -> Cloud:
    from .models.model_files import locate
    from .models.weights import read_embedding

    if not hidden:
        cloud = read_embedding(locate(model, revision), embedding)
        return replace(cloud, provenance=cloud.provenance | {"branch": revision}) if revision else cloud
    if not hidden.keys() >= {"layer", "text"}:
        raise ValueError("Hidden states need both layer= (a number) and text= (the path of a text file).")
    from .models.hidden import read_hidden_states

    return read_hidden_states(locate(model, revision), **hidden)
