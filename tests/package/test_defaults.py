"""With no options, the answer is the right one."""

import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tiny import tokenizer

import tokengeo as tg
from tokengeo import shapes
from tokengeo.audit import token_sentences
from tokengeo.cli import main

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CLUMPED = np.vstack([0.01 * shapes.gaussian(60, 64, seed=1).points, shapes.gaussian(3000, 64).points])
PIN = shapes.pin(6000).points


def test_no_sample_of_a_sphere_is_rejected():
    samples = [shapes.sphere(2500, dimension, seed).points for dimension in (1, 2, 5, 30) for seed in range(8)]
    assert not any(tg.fibertest(points).summary["manifold_tokens"] for points in samples)
    assert any(tg.fibertest(points, "paper").summary["manifold_tokens"] for points in samples)


def test_the_clump_is_set_apart_unless_it_is_kept_or_excluded():
    result = tg.fibertest(CLUMPED, exclude=[100], metric="euclidean")
    assert result.summary["exclude"] == [100] and result.rejected.empty and result.tokens.in_clump.sum() == 60
    assert "the clump of 60 set apart, without 1 excluded token" in result.methods()
    kept = tg.fibertest(CLUMPED, keep_hubs=True, metric="euclidean")
    assert kept.summary["exclude"] == [] and len(kept.rejected) > 1000
    for method in ("paper", "calibrated"):
        assert tg.fibertest(CLUMPED, method, exclude="hubs").tokens.token_id.tolist() == list(range(60, 3060))
    with pytest.raises(ValueError, match="contradict"):
        tg.fibertest(CLUMPED, exclude="hubs", keep_hubs=True)


def test_the_commands_and_compare_give_the_functions_verdicts(tmp_path, capsys):
    island = 4 + 0.01 * shapes.gaussian(40, 64, seed=2).points
    np.save(path := tmp_path / "points.npy", np.vstack([CLUMPED, island]))
    result = tg.fibertest(path)
    assert result.tokens.rejects_manifold[-40:].all()
    assert main(["fibertest", str(path), "--out", str(tmp_path / "out")]) == 0
    pd.testing.assert_frame_equal(tg.load_result(tmp_path / "out").tokens, result.tokens)
    for token in (3, 1000, 3070):
        capsys.readouterr()
        assert main(["explain", str(path), "--id", str(token)]) == 0
        assert {*str(result.explain(token)).splitlines()} <= {*capsys.readouterr().out.splitlines()}
    assert main(["report", str(path), "--out", str(tmp_path / "report.html")]) == 0
    assert f"rejects {len(result.rejected)} point" in " ".join(capsys.readouterr().out.split())
    compared = tg.compare(path, result).tokens
    assert compared.p_manifold_a.tolist() == compared.p_manifold_b.tolist() == result.tokens.p_manifold.tolist()


def test_the_ranks_stop_at_a_tenth_of_the_distinct_points():
    helix = shapes.helix(600, turns=5).points
    for points in (helix, np.vstack([helix, helix])):
        summary = tg.fibertest(points).summary
        assert (summary["ranks"], summary["manifold_tokens"]) == ([10, 60], 0)
    with pytest.warns(UserWarning, match="33% of the points"):
        assert tg.fibertest(helix, ranks=(10, 200)).summary["manifold_tokens"]
    assert tg.fibertest(helix[:270]).summary["ranks"] == [10, 27]
    with pytest.raises(ValueError, match="269 distinct points are too few"):
        tg.fibertest(helix[:269])


@pytest.mark.parametrize("tokens", [None, [6010, 5, 5999]])
def test_equal_rows_count_once_and_share_a_verdict(tokens):
    source = np.append(np.arange(6000), np.random.default_rng(0).integers(0, 6000, 900))
    points = PIN[source]
    points[6000:][points[6000:] == 0] = -0.0
    result = tg.fibertest(points, tokens=tokens)
    clean = tg.fibertest(PIN, tokens=tokens and source[tokens]).tokens.set_index("token_id")
    assert clean.rejects_manifold.any() or tokens
    expected = clean.loc[source[result.tokens.token_id]].drop(columns="token").reset_index(drop=True)
    pd.testing.assert_frame_equal(result.tokens[expected.columns], expected)
    assert result.summary["duplicates"] == 900 and (result.neighbour_ids[:, 0] == result.tokens.token_id).all()


def test_under_the_cosine_metric_a_multiple_is_a_copy():
    points = shapes.gaussian(2000, 4).points
    result = tg.fibertest(np.vstack([points, 3 * points[:100]]), metric="cosine")
    np.testing.assert_array_equal(result.tokens.score[:2000], tg.fibertest(points, metric="cosine").tokens.score)


def test_a_copy_stands_in_for_an_excluded_row():
    result = tg.fibertest(np.vstack([PIN[:1], PIN]), exclude=[0], tokens=[1])
    np.testing.assert_array_equal(result.radii, tg.fibertest(PIN, tokens=[0]).radii)


