"""The book's pages, in order, for a choice of models."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokengeo._util.hashing import digest
from tokengeo_book import published

DISTILLED = "distilbert/distilgpt2"
ENCODER = "google-bert/bert-base-uncased"
MAP_SAMPLE = 5000  # tokens on a stand-in's map, unless the build is full
QUICK_PROBE = {"sample": 300, "repeats": 8}  # for a model without a record, unless the build is full
IDEAS = ["points", "volume", "bundles", "test", "holm", "playground", "shapes"]
RECORDED = "EleutherAI/pythia-70m"  # the book has records of probing it


@dataclass(frozen=True)
class Page:
    name: str  # its address in the book, without .html
    source: Path
    parameters: dict[str, Any] = field(default_factory=dict)
    per_model: bool = False  # such a page takes the model's name in its title, and is left out if it fails
    first: bool = False  # such pages are compiled as soon as they are done, for the reader to begin with
    gathers: int = 0  # a page reads the findings of those with a lower number, and so runs after them

    @property
    def computes(self) -> bool:
        return self.source.suffix == ".ipynb" or "```{code-cell}" in self.source.read_text("utf-8")

    @property
    def model(self) -> str | None:
        return self.parameters.get("model")

    @property
    def models(self) -> list[str]:
        return [*filter(None, [self.model, self.parameters.get("other")]), *self.parameters.get("held_out", [])]


def slug(model: str) -> str:
    """A page name that two models never share."""
    if short := published.alias(model):
        return short.replace(".", "-")
    readable = re.sub("[^a-z0-9]+", "-", Path(model).name.lower()).strip("-")
    return readable if model in published.STAND_INS else f"{readable}-{digest(model)[:6]}"


def outline(models: Sequence[str], probed: Sequence[str], studied: str, full: bool) -> dict[str, list[Page]]:
    """Parts by their captions. The first part holds the opening page alone."""

    def chapters(*names: str, first: bool = False, gathers: int = 0) -> list[Page]:
        return [Page(name, Path("book", f"{name}.md"), first=first, gathers=gathers) for name in names]

    def notebook(name: str, source: str, per_model: bool = False, first: bool = False, **parameters: Any) -> Page:
        return Page(name, Path("notebooks", f"{source}.ipynb"), parameters, per_model, first)

    per_model = []
    for model in {slug(model): model for model in models}.values():
        sample, first = None if full or published.alias(model) else MAP_SAMPLE, not per_model
        per_model.append(notebook(f"manifold/{slug(model)}", "fibertest", True, first, model=model))
        per_model.append(
            notebook(f"manifold/{slug(model)}-atlas", "atlas", True, model=model, sample=sample, again=full)
        )
    probes = [
        notebook(f"probing/{slug(model)}", "probing", True, model=model, again=full, **size)
        for model in probed
        for size in [{} if full or model == RECORDED else QUICK_PROBE]
    ]
    return {
        "1. Start here": chapters("index", gathers=2),
        "2. Ideas": chapters(*(f"ideas/{name}" for name in IDEAS), first=True),
        "3. The manifold paper": chapters("manifold/tables", "manifold/persistence", gathers=1) + per_model,
        "4. The probing paper": [
            *chapters("probing/embeddings", "probing/theory", "probing/algorithm"),
            notebook("probing/planted", "planted", model=RECORDED, again=full),
            notebook("probing/repeats", "repeats", model=RECORDED, again=full),
            *probes,
            notebook(
                "probing/measurements", "measurements", model=RECORDED, held_out=["gpt2"], sample=2048, again=full
            ),
            notebook("probing/columns", "columns", model="gpt2", again=full),
            *chapters("probing/running"),
        ],
        "5. How far the results hold": [
            *chapters("limits/calibrated"),
            notebook("limits/calibration", "calibration", model=studied, full=full, again=full),
            notebook("limits/sensitivity", "sensitivity", model=studied, again=full),
            notebook("limits/hubs", "hubs", model=studied, again=full),
            notebook("limits/distilled", "distilled", model=studied, other=DISTILLED),
            notebook("limits/gallery", "gallery", full=full),
            notebook("limits/survivors", "survivors", model=studied, full=full),
            notebook("limits/behaviour", "behaviour", model=studied, full=full, again=full),
            *chapters("limits/advice"),
        ],
        "6. Use it yourself": [
            *chapters("use/asking", "use/models", "use/files"),
            notebook("use/polysemy", "polysemy", model=ENCODER),
            *chapters("use/results", "use/notebooks", "use/teaching"),
            *chapters("use/building", "use/performance", "use/reference"),
        ],
        "Look it up": chapters("papers", gathers=2) + chapters("notation", "glossary", "bibliography"),
    }
