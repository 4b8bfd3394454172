import os

import gguf
import numpy as np
import pytest

import tokengeo as tg

INPUT, OUTPUT = np.random.default_rng(0).normal(size=(2, 8, 64)).astype(np.float32)
TOKENS = ["<s>", "▁the", "null", "naïve", b"\xd0", "[PAD1]", "[PAD6]", "[PAD7]"]


def write(path, tensors, kind="F32", tokens=TOKENS, tokenizer="llama", **settings):
    writer, kind = gguf.GGUFWriter(path, "llama"), gguf.GGMLQuantizationType[kind]
    writer.add_token_list([token if isinstance(token, bytes) else token.encode() for token in tokens])
    writer.add_tokenizer_model(tokenizer)
    for name, value in settings.items():
        writer.add_uint16(name.replace("_", "."), value)
    for name, values in tensors.items():
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(("kind", "error"), [("F32", 0), ("F16", 0.002), ("BF16", 0.02), ("Q8_0", 0.02), ("Q4_0", 0.5)])
def test_both_embeddings_with_their_tokens_and_no_padding(tmp_path, kind, error):
    path = write(tmp_path / "sha256-0a1b", {"token_embd": INPUT, "output": OUTPUT}, kind)  # as Ollama names it
    for side, expected in {"input": INPUT, "output": OUTPUT}.items():
        cloud = tg.load(path, embedding=side)
        np.testing.assert_allclose(cloud.points, expected[:6], rtol=0, atol=error)
        assert cloud.labels == ["<s>", "▁the", "null", "naïve", "\\xd0", "[PAD1]"]
        assert (cloud.provenance["quantisation"], cloud.provenance["kind"]) == (kind, f"{side} embedding")


def test_a_missing_head_is_tied_unless_it_may_be_in_another_part(tmp_path):
    tied = write(tmp_path / "tied.gguf", {"token_embd": INPUT})
    np.testing.assert_array_equal(tg.load(tied, embedding="output").points, INPUT[:6])
    part = write(tmp_path / "a-00001-of-00002.gguf", {"token_embd": INPUT}, split_count=2)
    np.testing.assert_array_equal(tg.load(part).points, INPUT[:6])
    with pytest.raises(ValueError, match="llama-gguf-split --merge"):
        tg.load(part, embedding="output")


@pytest.mark.parametrize("share", [0, 0.01, 0.05, 0.9])
def test_a_truncated_file_is_refused(tmp_path, share):
    path = write(tmp_path / "a.gguf", {"token_embd": INPUT})
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(ValueError, match="a.gguf.*(truncated|Download it again)"):
        tg.load(path)


def test_berts_words_are_not_taken_for_its_pieces(tmp_path):
    path = write(tmp_path / "a.gguf", {"token_embd": INPUT}, tokens=["[CLS]", "bank", "▁bank"], tokenizer="bert")
    cloud = tg.load(path)
    assert cloud.labels == ["[CLS]", "##bank", "bank"] and cloud.vocabulary.id_of("bank") == 2
