"""Files written by each released format version. They must open in every later release, so never edit them."""

from pathlib import Path

import numpy as np

import tokengeo as tg

STORED = Path(__file__).with_name("stored")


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
