"""Algorithm 1 by counting, through servers."""

import json
import shutil
import signal
import string
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from llama_server import llama_server
from mock_servers import END, KEY, VLLM, SGLang, TextOnly, VLLMWithoutIds, mocked
from scipy import stats
from tiny import tokenizer

import tokengeo as tg
from tokengeo.sources.servers import llama

LETTERS = tokenizer().convert_tokens_to_ids(list(string.ascii_lowercase[2:] + string.ascii_uppercase))
STRAY = 100  # a lone continuation byte, at which llama-server answers with an error
LEAD = 160  # the first byte of a character, for which llama-server gives no log-probabilities
WRITTEN = [*LETTERS, STRAY, LEAD, END]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TOKENGEO_API_KEY", KEY)


@pytest.fixture(scope="module")
def model(tiny_gpt2, tmp_path_factory):
    """It writes only 50 letters, the end of text, and two bytes that are no characters."""
    folder, network = tmp_path_factory.mktemp("text") / "model", transformers.GPT2LMHeadModel.from_pretrained(tiny_gpt2)
    with torch.no_grad():
        network.transformer.ln_f.weight *= 0.6
        network.transformer.ln_f.weight[0], network.transformer.ln_f.bias[0] = 0, 30
        network.lm_head.weight[:, 0] = -1
        network.lm_head.weight[WRITTEN, 0], network.lm_head.weight[END, 0] = 0, 0.07
    network.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def url(model, program, tmp_path_factory):
    with llama_server(program("llama-server"), model, tmp_path_factory.mktemp("server"), KEY) as url:
        yield url


def agrees(frequencies, probabilities, repeats):
    """No token that the model never writes, and a χ² test in which the rare tokens are one outcome with the last."""
    order = np.argsort(-probabilities)
    outcomes = np.arange((probabilities * repeats > 5).sum())
    counts, shares = (np.add.reduceat(each[order].astype(float), outcomes) for each in (frequencies, probabilities))
    test = stats.chisquare(np.rint(repeats * counts), repeats * shares / shares.sum())
    return test.pvalue > 1e-3 and not frequencies[probabilities < 1e-9].any()


def test_llama_servers_counts_agree_with_the_local_probabilities(model, url, capsys, monkeypatch):
    monkeypatch.setattr(llama, "FIRST_LISTED", 2)  # so that draws fall beyond it, and beyond the next
    ids, repeats = [LETTERS[0], LEAD], 20_000
    served = tg.probe(model, 3, ids, repeats=repeats, server=url).points
    assert "40,000 tokens" in capsys.readouterr().err
    exact = tg.probe(model, 3, ids).points
    assert agrees(served[0], exact[0], repeats) and agrees(served[1], exact[1], repeats)
    assert served[:, [STRAY, LEAD, END]].all()
    # Another token's distribution fails, and so does this one at llama.cpp's default temperature.
    for wrong in (exact[1], exact[0] ** 1.25 / (exact[0] ** 1.25).sum()):
        assert not agrees(served[0], wrong, repeats)


def test_a_response_goes_on_past_the_end_of_text_as_a_local_one_does(model, url):
    settings = {"option": 3, "tokens": LETTERS[:1], "m": 3}
    served = tg.probe(model, **settings, repeats=800, server=url).points.reshape(3, -1)
    local = tg.probe(model, **settings, repeats=40_000).points.reshape(3, -1)
    assert local[:2, END].sum() > 0.1  # which would pile up at the last position if a response stopped there
    np.testing.assert_allclose(served[2], local[2], atol=0.05)


@pytest.mark.slow
def test_a_killed_run_resumes_with_the_same_samples(model, url, tmp_path):
    settings = {"tokens": range(64, 84), "m": 2, "repeats": 32, "batch_size": 32, "server": url}
    command = [
        sys.executable,
        "-c",
        f"import tokengeo as tg; tg.probe({str(model)!r}, out={str(tmp_path)!r}, **{settings})",
    ]

    def done():
        return json.loads(path.read_text())["done"] if (path := tmp_path / "probe.json").exists() else 0

    with subprocess.Popen(command) as process:
        while done() < 2 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert 2 <= done() < 20
    resumed, whole = tg.probe(model, out=tmp_path, **settings), tg.probe(model, **settings)
    assert (resumed.responses == whole.responses).mean() > 0.9 and abs(resumed.points - whole.points).mean() < 0.003


class Chain:
    """A network that writes only these tokens, by the last one alone. So its distributions are a matrix's powers."""

    def __init__(self, tokens, size=600):
        self.steps = np.zeros((size, size))
        self.steps[:, tokens] = np.random.default_rng(0).dirichlet([2] * len(tokens), size)
        self.logits = torch.tensor(self.steps).log()

    def __call__(self, ids):
        return SimpleNamespace(logits=self.logits[ids])


def ids_of(*spellings):
    return tokenizer().convert_tokens_to_ids(list(spellings))


