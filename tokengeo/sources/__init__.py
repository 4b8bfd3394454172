"""`load`: from a model, a file or memory to a cloud of points."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from tokengeo.checks import check_choice
from tokengeo.cloud import PRECISIONS, Cloud, as_points, new_cloud

from . import arrays, formats, frames, tables
from .probed import load_probe
from .word2vec import read_word2vec

OTHER_FORMATS = (".zip", ".zst", ".tar", ".xlsx", ".xls", ".ods", ".pkl", ".h5", ".json", ".jsonl", ".ndjson")
TEXT_OPTIONS = ("header", "sep", "decimal", "skip_rows", "encoding", "encoding_errors")


def load(source: Any, precision: str | None = None, **options: Any) -> Cloud:
    """Read points from a model, a file or memory.

    Args:
        source: A hub name, an alias (`gpt2`, `llemma7b`, `mistral7b`, `pythia6.9b`), a model folder, a probe
            run's folder, a file, an array, a sparse matrix, a tensor, a DataFrame or a `Cloud`.
        precision: `"stored"` (the default), or `"bfloat16"` or `"float16"` to round each value.

    Keyword Args:
        revision: For a hub model, a branch, tag or commit.
        embedding: For a model or a GGUF file, `"input"` (the default) or `"output"`.
        layer: For a model, take this layer's hidden states instead. 0 is the input to the first block.
        text: The text file to run through the model, with `layer`.
        device: Where to run the model, with `layer`.
        key: For a file of several arrays, the one to read.
        label_column: For a table, the name or position of the labels, or `False` if it has none.
        drop_columns: For a table, columns to leave out. `[]` keeps whole numbers that could be an index.
        header: For a text table, whether its first row names the columns.
        sep: For a text table, the separator; `" "` means any spaces and tabs.
        decimal: For a text table, `"."` or `","`.
        skip_rows: For a text table, how many lines to skip at the top.
        encoding: For a text file that is not UTF-8.
        encoding_errors: For a text table, `"backslashreplace"` or `"replace"` to read tokens with stray bytes.
    """
    check_choice("precision", precision, (None, *PRECISIONS))
    cloud = _read(source, {name: value for name, value in options.items() if value is not None})
    return cloud if precision is None else cloud.rounded(precision)


def load_on(device: str, source: Any, options: dict[str, Any]) -> Cloud:
    """`load`, for a caller whose `device` also says where to run a model for its hidden states."""
    return load(source, **options, device=None if options.get("layer") is None else device)


def _read(source: Any, options: dict[str, Any]) -> Cloud:
    def allow(what: str, *names: str) -> None:
        if unknown := sorted(options.keys() - set(names)):
            raise ValueError(f"{unknown[0]}= does not apply to {what}, which takes {', '.join(names) or 'no options'}.")

    if isinstance(source, Cloud):
        allow("a cloud")
        as_points(source.points)
        return source
    if isinstance(source, pd.DataFrame):
        allow("a DataFrame", "label_column", "drop_columns")
        return frames.split_frame(source, **options).cloud("DataFrame")
    if not isinstance(source, str | os.PathLike):
        allow("an array")
        return new_cloud(source)

    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    if (path / "probe.json").is_file():
        allow("a probe run")
        return load_probe(path)
    if not path.is_file():
        if suffix in (*arrays.SUFFIXES, *tables.SUFFIXES, *formats.OPENERS, ".parquet", ".gguf") and not path.is_dir():
            raise FileNotFoundError(f"There is no file {source}. Check the path; this runs in {Path.cwd()}.")
        if options.keys() & {"layer", "text"}:
            allow("hidden states", "revision", "layer", "text", "encoding", "device")
        else:
            allow("a model", "revision", "embedding")
        return _read_model(os.fspath(source), **options)

    kind, compressed = formats.sniff(path), suffix in formats.OPENERS
    inner_suffix = Path(path.stem).suffix.lower() if compressed else suffix
    if kind == "word2vec":
        allow("word2vec's binary form")
        return new_cloud(*read_word2vec(path), model=str(source))
    if compressed and (kind or inner_suffix in (*arrays.SUFFIXES, ".parquet")):
        raise ValueError(f"{source} is compressed, and only text is read so. Unpack it.")
    if kind == "gguf":
        from .gguf_files import read_gguf

        allow("a GGUF file", "embedding")
        return read_gguf(path, str(source), **options)
    if suffix in arrays.SUFFIXES:
        allow(f"a {suffix} file", "key")
        return new_cloud(arrays.read_array(path, options.get("key")), model=str(source))
    if suffix == ".parquet":
        allow("a Parquet file", "label_column", "drop_columns")
        return frames.split_frame(frames.read_parquet(path), **options).cloud(str(source))
    if suffix == ".gguf":
        raise ValueError(f"{source} does not begin as a GGUF file does. Download it again.")
    if inner_suffix in OTHER_FORMATS:
        raise ValueError(f"{source} is a {inner_suffix} file, which is not read. Unpack it, or save it as CSV or .npy.")
    allow("a text table", "label_column", "drop_columns", *TEXT_OPTIONS)
    return tables.read_table(path, **options).cloud(str(source))


def _read_model(model: str, revision: str | None = None, embedding: str = "input", **hidden: Any) -> Cloud:
    from .hub import locate
    from .weights import read_embedding

    check_choice("embedding", embedding, ("input", "output"))
    if not hidden:
        return read_embedding(locate(model, revision), embedding)
    if not hidden.keys() >= {"layer", "text"}:
        raise ValueError("Hidden states need both layer= (a number) and text= (the path of a text file).")
    from .hidden import read_hidden_states

    return read_hidden_states(locate(model, revision), **hidden)
