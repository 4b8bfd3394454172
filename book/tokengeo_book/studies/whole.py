"""Section 4 of the probing paper on one model: all that its figures need, small enough to keep as a record."""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from tokengeo._cloud import Cloud
from tokengeo._util.sampling import seeded_sample
from tokengeo.counting import neighbours
from tokengeo.probing import probe
from tokengeo.sources.loading import load
from tokengeo.sources.probe_runs import Probed
from tokengeo_book.records import identity, packed, recorded, unpacked
from tokengeo_book.tokens import whole_vocabulary

from . import manifold, prompts, recovery, steps
from ._criteria.probing import with_controls
from .slopes import local_dimension

GROUP = 100
LENGTHS = (1, 3, 10, 30)  # of the response
REPEATS = (4, 16, 64, 256)
CHECKED, CHECKED_RANKS, TOLERANCE = 4, [10, 40, 160], 0.01


def record_name(model: str) -> str:
    return "whole-vocabulary-distilgpt2" if model.endswith("distilgpt2") else "whole-vocabulary"


def section_4(
    model: str,
    sample: int | None = None,
    token: str | int = " }",
    seed: int = 0,
    again: bool = False,
    prefix: str = "",
) -> dict[str, Any]:
    """From the record with these settings if there is one. `again` probes in any case, and records the run."""
    settings = {**identity(model), "sample": sample, "token": token, "prefix": prefix, "seed": seed}
    return recorded(record_name(model), lambda: _run(model, sample, token, prefix, seed), again, **settings)


def _run(model: str, sample: int | None, token: str | int, prefix: str, seed: int) -> dict[str, Any]:
    from .one_pass import one_pass

    cloud = load(model)
    words = whole_vocabulary(cloud)
    example = words.id_of(token)
    embedding = cloud.select(ids := np.union1d(seeded_sample(cloud.token_ids, sample, seed), [example]))
    dimension = steps.beside_the_step(embedding)
    low, _ = prompts.under(dimension.base, 5, GROUP, seed)
    groups = {f"{GROUP} random tokens": seeded_sample(ids, GROUP, seed), f"{GROUP} of low dimension": low}
    anchors = np.union1d(*groups.values())
    read = one_pass(model, embedding, anchors, prefix)

    probed, clump = read.probed, steps.near_the_mean(embedding)
    ranks = prompts.ranks_past(len(clump))
    dimension["probed"] = prompts.slope_at_each(probed.points, ranks)
    dimension = with_controls(dimension, embedding.points, probed.points, ranks, seed)
    kept = np.intersect1d(ids, recovery.trained(cloud))
    return {
        "probed": len(ids),
        "widths": read.widths,
        "context": read.context,
        "compared": len(kept),
        "table": recovery.compare(cloud.select(kept).points, {"Option 1": probed.select(kept).points}, seed),
        "ranks": ranks,
        "example": example,
        "groups": {name: packed(members, "d") for name, members in groups.items()},
        "clump": packed(clump, "d"),
        "ids": packed(ids, "d") if sample else None,
        "dimensions": {name: packed(column) for name, column in dimension.items()},
        "wide": {name: packed(local_dimension(np.sort(apart), ranks)) for name, apart in read.distances.items()},
        "curves": {
            name: _curve(space, example) for name, space in {"embedding": embedding, "Option 1": probed}.items()
        },
        "lengths": _by_length(probed, ranks, seed),
        "responses": prompts.responses(probed, [example, *seeded_sample(ids, 4, seed + 1)]),
        "oddest": prompts.oddest(probed),
        "settling": prompts.settling(model, seeded_sample(ids, 20, seed), REPEATS, seed, prefix),
        "pairs": _pairs(probed, seeded_sample(kept, CHECKED, seed + 2)),
    }


def _curve(space: Cloud, token_id: int) -> dict[str, str]:
    radii = manifold.whole_curves(space, [token_id])[token_id]
    ranks = np.union1d(np.arange(1, 11), np.geomspace(10, len(radii) - 1, 400).round().astype(int))
    return {"rank": packed(ranks, "d"), "radius": packed(radii[ranks], ".6g")}


def _by_length(probed: Probed, ranks: tuple[int, int], seed: int) -> pd.DataFrame:
    """The median probed dimension of 1,000 tokens, when only the first m positions are kept."""
    rows = seeded_sample(np.arange(len(probed.points)), 1000, seed)
    medians = [np.nanmedian(prompts.slope_at_each(probed.points[:, : 3 * m], ranks, rows)) for m in LENGTHS]
    return pd.DataFrame({"m": LENGTHS, "median dimension": medians})


def _pairs(probed: Probed, ids: np.ndarray) -> pd.DataFrame:
    """Some points of these tokens' probed curves, by which a record can be checked."""
    near = neighbours(probed.points, CHECKED_RANKS[-1] + 1, rows=probed.rows_of(ids))
    others, radii = probed.token_ids[near.ids[:, CHECKED_RANKS]], near.radii[:, CHECKED_RANKS]
    return pd.DataFrame({"token_id": ids.repeat(len(CHECKED_RANKS)), "other": others.ravel(), "radius": radii.ravel()})


def dimensions(run: dict[str, Any]) -> pd.DataFrame:
    """By token id: `step`, `fiber`, `base`, `probed`, the controls `scrambled` and `perfect`, and `in_clump`."""
    table = pd.DataFrame({name: unpacked(line) for name, line in run["dimensions"].items()})
    table.index = pd.Index(unpacked(run["ids"], int) if run["ids"] else np.arange(len(table)))
    return table.assign(in_clump=table.index.isin(unpacked(run["clump"], int)))


def groups(run: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: unpacked(line, int) for name, line in run["groups"].items()}


def by_option(run: dict[str, Any]) -> pd.DataFrame:
    """Figure 2's data: the groups' tokens, each measured against all the probed tokens."""
    members, found = groups(run), dimensions(run)
    anchors = np.union1d(*members.values())
    slopes = {"embedding (base)": found.base, "Option 1": found.probed}
    slopes |= {name: pd.Series(unpacked(line), anchors) for name, line in run["wide"].items()}
    rows = [
        {"group": group, "token_id": token, "source": source, "dimension": values[token]}
        for source, values in slopes.items()
        for group, ids in members.items()
        for token in ids
    ]
    return pd.DataFrame(rows)


def curves(run: dict[str, Any]) -> dict[str, pd.Series]:
    """Figure 3's data: the example's radii, by rank."""
    return {name: pd.Series(unpacked(at["radius"]), unpacked(at["rank"], int)) for name, at in run["curves"].items()}


def probed_again(model: str, run: dict[str, Any]) -> pd.DataFrame:
    """For each of the record's pairs, whether a new probe gives its radius; and the same for mismatched pairs."""
    pairs = pd.DataFrame(run["pairs"])
    with TemporaryDirectory() as folder:  # the cache would give an earlier check's answers
        run_again = probe(model, 1, np.union1d(pairs.token_id, pairs.other), prefix=run["prefix"], out=folder)
        probed = replace(run_again, points=np.array(run_again.points))

    def agrees(others: np.ndarray) -> np.ndarray:
        one, other = (probed.points[probed.rows_of(ids)] for ids in (pairs.token_id, others))
        return np.isclose(np.linalg.norm(one - other, axis=1), pairs.radius, TOLERANCE)

    others = pairs.other.to_numpy()
    return pairs.assign(agrees=agrees(others), control=agrees(np.roll(others, len(CHECKED_RANKS))))
