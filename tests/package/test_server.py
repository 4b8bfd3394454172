import copy
import json
import shutil
import signal
import socket
import threading
import time
from email.utils import formatdate
from urllib.parse import quote

import numpy as np
import pytest
import torch
import transformers
from llama_server import llama_server
from mock_servers import KEY, VLLM, Echoing, SGLang, TextOnly, mocked, reversed_list
from test_architectures import saved

import tokengeo as tg
from tokengeo.sources.servers import connection
from tokengeo.storage.probe_reading import checksum


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TOKENGEO_API_KEY", KEY)


def test_llama_server_agrees_with_the_local_run(program, tiny_gpt2, tiny_llama, tmp_path):
    # Letters, lone continuation and lead bytes, control bytes, whitespace and end-of-text.
    ids = [64, 95, 100, 126, 160, 187, 188, 197, 198, 220, 258, 267, 599]
    local = tg.probe(tiny_gpt2, tokens=ids, ell=4)
    with llama_server(program("llama-server"), tiny_gpt2, tmp_path, KEY) as url:
        with pytest.raises(ValueError, match="'model.gguf' open.*but not its name"):
            tg.probe(tiny_gpt2, tokens=ids, ell=4, server=url)
        served = tg.probe(tiny_gpt2, tokens=ids, ell=4, server=url, served_as="model.gguf")
        # An earlier release only warned of the name, and recorded the model's own as served_as.
        state = json.loads((served.folder / "probe.json").read_text())
        state["settings"]["served_as"] = str(tiny_gpt2)
        state["checksums"]["probe.json"] = checksum(state["settings"])
        (served.folder / "probe.json").write_text(json.dumps(state))
        again = tg.probe(tiny_gpt2, tokens=ids, ell=4, server=url, served_as="model.gguf", out=served.folder)
        assert again.provenance["served_as"] == str(tiny_gpt2)
        whole = tg.probe(tiny_gpt2, 3, ids, server=url, served_as="model.gguf")
        wider = shutil.copytree(tiny_llama, tmp_path / "wider")
        transformers.AutoConfig.from_pretrained(wider, hidden_size=64).save_pretrained(wider)
        with pytest.raises(ValueError, match="600 tokens in 32 dimensions"):
            tg.probe(wider, tokens=ids, server=url)
    assert served.provenance["served"] == "model.gguf"
    ours, theirs = (run.points.reshape(len(ids), 30, 4) for run in (local, served))
    near_tie = ours[:, :, 0] - ours[:, :, 1] < 2e-3
    before_any_tie = near_tie.cumsum(axis=1) - near_tie == 0
    assert before_any_tie.sum() > 150
    assert np.isin(local.responses[before_any_tie], range(94, 188)).any()  # lone bytes were written, too
    np.testing.assert_allclose(theirs[before_any_tie], ours[before_any_tie], atol=2e-3)
    np.testing.assert_allclose(whole.points, tg.probe(tiny_gpt2, 3, ids).points, atol=2e-3)


@pytest.fixture
def mock(tiny_gpt2):
    with mocked(VLLM, str(tiny_gpt2), transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt2)) as server:
        yield server


@pytest.fixture
def through(mock, tiny_gpt2, tmp_path):
    return lambda **options: tg.probe(
        tiny_gpt2, **{"tokens": range(3), "m": 2, "server": mock.url, "out": tmp_path / "run"} | options
    )


def test_vllms_shape_with_concurrent_requests_and_a_secret_key(mock, through, tiny_gpt2):
    mock.together = threading.Barrier(3, timeout=20)  # passed only by three requests at once
    served = through(tokens=range(24), m=5, concurrency=3, retries=0)
    np.testing.assert_allclose(served.points, tg.probe(tiny_gpt2, tokens=range(24), m=5).points, atol=1e-4)
    assert not any("logit_bias" in request for request in mock.requests)
    assert not any(KEY.encode() in path.read_bytes() for path in served.folder.iterdir())


def test_columns_through_a_server_are_those_of_the_local_model(mock, tiny_gpt2):
    served, local = tg.probe_columns(tiny_gpt2, 48, server=mock.url), tg.probe_columns(tiny_gpt2, 48)
    assert mock.requests and served.points.shape == local.points.shape
    np.testing.assert_allclose(served.points @ served.points.T, local.points @ local.points.T, atol=0.05)


def test_passing_faults_are_retried_and_retry_after_is_honoured(mock, through, monkeypatch):
    waits = []
    monkeypatch.setattr(connection, "_pause", lambda seconds, _: waits.append(seconds))
    mock.faults += [
        lambda handler: handler.answer(429, Retry_After=7),
        lambda handler: handler.answer(503, Retry_After=formatdate(time.time() + 100, usegmt=True)),
        lambda handler: handler.answer(500),
        lambda handler: None,  # hangs up
        lambda handler: handler.answer(200, b'{"choices": [{"ind'),
        lambda handler: time.sleep(3),
    ]
    assert through(timeout=2, retries=6).points.shape == (3, 6)
    assert waits == [7, pytest.approx(100, abs=10), 2, 4, 8, 16]


