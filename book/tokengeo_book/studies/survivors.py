"""The tokens that still reject without the hubs: their families, their firmness, and a smooth model of them."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from tokengeo._cloud import Cloud
from tokengeo._directions import direction_scores
from tokengeo._fibertest import fibertest
from tokengeo._selection import Selection, nearest_kept
from tokengeo._util.parallel import progress
from tokengeo.counting import neighbours
from tokengeo.detectors import calibrated
from tokengeo.results.families import joined
from tokengeo.results.result import Result
from tokengeo_book.tokens import whole_vocabulary

JOINED = 10  # a survivor is joined to the survivors among this many of its nearest neighbours
SMALLEST_FAMILY = 5
SHOWN = 6  # members of each family
LEAST_SHRINKAGE = 0.05
FATES = ["change", "removed", "no longer reject", "still reject"]


def _nearest_others(points: np.ndarray, rows: np.ndarray, dropped: Iterable[int], k: int) -> np.ndarray:
    chosen = Selection(rows, np.array(list(dropped), int))
    return nearest_kept(points, chosen, k + 1, "euclidean", "auto").ids[:, 1:]


def _rejecting(radii: np.ndarray, ranks: tuple[int, int], level: float) -> int:
    return int((calibrated.scan(radii, ranks).p.min(axis=1) < level).sum())


def families(points: np.ndarray, rows: np.ndarray, dropped: Iterable[int] = ()) -> list[np.ndarray]:
    """The connected groups among `rows` that are large enough to be called families, the largest first."""
    rows = np.asarray(rows, int)
    if not len(rows):
        return []
    numbers = joined(rows, _nearest_others(points, rows, dropped, JOINED))
    groups = (rows[numbers == number] for number in range(numbers.max() + 1))
    return [group for group in groups if len(group) >= SMALLEST_FAMILY]


def described(cloud: Cloud, groups: list[np.ndarray], dropped: Iterable[int] = ()) -> pd.DataFrame:
    """A row per family. `share inside` is the share of members among as many of each member's nearest others."""
    texts, dropped, table = whole_vocabulary(cloud).texts, list(dropped), []
    for number, members in enumerate(groups, 1):
        inside = np.isin(_nearest_others(cloud.points, members, dropped, len(members) - 1), members).mean()
        table.append((number, len(members), inside, [texts[row] for row in members[:SHOWN]]))
    return pd.DataFrame(table, columns=["family", "members", "share inside", "some of them"])


def with_enough(cloud: Cloud, rows: np.ndarray, dropped: Iterable[int] = ()) -> int:
    """How many of these rows have enough neighbours for their directions, at the default k."""
    if not len(rows):
        return 0
    ids = np.column_stack([rows, _nearest_others(cloud.points, rows, dropped, 100)])
    return int(direction_scores(cloud.points, ids).enough.sum())


def retested(
    cloud: Cloud, result: Result, removals: Mapping[str, Iterable[int]], metric: str = "euclidean"
) -> pd.DataFrame:
    """What becomes of a calibrated result's rejections when each set of rows is removed, beside those it excluded.

    Only they are tested again, but against the threshold for a whole vocabulary: p < α / N.
    """
    rows, settings = result.tokens.token_id[result.tokens.rejects_manifold].to_numpy(), result.summary
    gone = {name: np.union1d(list(ids), settings["exclude"]) for name, ids in removals.items()}
    ranks, table = settings["ranks"], []
    if not len(rows):
        return pd.DataFrame([(name, 0, 0, 0) for name in gone], columns=FATES)
    longest = min(ranks[1] + max(map(len, gone.values())), len(cloud.points))
    near = neighbours(cloud.points, longest, rows=rows, metric=metric)
    for name, dropped in gone.items():
        stays = ~np.isin(rows, dropped)
        radii = [radii[~np.isin(ids, dropped)][: ranks[1]] for radii, ids in zip(near.radii[stays], near.ids[stays])]
        level = settings["alpha"] / (len(cloud.points) - len(dropped))
        still = _rejecting(np.reshape(radii, (-1, ranks[1])), ranks, level)
        table.append((name, int((~stays).sum()), int(stays.sum()) - still, still))
    return pd.DataFrame(table, columns=FATES)


def smooth_twin(points: np.ndarray, clusters: int, seed: int = 0) -> np.ndarray:
    """A fresh sample of a Gaussian mixture fitted to the points. Each row is drawn from its own point's cluster.

    The clusters are those of k-means. Each has its members' mean, and their covariance shrunk towards a multiple of
    the identity by Ledoit and Wolf's rule. That has full rank, so the density is smooth and positive everywhere.
    """
    from sklearn.cluster import KMeans
    from sklearn.covariance import ledoit_wolf_shrinkage

    means = KMeans(clusters, init="random", n_init=1, max_iter=10, random_state=seed).fit(points)
    random, twin = np.random.default_rng(seed), np.empty(points.shape, np.float32)
    for label in np.unique(means.labels_):
        members = points[means.labels_ == label].astype(np.float64)
        offsets = members - members.mean(axis=0)
        if len(members) > 2:
            shrinkage, variance = max(ledoit_wolf_shrinkage(offsets), LEAST_SHRINKAGE), offsets.var(axis=0).mean()
        else:  # too few to have a spread of their own
            shrinkage, variance = 1, means.inertia_ / points.size
        root = np.linalg.qr(offsets, mode="r") / np.sqrt(len(members))  # its square is the covariance
        shaped = random.normal(size=(len(members), len(root))) @ root
        round_ = np.sqrt(variance) * random.normal(size=members.shape)
        twin[means.labels_ == label] = (
            members.mean(axis=0) + np.sqrt(1 - shrinkage) * shaped + np.sqrt(shrinkage) * round_
        )
    return twin


def smooth_models(cloud: Cloud, clusters: Iterable[int], seed: int = 0) -> pd.DataFrame:
    """The same pipeline on the real points, in the first row, and then on a smooth twin for each number of clusters."""

    def rejections(points: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        result = fibertest(points)
        found, hubs = result.tokens[result.tokens.rejects_manifold], result.summary["exclude"]
        grouped = sum(map(len, families(points, found.token_id.to_numpy(), hubs)))
        return np.isin(np.arange(len(points)), found.token_id), {
            "hubs": len(hubs),
            "rejections": len(found),
            "share that are rises": found.rejects_bundle.mean(),
            "share in families": grouped / len(found) if len(found) else np.nan,
        }

    survives, real = rejections(cloud.points)
    table = [{"clusters": None, **real}]
    for count in progress(list(clusters), "Smooth models"):
        rejects, figures = rejections(smooth_twin(cloud.points, count, seed))
        places = {
            "share of survivors' twins": pd.Series(rejects[survives]).mean(),
            "share of other twins": pd.Series(rejects[~survives]).mean(),
        }
        table.append({"clusters": count, **figures, **places})
    return pd.DataFrame(table)


def smoothed(cloud: Cloud, result: Result, groups: list[np.ndarray], seed: int = 0) -> int:
    """Replace each group by draws from one Gaussian fitted to it, and count those that reject at p < α / N."""
    if not groups:
        return 0
    points, settings = np.array(cloud.points), result.summary
    for number, members in enumerate(groups):
        points[members] = smooth_twin(points[members], 1, seed + number)
    chosen = Selection(np.sort(np.concatenate(groups)), np.array(settings["exclude"], int))
    radii = nearest_kept(points, chosen, settings["ranks"][1], "euclidean", "auto").radii
    return _rejecting(radii, settings["ranks"], settings["alpha"] / settings["points"])
