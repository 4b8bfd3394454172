import json

import numpy as np
import pandas as pd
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


def test_a_string_and_a_list_of_texts_are_run_as_a_file_is_and_each_alone(model, tmp_path):
    from_file = tg.layers(model, written(tmp_path, WORDS))
    pd.testing.assert_frame_equal(tg.layers(model, " ".join(WORDS)), from_file)
    halves = [WORDS[:200], WORDS[200:]]
    table = tg.layers(model, [" ".join(halves[0]), "", " ".join(halves[1])])
    points = np.vstack([tg.load(model, layer=3, text=written(tmp_path, half)).points for half in halves])
    assert table.mle[3] == pytest.approx(skdim.id.MLE().fit(points.astype(float), n_neighbors=20).dimension_, rel=1e-6)
    assert table.mle[3] != pytest.approx(from_file.mle[3], rel=1e-3)
    with pytest.raises(FileNotFoundError):
        tg.layers(model, "no such story.txt")


def test_the_plot_the_paragraph_and_the_json_are_of_the_table(model, tmp_path, capsys):
    table = tg.layers(model, text := written(tmp_path, WORDS[:300]), seed=5)
    lines = table.plot().get_lines()
    np.testing.assert_array_equal([line.get_ydata() for line in lines], table[["dimension", "twonn", "mle"]].T)
    assert len(table.plot(x="layer", y="overlap").get_lines()) == 1  # pandas' own
    command = ["layers", str(model), "--text", str(text), "--seed", "5", "--json", "--plot", str(tmp_path / "a.svg")]
    assert main(command) == 0
    printed = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    pd.testing.assert_frame_equal(pd.DataFrame(printed["layers"]), pd.DataFrame(table))
    assert printed["methods"] == table.methods() and str(model.parent) not in table.methods()
    assert "<svg" in (tmp_path / "a.svg").read_text() and main(command) == 1


def test_every_layer_is_taken_before_the_final_norm_and_by_one_distance(tmp_path):
    torch.manual_seed(0)
    network = transformers.GPT2Model(transformers.GPT2Config(vocab_size=600, n_embd=64, n_layer=2, n_head=2))
    with torch.no_grad():
        network.wte.weight *= torch.randn(600, 1).mul(0.7).exp() * 10
        network.h[0].mlp.c_proj.weight *= 1000  # whose outputs have even lengths
        for weight in (*network.h[1].attn.c_proj.parameters(), *network.h[1].mlp.c_proj.parameters()):
            weight.zero_()
        network.ln_f.weight.copy_(torch.randn(64).exp())
    folder = save_tiny_bert(tmp_path / "bert", " ".join(WORDS))
    (folder / "model.safetensors").unlink()
    network.save_pretrained(folder)
    table = tg.layers(folder, text := written(tmp_path, WORDS))
    assert table.overlap[2] == 1 and table.twonn[2] == table.twonn[1]
    alone = [tg.load(folder, layer=layer, text=text) for layer in (0, 1)]
    assert [tg.fibertest(each).summary["metric"] for each in alone] == ["angle", "euclidean"]
    assert table.dimension[1] == pytest.approx(tg.fibertest(alone[1], metric="angle").summary["fiber_median"])


def test_a_skipped_block_leaves_the_state_as_it_was(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 2}
    ends = {"bos_token_id": 599, "eos_token_id": 599, "pad_token_id": 599}
    words = {**sizes, **ends, "vocab_size": 600, "num_hidden_layers": 3, "cross_attention_layers": [1]}
    pictures = {"hidden_size": 16, "intermediate_size": 16, "attention_heads": 2, "vision_output_dim": 32}
    pictures |= {"num_hidden_layers": 2, "num_global_layers": 1, "intermediate_layers_indices": [0], "image_size": 28}
    network = transformers.MllamaModel(transformers.MllamaConfig(vision_config=pictures, text_config=words)).eval()
    network.save_pretrained(tmp_path)
    tokenizer(starts_with_end=True).save_pretrained(tmp_path)
    with torch.no_grad():
        ran = network.language_model(
            torch.tensor([tokenizer(starts_with_end=True)("xyzxy").input_ids]), output_hidden_states=True
        )
    for layer, states in enumerate([*ran.hidden_states[:2], ran.hidden_states[1], ran.last_hidden_state]):
        found = tg.load(tmp_path, layer=layer, text=written(tmp_path, ["xyzxy"])).points
        np.testing.assert_allclose(found, states[0, 1:], atol=1e-5)
