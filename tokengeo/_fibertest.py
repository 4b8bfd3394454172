"""`fibertest`: points, neighbours, strata, verdicts."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ._cloud import Cloud
from ._clump import hubs_among
from ._selection import excludes_hubs, nearest_kept, select
from ._tokens import Tokens
from ._util.blocks import row_blocks, spans
from ._util.checks import check_choice, check_count
from ._util.parallel import in_parallel
from ._util.version import __version__
from .counting import METRICS
from .detectors import calibrated, cfar, verdicts
from .detectors.curves import SMALLEST_RADIUS, Strata
from .results.result import Result
from .sources.loading import load


@dataclass(frozen=True)
class Settings:
    """The detector's settings, checked before any long work begins."""

    method: str
    alpha: float
    ranks: tuple[int, int]
    window: int
    max_strata: int
    metric: str

    @classmethod
    def checked(cls, method: str, alpha: Any, ranks: Any, window: int, max_strata: int, metric: str) -> "Settings":
        check_choice("method", method, ("paper", "calibrated"))
        check_choice("metric", metric, METRICS)
        if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
            raise ValueError(f"alpha is a probability between 0 and 1, such as 0.001, not {alpha!r}.")
        if np.shape(ranks) != (2,):
            raise ValueError(f"ranks must be a pair such as (10, 200), not {ranks!r}.")
        low, high = (check_count("Each of ranks", rank) for rank in ranks)
        window, max_strata = check_count("window", window, 2), check_count("max_strata", max_strata)
        needed = 4 * window + 1 if method == "paper" else 2 * calibrated.SMALLEST_WINDOW + 1
        if high - low < needed:
            raise ValueError(f"ranks=({low}, {high}) leave no room for the windows. Span at least {needed} ranks.")
        if max_strata > high - low:
            raise ValueError(f"max_strata={max_strata} is more than ranks=({low}, {high}) can hold. Lower it.")
        return cls(method, float(alpha), (low, high), window, max_strata, metric)


def fibertest(
    source: Any,
    method: str = "paper",
    alpha: float = 1e-3,
    ranks: tuple[int, int] = (10, 200),
    window: int = 10,
    max_strata: int = 3,
    precision: str | None = None,
    exclude: Tokens = (),
    device: str = "auto",
    *,
    tokens: Tokens | None = None,
    sample: int | None = None,
    seed: int = 0,
    metric: str = "euclidean",
    **options: Any,
) -> Result:
    """Test at each point whether its neighbourhood could be a manifold, or a fiber bundle.

    Args:
        source: Anything that `load` takes, or the result of `probe`.
        method: `"paper"` reproduces the manifold paper. `"calibrated"` keeps the false-alarm rate that it states,
            where each ball holds one nearly flat, evenly sampled piece.
        alpha: The significance level, over all tested points together.
        ranks: The first neighbour rank to use, and one past the last.
        window: The width of the paper's windows. The calibrated method tries 8, 16, 32, … instead.
        max_strata: The most strata at one point. The calibrated method finds at most three.
        precision: `"stored"`, `"bfloat16"` or `"float16"`. By default the paper's method rounds a model's
            weights to bfloat16, which its tables depend on, and everything else stays as stored.
        exclude: Tokens to remove, both as tested points and as neighbours: texts or ids, or `"hubs"` for the clump
            that is in most neighbourhoods, if there is one.
        device: `"auto"`, `"cpu"` or `"cuda"`.
        tokens: Test these texts or ids only, against all points. Holm then corrects over these alone.
        sample: Test this many random tokens, in the same way.
        seed: For `sample`.
        metric: `"euclidean"` or `"cosine"`; see `neighbours`.
        **options: Passed to `load`.
    """
    settings = Settings.checked(method, alpha, ranks, window, max_strata, metric)
    cloud = load(source, precision, device=device, **options)
    as_stored_weights = cloud.provenance["kind"].endswith("embedding") and cloud.provenance["precision"] == "stored"
    if precision is None and method == "paper" and as_stored_weights:
        cloud = cloud.rounded("bfloat16")

    _check_enough(len(cloud.points), settings.ranks)
    _check_spread(cloud)
    chosen = select(cloud, tokens, exclude, sample, seed, metric, device)
    tested, count = chosen.tested, len(cloud.points) - len(chosen.dropped)
    _check_enough(count, settings.ranks)
    near = nearest_kept(cloud.points, chosen, settings.ranks[1], metric, device)
    radii = near.radii
    strata, adjusted = _detect(radii, settings)
    cautions = list(_cautions(radii, np.isnan(strata.score), settings, count))
    by_rule = excludes_hubs(exclude)
    hubs = chosen.dropped if by_rule else hubs_among(cloud.points, near.ids[:, 1:], metric, device)
    if (left_in := len(np.setdiff1d(hubs, chosen.dropped))) >= calibrated.SMALLEST_WINDOW:  # fewer make no step
        cautions.append(f"{left_in:,} hubs are in most neighbourhoods, and bend most curves. Give exclude='hubs'.")
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)

    labels = pd.Series(cloud.labels, cloud.token_ids)
    by_stratum, by_token = verdicts.tabulate(strata, adjusted, radii, labels.iloc[tested], alpha)
    if cloud.occurrences is not None:
        by_token = by_token.join(cloud.occurrences.iloc[tested].reset_index(drop=True))
    family = f"the {len(by_stratum):,} strata of " if method == "paper" else ""
    summary = {
        **_origin(cloud.provenance, None if sample is None else int(seed)),
        **verdicts.table1_row(by_stratum),
        **asdict(settings),
        "ranks": list(settings.ranks),
        "points": count,
        "latent_dimension": cloud.points.shape[1],
        "exclude": cloud.token_ids[chosen.dropped].tolist(),
        "exclude_rule": "hubs" if by_rule else None,
        "hubs": cloud.token_ids[hubs].tolist(),
        "warnings": cautions,
        "holm_family": family
        + (f"all {count:,} tokens" if len(tested) == count else f"{len(tested):,} tested tokens of {count:,}"),
        "version": __version__,
    }
    neighbour_ids = cloud.token_ids.astype(np.int32)[near.ids]
    kept = cloud if cloud.provenance["precision"] == "stored" else None  # a rounded copy would only hold memory
    return Result(summary, by_stratum, by_token, radii, neighbour_ids, labels, kept)


