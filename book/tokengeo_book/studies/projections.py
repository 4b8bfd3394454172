"""Two and three dimensions to look at."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from tokengeo._cloud import Cloud
from tokengeo._util.hashing import fingerprint
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.results.report.maps import landmarks, tsne
from tokengeo.results.result import Result
from tokengeo_book import published
from tokengeo_book.records import packed, recorded, unpacked

__all__ = ["landmarks", "neighbourhood", "token_map", "tsne"]


def token_map(
    cloud: Cloud, result: Result, sample: int | None = None, seed: int = 0, again: bool = False
) -> pd.DataFrame:
    """`result.tokens` with `x` and `y`. A sample also keeps the 500 most significant rejections.

    If the book has a record of the map of these very points, that is used unless `again`, and `attrs` says so.
    """
    tokens = result.tokens
    rejected = tokens[tokens.rejects_manifold].nsmallest(500, "p_manifold").token_id
    ids = np.union1d(seeded_sample(cloud.token_ids, sample, seed), rejected)
    points, name = cloud.select(ids).points, f"map-{published.title(cloud.provenance['model']).lower()}"

    def run() -> dict[str, str]:
        return dict(zip("xy", map(packed, tsne(points, seed).T)))

    found = recorded(name, run, again, points=fingerprint(points), seed=seed)
    layout = tokens[tokens.token_id.isin(ids)].assign(x=unpacked(found["x"]), y=unpacked(found["y"]))
    layout.attrs["recorded"] = found["recorded"]
    return layout


def neighbourhood(cloud: Cloud, result: Result, token_id: int, size: int = 200) -> pd.DataFrame:
    """A token and its nearest neighbours, with `x`, `y` and `z` on their own principal axes."""
    (rows,) = neighbours(cloud, min(size, len(cloud.points)), rows=[token_id], cache=False).ids
    layout = PCA(min(3, cloud.points.shape[1]), svd_solver="full").fit_transform(cloud.points[rows])
    x, y, z = np.pad(layout, [(0, 0), (0, 3 - layout.shape[1])]).T
    return result.tokens.iloc[rows].assign(x=x, y=y, z=z)
