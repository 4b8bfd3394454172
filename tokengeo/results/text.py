"""A row per token of a text."""

import numpy as np
import pandas as pd

from tokengeo._tokens import Vocabulary, readable

from . import wording
from .data import ResultData


def has_tokenizer(summary: dict) -> bool:
    """Whether the points are a model's tokens, from a hub or a folder. A GGUF file has no revision."""
    return summary["kind"] not in ("points", "hidden states") and summary["revision"] is not None


def for_text(result: ResultData, text: str) -> pd.DataFrame:
    from tokengeo.sources.models.tokenizing import encode

    summary = result.summary
    if not isinstance(text, str):
        raise ValueError(f"text must be a string, not {type(text).__name__}.")
    if not has_tokenizer(summary):
        raise ValueError(f"These points of {summary['model']} have no tokenizer. Ask about one of them with explain.")
    ids, spellings = encode(summary["model"], summary["revision"], text)
    table = pd.DataFrame({"token_id": np.array(ids, np.int64), "token": pd.Series(spellings, dtype=str)})
    tested = result.tokens.astype({"rejects_manifold": "boolean", "rejects_bundle": "boolean"})
    table = table.merge(tested.rename(columns={"token": "as_tested"}), "left", "token_id")
    as_tested = table.pop("as_tested")
    if (as_tested.notna() & (as_tested != table.token)).any():
        raise ValueError(f"The tokenizer of {summary['model']} has changed since this result. Run fibertest again.")

    # A result without labels knows only its tested tokens.
    own = Vocabulary([*spellings, *result.tokens.token[:1000]], kind="tokens").written.tolist()
    table.insert(2, "text", [readable(result.names.written.get(token, other)) for token, other in zip(ids, own)])
    why = [wording.status(summary, token) if untested else "tested" for token, untested in zip(ids, as_tested.isna())]
    table.insert(3, "status", why)
    table.loc[as_tested.notna() & table.rejects_manifold.isna(), "status"] = "tied radii"
    return table.rename_axis("position")
