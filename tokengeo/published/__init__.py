"""Figures as published, and computed ones set beside them.

The tables are from Robinson, Dey and Chiang, "Token Embeddings Violate the Manifold Hypothesis", arXiv 2504.01002.
Table 1's quartiles and Theorem 2's table are from its second version.
"""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from ..sources.hub import ALIASES

TITLES = {"gpt2": "GPT-2", "llemma7b": "Llemma7B", "mistral7b": "Mistral7B", "pythia6.9b": "Pythia6.9B"}
STAND_INS = {"EleutherAI/pythia-70m": ["pythia6.9b"], "HuggingFaceTB/SmolLM2-135M": ["llemma7b", "mistral7b"]}
COUNTS = ["manifold_rejects", "fiber_rejects", "base_rejects"]


def table(name: str) -> pd.DataFrame:
    """`"table1"`, `"table2"` or `"theorem2"`."""
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"))


def alias(model: str) -> str | None:
    """The paper's model that a name stands for, if any."""
    return next((short for short, name in ALIASES.items() if model in (short, name)), None)


def title(model: str) -> str:
    return TITLES.get(alias(model) or "", Path(model).name)


def role(model: str) -> str:
    if alias(model):
        return "one of the manifold paper's four models"
    if model in STAND_INS:
        return f"a small stand-in for {' and '.join(TITLES[name] for name in STAND_INS[model])}"
    return "not in the papers"


def table1_row(model: str) -> dict[str, Any] | None:
    rows = table("table1").query("model == @name", local_dict={"name": alias(model) or ""})
    return {str(key): None if pd.isna(value) else value for key, value in rows.iloc[0].items()} if len(rows) else None


def counts_agree(summary: dict[str, Any]) -> bool:
    printed = table1_row(summary["model"])
    return printed is not None and all(summary[name] == printed[name] for name in COUNTS)


def quartiles(row: dict[str, Any], stratum: str) -> str:
    values = [row[f"{stratum}_{name}"] for name in ("q1", "median", "q3")]
    return "none" if None in values else " / ".join(f"{value:,.0f}" for value in values)


def quartiles_agree(summary: dict[str, Any]) -> bool:
    printed = table1_row(summary["model"])
    return printed is not None and all(quartiles(summary, name) == quartiles(printed, name) for name in ("fiber", "base"))


def table1_beside(*summaries: dict[str, Any], all_published: bool = False) -> pd.DataFrame:
    """Table 1 with a column per model and origin."""

    def column(row: dict[str, Any]) -> dict[str, Any]:
        cells = {"tokens": row["tokens"], "manifold rejections": row["manifold_rejects"], "least p, manifold": row["manifold_min_p"]}
        for name in ("fiber", "base"):
            cells[f"{name} dimension, quartiles"] = quartiles(row, name)
            cells[f"bundle rejections, {name}"] = row[f"{name}_rejects"]
            cells[f"least p, {name}"] = row[f"{name}_min_p"]
        return cells

    columns = {}
    for summary in summaries:
        model = summary["model"]
        columns[f"{title(model)}, computed{' (stand-in)' if model in STAND_INS else ''}"] = column(summary)
        if printed := table1_row(model):
            columns[f"{title(model)}, published"] = column(printed)
    for name in TITLES if all_published else ():
        columns[f"{TITLES[name]}, published"] = column(table1_row(name) or {})
    return pd.DataFrame(columns, dtype=object).rename_axis("").reset_index()


def rounded_up(p: float) -> float:
    """To one digit, as Table 2 prints its p-values."""
    if p == 0:
        return 0.0
    exponent = math.floor(math.log10(p))
    return float(f"{math.ceil(round(p / 10.0**exponent, 9))}e{exponent}")


def table2_beside(model: str, computed: pd.DataFrame) -> pd.DataFrame:
    """`computed` has `token` (as text), `stratum` and `p`. A row in only one of the two tables stays."""
    printed = table("table2").query("model == @name", local_dict={"name": alias(model) or ""})
    if not alias(model):
        return computed.rename(columns={"p": "computed p"})
    printed = printed.assign(token=printed.starts_word.map({True: " ", False: ""}).astype(str) + printed.token)
    both = computed.merge(printed[["token", "stratum", "p_rounded_up"]], how="outer", on=["token", "stratum"])
    both["agrees"] = both.p.map(rounded_up, na_action="ignore") == both.p_rounded_up
    both = both.sort_values(["stratum", "p"], ignore_index=True)
    return both.rename(columns={"p": "computed p", "p_rounded_up": "published p"})
