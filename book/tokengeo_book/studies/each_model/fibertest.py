"""The manifold paper's tables and its Figure 6, for one model."""

import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tokengeo as tg
from tokengeo.api.result import Result
from tokengeo.audit.token_sentences import with_causes
from tokengeo.data.vocabulary import Vocabulary
from tokengeo.sources.options import OPTIONS
from tokengeo.storage.hashing import digest
from tokengeo_book import published
from tokengeo_book.page import listed
from tokengeo_book.tokens import named

PAPERS_SETTINGS = {
    "method": "paper",
    "alpha": 1e-3,
    "precision": "bfloat16",
    "ranks": [10, 200],
    "window": 10,
    "max_strata": 3,
    "metric": "euclidean",
    "exclude": [],
    "kind": "input embedding",
}


def arguments(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """From the notebook's parameters, the arguments of `tg.load` and those of `tg.fibertest`."""
    list_names = "drop_columns", "keep_columns", "ranks", "exclude"
    lists = {name: listed(given[name]) for name in list_names if given[name] is not None}
    given = {**given, **lists} | ({"exclude": "hubs"} if given["exclude"] == "hubs" else {})
    settings = [*PAPERS_SETTINGS.keys() - {"kind"}, "keep_hubs", "sample", "seed"]
    return {name: given[name] for name in OPTIONS}, {name: given[name] for name in settings}


def departures(summary: Mapping[str, Any]) -> list[str]:
    """The settings in which a run differs from the paper's."""
    differing = [name for name, value in PAPERS_SETTINGS.items() if summary[name] != value]
    others = {"sample": summary["tokens"] < summary["points"], "revision": "branch" in summary}
    return differing + [name for name, differs in others.items() if differs]


def is_published(summary: Mapping[str, Any]) -> bool:
    return bool(published.alias(summary["model"])) and not departures(summary)


def table1(summary: dict[str, Any], columns: dict[str, str] = published.COLUMNS) -> pd.DataFrame:
    rows = {"computed": summary}
    if is_published(summary):
        rows["published"] = published.table1_row(summary["model"])
    return published.table1(rows, columns).rename(columns={"model": " "})


def table2(result: Result) -> pd.DataFrame:
    rows = named(result.strata[result.strata.rejects_bundle], result.names).sort_values("p_adjusted")
    names = [("fiber", "base")[stratum] if stratum < 2 else f"stratum {stratum}" for stratum in rows.stratum]
    rows = rows.assign(stratum=names, p=rows.p_adjusted)[["token", "stratum", "p"]].astype({"stratum": object})
    return published.table2_beside(result.summary["model"], rows) if is_published(result.summary) else rows


def followed(result: Result, tokens: Any, words: Vocabulary) -> list[int]:
    """For Figure 6: the tokens asked for, the paper's on GPT-2, or else the two with the least p."""
    if tokens is None and published.alias(result.summary["model"]) != "gpt2":
        return result.tokens.nlargest(2, "score").token_id.tolist()
    if tokens is not None:
        return [words.id_of(token) for token in listed(tokens)]
    return [token for name in "$#¢" for reading in words.meanings(name) for token in reading]  # ¢ names two


def slope_changes(curves: Mapping[int, np.ndarray]) -> pd.DataFrame:
    """The paper's detector over every rank: a row per change, with the slopes of the strata on either side."""
    rows = []
    for token, radii in curves.items():
        for before, after in pairwise(tg.find_strata(radii).itertuples()):
            rows.append((token, after.first_rank, after.radius, before.dimension, after.dimension, before.rises))
    return pd.DataFrame(rows, columns=["token_id", "rank", "radius", "before", "after", "rises"])


def rejected(result: Result) -> pd.DataFrame:
    """The strongest first, with whether the clump's arrival causes each."""
    rows = with_causes(result).query("rejects_manifold").sort_values("score", ascending=False)
    columns = ["token_id", "p_manifold", "rejects_bundle", "at_clump", "fiber_dimension", "base_dimension"]
    return named(rows[columns], result.names)


def clump(result: Result) -> pd.DataFrame:
    return named(pd.DataFrame({"token_id": result.summary["hubs"]}, dtype=int), result.names)


def file_stem(summary: Mapping[str, Any]) -> str:
    """Only a run at the paper's settings goes by its model's name alone, so that no other replaces its files."""
    name = re.sub(r"[^\w.]+", "-", published.alias(summary["model"]) or Path(summary["model"]).name).strip("-.")
    if not departures(summary) and (published.alias(summary["model"]) or summary["model"] in published.STAND_INS):
        return name
    return f"{name}-{digest([summary[key] for key in (*PAPERS_SETTINGS, 'fingerprint', 'tokens', 'seed')])[:6]}"