@pytest.mark.parametrize("answers", [True, False], ids=["told to wait", "awaiting an answer"])
def test_ctrl_c_ends_any_wait(mock, through, answers):
    over, outlasted = threading.Event(), []

    def interrupt(handler):
        if answers:
            handler.answer(429, Retry_After=30)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        outlasted.append(not over.wait(20))

    mock.faults.append(interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            through()
    finally:
        over.set()
        signal.signal(signal.SIGINT, before)
    assert not any(outlasted) and len(mock.requests) == 1


def test_answers_from_another_model_are_never_stored(mock, through, tiny_gpt2, tmp_path):
    mock.RequestHandlerClass, mock.listed = Echoing, None
    mock.names += ["other"]
    with pytest.raises(ValueError, match="has 'other'.*served_as="):
        through()
    mock.names += ["ours"] * 4 + ["other"]
    with pytest.raises(ValueError, match="began as 'ours', but now answers as 'other'"):
        through(served_as="ours", batch_size=1)
    assert json.loads((tmp_path / "run" / "probe.json").read_text())["done"] == 1
    mock.listed = [{"id": "ours"}]
    mock.names += ["other"]
    with pytest.raises(ValueError, match="was begun with 'ours'"):
        through(served_as="ours")
    local = tg.probe(tiny_gpt2, tokens=range(3), m=2)
    np.testing.assert_allclose(through(served_as="ours").points, local.points, atol=1e-4)


def test_a_run_is_never_reused_for_other_weights(mock, through, tiny_gpt2):
    first, cached = through().points, through(out=None)
    right, mock.network = mock.network, copy.deepcopy(mock.network)
    mock.network.transformer.h[1].mlp.c_proj.weight.data *= 1.2
    with pytest.raises(ValueError, match="other weights"):
        through()
    assert not np.allclose(through(out=None).points, first, atol=1e-3)
    mock.network, asked = right, len(mock.requests)
    assert through(out=None).folder == cached.folder and np.array_equal(through().points, first)
    assert len(mock.requests) == asked + 2  # only the checks


def test_no_row_is_kept_from_weights_that_changed_during_a_run(mock, through, tiny_gpt2):
    right, other = mock.network, copy.deepcopy(mock.network)
    other.transformer.h[1].mlp.c_proj.weight.data *= 1.2
    mock.spoil = lambda choices: setattr(mock, "network", other if len(mock.requests) >= 5 else right) or choices
    with pytest.raises(ValueError, match="changed during the run"):
        through(batch_size=1)
    mock.network, mock.spoil = right, reversed_list
    np.testing.assert_allclose(through().points, tg.probe(tiny_gpt2, tokens=range(3), m=2).points, atol=1e-4)


@pytest.mark.parametrize(
    "faults",
    [[(503,)], [(500,)] * 3, [(408,)] * 3, [(200, b'{"data": [')] * 3, [(404,)], [(200, b"<html>")], [(200, b"{}")]],
    ids=str,
)
def test_no_passing_fault_hides_the_list(mock, through, monkeypatch, faults):
    monkeypatch.setattr(connection, "_pause", lambda *_: None)
    mock.listed[0]["meta"] = {"n_vocab": 600, "n_embd": 64, "n_params": 1}
    mock.listing_faults += faults
    with pytest.raises(ValueError, match="in 64 dimensions"):
        through()


@pytest.mark.parametrize(("handler", "repeats"), [(Echoing, None), (SGLang, 2)])
@pytest.mark.parametrize("listed", [[{"id": "other"}], None], ids=["lists another", "lists none"])
def test_a_name_that_the_server_only_repeats_proves_nothing(mock, through, tmp_path, handler, repeats, listed):
    mock.RequestHandlerClass, mock.listed = handler, listed
    with pytest.raises(ValueError, match="served_as="):
        through(repeats=repeats)
    assert not (tmp_path / "run").exists()
    assert through(repeats=repeats, served_as="other").provenance["served"] == "other"


@pytest.mark.parametrize(("handler", "repeats"), [(VLLM, None), (TextOnly, 1)])
def test_a_server_that_knows_its_own_name_needs_no_list(mock, through, tiny_gpt2, handler, repeats):
    mock.RequestHandlerClass, mock.listed = handler, None
    mock.network.lm_head.register_forward_hook(lambda _, __, logits: logits - 50 * (torch.arange(600) > 90))  # ASCII
    mock.listing_faults += [(501,)] * 9
    assert through(repeats=repeats).provenance["served"] == str(tiny_gpt2)


@pytest.mark.parametrize(
    ("host", "is_own"),
    [("127.0.0.1", True), ("LOCALHOST", True), ("0.0.0.0", True), ("models.invalid", False)],
)
def test_only_another_machine_is_reached_through_the_proxy(mock, monkeypatch, host, is_own):
    bind = socket.socket.bind

    def bind_with_no_lookup(trial, address):
        if address[0].endswith(".invalid"):
            raise socket.gaierror
        bind(trial, address)

    monkeypatch.setattr(socket.socket, "bind", bind_with_no_lookup)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with mocked(VLLM, "the proxy", None) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        reached = connection.Connection(f"http://{host}:{mock.server_port}", retries=0).listed
    assert list(reached) == [mock.name if is_own else "the proxy"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_refused_unless_it_is_asked_for_and_then_recorded(mock, through, tmp_path, dtype):
    assert through().provenance["served_precision"] == "float32"
    mock.dtype = dtype
    with pytest.raises(ValueError, match="half precision.*dtype='float16'"):
        through(out=None)
    assert through(out=None, dtype="float16").provenance["served_precision"] == "half"
    with pytest.raises(ValueError, match="begun in float32"):
        through(dtype="float16")


@pytest.mark.parametrize(
    ("file", "share", "bits", "message"),
    [
        ("tiny-gpt2.gguf", 0.7, 32, "parameters"),
        ("distiltiny-gpt2.gguf", 1, 32, "not its name"),
        ("tiny-gpt2.Q4_K_M.gguf", 1, 5, "quantised precision"),
        ("/models/Tiny-GPT2-F16.gguf", 1, 16, "half precision"),
    ],
)
def test_the_file_that_llama_server_lists_must_be_the_model(mock, through, file, share, bits, message):
    count = int(share * mock.network.num_parameters())
    meta = {"n_vocab": 600, "n_embd": 32, "n_params": count, "size": count * bits // 8}
    mock.RequestHandlerClass, mock.listed = Echoing, [{"id": file, "meta": meta}]
    with pytest.raises(ValueError, match=message):
        through()
    if bits < 32:
        assert through(dtype="quantised").provenance["served_precision"] in message


def test_llama_server_may_have_the_text_side_of_a_model_that_sees(mock, tmp_path):
    network = saved("Qwen2_5_VLForConditionalGeneration", folder := tmp_path / "seeing")
    count = network.num_parameters() - network.model.visual.num_parameters()
    meta = {"n_vocab": len(network.lm_head.weight), "n_embd": 32, "n_params": count, "size": 4 * count}
    mock.RequestHandlerClass, mock.network, mock.listed = Echoing, network, [{"id": "seeing.gguf", "meta": meta}]
    served = tg.probe(folder, tokens=[7], m=1, server=mock.url)
    np.testing.assert_allclose(served.points, tg.probe(folder, tokens=[7], m=1).points, rtol=1e-3)


def test_an_underflow_is_a_probability_of_0_and_never_a_logarithm(mock, through):
    mock.network.lm_head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, torch.tensor([7]), -3e38))
    assert (through(option=3).points[:, 7] == 0).all()
    with pytest.raises(ValueError, match="too small for the server"):
        through(option="log", out=None)


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:8000", "http://", "http://[::1/v1", "http://127.0.0.1:port", "http://127.0.0.1:99999", "http://a..b"],
)
def test_a_bad_url_is_refused_before_any_request(url):
    with pytest.raises(ValueError, match="must be a URL"):
        connection.Connection(url, 1, 1, 0)


