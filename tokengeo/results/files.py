"""A result's files.

Format 3 is format 4 without the count of duplicates, and with no missing verdicts. Format 2 also lacks the curves,
the scores and the hubs, and format 1 the `files` record of column types and checksums.
"""

import csv
import json
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from tokengeo._tokens import as_spreadsheet_text
from tokengeo._util.files import atomic, begins_with, check_writable, read_versioned
from tokengeo._util.hashing import digest
from tokengeo._util.npz import Arrays, json_as_array, json_in, read_arrays

from .data import ResultData

FORMAT_VERSION = 4
SUMMARY, STRATA, TOKENS, CURVES = "summary.json", "strata.csv", "tokens.csv", "curves.npz"
SIGNATURES = {
    SUMMARY: b'"format_version"',
    STRATA: b"rejects_bundle",
    TOKENS: b"rejects_bundle",
    CURVES: b"neighbour_ids",
}
TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}  # by NumPy's kind; any other is saved as text
FORMAT_1_TYPES = {
    "token": "string",
    **dict.fromkeys(["token_id", "stratum", "first_rank"], "int64"),
    **dict.fromkeys(["rejects_manifold", "rejects_bundle"], "bool"),
    **dict.fromkeys(["radius", "dimension", "fiber_dimension", "base_dimension"], "float64"),
    **dict.fromkeys(["p", "p_adjusted", "p_manifold", "p_bundle"], "float64"),
}
REMEDY = "Save the result again, in an empty folder."


def is_saved_result(folder: Any) -> bool:
    """A result may have been saved into the folder of a model or a probe run, which the name then means."""
    path = Path(folder).expanduser()
    is_source = any((path / name).is_file() for name in ("config.json", "probe.json"))
    return not is_source and begins_with(path / SUMMARY, SIGNATURES[SUMMARY])


def packed(result: ResultData) -> Arrays:
    """Its curves as plain arrays; none if a part is missing. Radii stay in float64, which the paper's p-values need."""
    if result.radii is None or result.neighbour_ids is None or result.labels is None:
        return {}
    return {
        "neighbour_ids": result.neighbour_ids.astype(np.min_scalar_type(result.labels.index.max())),
        "radii": result.radii,
        "token_ids": result.labels.index.to_numpy(),
        "labels": json_as_array(result.labels.tolist()),
    }


def unpacked(arrays: Arrays) -> tuple[np.ndarray | None, np.ndarray | None, pd.Series | None]:
    if "radii" not in arrays:
        return None, None, None
    labels = pd.Series(json_in(arrays["labels"]), arrays["token_ids"])
    return arrays["radii"], arrays["neighbour_ids"].astype(np.int32), labels


def check_destination(folder: Path, inputs: Iterable[Any]) -> None:
    """Refuse a folder that cannot be written, or where a file that is not an earlier result would be lost."""
    check_writable(folder)
    sources = {Path(source).expanduser().resolve() for source in inputs if source}
    for name, signature in SIGNATURES.items():
        if (path := folder / name).exists() and (path.resolve() in sources or not begins_with(path, signature)):
            raise FileExistsError(f"Saving the result would overwrite {path}. Give another folder, or move that file.")


def write(folder: Path, result: ResultData, curves: Arrays) -> None:
    summary = json.loads(json.dumps(result.summary))  # as it will be read, for its checksum
    check_destination(folder, [summary.get("model"), summary.get("text")])
    with ExitStack() as drafts:  # an earlier result stays until all are written
        files = {
            STRATA: _write_table(drafts.enter_context(atomic(folder / STRATA)), result.strata),
            # Without the byte-order mark, Excel reads UTF-8 in a legacy code page.
            TOKENS: _write_table(drafts.enter_context(atomic(folder / TOKENS)), result.tokens, "utf-8-sig"),
            SUMMARY: {"checksum": digest(summary)},
        }
        if curves:
            np.savez(drafts.enter_context(atomic(folder / CURVES)), **curves)  # type: ignore[arg-type]
            files[CURVES] = {"checksum": digest(*curves.values())}
        # The last draft is renamed first, so after a kill the new checksums expose any old table.
        stored = {"format_version": FORMAT_VERSION, **summary, "files": files}
        drafts.enter_context(atomic(folder / SUMMARY)).write_text(json.dumps(stored, indent=2) + "\n")
    if not curves:
        (folder / CURVES).unlink(missing_ok=True)  # those of the result that this one replaced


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


def read(folder: Path) -> ResultData:
    """The curves are large, so a reader may have deleted them."""
    summary = read_versioned(folder / SUMMARY, FORMAT_VERSION)
    try:
        if (files := summary.pop("files", None)) is None:
            strata = _read_format_1(folder / STRATA, summary["rows"])
            return ResultData(summary, strata, _read_format_1(folder / TOKENS, summary["tokens"]))
        found = {SUMMARY: digest(summary), STRATA: _checksum(folder / STRATA), TOKENS: _checksum(folder / TOKENS)}
        curves: Arrays = {}
        if CURVES in files and (folder / CURVES).exists():
            with suppress(Exception):  # damage surfaces as any of a dozen exceptions, and then in the checksum
                curves = read_arrays(folder / CURVES)
            found[CURVES] = digest(*curves.values())
        for name, checksum in found.items():
            if checksum != files[name]["checksum"]:
                raise ValueError(f"{folder / name} was cut or edited, or is left from another result. {REMEDY}")
        strata, tokens = (_read_table(folder / name, files[name]["types"]) for name in (STRATA, TOKENS))
    except (KeyError, TypeError):
        raise ValueError(f"{folder / SUMMARY} is damaged. {REMEDY}") from None
    return ResultData(summary, strata, tokens, *unpacked(curves))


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
    table = table.astype({name: "boolean" for name in table if types.get(name) == "bool" and table[name].hasnans})
    return table.assign(**{name: table[name].str.removeprefix("'") for name in texts})
