"""Two results side by side."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._util.sampling import seeded_sample

from . import files, svg, wording
from .data import ResultData

MOST_DOTS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """It prints as a few sentences, and shows the two dimensions of each token in a notebook.

    Attributes:
        tokens: A row per `text` judged in both, with the columns of each `Result.tokens`, ending in `_a` and `_b`.
        summary: Each one's `model` and `method`; how many tokens are `shared`, and how many were passed over as
            `ambiguous`; whether they were matched `by_row`, for want of labels; the shared ones that reject
            (`rejected_a`, `rejected_b`, `rejected_both`); the count `expected_by_chance`, with its hypergeometric `p`;
            `jaccard`; and Spearman's `fiber_correlation` and `base_correlation`. A figure that does not exist is None.
    """

    tokens: pd.DataFrame
    summary: dict[str, Any]

    @property
    def sentences(self) -> list[str]:
        found = self.summary
        said = [
            f"A is {found['model_a']}, under {found['method_a']}. B is {found['model_b']}, under {found['method_b']}.",
            f"Of the {found['shared']:,} tokens that both tested, {found['rejected_a']:,} reject the manifold "
            f"hypothesis in A, {found['rejected_b']:,} in B and {found['rejected_both']:,} in both.",
        ]
        if found["rejected_a"] and found["rejected_b"]:
            said.append(
                f"Chance would give {wording.short_number(found['expected_by_chance'])} in both "
                f"(p {wording.probability(found['p'])}, if tokens rejected one by one and not in families)."
            )
        for name in ("fiber", "base"):
            if (rho := found[f"{name}_correlation"]) is not None:
                said.append(f"The rank correlation of their {name} dimensions is {rho:.2f}.")
        if found["by_row"]:
            said.append("Their points have no labels, and were matched by row number.")
        if found["ambiguous"]:
            said.append(f"{wording.counted(found['ambiguous'], 'token')} with a repeated text could not be matched.")
        return said

    @property
    def figure(self) -> str:
        """Fiber dimension in B against that in A, as SVG, for a seeded sample of the tokens."""
        known = self.tokens[(self.tokens.fiber_dimension_a > 0) & (self.tokens.fiber_dimension_b > 0)]
        both = (known.rejects_manifold_a & known.rejects_manifold_b).to_numpy()
        a, b = known.fiber_dimension_a.to_numpy(), known.fiber_dimension_b.to_numpy()
        x = svg.Axis("fiber dimension in A", np.append(a, b), (svg.LEFT, svg.RIGHT))
        y = svg.Axis("fiber dimension in B", np.append(a, b), (svg.BOTTOM, svg.TOP))
        others, shared = (seeded_sample(np.flatnonzero(which), MOST_DOTS, 0) for which in (~both, both))
        marks = [svg.dots(x(a[others]), y(b[others]), svg.GREY, 1.5), svg.dots(x(a[shared]), y(b[shared]), svg.RED, 3)]
        marks.append(svg.line(x(np.array([x.low, x.high])), y(np.array([x.low, x.high])), "#8886"))
        legend = [("rejects in both", svg.RED), (f"{len(others):,} of the others", svg.GREY)]
        return svg.frame(x, y, marks, "Each token's fiber dimension in B against that in A", legend)

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _repr_html_(self) -> str:
        words = escape(" ".join(self.sentences))
        return f'<div class="comparison mathjax_ignore tex2jax_ignore"><p>{words}</p>{self.figure}</div>'


def compared(first: ResultData, second: ResultData) -> Comparison:
    from scipy import stats

    same_points = first.names.texts.equals(second.names.texts)
    tables = [each.tokens.assign(text=each.names.readable(each.tokens.token_id)) for each in (first, second)]
    tables = [table[~wording.is_tied(each)] for table, each in zip(tables, (first, second))]
    if same_points:  # then a repeated text is no obstacle
        kept = [table.assign(key=table.token_id) for table in tables]
    else:
        kept = [table.assign(key=table.text).drop_duplicates("text", keep=False) for table in tables]
    tokens = kept[0].merge(kept[1].drop(columns="text"), on="key", suffixes=("_a", "_b")).drop(columns="key")
    if tokens.empty:
        raise ValueError("These results tested no token in common. Give their points the same labels, each once.")
    tokens.insert(0, "text", tokens.pop("text"))

    shared, in_a, in_b = len(tokens), int(tokens.rejects_manifold_a.sum()), int(tokens.rejects_manifold_b.sum())
    both = int((tokens.rejects_manifold_a & tokens.rejects_manifold_b).sum())
    summary = {
        "model_a": wording.source_of(first.summary),
        "model_b": wording.source_of(second.summary),
        "method_a": wording.method_of(first.summary),
        "method_b": wording.method_of(second.summary),
        "shared": shared,
        "ambiguous": sum(map(len, tables)) - sum(map(len, kept)),
        "by_row": bool((tokens.text == tokens.token_id_a.astype(str)).all()),
        "rejected_a": in_a,
        "rejected_b": in_b,
        "rejected_both": both,
        "expected_by_chance": in_a * in_b / shared,
        "p": float(stats.hypergeom.sf(both - 1, shared, in_a, in_b)),
        "jaccard": jaccard(in_a, in_b, both),
        **{f"{name}_correlation": _correlation(tokens, f"{name}_dimension") for name in ("fiber", "base")},
    }
    return Comparison(tokens, summary)


def jaccard(in_a: int, in_b: int, in_both: int) -> float | None:
    """Of the members of either set, the share that are in both. None if there are none."""
    return in_both / (in_a + in_b - in_both) if in_a + in_b else None


def as_result(given: Any) -> ResultData:
    if isinstance(given, ResultData):
        return given
    if isinstance(given, str | Path) and files.is_saved_result(given):
        return files.read(Path(given).expanduser())
    raise ValueError(f"A comparison takes results, or their folders. Run fibertest on {given!s:.80} first.")


def _correlation(tokens: pd.DataFrame, name: str) -> float | None:
    pairs = tokens[[f"{name}_a", f"{name}_b"]].dropna()
    return float(pairs.corr("spearman").iloc[0, 1]) if (pairs.nunique() > 2).all() else None
