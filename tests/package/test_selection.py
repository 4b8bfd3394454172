"""Tokens by text or id."""

import numpy as np
import pytest

import tokengeo as tg
from tokengeo import shapes
from tokengeo.data.cloud import new_cloud
from tokengeo.data.vocabulary import Vocabulary

SPHERE = shapes.sphere(1500, 200).points


def test_a_clump_of_zeros_does_not_stop_the_cosine_metric():
    points = np.vstack([np.zeros((20, 201)), SPHERE])
    assert tg.fibertest(points, metric="cosine").tokens.score.isna().tolist() == [True] * 20 + [False] * 1500


@pytest.mark.parametrize("dropped", [range(3), range(0, 900, 3)])
def test_a_result_names_the_token_at_each_radius(dropped):
    cloud = tg.load(SPHERE).select(range(100, 1400))
    result = tg.fibertest(cloud, exclude=[100 + at for at in dropped], tokens=[104, 1300])
    distances = np.linalg.norm(SPHERE[result.neighbour_ids] - SPHERE[[104, 1300], None], axis=2)
    np.testing.assert_allclose(distances, result.radii, atol=1e-12)
    assert not np.isin(result.neighbour_ids, result.summary["exclude"]).any()


def test_tokens_are_named_by_text_spelling_or_id(tiny_gpt2):
    cloud = tg.load(tiny_gpt2)
    the, cent, byte = (cloud.labels.index(label) for label in ("Ġthe", "Â¢", "¢"))
    assert cloud.rows_of([" the", "Ġthe", "␣the", "Â¢", byte]).tolist() == [the, the, the, cent, byte]
    assert cloud.select([the, 3]).rows_of(" the").tolist() == [0]
    assert tg.fibertest(cloud, tokens=[" the", 13], exclude="$$").tokens.token_id.tolist() == [13, the]
    assert tg.probe(tiny_gpt2, tokens=[" the", 13], m=1).token_ids.tolist() == [the, 13]
    with pytest.raises(ValueError, match="No token here is 'The'. Did you mean ' the'"):
        tg.fibertest(cloud, tokens=["The"])


def test_in_berts_vocabulary_a_bare_word_is_the_word():
    words = Vocabulary(["[CLS]", "##bank", "bank"])
    assert [words.rows_of(name).tolist() for name in ("bank", " bank", "##bank")] == [[2], [2], [1]]


def test_a_label_names_all_its_points_and_hubs_in_a_list_is_a_label():
    cloud = new_cloud(SPHERE, ["hubs", "cat", "dog"] * 500)
    result = tg.fibertest(cloud, tokens="cat", exclude=["hubs"])
    assert (len(result.tokens), result.summary["points"]) == (500, 1000)
    with pytest.raises(ValueError, match="500 points are named 'cat'. Give one of their ids: 1, 4,"):
        result.trace("cat")


def test_a_token_that_is_asked_for_and_excluded_is_named():
    with pytest.warns(UserWarning, match=r"also left out.*'7' \(id 7\)"):
        assert tg.fibertest(SPHERE, tokens=[7, 8], exclude=[7]).tokens.token_id.tolist() == [8]
    with pytest.raises(ValueError, match=r"without '7' \(id 7\)"):
        tg.fibertest(SPHERE, tokens=[7], exclude=[7])


def test_a_probe_run_keeps_its_seed(tiny_gpt2):
    probed = tg.probe(tiny_gpt2, tokens=range(60), m=4, repeats=300, seed=7)
    for sample, expected in [(None, (7, None)), (5, (7, 2))]:
        summary = tg.fibertest(probed, ranks=(2, 50), sample=sample, seed=2).summary
        assert (summary["seed"], summary["sample_seed"]) == expected


def test_hidden_states_keep_their_token_position_and_context(tiny_gpt2, tmp_path, monkeypatch):
    (text := tmp_path / "text.txt").write_text("x marks the spot, and y marks none. " * 8)
    options = {"layer": 1, "text": text}
    table = tg.fibertest(tiny_gpt2, ranks=(5, 25), tokens="y", **options).tokens
    assert table.bare_token.tolist() == ["y"] * 8 and table.position.tolist() == list(range(22, 288, 36))
    assert table.context.str.contains("and [y] marks", regex=False).all()
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(ValueError, match="torch sees no GPU"):
        tg.hubs(tiny_gpt2, device="cuda", **options)
