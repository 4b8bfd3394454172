"""A map and a search box that explain any token, as one piece of HTML with its data and its scripts inside."""

import base64
import gzip
import json
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tokengeo.audit import svg, wording
from tokengeo.audit.families import families
from tokengeo.audit.token_sentences import GROUPS, papers_verdict, sentences_about, with_causes
from tokengeo.audit.training.examining import health_of
from tokengeo.audit.training.health import Health
from tokengeo.core.support.blocks import spans
from tokengeo.data.cloud import Kind
from tokengeo.data.result import ResultData
from tokengeo.data.spelling import visible
from tokengeo.storage.hashing import digest

from . import maps

CURVE_POINTS = 24  # ranks at which a curve is kept, besides its boundaries
CURVE_STEPS = 200  # across its range of log radius
MAP_STEPS = 4000
SCRIPTS = ("map.js", "panel.js", "search.js", "explorer.js")


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def explorer(
    result: ResultData,
    layout: pd.DataFrame | None = None,
    paper: ResultData | None = None,
    health: Health | None = None,
) -> str:
    """`layout` has `token_id`, `x` and `y`. By default the map is of dimension against score."""
    data = json.dumps(_data(result, layout, paper, health or health_of(result)), separators=(",", ":"), allow_nan=False)
    packed = base64.b64encode(gzip.compress(data.encode(), 5, mtime=0)).decode()
    name = f"explorer-{digest(packed)[:8]}"
    scripts = "\n".join(map(asset, SCRIPTS))
    # Tokens travel in base64 and are only ever set as text, so none can be read as markup.
    return (
        f'<div class="explorer mathjax_ignore tex2jax_ignore" id="{name}"><style>{asset("explorer.css")}</style>'
        f'{asset("explorer.html")}<script type="application/gzip">{packed}</script>'
        f'<script>{{{scripts}\ndocument.querySelectorAll("#{name}:not([data-begun])").forEach(explore);}}</script></div>'
    )


def _data(
    result: ResultData, layout: pd.DataFrame | None, paper: ResultData | None, health: Health | None
) -> dict[str, Any]:
    """Lists with an entry per point. A neighbour is given by its place in them, and a sentence by its number."""
    ids = result.names.ids
    facts = result.facts
    sentences: dict[str, int] = {}

    def number(sentence: str) -> int:
        return sentences.setdefault(sentence, len(sentences))

    place = dict(zip(ids.tolist(), range(len(ids))))
    said, strata, groups = [], [], []
    for about in sentences_about(result, ids.tolist(), health):
        said.append(list(map(number, (about.conclusion, about.training, about.reason, about.verdict))))
        strata.append(
            [[each.first_rank, wording.short_number(each.dimension), number(_p_at_end(each))] for each in about.strata]
        )
        groups.append([[place[token] for token in group] for group in about.groups])
    if paper:
        for row in with_causes(paper).query("token_id in @ids").itertuples():
            said[place[row.token_id]].append(number(papers_verdict(row, paper.facts.method.alpha)))

    by_point = result.tokens.set_index("token_id").reindex(ids)
    return {
        "ids": np.diff(ids, prepend=0).tolist(),
        "names": result.names.shown(ids),
        **_other_names(result),
        # Names show what does not print as an escape, but a reader types the character itself.
        "typed": {at: text for at, text in enumerate(result.names.written.tolist()) if not text.isprintable()},
        "test": f"The test was {wording.method_of(facts)}. {wording.lacks(result)}".strip(),
        "steepest": wording.STEEPEST * facts.latent_dimension,
        "tooSteep": wording.too_steep(facts),
        "said": said,
        "sentences": list(sentences),
        "strata": strata,
        "titles": GROUPS,
        "groups": groups,
        "hubs": [place[token] for token in facts.clump if token in place],
        "rejects": by_point.filter(like="rejects").astype(float).sum(axis=1).astype(int).tolist(),
        "families": [[place[token] for token in family] for family in family_members(result)],
        "colours": svg.COLOURS,
        **_curves(result, ids.get_indexer(result.tokens.token_id), strata),
        **_map(result, layout),
    }


def _p_at_end(stratum: Any) -> str:
    return wording.probability(stratum.p_adjusted).removeprefix("= ") if stratum.p < 1 else "–"


