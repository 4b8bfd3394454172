"""The book, built on tiny models under the real ones' names."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from tiny import save_tiny_bert

from book._tools import build, running
from book._tools.outline import DISTILLED, ENCODER, outline

ROOT = Path(__file__).parents[2]
STAND_INS = ["EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"]
SMALLER = {
    "limits/calibration": {"scale": 0.12},
    "limits/gallery": {"scale": 0.11},
    "limits/survivors": {"plantings": 4},
    "probing/measurements": {"sample": 300},
    "probing/planted": {"token": " the", "n": 40},
    "probing/pythia-70m": {"sample": 200, "repeats": 8},
    "probing/repeats": {"token": " the", "most_repeats": 32},
    **{f"manifold/{model}-atlas": {"sample": 200} for model in ("pythia-70m", "smollm2-135m")},
}


def tiny_outline():
    """The default book, less the stand-ins' test pages, and with one compilation."""
    parts = outline(["gpt2", *STAND_INS], STAND_INS[:1], "gpt2", full=False)
    return {
        caption: [
            replace(page, first=False, parameters=page.parameters | SMALLER.get(page.name, {}))
            for page in pages
            if not (page.source.stem == "fibertest" and page.model in STAND_INS)
        ]
        for caption, pages in parts.items()
    }


def offline_hub(folder, model):
    """A hub cache with a tiny model under each real model's name. It gets a family of tokens that will reject."""

    def snapshot(name):
        repository = folder / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs" / "main").write_text("0" * 40)
        return repository / "snapshots" / ("0" * 40)

    def save(name):
        copy = shutil.copytree(model, snapshot(name))
        words = copy / "tokenizer.json"  # a page asks about these tokens by name
        words.write_text(
            words.read_text("utf-8").replace('"fc"', '"Ġsouthwest"').replace('"fd"', '"ĠTheNitrome"'), "utf-8"
        )
        safetensors.numpy.save_file(weights, copy / "model.safetensors", {"format": "pt"})

    weights = safetensors.numpy.load_file(model / "model.safetensors")
    embedding = weights["transformer.wte.weight"]
    embedding[400:430] = 3 * embedding[400] + 0.05 * embedding[400:430]
    for name in ["openai-community/gpt2", *STAND_INS]:
        save(name)
    embedding += np.random.default_rng(0).normal(scale=0.01, size=embedding.shape)
    save(DISTILLED)
    save_tiny_bert(
        snapshot(ENCODER), (ROOT / "book" / "tokengeo_book" / "studies" / "_polysemy.csv").read_text("utf-8")
    )


def offline(folder):
    return {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}


def tiny_book(folder, model, patterns):
    """The build's folder, and its executed pages by name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        offline_hub(folder / "hub", model)
        for name, value in {"TOKENGEO_BUILD": str(folder), **offline(folder)}.items():
            patch.setenv(name, value)
        parts = tiny_outline()
        assert build.build(parts, patterns) == {}
        ran = [
            page for part in parts.values() for page in part if (folder / "executed" / f"{page.name}.stamp").exists()
        ]
        notebooks = {page.name: running.with_outputs(page) for page in ran}
    return folder, notebooks
