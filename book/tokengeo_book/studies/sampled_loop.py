"""How many repeats does Algorithm 1 need to bring back a planted circle?

The design was fixed before the run. A loop's `margin` is the least distance between points a third of a turn or more
apart, over the longest step between adjacent points. Above 1, joining all the points within that step makes a ring
that cannot be filled in. The loop is back if that holds for both seeds, and for neither seed's half circle.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from tokengeo.probing.subject import Subject
from tokengeo_book.records import identity, recorded

from . import implants
from .counting import Sampler, coordinates, copies, first_responses, is_drawn_again
from .slopes import local_dimension

POINTS = 24
RADII = (0.35, 0.7, 1.4)  # as shares of a typical token's distance from the mean
SEEDS = (0, 1)  # each has its own plane and its own draws
REPEATS = (32, 128, 1024, 4096, 65_536)
MOST_REPEATS = {1: 65_536, 3: 4096, 30: 128}  # by the longest response that is sampled so often
LENGTHS = (1, 2, 3, 10, 30)
RANKS = (2, 9)  # for a dimension


def margin(distances: np.ndarray) -> float:
    """For points in their order round a ring."""
    places = np.arange(count := len(distances))
    apart = abs(places[:, None] - places)
    is_far = np.minimum(apart, count - apart) >= count / 3
    return float(distances[is_far].min() / (distances[places, np.roll(places, 1)].max() or 1))


def _dimension(distances: np.ndarray) -> float:
    return float(pd.Series(local_dimension(np.sort(distances), RANKS)).median())


def readings(samples: np.ndarray, option: int, seed: int) -> dict[str, float]:
    circle, noise = (
        squareform(pdist(coordinates(each, option)))
        for each in (samples, copies(samples[0], len(samples), samples.shape[1], seed))
    )
    half = len(circle) // 2
    margins = {"margin": margin(circle), "arc's margin": margin(circle[:half, :half])}
    return margins | {"dimension": _dimension(circle), "noise's dimension": _dimension(noise)}


def _cells(sampled: Mapping[int, np.ndarray], seed: int) -> Iterator[dict[str, Any]]:
    """Shorter and fewer responses are the beginnings of the ones that were sampled."""
    for option, m, repeats in product((1, 2), LENGTHS, REPEATS):
        samples = next((each for length, each in sampled.items() if length >= m), None)
        if samples is not None and repeats <= samples.shape[1]:
            yield {"option": option, "m": m, "repeats": repeats, **readings(samples[:, :repeats, :m], option, seed)}


def _host(model: str, token: str | int, seed: int) -> implants.Host:
    host = implants.Host.of(model, token, seed)
    return replace(host, prefix=Subject.read(host.backend.files).usual_prefix)


def _plant(host: implants.Host, radius: float) -> np.ndarray:
    return host.plant(implants.circle(np.linspace(0, 2 * np.pi, POINTS, endpoint=False)) * radius / implants.SIZE)


def trial(model: str, token: str | int, most_repeats: int = REPEATS[-1], again: bool = False) -> dict[str, Any]:
    def run() -> dict[str, Any]:
        rows, seconds = [], 0.0
        for seed in SEEDS:
            host = _host(model, token, seed)
            sample = Sampler(host.backend, host.prefix, seed)
            for radius in RADII:
                ids = _plant(host, radius)
                sampled = {m: sample(ids, min(repeats, most_repeats), m) for m, repeats in MOST_REPEATS.items()}
                rows += [{"radius": radius, "seed": seed, **cell} for cell in _cells(sampled, seed)]
            seconds += sample.seconds
        return {"cells": pd.DataFrame(rows).round(3), "seconds": seconds, "slice": first_responses(sampled[3])}

    return recorded("repeats", run, again, **identity(model), token=token, most_repeats=most_repeats)


def is_reproduced(run: dict[str, Any]) -> bool:
    """The record's slice is from the first point of its last circle."""
    host = _host(run["model"], run["token"], SEEDS[-1])
    return is_drawn_again(host.backend, host.prefix, _plant(host, RADII[-1])[0], SEEDS[-1], 3, run["slice"])


def came_back(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, with the worse seed's margins."""
    seeds = cells.groupby(["option", "m", "repeats", "radius"])
    worse = seeds.agg({"margin": "min", "arc's margin": "max", "dimension": "mean", "noise's dimension": "mean"})
    return worse.assign(back=(worse.margin > 1) & (worse["arc's margin"] <= 1)).reset_index()
