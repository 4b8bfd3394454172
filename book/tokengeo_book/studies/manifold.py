"""The manifold paper's Table 2, its Figure 6 and its claims in words, for one model."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

from tokengeo._cloud import Cloud
from tokengeo._clump import clump_rows
from tokengeo._tokens import Vocabulary
from tokengeo.bounds import persistence_bound
from tokengeo.counting import neighbours
from tokengeo.detectors import cfar
from tokengeo.results.result import Result
from tokengeo.sources.models.hub import locate
from tokengeo_book import published
from tokengeo_book.tokens import named

from ._evidence import FEWEST, SAME_CHANCE, SAME_SHARE, auc, chance_of_larger, reading


def bundle_violations(result: Result, words: Vocabulary) -> pd.DataFrame:
    rows = named(result.strata[result.strata.rejects_bundle], words).sort_values("p_adjusted")
    names = [("fiber", "base")[stratum] if stratum < 2 else f"stratum {stratum}" for stratum in rows.stratum]
    return rows.assign(stratum=names, p=rows.p_adjusted)[["token", "stratum", "p"]].astype({"stratum": object})


def every_reading(token: str | int, words: Vocabulary) -> list[int]:
    """For Figure 6, whose ¢ is one token's text and another's spelling. Empty if the vocabulary has no such token."""
    if isinstance(token, str):
        by_text, by_spelling = words.readings(token)
        return sorted(by_text + by_spelling)
    return [token] if token in words.ids else []


def whole_curves(cloud: Cloud, ids: list[int]) -> dict[int, np.ndarray]:
    """Each token's distance to every token, in order."""
    return dict(zip(ids, neighbours(cloud, len(cloud.points), rows=cloud.rows_of(ids), cache=False).radii))


def slope_changes(curves: Mapping[int, np.ndarray], result: Result) -> pd.DataFrame:
    """The paper's detector over every rank, with the settings of `result`: a row per change of slope."""
    settings, rows = result.summary, []
    for token, radii in curves.items():
        ranks = (settings["ranks"][0], len(radii))
        found = cfar.find_strata(radii[None], ranks, settings["alpha"], settings["window"], settings["max_strata"])
        for stratum in np.flatnonzero(found.first_rank[0, 1:] >= 0):
            rank, (before, after) = (
                found.first_rank[0, stratum + 1],
                found.dimension[0, stratum : stratum + 2],
            )
            rows.append((token, rank, radii[rank], before, after, after > before, found.p[0, stratum]))
    return pd.DataFrame(rows, columns=["token_id", "rank", "radius", "slope before", "slope after", "rises", "raw p"])


def peaks(dimension: pd.Series) -> np.ndarray:
    """The modes of the log dimension's smoothed histogram that stand out by 2% of the tallest, and beyond noise."""
    counts, edges = np.histogram(np.log(dimension[dimension > 0]), bins=100)
    smooth = ndimage.gaussian_filter1d(np.pad(counts, 1).astype(float), 2, mode="constant")
    found, shape = signal.find_peaks(np.pad(smooth, 1), prominence=0.02 * smooth.max(), height=0)
    # A count's variance is its mean, and this smoothing leaves a seventh of it. Both peak and valley have some.
    noise = np.sqrt((2 * shape["peak_heights"] - shape["prominences"]) / 7)
    return np.exp((edges[:-1] + edges[1:]) / 2)[(found[shape["prominences"] > 3 * noise] - 2).clip(0, 99)]


def clump(cloud: Cloud) -> np.ndarray:
    """The ids of the hubs."""
    return cloud.token_ids[clump_rows(cloud.points)]


def side_by_side(results: dict[str, Result]) -> pd.DataFrame:
    rows = [
        {
            "answer": name,
            "method": result.summary["method"],
            "left out": len(result.summary["exclude"]),
            "tokens rejecting": result.summary["manifold_tokens"],
            "median fiber dimension": result.summary["fiber_median"],
        }
        for name, result in results.items()
    ]
    return pd.DataFrame(rows)


