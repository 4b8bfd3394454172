"""A positive control for the probing paper: do planted shapes come back through a real model?"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from tokengeo._util.parallel import progress
from tokengeo.probing import probe
from tokengeo.sources.loading import load
from tokengeo_book.records import identity, recorded
from tokengeo_book.tokens import whole_vocabulary

from .homology import bars, distances_within, features, widest_view
from .implants import ELL, Host, circle, shapes
from .slopes import local_dimension

FAR = 0.25  # of the shape's diameter: two points this far apart have collided if one is read as the other's nearest
RANKS = (4, 16)  # for the dimension; these shapes are too small to be flat out to rank 200
LENGTHS = (1, 3, 30)  # of the response
ZOOMED = [("token", 3), ("expected", 3), ("expected", 30)]  # feedback and m
ZOOMS, ZOOM = 3, 8  # how often the circle's longest step is cut up, and into how many parts
FAMILIES = {
    "weekdays": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "months": "January February March April May June July August September October November December",
    "years": " ".join(map(str, range(1950, 2020))),
}


def trials(model: str, token: str | int, n: int, seed: int = 0, again: bool = False) -> dict[str, Any]:
    """Tables of the `shapes` under each option, and of Option 1's `variants` and `zoom` on the circle.

    `arcs` is that circle under Option 1, on its two widest axes, with each point's response numbered. See `recorded`.
    """
    return recorded(
        "planted", lambda: _run(model, token, n, seed), again, **identity(model), token=token, n=n, seed=seed
    )


def _run(model: str, token: str | int, n: int, seed: int) -> dict[str, Any]:
    host, rows, along = Host.of(model, token, seed), [], {}
    for name, shape in progress(shapes(n).items(), "Probing the shapes"):
        read = along[name] = host.along(shape)
        readings = {"planted": shape, **{f"Option {option}": read[f"Option {option}"] for option in (1, 2, 3)}}
        readings |= {"log": host.at_once(shape)["log"], "control": scrambled(read["Option 3"], seed)}
        rows += [{"shape": name, "reading": reading, **described(points)} for reading, points in readings.items()]
    circles = {"token": along["circle"], "expected": host.along(shapes(n)["circle"], "expected")}
    responses = np.unique(circles["token"]["responses"], axis=0, return_inverse=True)[1]
    return {
        "shapes": pd.DataFrame(rows),
        "variants": _variants(circles),
        "zoom": pd.concat(zoom(host, circles[feedback]["Option 1"], feedback, m) for feedback, m in ZOOMED),
        "arcs": {"points": widest_view(circles["token"]["Option 1"]).round(4), "responses": responses},
        "families": families(model, seed),
    }


def _variants(circles: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    rows = []
    for feedback, read in circles.items():
        for m in LENGTHS[feedback == "expected" :]:  # nothing is fed back before the second position
            for order, name in {"sorted": "Option 1", "unsorted": "unsorted"}.items():
                points = read[name][:, : ELL * m]
                found = {"longest step": steps_round(points).max() / pdist(points).max(), **described(points)}
                rows.append({"feedback": feedback, "m": m, "probabilities": order, **found})
    return pd.DataFrame(rows).drop(columns="voids")


def steps_round(curve: np.ndarray) -> np.ndarray:
    """The distance from each point of a closed curve to the next."""
    return np.linalg.norm(np.roll(curve, -1, axis=0) - curve, axis=1)


def zoom(host: Host, read: np.ndarray, feedback: str, m: int) -> pd.DataFrame:
    """The circle's longest step under Option 1, as that step is sampled ever more finely. A cut stays as long."""
    steps, width = steps_round(read[:, : ELL * m]), 2 * np.pi / len(read)
    start, longest = (steps.argmax() + 0.5) * width, [steps.max()]
    for _ in range(ZOOMS):
        width /= ZOOM
        finer = host.along(circle(start + width * np.arange(ZOOM + 1)), feedback)["Option 1"]
        steps = steps_round(finer[:, : ELL * m])[:-1]
        start += steps.argmax() * width
        longest.append(steps.max())
    points = len(read) * ZOOM ** np.arange(ZOOMS + 1)
    return pd.DataFrame({"feedback": feedback, "m": m, "points round the circle": points, "longest step": longest})


def families(model: str, seed: int = 0) -> pd.DataFrame:
    """For real tokens that have an order: the share `in order`, whose nearest is next to them, and the longest loop.

    A family is left out if the vocabulary lacks a member. The control is as many random tokens, 20 times.
    """
    cloud, rows = load(model), []
    words = whole_vocabulary(cloud)
    for family, members in FAMILIES.items():
        texts = [f" {member}" for member in members.split()]
        if not set(words.texts) >= set(texts):
            continue
        ids = words.rows_of(texts).tolist()
        options: dict[str, int | str] = {"Option 1": 1, "Option 3": 3, "log": "log"}
        spaces = [("embedding", cloud.points[ids])]
        spaces += [(name, probe(model, option, ids, prefix="").points) for name, option in options.items()]
        for turn in range(20):
            random = np.random.default_rng([seed, turn]).choice(cloud.token_ids, len(ids), replace=False)
            spaces.append(("control", cloud.points[random]))
        rows += [(family, name, in_order(points), longest_loop(points)) for name, points in spaces]
    table = pd.DataFrame(rows, columns=["family", "space", "share in order", "longest loop"])
    return table.groupby(["family", "space"], sort=False, as_index=False).mean()


def in_order(points: np.ndarray) -> float:
    """The share of the points whose nearest is the one before or after, with the last next to the first."""
    apart = (_nearest(points) - np.arange(len(points))) % len(points)
    return float(np.isin(apart, [1, len(points) - 1]).mean())


def longest_loop(points: np.ndarray) -> float:
    return float(bars(distances_within(points)).max(initial=0))


def scrambled(points: np.ndarray, seed: int) -> np.ndarray:
    """Each coordinate shuffled among the points. Shuffling whole points would leave the cloud as it is."""
    return np.random.default_rng(seed).permuted(points, axis=0)


def described(points: np.ndarray) -> dict[str, float]:
    """The median local dimension, and the `features`."""
    distances = distances_within(points)
    return {"dimension": float(np.nanmedian(local_dimension(np.sort(distances), RANKS))), **features(distances)}


def _nearest(points: np.ndarray) -> np.ndarray:
    apart = squareform(pdist(points))
    np.fill_diagonal(apart, np.inf)
    return apart.argmin(axis=1)


def collisions(shape: np.ndarray, read: np.ndarray, counts: Iterable[int], draws: int, seed: int = 0) -> pd.Series:
    """By number of readings: the share of random choices of that many coordinates under which two points collide."""
    rng, far = np.random.default_rng(seed), FAR * pdist(shape).max()

    def collides(count: int) -> bool:
        chosen = read[:, rng.choice(read.shape[1], count, replace=False)]
        return bool(np.linalg.norm(shape - shape[_nearest(chosen)], axis=1).max() > far)

    return pd.Series({count: np.mean([collides(count) for _ in range(draws)]) for count in counts})
