import json
import shutil

import numpy as np
import pytest
import torch
import transformers

import tokengeo as tg


@pytest.mark.parametrize("model", ["tiny_gpt2", "tiny_llama"])
def test_both_embeddings_are_the_models_own_without_padding(model, request):
    folder = request.getfixturevalue(model)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for side, layer in {
        "input": network.get_input_embeddings(),
        "output": network.get_output_embeddings(),
    }.items():
        cloud = tg.load(folder, embedding=side)
        np.testing.assert_array_equal(cloud.points, layer.weight.detach()[:600])
        assert len(set(cloud.labels)) == 600


def test_gpt_neox_names_its_output_differently(tmp_path):
    config = transformers.GPTNeoXConfig(
        vocab_size=50, hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    (network := transformers.GPTNeoXForCausalLM(config)).save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="no tokenizer"):
        cloud = tg.load(tmp_path, embedding="output")
    np.testing.assert_array_equal(cloud.points, network.get_output_embeddings().weight.detach())


def test_a_models_own_code_is_never_run(tiny_gpt2, tmp_path):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "custom")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        json.dumps({"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}})
    )
    with pytest.raises(ValueError, match="own code is never run"):
        tg.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def tiny_bert(tmp_path):
    spellings = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "the", "river", "bank", "##s"]
    transformers.BertTokenizer({token: at for at, token in enumerate(spellings)}).save_pretrained(tmp_path / "bert")
    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.BertForMaskedLM(
        transformers.BertConfig(vocab_size=10, max_position_embeddings=6, **shape)
    ).save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


def test_an_encoders_hidden_states_come_window_by_window(tiny_bert, tmp_path):
    (text := tmp_path / "text.txt").write_text("The river\nbanks a bank", "utf-8-sig", newline="\r\n")
    cloud, network = tg.load(tiny_bert, layer=1, text=text), transformers.AutoModel.from_pretrained(tiny_bert)
    windows = [torch.tensor([ids]) for ids in ([2, 6, 7, 8, 9, 3], [2, 5, 8, 3])]
    expected = [network(window, output_hidden_states=True).hidden_states[1][0, 1:-1] for window in windows]
    np.testing.assert_allclose(cloud.points, torch.cat(expected).detach(), atol=1e-6)
    assert cloud.labels[1] == "The [river] banks a bank"
    with pytest.raises(ValueError, match="from 0 to 2"):
        tg.load(tiny_bert, layer=3, text=text)
    with pytest.raises(ValueError, match="both layer="):
        tg.load(tiny_bert, layer=1)
    with pytest.raises(ValueError, match="cannot be probed"):
        tg.probe(tiny_bert, m=2)


def test_hidden_states_are_tested_as_stored(tiny_llama, tmp_path):
    (text := tmp_path / "text.txt").write_text("".join(np.random.default_rng(0).choice(list("cdefg hij"), 300)))
    summary = tg.fibertest(tiny_llama, layer=-1, text=text).summary
    assert (summary["points"], summary["precision"], summary["layer"]) == (300, "stored", 2)
