"""The table of tokens that users get."""

from typing import Any

import pandas as pd

from .health import Health, State


def listing(health: Health, ids: Any) -> pd.DataFrame:
    names = health.names
    tokens = health.tokens.loc[ids].reset_index()
    ids = tokens.token_id.tolist()
    table = tokens[["token_id"]].assign(token=names.labels[ids].tolist(), text=names.readable(ids))
    table = table.join(tokens[["distance", "in_clump", "state", "sign", "added"]])
    has_twin = (tokens.twin >= 0) | (tokens.mistaken_for >= 0)
    twins = [names.readable(health.twins(token)) if has else [] for token, has in zip(ids, has_twin)]
    table["twins"] = pd.Series(twins, dtype=object)
    if health.example_of:
        table["example"] = pd.Series(map(health.example_of, ids), dtype=object)
    if health.control_failures is not None:
        table = table.join(tokens[["copy_probability", "copy_at_most"]])
        beginnings = [names.readable([token])[0] if token >= 0 else None for token in tokens.beginning]
        table["beginning"] = pd.Series(beginnings, dtype=object)
        table["confirmed"] = tokens.state.map({State.FAILS: True, State.PASSES: False}).astype("boolean")
    return table
