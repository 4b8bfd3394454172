"""Models as training, quantising and other makers leave them: the model's own values, or the cause."""

import base64
import glob
import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from safetensors.torch import save_file
from test_architectures import saved
from tiny import tokenizer

import tokengeo as tg

KEY = "model.embed_tokens.weight"


@pytest.fixture(scope="module")
def network(tiny_llama):
    return transformers.AutoModelForCausalLM.from_pretrained(tiny_llama)


@pytest.fixture
def checkpoint(network, tmp_path):
    """The tiny Llama's folder, with these tensors as its weights."""

    def save(tensors):
        network.config.save_pretrained(folder := tmp_path / "model")
        tokenizer(starts_with_end=True).save_pretrained(folder)
        save_file(tensors, folder / "model.safetensors")
        return folder

    return save


@pytest.fixture
def routes(tmp_path):
    (text := tmp_path / "text.txt").write_text("!#$")
    return {
        "embedding": tg.load,
        "states": lambda folder: tg.load(folder, layer=2, text=text),
        "probed": lambda folder: tg.probe(folder, 3, [4], prefix=[9]),
    }


@torch.no_grad()
def assert_is_the_model(routes, folder, network):
    expected = {
        "embedding": network.get_input_embeddings().weight[:600].detach(),
        "states": network.model(torch.tensor([[599, 0, 2, 3]])).last_hidden_state[0, 1:],
        "probed": network(torch.tensor([[9, 4]])).logits[:, -1].softmax(dim=1),
    }
    for name, route in routes.items():
        np.testing.assert_allclose(route(folder).points, expected[name], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "rename",
    [
        "module._orig_mod.{}".format,
        "base_model.model.{}".format,
        lambda key: key.replace("layers.1.", "layers.1._orig_mod."),
        lambda key: (
            "_fsdp_wrapped_module."
            + key.replace("layers.1.", "layers.1._fsdp_wrapped_module._checkpoint_wrapped_module.")
        ),
    ],
)
def test_a_wrappers_prefix_is_passed_over(network, checkpoint, routes, rename):
    folder = checkpoint({rename(key): tensor for key, tensor in network.state_dict().items()})
    assert_is_the_model(routes, folder, network)


def test_an_unknown_prefix_is_named(network, checkpoint, routes):
    folder = checkpoint({f"student.{key}": tensor for key, tensor in network.state_dict().items()})
    for route in (routes["embedding"], routes["probed"]):
        with pytest.raises(ValueError, match="prefix"):
            route(folder)


@pytest.mark.parametrize(
    ("base", "trained"),
    [("base_layer.weight", "lora_embedding_A.default"), ("original_module.weight", "modules_to_save.default.weight")],
)
def test_a_tied_head_never_stands_in_for_an_adapted_embedding(network, checkpoint, routes, base, trained):
    """The keys are those of a peft model's whole `state_dict`."""
    tensors = network.state_dict()
    weight = tensors.pop(KEY)
    tensors |= {KEY.replace("weight", base): weight, KEY.replace("weight", trained): weight + 1}
    folder = checkpoint({f"base_model.model.{key}": tensor for key, tensor in tensors.items()})
    transformers.AutoConfig.from_pretrained(folder, tie_word_embeddings=True).save_pretrained(folder)
    for route in routes.values():
        with pytest.raises(ValueError, match="holds an adapter"):
            route(folder)


def test_the_line_in_a_refusal_joins_shards_that_have_no_index(tiny_llama, network, routes, tmp_path, monkeypatch):
    folder = shutil.copytree(tiny_llama, tmp_path / "model", ignore=shutil.ignore_patterns("*.index.json"))
    for route in routes.values():
        with pytest.raises(OSError, match="no index") as refusal:
            route(folder)
    monkeypatch.chdir(folder)
    exec(str(refusal.value).partition("folder: ")[2], {"safetensors": safetensors, "glob": glob})
    assert_is_the_model(routes, folder, network)


@pytest.mark.parametrize("settings_stay", [False, True])
def test_the_line_in_a_refusal_adds_a_tokenizer(tiny_gpt2, routes, tmp_path, settings_stay):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    if settings_stay:
        (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "GPT2Tokenizer"}')
    with pytest.warns(UserWarning, match="no tokenizer"):
        np.testing.assert_array_equal(tg.load(folder).points, tg.load(tiny_gpt2).points)
    with pytest.raises(OSError, match="no tokenizer") as refusal:
        routes["probed"](folder)
    names = {"AutoTokenizer": transformers.AutoTokenizer, "base_model": tiny_gpt2, "folder": folder}
    exec(str(refusal.value).rpartition(": ")[2], names)
    assert tg.load(folder).labels == tg.load(tiny_gpt2).labels


