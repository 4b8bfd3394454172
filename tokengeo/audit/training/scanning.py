"""Which tokens some text files hold, how often, and where first. The files are read as a stream."""

import codecs
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from tokengeo.core.support.parallel import progress
from tokengeo.sources import formats

CORE, MARGIN = (
    2**15,
    2**10,
)  # characters of a window whose tokens count, and on either side so that they are cut rightly
WINDOWS_AT_ONCE = 16
RECORDS, WHOLE_JSON = (".jsonl", ".ndjson"), (".json", ".ipynb")


class Window(NamedTuple):
    text: str
    start: int  # a token counts if it begins from here
    stop: int
    line: int  # at `start`
    has_lines: bool = True  # the line breaks inside a record's text are no lines of the file


def text_files(within: Any, encoding: str) -> list[Path]:
    """The paths, each of which can be read. That is known before any long work begins."""
    paths = [Path(each).expanduser() for each in ([within] if isinstance(within, str | Path) else within)]
    try:
        is_narrow = len("a".encode(encoding).removeprefix(codecs.BOM_UTF8)) == 1
    except LookupError:
        raise ValueError(f"Python knows no encoding {encoding!r}. Give one such as utf-8 or cp1252.") from None
    if not paths:
        raise ValueError("within= has no file in it. Give one or more text files.")
    for path in paths:
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path}. within= takes the paths of text files.")
        if _suffix(path) in WHOLE_JSON:
            raise ValueError(f"{path} is JSON, whose escapes hide its text. Give JSON Lines, as .jsonl, or plain text.")
        with formats.unpacked(path) as file:
            is_binary = is_narrow and b"\0" in file.read(2**16)
        if is_binary or formats.sniff(path):
            raise ValueError(f"{path} is not plain text. Save it as text, or give its encoding=, such as utf-16.")
    return list(dict.fromkeys(paths))


def scan(paths: Sequence[Path], tokenizer: Any, encoding: str) -> pd.DataFrame:
    """By the id of each token that occurs: its `count`, and the `file` and the `line` where it first does."""
    counts = np.zeros(max(tokenizer.get_vocab().values()) + 1, np.int64)
    first: dict[int, tuple[str, int]] = {}
    for path in paths:
        windows = _windows(path, encoding)
        with progress(None, f"Reading {path.name}", unit=" characters", unit_scale=True) as bar:
            while batch := list(islice(windows, WINDOWS_AT_ONCE)):
                encoded = tokenizer.encode_batch([window.text for window in batch], add_special_tokens=False)
                for window, pieces in zip(batch, encoded):
                    ids, places = _in_core(window, pieces)
                    for at in np.flatnonzero(counts[ids] == 0).tolist():
                        if ids[at] not in first:
                            breaks = window.text.count("\n", window.start, places[at]) if window.has_lines else 0
                            first[int(ids[at])] = str(path), window.line + breaks
                    np.add.at(counts, ids, 1)
                    bar.update(window.stop - window.start)
    table = pd.DataFrame(list(first.values()), pd.Index(list(first), "int64"), ["file", "line"])
    return table.assign(count=counts[table.index])[["count", "file", "line"]]


def _in_core(window: Window, pieces: Any) -> tuple[np.ndarray, np.ndarray]:
    places = np.array([start for start, _ in pieces.offsets], int)
    is_last = window.stop == len(window.text)  # a tokenizer may place trailing spaces at the very end
    counts = (window.start <= places) & ((places < window.stop) | is_last)
    return np.array(pieces.ids, int)[counts], places[counts]


def _suffix(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in formats.OPENERS else path).suffix.lower()


def _windows(path: Path, encoding: str) -> Iterator[Window]:
    try:
        with formats.unpacked(path, "rt", encoding=encoding) as file:
            yield from _of_records(file, path) if _suffix(path) in RECORDS else _of_text(file)
    except UnicodeError as error:
        raise ValueError(f"{path} is not in {encoding.removesuffix('-sig')} ({error}). Give its encoding=.") from None


def _of_text(file: IO[str]) -> Iterator[Window]:
    before, core, line = "", file.read(CORE), 1
    while core:
        following = file.read(CORE)
        yield Window(before + core + following[:MARGIN], len(before), len(before) + len(core), line)
        line += core.count("\n")
        before, core = core[-MARGIN:], following


def _of_records(file: IO[str], path: Path) -> Iterator[Window]:
    for line, record in enumerate(file, 1):
        try:
            texts = list(_strings(json.loads(record))) if record.strip() else []
        except ValueError as error:
            raise ValueError(f"Line {line:,} of {path} is no JSON of whole characters ({error}). Mend it.") from None
        yield from (Window(text, 0, len(text), line, has_lines=False) for text in texts)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        value.encode()  # half a surrogate pair would reach the tokenizer as a TypeError
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