@pytest.mark.parametrize(
    "echo",
    [
        json.dumps({"got": KEY}).replace("/", "\\/"),
        '{"got": "' + "".join(f"\\u{ord(letter):04x}" for letter in KEY) + '"}',
        f"got {quote(KEY, safe='')}",
        f"got ...{KEY[-8:]}",
    ],
)
def test_an_echo_of_the_key_is_withheld(mock, through, echo):
    mock.faults += [
        lambda handler: handler.answer(400, echo.encode()),
        lambda handler: handler.answer(400, b"too long"),
    ]
    with pytest.raises(OSError, match=r"400: \(withheld"):
        through()
    with pytest.raises(OSError, match="400: too long"):
        through()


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
        (lambda choices: choices[:1], "answered 1 of 4"),
        (with_positions(lambda top: [dict(zip("abc", top.values()))]), "by text, not by id"),
        (with_positions(lambda top: [{**top, "token_id:9999": -9}]), "same model"),
        (lambda choices: None, "not a completion"),
        (lambda choices: ["text"], "not a completion"),
        (lambda choices: [{**choice, "logprobs": [0.5]} for choice in choices], "not a completion"),
        (with_positions(lambda top: [list(top)]), "by text, not by id"),
        *(
            (with_positions(lambda top, value=value: [dict.fromkeys(top, value)]), "null, positive or no numbers")
            for value in (None, 3.5, float("nan"), "-1")
        ),
        (with_positions(lambda top: [dict.fromkeys(top, -0.1)]), "cannot add up to 1"),
        (with_positions(lambda top: [dict.fromkeys(top, -90.0)]), "not logits"),
    ],
)
def test_a_bad_answer_is_an_error_that_says_so(mock, through, spoil, message):
    mock.spoil = spoil
    with pytest.raises(ValueError, match=message):
        through()
