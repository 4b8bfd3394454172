"""Mocks of completions servers. Each says what it has from the real one's source, by file and commit.

`mocked` has their switches. Whatever a test turns on with `faults`, `names` or `spoil` is of our own making.
"""

import json

import numpy as np
import torch
from tiny import QuietHandler, serving, tokenizer

KEY, END = "made/up+Zq81xKey", 599


def mocked(handler, name, network, **changes):
    state = {
        "name": name,
        "network": network,
        "dtype": torch.float32,
        "words": tokenizer(),
        "ends": [END],
        "listed": [{"id": name}],  # or None, for a server that has no list
        "listing_faults": [],  # arguments of `answer`, which are played first
        "faults": [],  # functions that answer in the mock's place, and are played first
        "names": [],  # for the next answers, in place of its own
        "spoil": reversed_list,  # edits each answer's choices
        "together": None,  # a barrier for full batches
        "requests": [],
    }
    return serving(handler, **state | changes)


def reversed_list(choices):
    return choices[::-1]


class TextOnly(QuietHandler):
    """No real server. It takes OpenAI's settings alone and up to 8 samples, and gives neither ids nor probabilities."""

    def takes(self, request):
        known = "model prompt n max_tokens seed temperature top_p presence_penalty frequency_penalty"
        return request.keys() <= set(known.split()) and request.get("n", 1) <= 8

    def name(self, request):
        """That of its answer, or None for a model that it will not answer for."""
        return self.server.name

    def seed(self, request, index):
        return request.get("seed", 0) + index

    def do_GET(self):
        if self.server.listing_faults:
            return self.answer(*self.server.listing_faults.pop(0))
        if self.server.listed is None:
            return self.answer(404)
        return self.answer(200, json.dumps({"data": self.server.listed}).encode())

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.answer(401, f"Wrong key {self.headers['Authorization']}".encode())
        if server.faults:
            return server.faults.pop(0)(self)
        if not self.takes(request):
            return self.answer(400, b"unknown or too large")
        if not (name := self.name(request)):
            return self.answer(404, b"no such model")
        prompts = np.atleast_2d(request["prompt"]).tolist()
        if server.together and len(prompts) == 8:
            server.together.wait()
        samples = [self.choice(request, prompt, index) for prompt in prompts for index in range(request.get("n", 1))]
        choices = server.spoil([{"index": index} | sample for index, sample in enumerate(samples)])
        name = server.names.pop(0) if server.names else name
        return self.answer(200, json.dumps({"model": name, "choices": choices}).encode())

    @torch.no_grad()
    def choice(self, request, prompt, index):
        server, rng = self.server, np.random.default_rng(self.seed(request, index))
        ids, log_ps, has_ended = [], [], False
        while len(ids) < request["max_tokens"] and not has_ended:
            logits = server.network(torch.tensor([prompt + ids])).logits[0, -1]
            log_ps.append(logits.to(server.dtype).float().log_softmax(0))
            ids.append(int(np.argmax(log_ps[-1].numpy() + request["temperature"] * rng.gumbel(size=len(logits)))))
            has_ended = ids[-1] in server.ends
        plain = {"text": self.text(ids[:-1] if has_ended else ids), "finish_reason": "stop" if has_ended else "length"}
        return plain | self.beyond_text(request, ids, log_ps)

    def text(self, ids):
        """As it reads after the prompt, with any leading space and with no special token."""
        decode = self.server.words.decode
        return decode([4, *ids], skip_special_tokens=True).removeprefix(decode([4]))

    def beyond_text(self, request, ids, log_ps):
        return {}


class VLLM(TextOnly):
    """From vllm-project/vllm, under vllm/:

    - entrypoints/openai/completion/serving.py at cc139d8: `token_ids` under `return_token_ids`, and log-probabilities
      that name a token `token_id:7` under `return_tokens_as_token_ids`, with a floor of −9999.
    - The same file at 0012c17: under `echo`, the prompt's tokens come first, with their log-probabilities.
    - entrypoints/openai/completion/protocol.py at 002032e: prompts as ids, also in batches; no special token in a text.
    - entrypoints/openai/models/serving.py at 00153c8: the list, its own name in an answer, and 404 for any other.
    - v1/core/sched/utils.py at 029329a: a stop at any end id, which stays among the ids.
    - v1/engine/parallel_sampling.py at 003d3ee: each sample takes the next seed.

    Unlike vLLM by default, it gives more than 20 log-probabilities.
    """

    def takes(self, request):
        return True

    def name(self, request):
        return self.server.name if request["model"] == self.server.name else None

    def beyond_text(self, request, ids, log_ps):
        found = {"token_ids": ids if request.get("return_token_ids") else None, "logprobs": None}
        if "logprobs" in request:
            spelt = "token_id:{}".format if request.get("return_tokens_as_token_ids") else self.server.words.decode
            tops = [log_p.clamp(min=-9999).topk(request["logprobs"]) for log_p in log_ps]
            likeliest = [dict(zip(map(spelt, top.indices.tolist()), top.values.tolist())) for top in tops]
            found["logprobs"] = {"tokens": list(map(spelt, ids)), "top_logprobs": likeliest}
        return found

    @torch.no_grad()
    def choice(self, request, prompt, index):
        found = super().choice(request, prompt, index)
        if request.get("echo"):
            log_p = self.server.network(torch.tensor([prompt])).logits[0].float().log_softmax(1)
            own = log_p[range(len(prompt) - 1), prompt[1:]].clamp(min=-9999).tolist()
            found["logprobs"]["token_logprobs"] = [None, *own, log_p[-1].max().item()]
            found["logprobs"]["tokens"][:0] = [f"token_id:{token}" for token in prompt]
        return found


class VLLMWithoutIds(VLLM):
    """No one version: `VLLM`, but deaf to `return_token_ids`."""

    def beyond_text(self, request, ids, log_ps):
        return super().beyond_text(request, ids, log_ps) | {"token_ids": None}


class SGLang(VLLM):
    """In its deterministic mode. From sgl-project/sglang, under python/sglang/srt/:

    - entrypoints/openai/serving_completions.py at 004c82e: the request's name in the answer, `token_ids` under
      `return_token_ids`, and no ids among the log-probabilities.
    - managers/io_struct.py at 001067f: all of a request's samples have the same settings, the seed among them.
    - sampling/sampling_batch_info.py at 008b79d: that seed is used, or else 42.
    """

    def name(self, request):
        return request["model"]

    def seed(self, request, index):
        return request.get("seed", 42)

    def beyond_text(self, request, ids, log_ps):
        return super().beyond_text(request | {"return_tokens_as_token_ids": False}, ids, log_ps)


class Echoing(VLLM):
    """`VLLM`, with two things of llama-server's. The real one is run for everything else.

    - ggml-org/llama.cpp, tools/server/server.cpp at 0066e4b: the request's name in the answer.
    - Build 9222, as seen in its answers: the `meta` that tests put in its list.
    """

    def name(self, request):
        return request["model"]