def _other_names(result: ResultData) -> dict[str, Any]:
    """By place: a hidden state's `bare` token, which names it too, or a spelling that is hard to guess."""
    words = result.vocabulary
    places = result.names.ids.get_indexer(words.ids).tolist()
    if result.facts.kind is Kind.HIDDEN:
        return {"bare": dict(zip(places, map(visible, words.texts))), "spelt": dict(zip(places, words.labels))}
    names = zip(places, words.labels, words.texts)
    return {"bare": {}, "spelt": {place: label for place, label, text in names if label.lstrip("Ġ▁#") not in text}}


def family_members(result: ResultData) -> list[list[int]]:
    """The largest family first, and among those of one size the strongest."""
    if result.neighbour_ids is None:
        rejected = result.tokens[result.tokens.rejects_manifold].sort_values("p_manifold")
        return [[token] for token in rejected.token_id]
    by_family = (
        families(result).groupby("family").agg(ids=("token_id", list), size=("score", "size"), top=("score", "max"))
    )
    return by_family.sort_values(["size", "top"], ascending=False).ids.tolist()


def _curves(result: ResultData, tested: np.ndarray, strata: list[Any]) -> dict[str, Any]:
    """Each curve as its two end radii, then the steps of log radius at `ranks` and at its boundaries."""
    curves: list[Any] = [[] for _ in strata]
    low, high = result.facts.method.ranks
    ranks = np.unique(np.geomspace(low, high - 1, CURVE_POINTS).round().astype(int))
    if result.radii is not None:
        starts = [[stratum[0] for stratum in strata[at]] for at in tested]
        # The paper's method skips radii of 0, so a curve begins at its first stratum.
        least, most = result.radii[np.arange(len(tested)), [own[0] for own in starts]], result.radii[:, high - 1]
        grid = set(ranks.tolist())
        for span in spans(len(tested), 1000):
            with np.errstate(divide="ignore", invalid="ignore"):
                across = np.log((result.radii[span] / least[span, None]).clip(min=1))
                steps = np.nan_to_num(CURVE_STEPS * across / across[:, high - 1 : high]).round().astype(int)
            for at, own, row, first, last in zip(tested[span], starts[span], steps.tolist(), least[span], most[span]):
                if first > 0:
                    kept = [row[rank] for rank in sorted(grid.union(own))]
                    curves[at] = [*wording.told_apart(first, last), *(b - a for a, b in pairwise(kept))]
    return {"ranks": ranks.tolist(), "curveSteps": CURVE_STEPS, "curves": curves}


def _map(result: ResultData, layout: pd.DataFrame | None) -> dict[str, Any]:
    """Places from 0 to `MAP_STEPS`, and −1 for a point that is not on the map."""
    placed = maps.evidence_layout(result) if layout is None else layout
    x, y = (svg.Axis(name, placed[name].to_numpy(float), (0, MAP_STEPS), log=False) for name in "xy")
    by_point = placed.set_index("token_id").reindex(result.names.ids)

    def steps(axis: svg.Axis, values: Any) -> list[int]:
        return np.nan_to_num(axis(np.asarray(values, float)), nan=-1).astype(int).tolist()

    def ticks(axis: svg.Axis, scale: Any, values: list[float]) -> list[tuple[int, str]]:
        inside = [value for value in values if axis.low <= scale(value) <= axis.high]
        return list(zip(steps(axis, scale(inside)), map(wording.short_number, inside)))

    drawn: dict[str, Any] = {"x": steps(x, by_point.x), "y": steps(y, by_point.y), "mapSteps": MAP_STEPS}
    if layout is not None:
        marks = maps.landmarks(layout, result)
        return drawn | {"landmarks": list(zip(steps(x, marks.x), steps(y, marks.y), marks.label)), "axes": None}
    dimensions = [step * 10.0**power for power in range(-3, 12) for step in (1, 2, 5)]
    axes = {"x": ticks(x, np.log10, dimensions), "y": ticks(y, np.arcsinh, [-1, 0, 1, 3, 10, 30, 100, 300, 1000])}
    return drawn | {"landmarks": [], "axes": axes}
