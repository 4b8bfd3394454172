"""The report's lists of tokens, to read and to download."""

import base64

import numpy as np

from tokengeo.audit.training.examining import worth_listing
from tokengeo.audit.training.health import Health, State
from tokengeo.audit.training.listing import listing
from tokengeo.audit.training.sentences import by_kind
from tokengeo.data.result import ResultData
from tokengeo.data.spelling import as_spreadsheet_text, visible

Lists = dict[str, list[tuple[int, str]]]  # by title, ids with their names
TITLES = {
    State.FAILS: "Failing",
    State.SUSPECT: "Suspect",
    State.PASSES: "Suspect or added, but passing",
    State.NOT_TRIED: "Added or special, and not judged",
}


def of_tokens(health: Health) -> Lists:
    ids = _ranked(health)
    lists: dict[str, list[int]] = {}
    for state, title in TITLES.items():
        members = ids[health.tokens.state[ids] == state].tolist()
        kinds = by_kind(health.names, members)
        is_in_doubt = state in (State.FAILS, State.SUSPECT)
        lists |= {f"{title} {kind}": each for kind, each in kinds.items()} if is_in_doubt else {title: members}
    return {title: list(zip(members, health.names.shown(members))) for title, members in lists.items() if members}


def of_points(result: ResultData) -> Lists:
    known = [token for token in result.facts.clump if token in result.names.ids]
    return {"Points": list(zip(known, result.names.shown(known)))} if known else {}


def as_download(health: Health) -> str:
    """The address of a CSV file that is inside the page. Its tokens are as the page shows them."""
    table = listing(health, _ranked(health)).drop(columns="token")
    table["twins"] = [" ".join(map(visible, twins)) for twins in table.twins]
    for column in table.columns.intersection(["text", "twins", "example", "beginning"]):
        shown = table[column] if column == "twins" else [visible(text or "") for text in table[column]]
        table[column] = list(map(as_spreadsheet_text, shown))
    return f"data:text/csv;base64,{base64.b64encode(table.to_csv(index=False).encode('utf-8-sig')).decode()}"


def _ranked(health: Health) -> np.ndarray:
    ranking = health.ranking
    return ranking[np.isin(ranking, worth_listing(health))]
