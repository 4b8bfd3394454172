import json
import threading
import time
from email.utils import formatdate

import numpy as np
import pytest
import torch
import transformers
from llama_server import llama_server
from tiny import QuietHandler, serving

import tokengeo as tg

KEY = "key-for-the-tests"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TOKENGEO_API_KEY", KEY)


def test_llama_server_agrees_with_the_local_run(program, tiny_gpt2, tmp_path):
    # Letters, lone continuation and lead bytes, control bytes, whitespace and end-of-text.
    ids = [64, 95, 100, 126, 160, 187, 188, 197, 198, 220, 258, 267, 599]
    local = tg.probe(tiny_gpt2, tokens=ids, ell=4)
    with llama_server(program("llama-server"), tiny_gpt2, tmp_path, KEY) as url:
        served = tg.probe(tiny_gpt2, tokens=ids, ell=4, server=url)
        whole = tg.probe(tiny_gpt2, 3, ids, server=url)
    ours, theirs = (run.points.reshape(len(ids), 30, 4) for run in (local, served))
    near_tie = ours[:, :, 0] - ours[:, :, 1] < 2e-3
    before_any_tie = near_tie.cumsum(axis=1) - near_tie == 0
    assert before_any_tie.sum() > 150
    assert np.isin(local.responses[before_any_tie], range(94, 188)).any()  # lone bytes were written, too
    np.testing.assert_allclose(theirs[before_any_tie], ours[before_any_tie], atol=2e-3)
    np.testing.assert_allclose(whole.points, tg.probe(tiny_gpt2, 3, ids).points, atol=2e-3)


class VLLM(QuietHandler):
    """Answers in vLLM's shape. `server.faults` are played first, and `server.spoil` edits each answer."""

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.answer(401, f"Wrong key {self.headers['Authorization']}".encode())
        if server.faults:
            return server.faults.pop(0)(self)
        if server.together and len(server.requests) > 1:
            server.together.wait()
        with torch.no_grad():
            top = server.network(torch.tensor(request["prompt"])).logits[:, -1].log_softmax(1).topk(request["logprobs"])
        choices = [
            {
                "index": index,
                "logprobs": {"top_logprobs": [{f"token_id:{token}": value for token, value in zip(ids, values)}]},
            }
            for index, (ids, values) in enumerate(zip(top.indices.tolist(), top.values.tolist()))
        ]
        return self.answer(200, json.dumps({"choices": server.spoil(choices)}).encode())


@pytest.fixture
def mock(tiny_gpt2):
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt2)
    with serving(VLLM, network=network, requests=[], faults=[], together=None, spoil=reversed_list) as server:
        yield server


def reversed_list(choices):
    return choices[::-1]


@pytest.fixture
def through(mock, tiny_gpt2, tmp_path):
    return lambda **options: tg.probe(
        tiny_gpt2, **{"tokens": range(3), "m": 2, "server": mock.url, "out": tmp_path / "run"} | options
    )


def test_vllms_shape_with_concurrent_requests_and_a_secret_key(mock, through, tiny_gpt2):
    mock.together = threading.Barrier(3, timeout=20)  # passed only by three requests at once
    served = through(tokens=range(24), m=5, concurrency=3, retries=0)
    np.testing.assert_allclose(served.points, tg.probe(tiny_gpt2, tokens=range(24), m=5).points, atol=1e-4)
    assert not any("logit_bias" in request for request in mock.requests[1:])
    assert not any(KEY.encode() in path.read_bytes() for path in served.folder.iterdir())


def test_passing_faults_are_retried_and_retry_after_is_honoured(mock, through, monkeypatch):
    waits = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": waits.append}))
    mock.faults += [
        lambda handler: handler.answer(429, Retry_After=7),
        lambda handler: handler.answer(503, Retry_After=formatdate(time.time() + 100, usegmt=True)),
        lambda handler: handler.answer(500),
        lambda handler: None,  # hangs up
        lambda handler: time.sleep(3),
    ]
    assert through(timeout=2).points.shape == (3, 6)
    assert waits == [7, pytest.approx(100, abs=10), 2, 4, 8]


@pytest.mark.parametrize(
    ("status", "wait", "tries", "message"),
    [
        (503, 0, 3, "Gave up after 3 tries"),
        (400, 0, 1, "answered 400"),
        (429, 86_400, 1, "asks to wait 86400 s"),
    ],
)
def test_retries_are_bounded_and_never_print_the_key(mock, through, status, wait, tries, message):
    mock.faults += [lambda handler: handler.answer(status, f"about {KEY}".encode(), Retry_After=wait)] * 10
    with pytest.raises(OSError, match=message) as caught:
        through(retries=2)
    assert len(mock.requests) == tries
    assert KEY not in str(caught.value)


def test_a_wrong_key_or_one_in_the_url_is_refused_unprinted(mock, through, monkeypatch):
    monkeypatch.setenv("TOKENGEO_API_KEY", "mistaken")
    for url in (mock.url, mock.url.replace("//", "//me:mistaken@")):
        with pytest.raises((OSError, ValueError), match="TOKENGEO_API_KEY") as caught:
            through(server=url)
        assert "mistaken" not in str(caught.value)


def with_positions(edit):
    return lambda choices: [
        {**choice, "logprobs": {"top_logprobs": edit(choice["logprobs"]["top_logprobs"][0])}} for choice in choices
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_positions(lambda top: [dict(list(top.items())[:2])]), "too few log-probabilities: 2 of the 3"),
        (with_positions(lambda top: []), "dropped a position"),
        (with_positions(lambda top: [None]), "dropped a position"),
        (lambda choices: choices[:1], "answered 1 of 3"),
        (with_positions(lambda top: [dict(zip("abc", top.values()))]), "by text, not by id"),
        (with_positions(lambda top: [{**top, "token_id:9999": -9}]), "same model"),
        (lambda choices: None, "not a completion"),
    ],
)
def test_a_bad_answer_is_an_error_that_says_so(mock, through, spoil, message):
    mock.spoil = spoil
    with pytest.raises(ValueError, match=message):
        through()
