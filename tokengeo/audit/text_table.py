"""A row per token of a text."""

import numpy as np
import pandas as pd

from tokengeo.data.result import ResultData
from tokengeo.data.spelling import Spelling, readable
from tokengeo.data.vocabulary import Vocabulary

from . import wording


def for_text(result: ResultData, text: str) -> pd.DataFrame:
    from tokengeo.sources.models.tokenizing import encode

    facts = result.facts
    if not isinstance(text, str):
        raise ValueError(f"text must be a string, not {type(text).__name__}.")
    if not facts.has_tokenizer:
        raise ValueError(f"These points of {facts.model} have no tokenizer. Ask about one of them with explain.")
    ids, spellings = encode(facts.model, str(facts.revision), text)
    table = pd.DataFrame({"token_id": np.array(ids, np.int64), "token": pd.Series(spellings, dtype=str)})
    tested = result.tokens.astype(dict.fromkeys(result.tokens.select_dtypes(bool), "boolean"))
    table = table.merge(tested.rename(columns={"token": "as_tested"}), "left", "token_id")
    as_tested = table.pop("as_tested")
    if (as_tested.notna() & (as_tested != table.token)).any():
        raise ValueError(f"The tokenizer of {facts.model} has changed since this result. Run fibertest again.")

    spelling = facts.spelling
    if spelling == Spelling.SENTENCEPIECE:  # also the guess where an early result kept too few labels to tell
        spelling = Spelling.guessed([*spellings, *result.tokens.token], are_tokens=True)
    table.insert(2, "text", list(map(readable, Vocabulary(spellings, spelling=spelling).written)))
    why = [wording.status(facts, token) if untested else "tested" for token, untested in zip(ids, as_tested.isna())]
    table.insert(3, "status", why)
    table.loc[as_tested.notna() & table.rejects_manifold.isna(), "status"] = "tied radii"
    table.loc[as_tested.notna() & table.token_id.isin(facts.at_centre), "status"] = "at the centre"
    return table.rename_axis("position")
