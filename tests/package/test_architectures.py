"""Tiny random models of many architectures, against what transformers itself loads and computes."""

import numpy as np
import pytest
import torch
import transformers
from tiny import tokenizer
from transformers.models.auto import modeling_auto

import tokengeo as tg
from tokengeo.sources.models.networks import continues_text

# Each configuration takes those of these settings that it has.
SMALL = {
    **dict.fromkeys(["vocab_size", "vocab_size_per_layer_input"], 304),
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "word_embed_proj_dim", "out_hidden_size"], 32),
    **dict.fromkeys(["intermediate_size", "moe_intermediate_size", "intermediate_size_mlp", "ffn_dim", "d_ff"], 16),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "n_layer", "encoder_layers", "decoder_layers", "depth"], 2),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "num_heads", "n_head", "num_experts_per_tok"], 2),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads", "attn_layer_period"], 2),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts", "mamba_n_heads"], 4),
    **dict.fromkeys(["head_dim", "qk_rope_head_dim", "qk_nope_head_dim", "v_head_dim", "mamba_d_head"], 16),
    **dict.fromkeys(["kv_lora_rank", "q_lora_rank", "rotary_dim", "mamba_d_state", "mamba_chunk_size"], 8),
    **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim", "hidden_size_per_layer_input"], 8),
    **dict.fromkeys(["n_group", "topk_group", "attn_layer_offset", "bos_token_id", "eos_token_id"], 1),
    **dict.fromkeys(["pad_token_id", "num_kv_shared_layers"], 0),
    "max_position_embeddings": 128,
    "mamba_d_ssm": 64,
    "initializer_range": 0.3,
}
SPECIAL = {
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"]},
    "qwen2_5_vl_text": {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}},
}
DECODERS = [
    *("bloom", "cohere2", "deepseek_v3", "falcon", "falcon_h1", "gemma2", "gemma3", "gemma3n_text", "gemma4_text"),
    *("glm4", "gpt_neox", "gpt_oss", "granite", "jamba", "lfm2", "llama4_text", "mamba", "mistral", "mixtral"),
    *("olmo3", "opt", "phi3", "qwen2", "qwen3_5_text", "qwen3_moe", "smollm3"),
]
SEEING = {
    "llava": "LlavaForConditionalGeneration",
    "qwen2_5_vl": "Qwen2_5_VLForConditionalGeneration",
    "mistral3": "Mistral3ForConditionalGeneration",
}
OTHERS = {
    "bart": "BartForConditionalGeneration",
    "mt5": "MT5ForConditionalGeneration",
    "modernbert": "ModernBertForMaskedLM",
    "roberta": "RobertaForMaskedLM",
}
CLASSES = {name: modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES[name] for name in DECODERS} | SEEING | OTHERS


def small(config_class):
    default = config_class()
    settings = {name: value for name, value in SMALL.items() if name in default.to_dict()}
    parts = {name: small(type(part)) for name in config_class.sub_configs if (part := getattr(default, name, None))}
    return config_class(**settings | parts | SPECIAL.get(config_class.model_type, {}))


def saved(class_name, folder):
    """The model as transformers loads it again."""
    torch.manual_seed(0)
    model_class = getattr(transformers, class_name)
    network = model_class(small(model_class.config_class))
    for weight in network.parameters():
        if not weight.any():  # a gate that starts at zero would hide what lies behind it
            torch.nn.init.normal_(weight, std=0.3)
    network.save_pretrained(folder)
    tokenizer(304).save_pretrained(folder)
    return model_class.from_pretrained(folder)


@torch.no_grad()
def greedy_top_three(network, prompts, m):
    """With ids, and with no cache."""
    ids, found = torch.tensor(prompts), []
    for _ in range(m):
        top = network(input_ids=ids, use_cache=False).logits[:, -1].softmax(dim=1).topk(3)
        ids = torch.hstack([ids, top.indices[:, :1]])
        found.append(top.values)
    return torch.hstack(found).numpy()


@pytest.mark.parametrize("name", CLASSES)
def test_embeddings_and_probing_agree_with_transformers(name, tmp_path):
    network = saved(CLASSES[name], tmp_path)
    for side in ("input", "output"):
        expected = getattr(network, f"get_{side}_embeddings")().weight.detach()
        np.testing.assert_array_equal(tg.load(tmp_path, embedding=side).points, expected)
    if name not in OTHERS:
        probed = tg.probe(tmp_path, tokens=[7, 40, 200], m=3, prefix=[5, 9])
        expected = greedy_top_three(network, [[5, 9, token] for token in (7, 40, 200)], 3)
        np.testing.assert_allclose(probed.points, expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["falcon_h1", "gemma3n_text", "gemma4_text"])
def test_a_model_that_needs_ids_is_never_fed_vectors(name, tmp_path):
    saved(CLASSES[name], tmp_path)
    if name == "falcon_h1":  # as in the released models; by default it is 1
        transformers.AutoConfig.from_pretrained(tmp_path, embedding_multiplier=5.0).save_pretrained(tmp_path)
    expected = greedy_top_three(transformers.AutoModelForCausalLM.from_pretrained(tmp_path), [[7]], 2)
    np.testing.assert_allclose(tg.probe(tmp_path, tokens=[7], m=2, prefix=[]).points, expected, rtol=1e-3)
    with pytest.raises(ValueError, match="needs token ids"):
        tg.probe(tmp_path, tokens=[7], m=2, feedback="expected")


def test_the_copy_check_takes_a_model_that_also_sees(tmp_path):
    saved(SEEING["qwen2_5_vl"], tmp_path)
    with pytest.raises(ValueError, match="fails to copy"):  # having run it: its weights are random
        tg.undertrained(tmp_path, check=True)


@pytest.mark.parametrize("name", ["PaliGemmaConfig", "Blip2Config", "CLIPConfig"])
def test_a_model_that_sees_but_does_not_continue_a_text_is_refused(name, tmp_path):
    getattr(transformers, name)().save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    assert not continues_text(transformers.AutoConfig.from_pretrained(tmp_path))
    with pytest.raises(ValueError, match="encoder.*image"):
        tg.probe(tmp_path, tokens=[7], m=1)


def test_clip_gives_its_text_tower(tmp_path):
    tower = saved("CLIPModel", tmp_path).text_model
    np.testing.assert_array_equal(tg.load(tmp_path).points, tower.embeddings.token_embedding.weight.detach())
    (text := tmp_path / "text.txt").write_text("!#$")
    start = tower.config.bos_token_id
    states = tower(torch.tensor([[start, 0, 2, 3]]), output_hidden_states=True).hidden_states[1][0, 1:]
    np.testing.assert_allclose(tg.load(tmp_path, layer=1, text=text).points, states.detach(), atol=1e-6)
    with pytest.raises(ValueError, match="no output embedding"):
        tg.load(tmp_path, embedding="output")


def test_a_model_without_tokens_is_refused(tmp_path):
    saved("ViTModel", tmp_path)
    with pytest.raises(ValueError, match="no input embedding of tokens"):
        tg.load(tmp_path)
    with pytest.raises(ValueError, match="no language model"):
        tg.probe(tmp_path)
