"""One token's verdict, with the reasons."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from tokengeo._directions import direction_scores
from tokengeo._util.sampling import seeded_sample

from . import svg, wording
from .data import ResultData

DIRECTIONS = 100  # neighbours, as `directions` takes by default
REFERENCE = 200  # tested points among whose scores a token's are placed


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a token got its verdict. It prints as a few sentences, and shows its curve in a notebook.

    Attributes:
        token_id: Its id.
        name: Its text, with whitespace made visible.
        sentences: The verdict on both hypotheses, the strongest boundary, and whether the hubs made it.
        strata: Its rows of `Result.strata`.
        neighbours: A row per neighbour: `rank`, `token_id`, `token`, `radius`, `stratum`, `hub` and `text`. Ranks
            below the tested ones have no stratum. It is empty for a token that was not tested.
        groups: The names of its nearest neighbours, and of those on either side of the strongest boundary.
        directions: Its `dimension`, `edge` and `crossing`, as `directions` gives them; None where they mean nothing
            or the points are not at hand.
        figure: The curve with its strata, as SVG.
    """

    token_id: int
    name: str
    sentences: list[str]
    strata: pd.DataFrame
    neighbours: pd.DataFrame
    groups: dict[str, list[str]]
    directions: pd.Series | None = None
    figure: str = ""

    def __repr__(self) -> str:
        lines = [f"{self.name} (id {self.token_id})", *self.sentences]
        return "\n".join(lines + [f"{title}: {_listed(names)}" for title, names in self.groups.items()])

    def _repr_html_(self) -> str:
        groups = "".join(f"<li>{title}: {as_code(names)}</li>" for title, names in self.groups.items())
        return (
            f'<div class="explanation mathjax_ignore tex2jax_ignore"><p>{as_code([self.name])} (id {self.token_id}). '
            f"{escape(' '.join(self.sentences))}</p>{self.figure}<ul>{groups}</ul></div>"
        )


def _listed(names: list[str]) -> str:
    return ("  |  " if any(" " in name for name in names) else "  ").join(names)


def as_code(names: list[str]) -> str:
    return " ".join(f'<code class="token">{escape(name)}</code>' for name in names)


def explain(result: ResultData, token: str | int) -> Explanation:
    token_id, names, summary = result.id_of(token), result.names, result.summary
    strata = result.strata[result.strata.token_id == token_id].reset_index(drop=True)
    (name,), opening = names.shown([token_id]), f"The test was {wording.method_of(summary)}."
    if not (rows := np.flatnonzero(result.tokens.token_id == token_id)).size:
        if token_id not in names.ids and token_id not in summary["exclude"]:
            raise ValueError(f"This result knows no token with the id {token_id}.")
        sentences = [opening, wording.no_verdict(summary, token_id)]
        return Explanation(token_id, name, sentences, strata, _neighbours(result, None, strata), {})

    (reading,), row = wording.readings(result, rows), int(rows[0])
    neighbours, (scores, about_scores) = _neighbours(result, row, strata), _directions(result, row)
    runs = ", then ".join(f"{each.dimension} from rank {each.first_rank}" for each in reading.strata)
    caution = wording.CAUTION if strata.rejects_manifold.any() else ""
    sentences = [opening, reading.verdict, f"Its dimension is {runs}.", reading.boundary, about_scores, caution]
    figure = ""
    if result.radii is not None:
        dimensions, is_hub = [each.dimension for each in reading.strata], np.append(False, neighbours.hub)
        figure = svg.volume_curve(result.radii[row], strata.first_rank.tolist(), dimensions, is_hub)
    groups = dict(zip(wording.GROUPS, map(names.shown, reading.groups)))
    said = list(filter(None, [*sentences, wording.lacks(result)]))
    return Explanation(token_id, name, said, strata, neighbours, groups, scores, figure)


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
        "hub": np.isin(ids, result.summary["hubs"]),
        "text": result.names.readable(ids),
    }
    return pd.DataFrame(columns)


def _directions(result: ResultData, row: int) -> tuple[pd.Series | None, str]:
    """The token's scores, and a sentence that places them among those of other tested points."""
    cloud, near = result.cloud, result.neighbour_ids
    if cloud is None or near is None or result.summary["metric"] != "euclidean":
        return None, ""

    def scores(rows: np.ndarray) -> pd.DataFrame:
        ids = near[rows, : DIRECTIONS + 1]
        return direction_scores(cloud.points, pd.Index(cloud.token_ids).get_indexer(ids.ravel()).reshape(ids.shape))

    own = scores(np.array([row])).iloc[0]
    if np.isnan(own.dimension):  # its neighbours are all duplicates of it
        return None, ""
    if not own.enough:
        return None, "Its neighbours spread over too many axes for their directions to show an edge or a crossing."
    edge, crossing = wording.short_number(own.edge), wording.short_number(own.crossing)
    said = f"The directions to its neighbours give an edge score of {edge} and a crossing score of {crossing}"
    others = scores(seeded_sample(np.arange(len(near)), REFERENCE, 0)).query("enough")
    if len(others) >= REFERENCE / 4:
        said += f", above those of {(others.edge < own.edge).mean():.0%} and "
        said += f"{(others.crossing < own.crossing).mean():.0%} of a sample of {len(others)} points"
    return own.drop("enough").astype(float), f"{said}. They are scores, not p-values."
