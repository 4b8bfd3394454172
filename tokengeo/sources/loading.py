"""`load`: from a model, a file or memory to a cloud of points."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tokengeo._cloud import PRECISIONS, Cloud, as_points, new_cloud
from tokengeo._util.checks import check_choice

from . import arrays, formats
from .options import ARRAYS, FRAME, GGUF, HIDDEN, LIVE, MODEL, OPTIONS, PARQUET, TEXT, check_options, described
from .probe_runs import load_probe
from .tables import dataframes, text
from .word2vec import read_word2vec

FILE_SUFFIXES = (*arrays.SUFFIXES, *text.SUFFIXES, *formats.OPENERS, ".parquet", ".gguf")
OTHER_FORMATS = (".zip", ".zst", ".tar", ".xlsx", ".xls", ".ods", ".pkl", ".h5", ".json", ".jsonl", ".ndjson")


def load(source: Any, precision: str | None = None, **options: Any) -> Cloud:
    """Read points from a model, a file or memory.

    Args:
        source: A hub name, an alias (`gpt2`, `llemma7b`, `mistral7b`, `pythia6.9b`), a model folder, a probe
            run's folder, a file, an array, a sparse matrix, a tensor, a DataFrame or a `Cloud`. Or a torch model or
            `nn.Embedding` in memory, whose weights are copied as they stand.
        precision: `"stored"` (the default), or `"bfloat16"` or `"float16"` to round each value.
    """
    check_choice("precision", precision, (None, *PRECISIONS))
    if options.get("layer") is None:  # nothing else runs a model
        options.pop("device", None)
    cloud = _read(source, {name: value for name, value in options.items() if value is not None})
    return cloud if precision is None else cloud.rounded(precision)


load.__doc__ = f"{load.__doc__}\n    Keyword Args:\n" + "".join(
    f"        {name}: {described(option)}.\n" for name, option in OPTIONS.items()
)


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
        return read_module(source, **options)
    if not isinstance(source, str | os.PathLike):
        check_options(options, "an array")
        return new_cloud(source.detach().clone() if hasattr(source, "detach") else source)  # training works in place

    path = Path(source).expanduser()
    if (path / "probe.json").is_file():
        check_options(options, "a probe run")
        return load_probe(path)
    if path.is_file():
        cloud = _read_file(path, options)
        return replace(cloud, provenance=cloud.provenance | {"model": str(source)})
    if path.suffix.lower() in FILE_SUFFIXES and not path.is_dir():
        raise FileNotFoundError(f"There is no file {source}. Check the path; this runs in {Path.cwd()}.")
    check_options(options, HIDDEN if options.keys() & {"layer", "text"} else MODEL)
    return _read_model(os.fspath(source), **options)


def _read_file(path: Path, options: dict[str, Any]) -> Cloud:
    kind, suffix = formats.sniff(path), path.suffix.lower()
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
    if suffix in arrays.SUFFIXES:
        check_options(options, ARRAYS)
        return new_cloud(arrays.read_array(path, options.get("key")))
    if suffix == ".parquet":
        check_options(options, PARQUET)
        return dataframes.split_frame(dataframes.read_parquet(path), **options)
    if suffix == ".gguf":
        raise ValueError(f"{path} does not begin as a GGUF file does. Download it again.")
    if inner_suffix in OTHER_FORMATS:
        raise ValueError(f"{path} is a {inner_suffix} file, which is not read. Unpack it, or save it as CSV or .npy.")
    check_options(options, TEXT)
    return text.read_table(path, **options)


def _read_model(model: str, revision: str | None = None, embedding: str = "input", **hidden: Any) -> Cloud:
    from .models.hub import locate
    from .models.weights import read_embedding

    if not hidden:
        return read_embedding(locate(model, revision), embedding)
    if not hidden.keys() >= {"layer", "text"}:
        raise ValueError("Hidden states need both layer= (a number) and text= (the path of a text file).")
    from .models.hidden import read_hidden_states

    return read_hidden_states(locate(model, revision), **hidden)