@pytest.mark.parametrize(
    ("key", "kind", "beside", "cause"),
    [
        (KEY, torch.int8, "weight_scale", "quantised"),
        (KEY, torch.float8_e4m3fn, "weight_scale_inv", "quantised"),
        ("model.layers.1.mlp.up_proj.weight", torch.int8, "SCB", "quantised"),
        (KEY, torch.float32, "lora_A", "adapter"),
    ],
)
def test_a_weight_is_never_used_without_what_lies_beside_it(network, checkpoint, routes, key, kind, beside, cause):
    weight = network.state_dict()[key]
    layer = {key: (50 * weight).to(kind), key.replace("weight", beside): torch.full((len(weight), 1), 0.02)}
    folder = checkpoint(network.state_dict() | layer)
    if key != KEY:
        np.testing.assert_array_equal(routes.pop("embedding")(folder).points, network.state_dict()[KEY][:600])
    for route in routes.values():
        with pytest.raises(ValueError, match=cause):
            route(folder)


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        (("weight", "weight_scale"), torch.int8),
        (("vectors", "scales"), torch.int8),
        (("w._data", "w._scale"), torch.int8),
        (("w.qweight", "w.scales"), torch.int32),
    ],
)
def test_codes_in_a_file_of_arrays_are_refused_and_only_beside_scales(tmp_path, names, kind):
    codes = torch.arange(40, dtype=kind).reshape(10, 4)
    save_file(dict(zip(names, [codes, torch.rand(10)])), path := tmp_path / "a.safetensors")
    with pytest.raises(ValueError, match="quantised"):
        tg.load(path)
    save_file({"pixels": codes, "year": torch.rand(10)}, path := tmp_path / "b.safetensors")
    assert tg.load(path).points.tolist() == codes.tolist()


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_codes_in_memory():
    rows = torch.arange(40.0).reshape(10, 4) / 4
    assert tg.load(torch.quantize_per_tensor(rows, 0.25, 3, torch.qint8)).points.tolist() == rows.tolist()
    layer = torch.nn.Embedding.from_pretrained(rows.to(torch.float8_e4m3fn))
    layer.weight_scale = torch.nn.Buffer(torch.rand(10, 1))
    with pytest.raises(ValueError, match="quantised"):
        tg.load(layer)


class Adapted(torch.nn.Module):
    """A layer under a LoRA of rank 2, laid out as peft does it."""

    def __init__(self, base):
        super().__init__()
        self.base_layer = base
        self.lora_A = torch.nn.Parameter(torch.randn(len(base.weight), 2))
        self.lora_B = torch.nn.Parameter(torch.randn(2, base.weight.shape[1]))
        self.dropout = torch.nn.Dropout(0.5)

    @property
    def weight(self):
        return self.base_layer.weight

    def forward(self, given):
        update = self.lora_A @ self.lora_B
        if given.is_floating_point():
            return self.base_layer(given) + self.dropout(given) @ update.T
        return self.base_layer(given) + update[given] * getattr(self.base_layer, "embed_scale", 1)


@pytest.mark.parametrize("name", ["Gemma2ForCausalLM", "PhiForCausalLM"])  # a scaled look-up; a head with a bias
def test_a_live_lora_counts_as_if_it_were_merged(name, tmp_path):
    model = saved(name, tmp_path)
    for side in ("input", "output"):
        layer = Adapted(getattr(model, f"get_{side}_embeddings")())
        getattr(model, f"set_{side}_embeddings")(layer)
        merged = (layer.weight + layer.lora_A @ layer.lora_B).detach()
        np.testing.assert_allclose(tg.load(model, embedding=side).points, merged, atol=1e-5)
        assert layer.training


def test_mistrals_own_tokenizer_file(tmp_path):
    model = saved("MistralForCausalLM", tmp_path)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    pieces = [bytes([byte]) for byte in range(256)] + [b" a", *(b"z%c" % byte for byte in range(65, 123))]
    tekken = {
        "config": {"pattern": r" ?\w+|\W", "default_vocab_size": 304, "default_num_special_tokens": 10},
        "vocab": [{"rank": at, "token_bytes": base64.b64encode(piece).decode()} for at, piece in enumerate(pieces)],
        "special_tokens": [{"rank": at, "token_str": text} for at, text in enumerate(["<unk>", "<s>", "</s>"])],
    }
    (tmp_path / "tekken.json").write_text(json.dumps(tekken))
    assert tg.load(tmp_path).rows_of(["<s>", "b", " a", "zA"]).tolist() == [1, 10 + ord("b"), 266, 267]
    with torch.no_grad():
        expected = model(torch.tensor([[1, 266, 267]])).logits[:, -1].softmax(dim=1)
    np.testing.assert_allclose(tg.probe(tmp_path, 3, ["zA"], prefix=" a").points, expected, rtol=1e-3)
