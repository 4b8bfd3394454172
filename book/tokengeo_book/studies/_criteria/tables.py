"""The manifold paper's printed numbers. A run is its `summary` and its `violations`, as its page recorded them."""

from typing import Any

import pandas as pd

from tokengeo._cloud import Cloud
from tokengeo._fibertest import fibertest
from tokengeo._tokens import Vocabulary
from tokengeo.bounds import persistence_bound
from tokengeo.results.result import Result
from tokengeo_book import published
from tokengeo_book.studies.manifold import bundle_violations

from . import Check, Trial

Run = dict[str, Any]


def control_run(cloud: Cloud, result: Result, words: Vocabulary) -> Run:
    """The same test with windows two ranks wider."""
    settings = {name: result.summary[name] for name in ("alpha", "ranks", "max_strata", "precision")}
    other = fibertest(cloud, "paper", window=result.summary["window"] + 2, **settings)
    return {"summary": other.summary, "violations": bundle_violations(other, words)}


def _with_control(run: Run, agrees: Any, describe: Any) -> Trial:
    control, printed = run["control"]["summary"], published.table1_row(run["summary"]["model"])
    return Trial(
        Check(agrees(run["summary"]), f"Computed: {describe(run['summary'])}. Published: {describe(printed)}."),
        Check(agrees(control), f"windows of {control['window']} give {describe(control)}."),
    )


def counts(run: Run) -> Trial:
    def describe(row: dict[str, Any]) -> str:
        return "{} manifold, {} fiber and {} base rejections".format(*map(row.get, published.COUNTS))

    return _with_control(run, published.counts_agree, describe)


def quartiles(run: Run) -> Trial:
    return _with_control(run, published.quartiles_agree, published.medians)


def table2_beside(run: Run) -> pd.DataFrame:
    computed = pd.DataFrame(run["violations"], columns=["token", "stratum", "p"])
    return published.table2_beside(run["summary"]["model"], computed)


def violations(run: Run) -> Trial:
    """Every row of Table 2 comes out, with its stratum and its p-value, and no other row does."""

    def check(run: Run, opening: str) -> Check:
        table = table2_beside(run)
        printed, others = table["published p"].notna().sum(), table["published p"].isna().sum()
        found = f"{table.agrees.sum()} of the {printed} published rows, p-values included, and {others} others."
        return Check(bool(table.agrees.all()), f"{opening} {found}")

    window = run["control"]["summary"]["window"]
    return Trial(check(run, "We get"), check(run["control"], f"windows of {window} give"))


def persistence(table: pd.DataFrame) -> Trial:
    """Theorem 2's formula gives its table. Without the factor of 2 it must not."""

    def check(share_of_d: float, opening: str) -> Check:
        bounds = [persistence_bound(share_of_d * row.d, row.latent, row.context) for row in table.itertuples()]
        printed = table[["least m, published", "holds, published"]].to_numpy().tolist()
        same = sum([bound.min_m, bound.holds] == row for bound, row in zip(bounds, printed))
        return Check(same == len(table), f"{opening} gives {same} of the {len(table)} published bounds.")

    return Trial(check(1, "The formula"), check(0.5, "without its factor of 2, the formula"))
