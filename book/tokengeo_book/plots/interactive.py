"""Maps to hover over and search, drawn in the reader's browser."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import HTML
from plotly.offline import get_plotlyjs_version

from tokengeo.answers.explorer import explorer
from tokengeo.result import Result
from tokengeo.vocabulary import Vocabulary

# For a notebook on its own. The book swaps in a local copy, and so works offline.
PLOTLY_URL = f"https://cdn.plot.ly/plotly-{get_plotlyjs_version()}.min.js"


def explore(result: Result, layout: pd.DataFrame | None = None, paper: Result | None = None) -> HTML:
    """The report's explorer, for a notebook. `layout` has `token_id`, `x` and `y`."""
    return HTML(explorer(result, layout, paper))


def token_map(layout: pd.DataFrame, words: Vocabulary, name: str = "map") -> HTML:
    """By Plotly. `layout` has the columns of `Result.tokens`, `x` and `y`, and `z` for a view in three dimensions."""

    def short(column: pd.Series, digits: int) -> list[float | None]:
        return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in column]

    data = {
        "id": layout.token_id.tolist(),
        "token": [words.shown(token) for token in layout.token_id],
        **{axis: short(layout[axis], 5) for axis in "xyz" if axis in layout},
        **{kind: short(layout[f"{kind}_dimension"], 3) for kind in ("fiber", "base")},
        "p": short(layout.p_manifold, 2),
    }
    # With no raw "<" left, no token can close the script element.
    encoded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    script = Path(__file__).with_name("interactive.js").read_text(encoding="utf-8")
    return HTML(
        f"""<div class="token-map mathjax_ignore tex2jax_ignore" id="token-{name}">
<label>Find a token <input type="search" placeholder="a leading space counts" autocapitalize="off"></label>
<label>Colour by <select><option value="fiber">fiber dimension</option><option value="base">base dimension</option>
<option value="p">p-value</option></select></label>
<label class="touch" hidden><input type="checkbox"> Move the map by touch</label>
<div class="plot" style="height: 30rem"></div>
<p><output class="found"></output></p><p><output class="hovered">Point at a token.</output></p>
<script type="application/json">{encoded}</script>
<script>({script})(document.getElementById("token-{name}"), "{PLOTLY_URL}")</script></div>"""
    )
