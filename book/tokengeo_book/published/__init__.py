"""Figures as published, and computed ones set beside them.

The tables are from Robinson, Dey and Chiang, "Token Embeddings Violate the Manifold Hypothesis", arXiv 2504.01002.
Table 1's quartiles and Theorem 2's table are from its second version.
"""

from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any

import pandas as pd

from tokengeo.bounds import persistence_bound
from tokengeo.sources.models.hub import ALIASES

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
    return TITLES.get(alias(model) or "", Path(model).name.replace("pythia-", "Pythia-"))


def _titles(models: Iterable[str]) -> dict[str, str]:
    """Each model's title, or its whole name where two would share one."""
    short = {model: title(model) for model in models}
    return {model: name if [*short.values()].count(name) == 1 else model for model, name in short.items()}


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
    return printed is not None and all(
        quartiles(summary, name) == quartiles(printed, name) for name in ("fiber", "base")
    )


def medians(row: dict[str, Any]) -> str:
    return f"fiber {quartiles(row, 'fiber')} and base {quartiles(row, 'base')}"


def _table1(summaries: Iterable[dict[str, Any]], published_too: Iterable[str]) -> pd.DataFrame:
    rows, runs = {}, {summary["model"]: summary for summary in summaries}
    for (model, summary), name in zip(runs.items(), _titles(runs).values()):
        rows[name, "stand-in" if model in STAND_INS else "computed"] = summary
        if printed := table1_row(model):
            rows[title(model), "published"] = printed
    rows |= {(TITLES[name], "published"): table1_row(name) or {} for name in published_too}

    def cells(row: dict[str, Any]) -> dict[str, Any]:
        found = {
            "tokens": row["tokens"],
            "manifold rejections": row["manifold_rejects"],
            "least p": row["manifold_min_p"],
        }
        for name in ("fiber", "base"):
            found[f"{name} quartiles"] = quartiles(row, name)
            found[f"{name} rejections"] = row[f"{name}_rejects"]
            found[f"least {name} p"] = row[f"{name}_min_p"]
        return found

    return pd.DataFrame(
        [cells(row) for row in rows.values()],
        pd.MultiIndex.from_tuples(rows, names=["model", ""]),
        dtype=object,
    )


def table1_beside(summary: dict[str, Any]) -> pd.DataFrame:
    """One model's row of Table 1, turned on its side, beside the published row if there is one."""
    return _table1([summary], []).droplevel(0).T.rename(columns={"stand-in": "computed"}).reset_index(names=" ")


def table1_across(summaries: list[dict[str, Any]], columns: str) -> pd.DataFrame:
    """The columns of Table 1 that match a pattern, with a row for each run and each published model."""
    return _table1(summaries, TITLES).filter(regex=columns).reset_index()


def table2() -> pd.DataFrame:
    """The published Table 2, each token as its text."""
    printed = table("table2")
    texts = [" " * starts + token for starts, token in zip(printed.starts_word, printed.token)]
    columns = {
        "model": printed.model.map(TITLES),
        "token": texts,
        "stratum": printed.stratum,
        "published p": printed.p_rounded_up,
    }
    return pd.DataFrame(columns)


def rounded_up(p: float) -> float:
    """To one digit, as Table 2 prints its p-values."""
    return float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(str(p)))


def table2_beside(model: str, computed: pd.DataFrame) -> pd.DataFrame:
    """`computed` has `token` (as text), `stratum` and `p`. A row in only one of the two tables stays."""
    computed = computed.rename(columns={"p": "computed p"})
    if not alias(model):
        return computed
    printed = table2().query("model == @name", local_dict={"name": title(model)}).drop(columns="model")
    rows = computed.merge(printed, how="outer", on=["token", "stratum"])
    rows["agrees"] = rows["computed p"].map(rounded_up, na_action="ignore") == rows["published p"]
    return rows.sort_values(["stratum", "computed p"], ignore_index=True)


def theorem2_beside() -> pd.DataFrame:
    """Theorem 2's published table, with each bound computed again from the published dimensions."""
    rows = []
    for row in table("theorem2").to_dict("records"):
        for name in ("fiber", "base"):
            bound = persistence_bound(row[f"d_{name}"], row["latent"], row["context"])
            given = (TITLES[row["model"]], row["latent"], row["context"], name, row[f"d_{name}"])
            rows.append((*given, bound.min_m, row[f"min_m_{name}"], bound.holds, row[f"holds_{name}"]))
    results = [f"{what}, {origin}" for what in ("least m", "holds") for origin in ("computed", "published")]
    return pd.DataFrame(rows, columns=["model", "latent", "context", "median of", "d", *results])
