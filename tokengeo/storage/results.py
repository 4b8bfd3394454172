"""A result's files. Earlier formats are brought up to date as they are read, and nothing else knows of them.

Four files cannot be replaced in one step. So a save first puts them all in the folder `PENDING`, in one step, and then
moves each to its place. Until it has, a reader takes them from there.
"""

import csv
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from tokengeo.data.cloud import Kind
from tokengeo.data.result import ResultData
from tokengeo.data.spelling import Spelling, as_spreadsheet_text
from tokengeo.data.summary import Summary

from .files import atomic, begins_with, check_writable, one_at_a_time, raise_unless_damage, read_versioned
from .hashing import digest
from .npz import Arrays, json_as_array, json_in, read_arrays

FORMAT_VERSION = 5
SUMMARY, STRATA, TOKENS, CURVES = "summary.json", "strata.csv", "tokens.csv", "curves.npz"
FILES = (STRATA, TOKENS, CURVES, SUMMARY)
PENDING, LOCK = ".tokengeo-pending", ".tokengeo-lock"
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
    return not is_source and begins_with(_newest(path, SUMMARY), b'"format_version"')


def _newest(folder: Path, name: str) -> Path:
    return pending if (pending := folder / PENDING / name).exists() else folder / name


def _packed(result: ResultData) -> Arrays:
    """Its curves as plain arrays; none if a part is missing. Radii stay in float64, which the paper's p-values need."""
    if result.radii is None or result.neighbour_ids is None or result.labels is None:
        return {}
    return {
        "neighbour_ids": result.neighbour_ids.astype(np.min_scalar_type(result.labels.index.max())),
        "radii": result.radii,
        "token_ids": result.labels.index.to_numpy(),
        "labels": json_as_array(result.labels.tolist()),
    }


def _unpacked(arrays: Arrays) -> tuple[np.ndarray | None, np.ndarray | None, pd.Series | None]:
    if "radii" not in arrays:
        return None, None, None
    labels = pd.Series(json_in(arrays["labels"]), arrays["token_ids"])
    return arrays["radii"], arrays["neighbour_ids"].astype(np.int32), labels


def check_destination(folder: Path, inputs: Iterable[Any]) -> Summary | None:
    """Refuse a folder where anything but an untouched earlier result would be lost. Returns that result's summary."""
    check_writable(folder)
    sources = {Path(source).expanduser().resolve() for source in inputs if source}
    summary = None
    ours = set()
    for place in (folder, folder / PENDING):
        with suppress(ValueError, FileNotFoundError, LookupError, TypeError, AttributeError):
            summary = Summary(read_versioned(place / SUMMARY, FORMAT_VERSION))
            ours |= {each["checksum"] for each in summary["files"].values()}
    for path in filter(Path.exists, (folder / name for name in reversed(FILES))):
        if path.resolve() in sources or _checksum(path) not in ours:
            raise FileExistsError(
                f"Saving the result would overwrite {path}, which may hold work of yours. Give another folder, or move "
                "that file."
            )
    return summary


def write(folder: Path, result: ResultData, with_curves: bool, replace: bool) -> None:
    """One save at a time, so that what it finds in the folder is still there when it replaces that."""
    check_writable(folder)
    with one_at_a_time(folder / LOCK):
        _write(folder, result, with_curves, replace)


def _write(folder: Path, result: ResultData, with_curves: bool, replace: bool) -> None:
    summary = json.loads(json.dumps(result.summary))  # as it will be read, for its checksum
    earlier = check_destination(folder, [result.facts.model, result.facts.text])
    if earlier and not replace and not earlier.is_of_same_points(result.facts):
        raise FileExistsError(
            f"{folder} holds a result for other points ({earlier.source}). Give another folder, or replace=True."
        )
    _finish(folder)
    curves = _packed(result) if with_curves else {}
    with atomic(folder / PENDING) as draft:
        draft.mkdir()
        files = {
            STRATA: _write_table(draft / STRATA, result.strata),
            # Without the byte-order mark, Excel reads UTF-8 in a legacy code page.
            TOKENS: _write_table(draft / TOKENS, result.tokens, "utf-8-sig"),
            SUMMARY: {"checksum": digest(summary)},
        }
        if curves:
            np.savez(draft / CURVES, **curves)  # type: ignore[arg-type]
            files[CURVES] = {"checksum": digest(*curves.values())}
        stored = {"format_version": FORMAT_VERSION, **summary, "files": files}
        (draft / SUMMARY).write_text(json.dumps(stored, indent=2) + "\n")
    _finish(folder)