def test_a_point_that_was_not_judged_is_missing_everywhere(tmp_path):
    grid = 5 + np.pad(np.indices((15, 15)).reshape(2, -1).T, [(0, 0), (0, 1)])
    fresh = tg.fibertest(np.vstack([grid, PIN]))
    result = tg.load_result(fresh.save(tmp_path))
    pd.testing.assert_frame_equal(result.tokens, fresh.tokens)
    pd.testing.assert_frame_equal(result.strata, fresh.strata)
    figures = result.tokens.drop(columns=["token_id", "token", "base_dimension", "in_clump"])
    assert figures[:225].isna().all(axis=None) and figures[225:].notna().all(axis=None)
    assert token_sentences.TIED in result.explain(0).sentences and "rejects" not in str(result.explain(0))
    assert len(result.tokens.query("rejects_manifold")) == len(result.families()) > 0
    assert tg.compare(result, fresh).summary["shared"] == 6000
    assert (
        "of the 6,000 tested" in (page := result.to_html(tmp_path / "a.html").read_text())
        and "225 other tokens" in page
    )


def test_rounding_that_would_hide_a_singularity_is_refused():
    with pytest.raises(ValueError, match="too few digits"):
        tg.fibertest(shapes.pin(8000).points.round(3))


@pytest.fixture(scope="module")
def drowning(tmp_path_factory):
    """A model whose first position is huge, as GPT-2's is, and whose tokenizer puts nothing there."""
    torch.manual_seed(0)
    shape = {"vocab_size": 600, "n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 64, "initializer_range": 0.3}
    network = transformers.GPT2LMHeadModel(transformers.GPT2Config(**shape, bos_token_id=599, eos_token_id=599))
    network.transformer.wpe.weight.data[0] *= 300
    network.save_pretrained(folder := tmp_path_factory.mktemp("drowning"))
    tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture
def notes(tmp_path):
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("cdefgh"), (300, 4))]
    (path := tmp_path / "notes.txt").write_text(" ".join([*words[:150], "Ms Vale owes 48211", *words[150:]]))
    return path


def test_no_hidden_state_stands_out_for_being_at_a_cut(drowning, notes):
    lengths = np.linalg.norm(tg.load(drowning, layer=1, text=notes).points, axis=1)
    assert lengths.max() < 3 * np.median(lengths)


def test_a_probe_begins_with_the_start_token_and_a_run_without_it_still_resumes(drowning, tmp_path):
    def most_alike(run):
        return np.bincount(run.responses[:, 0]).max() / len(run.responses)

    bare, usual = tg.probe(drowning, m=2, prefix="", out=tmp_path), tg.probe(drowning, m=2)
    assert most_alike(bare) > 0.95 and most_alike(usual) < 0.6
    assert (bare.provenance["prefix"], usual.provenance["prefix"]) == ([], [599])
    with pytest.raises(ValueError, match="give prefix=''"):
        tg.probe(drowning, m=2, out=tmp_path)
    assert main(["probe", str(drowning), "--m", "2", "--prefix", "", "--out", str(tmp_path)]) == 0


def all_of(report):
    page = report.read_text("utf-8")
    packed = re.findall(r'application/gzip">([^<]+)<', page)
    return page + "".join(gzip.decompress(base64.b64decode(part)).decode() for part in packed)


def test_a_report_of_hidden_states_holds_no_token_of_the_text_unless_asked(drowning, notes, tmp_path):
    command = ["report", str(drowning), "--layer", "1", "--text", str(notes), "--out", str(out := tmp_path / "a.html")]
    assert main(command) == 0
    assert "Vale" not in (held := all_of(out)) and '"V"' not in held and "position 700" in held
    assert main([*command, "--quote"]) == 0
    assert "Vale owes" in (held := all_of(out)) and '"V"' in held


@pytest.mark.parametrize(("passages", "shown"), [(0, True), (2, True), (400, False)])
def test_a_report_of_a_table_keeps_its_names_but_not_its_sentences(passages, shown, tmp_path):
    labels = [f"Ms Vale owes {row}" if row < passages else f"new york {row}" for row in range(3060)]
    result = tg.fibertest(pd.DataFrame(CLUMPED, labels))  # the first of them are hubs, which the report lists
    held = all_of(result.to_html(tmp_path / "a.html", other=result))
    assert "Vale" not in held and ("new york 700" in held) == shown
    assert ("Vale" in all_of(result.to_html(tmp_path / "a.html", quote=True))) == bool(passages)


def test_a_sentence_without_spaces_is_a_passage_too(tmp_path):
    for label, shown in {"北京": True, "他的检测结果为阳性": False}.items():
        result = tg.fibertest(pd.DataFrame(PIN[:400], [label] * 400))
        assert (json.dumps(label) in all_of(result.to_html(tmp_path / "a.html"))) == shown
