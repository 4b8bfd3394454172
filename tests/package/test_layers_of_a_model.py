import numpy as np
import pytest
import skdim
import torch
import transformers
from scipy.spatial.distance import cdist
from tiny import save_tiny_bert, tokenizer

import tokengeo as tg
from tokengeo.cli import main

WORDS = [f"w{at}" for at in range(400)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("bert"), " ".join(WORDS))


def written(tmp_path, words):
    (path := tmp_path / "story.txt").write_text(" ".join(words))
    return path


def test_each_row_agrees_with_one_layers_states_and_with_scikit_dimension(model, tmp_path):
    text = written(tmp_path, WORDS)
    table = tg.layers(model, text)
    assert table.layer.tolist() == list(range(13)) and np.isnan(table.overlap[0])
    for layer in (1, 12):
        earlier, points = (tg.load(model, layer=each, text=text).points.astype(float) for each in (layer - 1, layer))
        row = table.iloc[layer]
        assert row.dimension == pytest.approx(tg.fibertest(points).summary["fiber_median"])
        assert row.twonn == pytest.approx(skdim.id.TwoNN().fit(points).dimension_, rel=1e-6)
        assert row.mle == pytest.approx(skdim.id.MLE().fit(points, n_neighbors=20).dimension_, rel=1e-6)
        nearest = [cdist(each, each).argsort(axis=1)[:, 1:11] for each in (earlier, points)]
        assert row.overlap == pytest.approx(np.mean([len({*a} & {*b}) / 10 for a, b in zip(*nearest)]))


def test_repeats_of_one_token_do_not_decide_the_result(model, tmp_path):
    plain = tg.layers(model, written(tmp_path, WORDS))
    text = written(tmp_path, [each for word in WORDS for each in (word, "w0", "w0")])
    repeated = tg.layers(model, text)
    assert (repeated.tokens == 400).all()
    np.testing.assert_allclose(repeated.mle, plain.mle, rtol=0.1)
    every_occurrence = tg.load(model, layer=6, text=text).points
    assert skdim.id.MLE().fit(every_occurrence).dimension_ != pytest.approx(plain.mle[6], rel=0.1)


def test_the_command_prints_the_table_and_refuses_a_short_text(model, tmp_path, capsys):
    assert main(["layers", str(model), "--text", str(written(tmp_path, WORDS[:269] * 2))]) == 1
    assert "269 distinct tokens" in capsys.readouterr().err
    assert main(["layers", str(model), "--text", str(text := written(tmp_path, WORDS[:300]))]) == 0
    printed = [float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[1:14]]
    np.testing.assert_allclose(printed, tg.layers(model, text).dimension, atol=0.051)


def test_mambas_layers_count_from_its_embedding(tmp_path):
    config = transformers.MambaConfig(vocab_size=600, hidden_size=16, num_hidden_layers=2, state_size=4)
    network = transformers.MambaModel(config).eval()
    network.save_pretrained(tmp_path)
    tokenizer(starts_with_end=True).save_pretrained(tmp_path)
    ids = torch.tensor([tokenizer(starts_with_end=True)("xyzxy").input_ids])
    with torch.no_grad():
        first = network.embeddings(ids)
        expected = [first, network.layers[0](first), network(ids).last_hidden_state]
    for layer, states in enumerate(expected):
        found = tg.load(tmp_path, layer=layer, text=written(tmp_path, ["xyzxy"])).points
        np.testing.assert_allclose(found, states[0, 1:], atol=1e-5)
