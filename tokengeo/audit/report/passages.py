"""A report is for sending, so it quotes no passage of the user's text or table unless that is asked for."""

import re

import pandas as pd

from tokengeo.data.cloud import Kind
from tokengeo.data.result import ResultData

MOST_WORDS, MOST_CHARACTERS = 3, 40  # of a label that is a name, and no passage
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"  # Thai, Chinese and the like: two characters count as a word
WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
PATH = re.compile(r"(~|[A-Za-z]:)?[\\/].+[\\/]")
# Of e-mail, or a link, which may hold a key and may lack its scheme.
ADDRESS = re.compile(r"\S@[\w-]+\.\w|\w://|\bwww\.|\w\.[a-z]{2,}/\S|\w\.\w+/\S*\?", re.IGNORECASE)
TEXT_SHARE = 0.1  # a column with so many passages is one of text, and its short cells are private too
NOTICE = "Labels that quote the source are left out, and those points go by their numbers."


def without_passages(result: ResultData) -> ResultData:
    """The result itself, if it has none. Even the bare tokens of hidden states go, since in order they are the text."""
    labels = result.names.labels
    kind = result.facts.kind
    private = labels.map(_is_private)
    if kind is Kind.HIDDEN or private.mean() >= TEXT_SHARE:
        private[:] = True
    if kind not in (Kind.POINTS, Kind.HIDDEN) or not private.any():
        return result
    noun = "row" if kind is Kind.POINTS else "position"
    labels = labels.mask(private, pd.Series([f"{noun} {number}" for number in labels.index], labels.index))
    tokens = result.tokens.drop(columns=["bare_token", "context"], errors="ignore")
    tokens["token"] = labels.loc[tokens.token_id].to_numpy()
    if kind is Kind.HIDDEN:
        tokens["bare_token"] = tokens.token
    return ResultData(result.summary, result.strata, tokens, result.radii, result.neighbour_ids, labels, result.cloud)


def _is_private(label: str) -> bool:
    is_long = len(WORD.findall(label)) > MOST_WORDS or len(label) > MOST_CHARACTERS
    return is_long or bool(PATH.match(label) or ADDRESS.search(label))
