"""The package's messages, with their remedies as flags."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokengeo.sources.options import OPTIONS

OTHERS = "out|precision|metric|exclude|keep_hubs|prefix|dtype|served_as|feedback|check|repeats|replace|within"
REMEDIES = "|".join([*OPTIONS, OTHERS])


def in_flags(message: str, given: Iterable[Any] = ()) -> str:
    """A message's remedy as it is typed here: `label_column=0` becomes `--label-column 0`.

    The arguments that were `given` stay as they are, such as the path `runs/layer=6/points.csv`.
    """

    def flag(found: re.Match) -> str:
        if not found["name"]:
            return found[0]
        name, value = found["name"].replace("_", "-"), (found["value"] or "").strip("[]").replace(", ", " ")
        value = value.strip("'") if name == "exclude" else value
        return f"--no-{name}" if value == "False" else f"--{name} {'' if value == 'True' else value}".strip()

    typed = [str(value) for value in given if isinstance(value, str | Path) and "=" in str(value)]
    spellings = {str(form) for text in typed for form in (text, Path(text), os.path.abspath(os.path.expanduser(text)))}
    kept = [re.escape(text) for text in sorted(spellings, key=len, reverse=True)]
    remedy = rf"(?<![^\s(])(?P<name>{REMEDIES})=(?P<value>\[[\d, ]*\]|\w+|'[^']*')?"
    return re.sub("|".join([*kept, remedy]), flag, message)
