"""The manifold paper's Figure 2 and its maps, and the base rate for its Figure 6."""

import numpy as np
import pandas as pd
from scipy import sparse

from tokengeo import shapes
from tokengeo._cloud import Cloud
from tokengeo._fibertest import fibertest
from tokengeo._tokens import Vocabulary
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.results.result import Result
from tokengeo.sources.loading import load
from tokengeo_book.studies._evidence import FEWEST
from tokengeo_book.studies.manifold import clump, lowest, peaks, slope_changes, whole_curves
from tokengeo_book.tokens import kinds_of

from . import Check, Trial

CONTROL_POINTS = 3000
SAMPLE = 3000  # tokens tested again without the clump
FEWEST_IN_A_CLUSTER = 10
CLUSTERS = {"Figure 8": "whitespace or non-printing", "Figure 10": "number or date"}


def _peaks_in_words(found: np.ndarray) -> str:
    places = " and ".join(f"{peak:,.0f}" for peak in found)
    return f"{len(found)} peak{'s' * (len(found) != 1)}" + f", near {places}" * bool(places)


def _several_peaks(cloud: Cloud, result: Result, opening: str, seed: int) -> Check:
    everywhere, central = peaks(result.tokens.fiber_dimension), clump(cloud)
    found = f"{opening} {_peaks_in_words(everywhere)}."
    if not len(central):
        return Check(len(everywhere) > 1, found)
    rest = fibertest(cloud, "paper", precision=cloud.provenance["precision"], exclude=central, sample=SAMPLE, seed=seed)
    remaining = peaks(rest.tokens.fiber_dimension)
    found += f" Without the {len(central):,} points at its centre it has {_peaks_in_words(remaining)}."
    several = {len(everywhere) > 1, len(remaining) > 1}
    return Check(several.pop() if len(several) == 1 else None, found)


def several_peaks(cloud: Cloud, result: Result, seed: int = 0) -> Trial:
    """The dimensions have several peaks, with and without a central clump. The control owes its peaks to one."""
    outer, inner = (shapes.sphere(count, 300, seed + count).points for count in (CONTROL_POINTS, 60))
    control = load(np.vstack([outer, 0.05 * inner]))
    return Trial(
        _several_peaks(cloud, result, "The fiber dimension has", seed),
        _several_peaks(control, fibertest(control, "paper"), "a sphere with a clump inside has", seed),
    )


def clusters_among(places: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Rows of chosen points, joined where one is among another's ten nearest. The largest cluster comes first."""
    if not (rows := np.flatnonzero(chosen)).size:
        return []
    one, other = rows.repeat(11), neighbours(places, 11, rows=rows, cache=False).ids.ravel()
    both = chosen[other]
    links = sparse.coo_array((np.ones(both.sum()), (one[both], other[both])), shape=(len(chosen),) * 2)
    labels = sparse.csgraph.connected_components(links, directed=False)[1][rows]
    clusters = sorted((rows[labels == label] for label in np.unique(labels)), key=len, reverse=True)
    return [cluster for cluster in clusters if len(cluster) >= FEWEST_IN_A_CLUSTER]


def cluster_of(kind: str, layout: pd.DataFrame, dimension: pd.Series, words: Vocabulary, seed: int = 0) -> Trial:
    """Some cluster of low tokens on the map is mostly of this kind. The controls are its high tokens, and a sphere."""
    of_kind = kinds_of(words)[kind].to_numpy()

    def check(places: np.ndarray, chosen: pd.Series, ids: np.ndarray, opening: str) -> Check:
        clusters = [ids[cluster] for cluster in clusters_among(places, chosen.to_numpy())]
        matching = [members for members in clusters if of_kind[members].mean() > 0.5]
        found = f"{opening} form {len(clusters)} cluster{'s' * (len(clusters) != 1)}"
        if not matching:
            return Check(False, f"{found}, none mostly “{kind}”." if clusters else f"{found}.")
        largest, share = len(matching[0]), of_kind[matching[0]].mean()
        found += f", {len(matching)} of them mostly “{kind}”. The largest such cluster has"
        if largest < FEWEST:
            return Check(None, f"{found} only {largest} tokens.")
        return Check(True, f"{found} {largest} tokens, {share:.0%} of them of that kind.")

    places, ids = layout[["x", "y"]].to_numpy(), layout.token_id.to_numpy()
    sphere = shapes.sphere(min(len(layout), 10_000), seed=seed).points
    on_sphere = lowest(fibertest(sphere, "paper").tokens.fiber_dimension)
    controls = [
        check(places, lowest(-dimension)[layout.index], ids, "the highest dimensions"),
        check(sphere, on_sphere, np.random.default_rng(seed).choice(ids, len(sphere)), "A sphere's lowest"),
    ]
    control = Check(any(each.passed for each in controls), " ".join(each.found for each in controls))
    return Trial(check(places, lowest(dimension)[layout.index], ids, "The lowest dimensions"), control)


def rises_at_random(cloud: Cloud, result: Result, count: int = 100, seed: int = 0) -> tuple[int, int]:
    """At how many of `count` random points Figure 6's search finds a rise: in the cloud, and on a plain sphere."""

    def rises(points: Cloud) -> int:
        changes = slope_changes(whole_curves(points, list(seeded_sample(points.token_ids, count, seed))), result)
        return changes.token_id[changes.rises.astype(bool)].nunique()

    return rises(cloud), rises(load(shapes.sphere(len(cloud.points), seed=seed).points))