def _finish(folder: Path) -> None:
    if not (pending := folder / PENDING).is_dir():
        return
    if (pending / SUMMARY).exists() and CURVES not in json.loads((pending / SUMMARY).read_bytes())["files"]:
        (folder / CURVES).unlink(missing_ok=True)  # those of the result that this one replaces
    for name in (name for name in FILES if (pending / name).exists()):
        (pending / name).replace(folder / name)
    shutil.rmtree(pending)


def _write_table(path: Path, table: pd.DataFrame, encoding: str = "utf-8") -> dict[str, Any]:
    types = {name: TYPES.get(dtype.kind, "string") for name, dtype in table.dtypes.items()}
    guarded = table.copy()
    for name in (texts := [name for name in types if types[name] == "string"]):
        guarded[name] = [as_spreadsheet_text(str(cell)) for cell in table[name]]
    guarded.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC if texts else csv.QUOTE_MINIMAL, encoding=encoding)
    return {"types": types, "checksum": _checksum(path)}


def _checksum(path: Path) -> str:
    """A table's is of its text, so that git may change the line ends."""
    if path.name == SUMMARY:
        with suppress(ValueError):
            return digest({key: value for key, value in read_versioned(path, FORMAT_VERSION).items() if key != "files"})
    return digest(*_curves(path).values()) if path.name == CURVES else digest(path.read_text("utf-8-sig", "replace"))


def _curves(path: Path) -> Arrays:
    try:
        return read_arrays(path)
    except Exception as error:  # damage surfaces as any of a dozen exceptions, and then in the checksum
        raise_unless_damage(error, path)
        return {}


def read(folder: Path) -> ResultData:
    """The curves are large, so a reader may have deleted them."""
    paths = {name: _newest(folder, name) for name in FILES}
    summary = read_versioned(paths[SUMMARY], FORMAT_VERSION)
    try:
        if (files := summary.pop("files", None)) is None:
            strata = _read_format_1(folder / STRATA, summary["rows"])
            return _up_to_date(summary, strata, _read_format_1(folder / TOKENS, summary["tokens"]), {})
        found = {SUMMARY: digest(summary), STRATA: _checksum(paths[STRATA]), TOKENS: _checksum(paths[TOKENS])}
        curves: Arrays = {}
        if CURVES in files and paths[CURVES].exists():
            curves = _curves(paths[CURVES])
            found[CURVES] = digest(*curves.values())
        for name, checksum in found.items():
            if checksum != files[name]["checksum"]:
                raise ValueError(f"{folder / name} was cut or edited, or is left from another result. {REMEDY}")
        strata, tokens = (_read_table(paths[name], files[name]["types"]) for name in (STRATA, TOKENS))
        return _up_to_date(summary, strata, tokens, curves)
    except (KeyError, TypeError):
        raise ValueError(f"{folder / SUMMARY} is damaged. {REMEDY}") from None


def _up_to_date(summary: dict[str, Any], strata: pd.DataFrame, tokens: pd.DataFrame, curves: Arrays) -> ResultData:
    """By what is missing, and not by the format's number: a release saved what it had read under its own."""
    radii, neighbour_ids, labels = _unpacked(curves)
    kind = Kind(summary["kind"])
    if "score" not in tokens:  # from its boundaries, so that a token with none has 0
        least_p = tokens.token_id.map(strata.groupby("token_id").p.min())
        tokens["score"] = 0 - np.log10(least_p.clip(lower=1e-300))
    if kind is Kind.HIDDEN and "bare_token" not in tokens:
        tokens["bare_token"] = tokens.token
    if "spelling" not in summary:
        spelt = tokens.bare_token if kind is Kind.HIDDEN else tokens.token if labels is None else labels
        summary["spelling"] = Spelling.guessed(spelt, kind is not Kind.POINTS).value
    summary.setdefault("has_tokenizer", kind is not Kind.HIDDEN and summary["revision"] is not None)
    summary = {**dict.fromkeys(["hubs", "fingerprint", "sample_seed", "exclude_rule", "crowding"]), **summary}
    summary = {"fringe": [], "duplicates": 0, "warnings": [], "hubs_apart": False, "at_centre": [], **summary}
    if summary["method"] == "calibrated" and "in_clump" not in tokens:
        unknown = pd.Series(pd.NA, tokens.index, "boolean")
        in_clump = unknown if summary["hubs"] is None else tokens.token_id.isin(summary["hubs"])
        tokens.insert(tokens.columns.get_loc("score") + 1, "in_clump", in_clump)
    return ResultData(summary, strata, tokens, radii, neighbour_ids, labels)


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