def _check_enough(count: int, ranks: tuple[int, int]) -> None:
    if count < ranks[1]:
        raise ValueError(f"ranks={ranks} need at least {ranks[1]} points, but there are {count}. Lower the ranks.")


def _check_spread(cloud: Cloud) -> None:
    if all((block == cloud.points[0]).all() for _, block in row_blocks(cloud.points, most_rows=1024)):
        raise ValueError(f"All {len(cloud.points):,} points are equal, so they have no geometry. Check the source.")


def _origin(provenance: dict[str, Any], sample_seed: int | None) -> dict[str, Any]:
    """A probe run has a seed and a version of its own, which the test's must not replace."""
    probed = {"probe_version": provenance["version"]} if provenance["kind"] == "probed" else {}
    seed = sample_seed if provenance.get("seed") is None else provenance["seed"]
    return {**provenance, **probed, "seed": seed, "sample_seed": sample_seed}


def _detect(radii: np.ndarray, settings: Settings) -> tuple[Strata, np.ndarray]:
    """The strata and their adjusted p-values. A point that cannot be judged has no score."""
    ranks, alpha, most = settings.ranks, settings.alpha, settings.max_strata
    blocks = [radii[span] for span in spans(len(radii), 100_000 // ranks[1])]
    if not np.isfinite(radii[:, -1]).all():
        raise ValueError("Some distances are past float64's largest number, 1.8e308. Scale the points down.")
    if settings.method == "paper":
        found = in_parallel(lambda block: cfar.find_strata(block, ranks, alpha, settings.window, most), blocks)
        strata = Strata.joined(found)
        strata.score[radii[:, -1] <= SMALLEST_RADIUS] = np.nan
        return strata, verdicts.holm_over_rows(strata)
    parts, sides = zip(*in_parallel(lambda block: calibrated.find_strata(block, ranks, alpha, most), blocks))
    strata = Strata.joined(parts)
    strata.score[np.concatenate(in_parallel(lambda block: calibrated.tied(block, ranks), blocks))] = np.nan
    return strata, verdicts.holm_over_tokens(strata, np.concatenate(sides))


def _cautions(radii: np.ndarray, unjudged: np.ndarray, settings: Settings, count: int) -> Iterator[str]:
    low, high = settings.ranks
    if settings.method == "paper":
        if unjudged.any():
            yield (
                f"{unjudged.sum():,} points have all their neighbours within {SMALLEST_RADIUS}, so they get no "
                "dimension and no verdict. Remove duplicates, or scale very small coordinates up."
            )
        if skipping := (((radii[:, low:] > 0) & (radii[:, low:] <= SMALLEST_RADIUS)).any(axis=1) & ~unjudged).sum():
            yield (
                f"{skipping:,} points have radii of {SMALLEST_RADIUS} or less, which the paper's method skips, so "
                "their dimensions depend on the unit. Scale very small coordinates up, or remove near-duplicates."
            )
        return
    if unjudged.any():
        yield (
            f"{unjudged.sum():,} of {len(radii):,} points have tied radii, as duplicates and grids give, so they get "
            "no verdict (p = 1). The calibrated test needs a random sample: remove duplicates, or add jitter."
        )
    if high > calibrated.MOST_RANK_SHARE * count:
        yield (
            f"ranks reach {high / count:.0%} of the points. Past {calibrated.MOST_RANK_SHARE:.0%}, curvature "
            "and edges pass for changes of slope. Lower the ranks, or add points. No share is safe, though: alpha "
            "holds only where each ball has one nearly flat, evenly sampled piece, and a smooth cluster or fold can "
            "reject at any rank."
        )
