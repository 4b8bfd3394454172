"""One source and one set of settings have one answer, however it is asked for, stored or held."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tokenizers
import torch
import transformers

import tokengeo as tg
from tokengeo import shapes
from tokengeo.cli import main
from tokengeo.core import fibertest as core
from tokengeo.data.spelling import Spelling

STORED = Path(__file__).parents[1] / "stored"


def test_the_command_and_python_score_directions_on_the_rounded_points(tmp_path, capsys):
    np.save(path := tmp_path / "disk.npy", 3 + shapes.crossing_disks(1500, d=2).points)
    about = tg.fibertest(path, precision="float16").explain(7)
    on_rounded = tg.directions(tg.load(path, "float16"), tokens=[7]).iloc[0]
    assert about.directions.crossing == on_rounded.crossing != tg.directions(path, tokens=[7]).crossing[0]
    assert main(["explain", str(path), "--id", "7", "--precision", "float16"]) == 0
    assert set(about.sentences) <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("settings", [{}, {"method": "paper", "precision": "float16"}, {"sample": 50, "exclude": [3]}])
def test_a_remembered_answer_is_the_same_and_is_not_computed_again(settings, monkeypatch):
    points = shapes.pin(2000).points[[*range(2000), 5, 5]]
    fresh, _ = tg.fibertest(points, **settings), tg.fibertest(points, remember=True, **settings)
    monkeypatch.setattr(core, "measured", None)
    again = tg.fibertest(points, remember=True, **settings)
    assert again.summary == fresh.summary and again.tokens.equals(fresh.tokens) and again.strata.equals(fresh.strata)
    assert np.array_equal(again.radii, fresh.radii) and np.array_equal(again.neighbour_ids, fresh.neighbour_ids)
    with pytest.raises(TypeError):
        tg.fibertest(points, remember=True, alpha=0.01, **settings)


def test_a_result_without_its_curves_still_knows_its_tokens_by_their_text(tiny_gpt2, tmp_path):
    loaded = tg.load_result(tg.fibertest(tiny_gpt2, tokens=["\n", "a"]).save(tmp_path, curves=False))
    assert loaded.explain("\n").token_id == tg.load(tiny_gpt2).labels.index("Ċ")


def test_the_tokenizer_says_how_tokens_are_spelt_where_the_labels_could_not(tiny_gpt2):
    probed = tg.probe(tiny_gpt2, tokens=["\n", "a"], m=1)
    for cloud in (probed, tg.load(tiny_gpt2).select(probed.token_ids)):
        assert cloud.vocabulary.texts.tolist() == ["\n", "a"]


def test_maltese_letters_do_not_make_a_vocabulary_one_of_bytes():
    assert Spelling.guessed(["▁a", "▁b", "Ġ", "Ċ"], are_tokens=True).decode("▁Ġ") == " Ġ"


@pytest.mark.parametrize("most", [1, 2])
def test_fewer_strata_lose_no_calibrated_rejection(most):
    points = shapes.pin(4000).points
    with pytest.warns(UserWarning, match="3 strata"):
        fewer = tg.fibertest(points, max_strata=most)
    usual = tg.fibertest(points)
    assert usual.tokens.rejects_bundle.any() and fewer.tokens.equals(usual.tokens)
    assert fewer.summary["max_strata"] == 3


def test_under_cosine_only_true_multiples_are_merged():
    far_off = 1 + 1e-9 * shapes.gaussian(400, 3).points  # in float32 these all point one way
    assert tg.fibertest(far_off, metric="cosine").summary["duplicates"] == 0
    points = shapes.gaussian(400, 8).points
    assert tg.fibertest(np.vstack([points, 3 * points[:7]]), metric="cosine").summary["duplicates"] == 7


@pytest.mark.parametrize("held_as", [np.asarray, lambda values: values[:, :3], torch.from_numpy, pd.DataFrame])
def test_a_cloud_does_not_change_with_the_callers_memory(held_as):
    values = shapes.gaussian(50, 4).points
    cloud = tg.load(held_as(values))
    before = cloud.points.copy()
    values *= 2
    np.testing.assert_array_equal(cloud.points, before)


def test_a_report_refuses_the_papers_result_for_points_that_differ_at_all(tmp_path):
    points = shapes.disk(600).points
    result = tg.fibertest(points)
    with pytest.raises(ValueError, match="same points"):
        result.to_html(tmp_path / "report.html", paper=tg.fibertest(1.01 * points, "paper"))
    for twin in (tg.fibertest(points, "paper", precision="float16"), tg.fibertest(tg.load(points, "float16"), "paper")):
        assert result.to_html(tmp_path / "report.html", paper=twin).exists()


def test_a_report_takes_a_models_twin_that_was_rounded_on_loading_and_saved(tiny_gpt2, tmp_path):
    twin = tg.load_result(tg.fibertest(tg.load(tiny_gpt2, "bfloat16"), "paper").save(tmp_path / "paper"))
    assert tg.fibertest(tiny_gpt2).to_html(tmp_path / "report.html", paper=twin).exists()


def test_a_tokenizer_that_cannot_cut_english_still_labels_its_rows(tiny_gpt2, tmp_path):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "dna")
    words = ["".join(bases) for bases in product("ACGT", repeat=5)][:600]
    cutter = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}))
    transformers.PreTrainedTokenizerFast(tokenizer_object=cutter).save_pretrained(folder)
    assert tg.load(folder).vocabulary.texts.tolist() == words


def test_an_early_result_with_few_labels_gives_a_texts_own_tokens(tiny_gpt2, tmp_path):
    result = tg.fibertest(tiny_gpt2, tokens=[30, 31])
    del result.summary["spelling"], result.summary["has_tokenizer"]
    early = tg.load_result(result.save(tmp_path, curves=False))
    assert early.for_text("a b\n").text.tolist() == ["a", " ", "b", "\n"]


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_every_stored_format_has_todays_keys_and_loses_none_of_its_own(number, tmp_path):
    folder = shutil.copytree(STORED / f"result-{number}", tmp_path / "old")
    stored = json.loads((folder / "summary.json").read_text())
    today = tg.fibertest(shapes.disk(400).points, stored["method"])
    old = tg.load_result(folder)
    assert old.summary.keys() >= today.summary.keys() and list(old.tokens) == list(today.tokens)
    assert all(old.summary[key] == stored[key] for key in stored.keys() - {"files", "format_version"})
    assert (old.summary["hubs"] is None) == (number < 3)  # unknown, which is not none
    assert repr(old) and old.methods() and old.to_html(tmp_path / "report.html").exists()
    assert tg.load_result(old.save(tmp_path / "new")).summary == old.summary