def against_base_rate(group: pd.Series, kinds: pd.DataFrame) -> pd.DataFrame:
    """Each kind's share in the group, with its 95% interval, beside its share in the vocabulary.

    p is from Fisher's exact test. A difference is read as clear if p is under 0.01, shared among the kinds.
    """
    rows, size = [], int(group.sum())
    for name, kind in kinds.items():
        counts = [[(members & kind).sum(), (members & ~kind).sum()] for members in (group, ~group)]
        count, base, p = counts[0][0], kind.mean(), stats.fisher_exact(counts).pvalue
        low, high = stats.binomtest(count, size).proportion_ci() if size else (0, 1)
        small, clear = min(SAME_SHARE, base / 2), p < 0.01 / kinds.shape[1]
        word = reading(low - base, high - base, small, clear) if size >= FEWEST else "too few"
        rows.append((name, count, kind[group].mean(), f"{low:.0%} to {high:.0%}", base, p, word))
    shares = ["share in the group", "95% interval", "share in the vocabulary"]
    return pd.DataFrame(rows, columns=["kind", "count", *shares, "p", "reading"])


def departures(rates: pd.DataFrame, level: float = 0.01) -> str:
    """The kinds that `against_base_rate` finds clearly over-represented, in words."""
    if (rates.reading == "too few").all():
        return "there are too few to compare with the vocabulary"
    clear = rates[rates.p < level / len(rates)]
    more = [f"“{kind}”" for kind in clear.kind[clear["share in the group"] > clear["share in the vocabulary"]]]
    if not more:
        return "no kind is clearly more common than in the vocabulary"
    return f"{' and '.join(more)} {'are' if len(more) > 1 else 'is'} more common than in the vocabulary"


def lowest(dimension: pd.Series, share: float = 0.02) -> pd.Series:
    return dimension <= dimension.quantile(share)


def synonym_distance(cloud: Cloud, rejects: pd.Series, nearest: int = 5) -> pd.DataFrame:
    """Are rejected tokens farther from their nearest neighbours than the other tokens are?"""
    distance = neighbours(cloud.points, min(200, len(cloud.points))).radii[:, 1 : nearest + 1].mean(axis=1)
    group, others = distance[rejects], distance[~rejects]
    if not len(group) or not len(others):
        return pd.DataFrame()
    row: dict[str, Any] = {"median, rejected": np.median(group), "median, others": np.median(others)}
    test = stats.mannwhitneyu(group, others)
    row |= {"chance of being farther": auc(distance, rejects), "p": test.pvalue}
    if min(len(group), len(others)) < FEWEST:
        return pd.DataFrame([{**row, "reading": "too few"}])
    _, low, high = chance_of_larger(group, others)
    word = reading(low - 0.5, high - 0.5, SAME_CHANCE, test.pvalue < 0.01)
    return pd.DataFrame([{**row, "95% interval": f"{low:.2f} to {high:.2f}", "reading": word}])


def in_common(rejected: Mapping[str, list[str]], vocabularies: Mapping[str, list[str]]) -> pd.DataFrame:
    """For each pair of models, the texts that reject in both, beside the number expected by chance."""
    rows = []
    for one, other in combinations(rejected, 2):
        shared = set(vocabularies[one]) & set(vocabularies[other])
        first, second = (shared.intersection(rejected[name]) for name in (one, other))
        chance = len(first) * len(second) / max(len(shared), 1)
        rows.append((f"{one} and {other}", len(shared), len(first & second), chance, sorted(first & second)[:12]))
    return pd.DataFrame(rows, columns=["models", "texts in both", "reject in both", "by chance", "examples"])


def persistence(summaries: list[dict[str, Any]]) -> pd.DataFrame:
    """Theorem 2 with each run's median dimensions. A source with no context window has no rows."""
    from tokengeo.sources.models.networks import load_config

    rows = []
    for summary in summaries:
        if not summary["kind"].endswith("embedding") or "quantisation" in summary:  # a GGUF file has no config.json
            continue
        config = load_config(locate(summary["model"])).get_text_config()
        latent, context = summary["latent_dimension"], getattr(config, "max_position_embeddings", None)
        for name in ("fiber", "base"):
            if context and (d := summary[f"{name}_median"]) is not None:
                bound = persistence_bound(d, latent, context)
                rows.append((published.title(summary["model"]), latent, context, name, d, bound.min_m, bound.holds))
    return pd.DataFrame(rows, columns=["model", "latent", "context", "median of", "d", "least m", "holds"])
