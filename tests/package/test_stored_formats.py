"""Files written by each released format version. They must open in every later release, so never edit them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tokengeo as tg

STORED = Path(__file__).parents[1] / "stored"


def test_a_result_of_format_1():
    result = tg.load_result(STORED / "result-1")
    assert result.tokens.token.tolist() == ["=1+1", "null", "'s"]
    assert result.tokens.p_manifold.tolist() == result.strata.groupby("token_id").p_adjusted.min().tolist()
    assert (result.summary["ranks"], result.summary["points"]) == ([10, 200], 300)


def test_a_probe_run_of_format_1():
    probed = tg.load_probe(STORED / "probe-1")
    assert (probed.token_ids.tolist(), probed.labels) == ([262, 3], ["Ġthe", "$"])
    assert (probed.points.shape, probed.responses.shape, len(probed.texts)) == ((2, 6), (2, 2), 2)
    assert (np.diff(probed.points.reshape(2, 2, 3)) < 0).all()
    assert probed.provenance["model"] == "openai-community/gpt2"


def test_a_result_of_format_1_is_saved_again_whole(tmp_path):
    old = tg.load_result(STORED / "result-1")
    for new in (tg.load_result(old.save(tmp_path)), tg.load_result(STORED / "result-2")):
        assert new.summary == old.summary and new.tokens.equals(old.tokens) and new.strata.equals(old.strata)


def test_a_probe_run_of_format_2():
    old, new = (tg.load_probe(STORED / name) for name in ("probe-1", "probe-2"))
    np.testing.assert_allclose(new.points, old.points, rtol=1e-4)
    assert (new.labels, new.texts, new.provenance) == (old.labels, old.texts, old.provenance)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("result-1/strata.csv", tg.load_result),
        ("result-1/tokens.csv", tg.load_result),
        ("probe-1/points.npy", tg.load_probe),
    ],
)
@pytest.mark.parametrize("cut", [3, 6, 20])
def test_format_1_has_no_checksums_but_a_cut_is_named(tmp_path, name, read, cut):
    path = shutil.copytree(STORED, tmp_path / "stored") / name
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(ValueError, match=path.name):
        read(path.parent)


def test_a_result_of_format_3():
    result = tg.load_result(STORED / "result-3")
    assert result.tokens.token.tolist() == ["=1+1", "null", "'s"] and result.tokens.score.notna().all()
    about = result.explain("null")
    assert about.neighbours["rank"].tolist() == list(range(1, 30)) and about.neighbours.radius.is_monotonic_increasing
    assert "again" not in str(about) and "excluded" in str(result.explain("point 7"))


def test_a_result_of_format_4():
    result = tg.load_result(STORED / "result-4")
    assert result.tokens.token.tolist() == ["=1+1", "null", "on a grid", "a copy"]
    assert result.tokens.rejects_manifold.tolist() == [False, False, pd.NA, False]
    assert result.tokens.score[3] == result.tokens.score[0] and result.summary["duplicates"] == 1
    assert "no verdict" in str(result.explain("on a grid"))


def test_a_result_of_format_5():
    result = tg.load_result(STORED / "result-5")
    assert result.tokens.token.tolist() == ["=1+1", "null", "at the centre"]
    assert result.tokens.in_clump.tolist() == [True, False, True] and result.tokens.score.isna().tolist() == [0, 0, 1]
    assert (result.summary["metric"], result.summary["at_centre"]) == ("angle", [299])
    assert result.explain("null").neighbours.hub.tolist() == [False] * 26
