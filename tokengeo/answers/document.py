"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np

from tokengeo import __version__
from tokengeo.result import Result
from tokengeo.storage import atomic, begins_with, check_writable

from . import maps, svg, wording
from .comparison import compare
from .explanation import as_code
from .explorer import asset, explorer

SIGNATURE = '<meta name="generator" content="tokengeo'
SOURCE_KEYS = ("model", "kind", "revision", "layer", "latent_dimension", "metric")
MOST_HUBS = 100  # to list
# Nothing may be fetched, whatever a token says.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
WHAT_IS_TESTED = (
    "Around each point, count the others within a growing radius. On a manifold the count grows as one power of the "
    "radius, and that power is the dimension. A point <em>rejects the manifold hypothesis</em> if the power changes. "
    "If it rises, the point also <em>rejects the fiber bundle hypothesis</em>. Each run of ranks with one power is a "
    "<em>stratum</em>: the first gives the fiber dimension, and the second, if there is one, the base dimension."
)
NOT_SHOWN = (
    "<b>That the space has a singularity there.</b> The test's null is one power law over the tested ranks. A tight "
    "family of points in a smooth space breaks it too, as does a smooth shape that passes near itself.",
    "<b>That the other tokens are regular.</b> Where two sheets cross, the count doubles and its power stays the same, "
    "so the test does not see it. Within a few hundred ranks it sees only large changes.",
    "<b>That the token has several meanings, or that the model treats it unreliably.</b> The test looks at distances "
    "alone.",
    "<b>Under the paper's method, that chance is ruled out.</b> Its p-values are too small even on a sphere. The "
    "calibrated method keeps its α, but only where each ball holds one nearly flat, evenly sampled piece.",
)


@dataclass(frozen=True)
class Part:
    """One source's result, and the same source under the paper's method if that is at hand."""

    result: Result
    paper: Result | None = None

    def check(self) -> None:
        if self.paper is None:
            return
        if not isinstance(self.paper, Result) or self.paper.summary["method"] != "paper" or not self._same(self.paper):
            raise ValueError(
                "paper= takes a result for the same points and metric under the paper's method. "
                "For any other result, give other=."
            )

    def _same(self, paper: Result) -> bool:
        ours, theirs = self.result.summary, paper.summary
        sizes = {summary["points"] + len(summary["exclude"]) for summary in (ours, theirs)}
        if len(sizes) > 1 or any(ours.get(key) != theirs.get(key) for key in SOURCE_KEYS):
            return False
        if self.result.radii is None or paper.radii is None or paper.neighbour_ids is None:
            return True
        # Arrays have no name to tell them apart, so compare each point's distance to its nearest.
        _, here, there = np.intersect1d(self.result.tokens.token_id, paper.tokens.token_id, return_indices=True)
        kept = ~np.isin(paper.neighbour_ids[there, 1], ours["exclude"])
        close = np.isclose(self.result.radii[here, 1], paper.radii[there, 1], rtol=0.05, atol=0)[kept]
        return 2 * close.sum() >= len(close)


def check_destination(path: Path) -> None:
    if path.exists() and not begins_with(path, SIGNATURE.encode()):
        raise FileExistsError(f"{path} exists, and is not an earlier report. Give another file name, or move it.")
    check_writable(path.parent)


def write_report(path: str | Path, parts: Sequence[Part], tsne: bool = False) -> Path:
    check_destination(path := Path(path).expanduser())
    for part in parts:
        part.check()
    names = [wording.source_of(part.result.summary) for part in parts]
    title = escape(" and ".join(names))
    body = [f"<h1>The geometry of {title}</h1><p>{WHAT_IS_TESTED}</p>"]
    if len(parts) > 1:
        compared = compare(parts[0].result, parts[1].result)
        caption = "Each dot is a token that both have. Dots along the diagonal have kept their dimension."
        body += ["<h2>The two compared</h2>", _paragraph(compared.sentences), _figure(compared.figure, caption)]
    for part, name in zip(parts, names):
        body += [f"<h2>{escape(name)}</h2>", *_sections(part, tsne)]
    body += ["<h2>What a rejection does not show</h2><ul>", *(f"<li>{item}</li>" for item in NOT_SHOWN), "</ul>"]
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">{SIGNATURE} {__version__}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title><style>{asset("report.css")}</style></head>
<body><main>{"".join(body)}</main>
<footer>Made by tokengeo {__version__}. The test follows Robinson, Dey and Chiang, “Token embeddings violate the
manifold hypothesis”, arXiv 2504.01002. The calibrated method is tokengeo's own variant of it.</footer></body></html>
"""
    with atomic(path) as draft:
        draft.write_text(page, "utf-8", errors="backslashreplace")
    return path


def _sections(part: Part, tsne: bool) -> list[str]:
    result, summary = part.result, part.result.summary
    dimensions = {f"{name} dimension": result.tokens[f"{name}_dimension"].to_numpy() for name in ("fiber", "base")}
    about_map = (
        "The map is by t-SNE, so tokens that are close on it tend to be close in the source."
        if tsne
        else "On the map, the higher a token lies, the stronger the evidence that its slope changes. Once the evidence "
        "is enough to split a curve, the fiber dimension is that of its first part, which can put a step in the map."
    )
    return [
        _paragraph([wording.description(summary), *wording.findings(result), wording.lacks(result)]),
        *(_paragraph(["Warning:", warning]) for warning in summary.get("warnings", ())),
        _paragraph(wording.findings(part.paper)) if part.paper else "",
        "<h3>Dimensions</h3>",
        _figure(svg.histograms(dimensions), "On a manifold, the fiber dimensions would make one narrow peak."),
        "<h3>Hubs</h3>",
        _hubs(result),
        f"<h3>Ask about a token</h3><p>Search, or click a point. {about_map} A rejected token is in one family with "
        "the rejected tokens among its ten nearest.</p>",
        explorer(result, maps.tsne_layout(result) if tsne else None, part.paper),
    ]


def _hubs(result: Result) -> str:
    if (hubs := result.summary.get("hubs")) is None:
        return _paragraph(["This result does not record its hubs."])
    if not hubs:
        return _paragraph(["No clump of points is in most of the tested neighbourhoods."])
    left_out = set(hubs) <= set(result.summary["exclude"])
    said = [
        f"A clump of {wording.counted(len(hubs), 'point')} is in most neighbourhoods, and puts the same step into",
        "most curves. In a model, such tokens are usually ones that training seldom saw.",
        "They were left out." if left_out else "They were left in, so most of these findings may be about them.",
        f"Here are the first {MOST_HUBS}." * (len(hubs) > MOST_HUBS),
    ]
    known = [token for token in hubs[:MOST_HUBS] if token in result.names.texts.index]
    return f"{_paragraph(said)}<p>{as_code([name[:40] for name in result.names.shown(known)])}</p>"


def _paragraph(sentences: Sequence[str]) -> str:
    return f"<p>{escape(' '.join(filter(None, sentences)))}</p>"


def _figure(drawing: str, caption: str) -> str:
    return f"<figure>{drawing}<figcaption>{caption}</figcaption></figure>" if drawing else ""
