"""One token's verdict, with the reasons."""

from dataclasses import dataclass
from functools import partial
from html import escape

import numpy as np
import pandas as pd

from tokengeo.core.directions import direction_scores
from tokengeo.core.support.samples import seeded_sample
from tokengeo.data.cloud import rounded
from tokengeo.data.result import ResultData

from . import svg, wording
from .token_sentences import GROUPS, sentences_about
from .training.examining import health_of
from .training.health import Check

DIRECTIONS = 100  # neighbours, as `directions` takes by default
REFERENCE = 200  # tested points among whose scores a token's are placed


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a token got its verdict. It prints as a few sentences, and shows its curve in a notebook.

    Attributes:
        token_id: Its id.
        name: Its text, with whitespace made visible.
        sentences: The evidence on its training, the verdict on both hypotheses, and the reason.
        conclusion: One line that sums up.
        strata: Its rows of `Result.strata`.
        neighbours: A row per neighbour: `rank`, `token_id`, `token`, `radius`, `stratum`, `hub` and `text`. Ranks
            below the tested ones have no stratum. It is empty for a token that was not tested.
        groups: The names of its nearest neighbours, and of those on either side of the strongest boundary.
        directions: Its `dimension`, `edge` and `crossing`, as `directions` gives them; None where they mean nothing
            or the points are not at hand.
        figure: The curve with its strata, as SVG.
        state: For a model's token, `"fails"`, `"passes"`, `"suspect"` or `"not tried"`, as in `undertrained`.
    """

    token_id: int
    name: str
    sentences: list[str]
    conclusion: str
    strata: pd.DataFrame
    neighbours: pd.DataFrame
    groups: dict[str, list[str]]
    directions: pd.Series | None = None
    figure: str = ""
    state: str | None = None

    def __repr__(self) -> str:
        groups = [f"{title}: {wording.listed(names)}" for title, names in self.groups.items()]
        return "\n".join(
            [f"{self.name} (id {self.token_id})", *self.sentences, *groups, f"In short: {self.conclusion}"]
        )

    def _repr_html_(self) -> str:
        return (
            f'<div class="explanation mathjax_ignore tex2jax_ignore"><p>{wording.as_code([self.name])} '
            f"(id {self.token_id}). {escape(' '.join(self.sentences))}</p>{self.figure}"
            f"{wording.as_html_list(self.groups)}<p><b>In short:</b> {escape(self.conclusion)}</p></div>"
        )


def explain(result: ResultData, token: str | int, check: Check | None = None) -> Explanation:
    token_id = result.id_of(token)
    names = result.names
    facts = result.facts
    if token_id not in names.ids and token_id not in facts.exclude:
        raise ValueError(f"This result knows no token with the id {token_id}.")
    (name,) = names.shown([token_id])
    health = health_of(result, check, [token_id])
    (about,) = sentences_about(result, [token_id], health)
    strata = result.strata[result.strata.token_id == token_id].reset_index(drop=True)
    row = next(iter(np.flatnonzero(result.tokens.token_id == token_id).tolist()), None)
    neighbours = _neighbours(result, None if token_id in facts.at_centre else row, strata)
    (scores, about_scores) = _directions(result, row)
    test = f"The test was {wording.method_of(facts)}."
    said = [
        about.training,
        health.unseen if health else "",
        test,
        about.verdict,
        about.reason,
        about.dimensions,
        about_scores,
    ]
    figure = "" if neighbours.empty else curve_figure(result, token_id)
    groups = dict(zip(GROUPS, map(names.shown, about.groups)))
    sentences = list(filter(None, [*said, wording.lacks(result)]))
    state = health.tokens.state.get(token_id) if health else None
    return Explanation(token_id, name, sentences, about.conclusion, strata, neighbours, groups, scores, figure, state)


def curve_figure(result: ResultData, token_id: int) -> str:
    """A tested token's curve as SVG. Empty if the result has no curves."""
    if result.radii is None or result.neighbour_ids is None:
        return ""
    row = np.flatnonzero(result.tokens.token_id == token_id)[0]
    strata = result.strata[result.strata.token_id == token_id]
    is_hub = np.append(False, np.isin(result.neighbour_ids[row, 1:], result.facts.clump))
    return svg.volume_curve(result.radii[row], strata.first_rank.tolist(), strata.dimension.tolist(), is_hub)


def _neighbours(result: ResultData, row: int | None, strata: pd.DataFrame) -> pd.DataFrame:
    if row is None or result.radii is None or result.neighbour_ids is None or result.labels is None:
        return pd.DataFrame(columns=["rank", "token_id", "token", "radius", "stratum", "hub", "text"])
    ids = result.neighbour_ids[row, 1:].astype(np.int64)
    ranks = np.arange(1, len(ids) + 1)
    stratum = pd.Series(np.searchsorted(strata.first_rank, ranks, side="right") - 1, dtype="Int64")
    columns = {
        "rank": ranks,
        "token_id": ids,
        "token": result.labels.loc[ids].tolist(),
        "radius": result.radii[row, 1:],
        "stratum": stratum.where(stratum >= 0),
        "hub": np.isin(ids, result.facts.clump),
        "text": result.names.readable(ids),
    }
    return pd.DataFrame(columns)


def _directions(result: ResultData, row: int | None) -> tuple[pd.Series | None, str]:
    """The token's scores, and a sentence that places them among those of other tested points."""
    cloud, near = result.cloud, result.neighbour_ids
    if row is None or cloud is None or near is None or result.facts.method.metric != "euclidean":
        return None, ""

    def scores(rows: np.ndarray) -> pd.DataFrame:
        ids = near[rows, : DIRECTIONS + 1]
        places = pd.Index(cloud.token_ids).get_indexer(ids.ravel()).reshape(ids.shape)
        return direction_scores(cloud.points, places, partial(rounded, precision=result.facts.precision))

    own = scores(np.array([row])).iloc[0]
    if np.isnan(own.dimension) or not own.enough:  # its neighbours are all copies of it, or spread over too many axes
        return None, ""
    edge, crossing = wording.short_number(own.edge), wording.short_number(own.crossing)
    said = f"The directions to its neighbours give an edge score of {edge} and a crossing score of {crossing}"
    others = scores(seeded_sample(np.arange(len(near)), REFERENCE, 0)).query("enough")
    if len(others) >= REFERENCE / 4:
        said += f", above those of {(others.edge < own.edge).mean():.0%} and "
        said += f"{(others.crossing < own.crossing).mean():.0%} of a sample of {len(others)} points"
    return own.drop("enough").astype(float), f"{said}. They are scores, not p-values."
