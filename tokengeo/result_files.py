"""A result's three files. Format 1 is format 2 without the `files` record of column types and checksums."""

import csv
import json
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.csv

from .hashing import digest
from .storage import as_spreadsheet_text, atomic, read_versioned

FORMAT_VERSION = 2
SUMMARY, STRATA, TOKENS = "summary.json", "strata.csv", "tokens.csv"
SIGNATURES = {SUMMARY: b'"format_version"', STRATA: b"rejects_bundle", TOKENS: b"rejects_bundle"}
TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}  # by NumPy's kind; any other is saved as text
FORMAT_1_TYPES = {
    "token": "string",
    **dict.fromkeys(["token_id", "stratum", "first_rank"], "int64"),
    **dict.fromkeys(["rejects_manifold", "rejects_bundle"], "bool"),
    **dict.fromkeys(["radius", "dimension", "fiber_dimension", "base_dimension"], "float64"),
    **dict.fromkeys(["p", "p_adjusted", "p_manifold", "p_bundle"], "float64"),
}
REMEDY = "Save the result again, in an empty folder."


def check_destination(folder: Path, inputs: Iterable[Any]) -> None:
    """Refuse a folder that cannot be written, or where a file that is not an earlier result would be lost."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        fault = "is a file" if existing.is_file() else f"cannot be written ({error.strerror})"
        raise OSError(f"{existing} {fault}. Give another folder for the result.") from None
    sources = {Path(source).expanduser().resolve() for source in inputs if source}
    for name, signature in SIGNATURES.items():
        if (path := folder / name).exists() and (path.resolve() in sources or not _begins_with(path, signature)):
            raise FileExistsError(f"Saving the result would overwrite {path}. Give another folder, or move that file.")


def _begins_with(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature in file.read(1024)


def write(folder: Path, summary: dict[str, Any], strata: pd.DataFrame, tokens: pd.DataFrame) -> None:
    check_destination(folder, [summary.get("model"), summary.get("text")])
    summary = json.loads(json.dumps(summary))  # as it will be read, for its checksum
    with ExitStack() as drafts:  # an earlier result stays until all three are written
        files = {
            STRATA: _write_table(drafts.enter_context(atomic(folder / STRATA)), strata),
            # Without the byte-order mark, Excel reads UTF-8 in a legacy code page.
            TOKENS: _write_table(drafts.enter_context(atomic(folder / TOKENS)), tokens, "utf-8-sig"),
            SUMMARY: {"checksum": digest(summary)},
        }
        # The last draft is renamed first, so after a kill the new checksums expose any old table.
        stored = {"format_version": FORMAT_VERSION, **summary, "files": files}
        drafts.enter_context(atomic(folder / SUMMARY)).write_text(json.dumps(stored, indent=2) + "\n")


def _write_table(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> dict[str, Any]:
    types = {name: TYPES.get(dtype.kind, "string") for name, dtype in table.dtypes.items()}
    guarded = table.copy()
    for name in (texts := [name for name in types if types[name] == "string"]):
        guarded[name] = [as_spreadsheet_text(str(cell)) for cell in table[name]]
    guarded.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC if texts else csv.QUOTE_MINIMAL, encoding=encoding)
    return {"types": types, "checksum": _checksum(path)}


def _checksum(path: Path) -> str:
    """Of the text, so that git may change the line ends."""
    return digest(path.read_text("utf-8-sig", errors="replace"))


def read(folder: Path) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
    """The summary, the strata and the tokens."""
    summary = read_versioned(folder / SUMMARY, FORMAT_VERSION)
    try:
        if (files := summary.pop("files", None)) is None:
            strata = _read_format_1(folder / STRATA, summary["rows"])
            return summary, strata, _read_format_1(folder / TOKENS, summary["tokens"])
        found = {SUMMARY: digest(summary), STRATA: _checksum(folder / STRATA), TOKENS: _checksum(folder / TOKENS)}
        for name, checksum in found.items():
            if checksum != files[name]["checksum"]:
                raise ValueError(f"{folder / name} was cut or edited, or is left from another result. {REMEDY}")
        strata, tokens = (_read_table(folder / name, files[name]["types"]) for name in (STRATA, TOKENS))
    except (KeyError, TypeError):
        raise ValueError(f"{folder / SUMMARY} is damaged. {REMEDY}") from None
    return summary, strata, tokens


def _read_format_1(path: Path, rows: int) -> pd.DataFrame:
    table = _read_table(path, FORMAT_1_TYPES)
    verdicts = table.get("rejects_bundle")
    if len(table) != rows or verdicts is None or verdicts.isna().any():
        raise ValueError(f"{path} does not have the {rows:,} whole rows that its summary says. {REMEDY}")
    return table


def _read_table(path: Path, types: dict[str, str]) -> pd.DataFrame:
    """Arrow takes no token for a missing value, whatever its length or characters, and reads floats exactly."""
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(block_size=min(path.stat().st_size + 1, 2**30)),  # a row must fit in a block
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=types),
        ).to_pandas()
    except ValueError as error:
        raise ValueError(f"{path} was cut or edited ({error}). {REMEDY}") from None
    texts = [name for name in table if types.get(name) == "string"]
    return table.assign(**{name: table[name].str.removeprefix("'") for name in texts})