# Cut again, "a" and "b" would be "ab", and "aa" two tokens.
AWKWARD = ids_of("a", "b", "ab", "aa", "Ġthe", "'", "Â¢")
SECOND_END = 0


@pytest.fixture
def count(tmp_path):
    def probe(server, **changes):
        settings = {"tokens": [4], "m": 2, "repeats": 8, "server": server.url, "out": tmp_path / "run"}
        return tg.probe(server.name, 3, **settings | changes)

    return probe


@pytest.mark.parametrize(
    ("handler", "writes", "ends"),
    [
        (VLLM, [*AWKWARD, STRAY, LEAD, END, SECOND_END], [END, SECOND_END]),
        (VLLMWithoutIds, [*AWKWARD, STRAY, LEAD, END, SECOND_END], [SECOND_END]),
        (SGLang, [*AWKWARD, STRAY, END], []),
        (TextOnly, [*AWKWARD, END], [END]),
    ],
)
def test_each_token_is_counted_as_itself_in_independent_samples(tiny_gpt2, count, handler, writes, ends):
    chain, repeats = Chain(writes), 250
    with mocked(handler, str(tiny_gpt2), chain, ends=ends) as server:
        first, second = count(server, repeats=repeats).points.reshape(2, -1)
    assert agrees(first, chain.steps[4], repeats) and agrees(second, chain.steps[4] @ chain.steps, repeats)
    if handler is VLLM:
        assert len(server.requests) < repeats / 4  # whole responses, and many to a request


def test_a_text_is_read_as_a_continuation_and_not_as_a_spare_byte(count, tmp_path):
    pieces = ["<unk>", "</s>", "▁", "<0x78>", "x", "▁x"]
    core = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0))
    core.pre_tokenizer, core.decoder = tokenizers.pre_tokenizers.Metaspace(), tokenizers.decoders.Metaspace()
    words = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>")
    words.save_pretrained(tmp_path)
    transformers.GPT2Config(vocab_size=6, bos_token_id=1, eos_token_id=1).save_pretrained(tmp_path)
    chain = Chain([1, 2, 4, 5], size=6)
    with mocked(TextOnly, str(tmp_path), chain, words=words, ends=[1]) as server:
        assert agrees(count(server, m=1, repeats=200).points[0], chain.steps[4], 200)
        server.network = Chain([2], size=6)
        with pytest.raises(ValueError, match="other weights"):
            count(server, m=1, repeats=200)


@pytest.mark.parametrize(
    ("token", "ends"),
    [(STRAY, [END]), (END, []), (SECOND_END, [END, SECOND_END])],
    ids=["a part of a character", "a special token", "one of two ends"],
)
def test_a_text_that_does_not_tell_its_token_is_refused(tiny_gpt2, count, tmp_path, token, ends):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "model")
    transformers.GenerationConfig(eos_token_id=ends or END).save_pretrained(folder)
    with (
        mocked(TextOnly, str(folder), Chain([*AWKWARD[:3], token]), ends=ends) as server,
        pytest.raises(ValueError, match="gives ids"),
    ):
        count(server, repeats=64)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"finish_reason": "abort"}, "broke off"),
        ({"finish_reason": "content_filter"}, "broke off"),
        ({"finish_reason": None}, "broke off"),
        ({"token_ids": [600]}, "same model"),
    ],
)
def test_one_bad_sample_stops_the_run_with_nothing_counted(tiny_gpt2, count, tmp_path, change, message):
    with mocked(VLLM, str(tiny_gpt2), Chain(AWKWARD)) as server:
        server.spoil = lambda choices: [choices[0] | change, *choices[1:]]
        with pytest.raises(ValueError, match=message):
            count(server)
    assert json.loads((tmp_path / "run" / "probe.json").read_text())["done"] == 0


def test_a_server_that_draws_the_same_samples_for_every_request_is_refused(tiny_gpt2, count):
    class FixedSeed(VLLM):
        def seed(self, request, index):
            return index

    with mocked(FixedSeed, str(tiny_gpt2), Chain(AWKWARD)) as server, pytest.raises(ValueError, match="copies"):
        count(server)


def test_a_run_that_was_counted_from_cut_text_opens_but_is_never_reused(tiny_gpt2, count):
    with mocked(VLLM, str(tiny_gpt2), Chain(AWKWARD)) as server:
        old = count(server, out=None)
        state = json.loads((old.folder / "probe.json").read_text())
        del state["exact_tokens"]
        (old.folder / "probe.json").write_text(json.dumps(state))
        with pytest.warns(UserWarning, match="never wrote"):
            np.testing.assert_array_equal(tg.load_probe(old.folder).points, old.points)
        with pytest.raises(ValueError, match="never wrote"):
            count(server, out=old.folder)
        assert count(server, out=None).folder != old.folder

        del state["signature"], state["served_precision"]  # older still, and drawn from probabilities
        (old.folder / "probe.json").write_text(json.dumps(state))
        assert count(server, out=None).folder == old.folder
