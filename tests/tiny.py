"""Small models with random weights, and loopback servers, for the tests."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import numpy as np
import tokenizers
import torch
import transformers

AWKWARD = ["<script>", "</script>", "Ġthe", "Ġ}", "$$", "=1+1", "Â¢", "*a*", "a|b", "&amp;", "\\(x\\)", "ĠĠ"]
END = "<|endoftext|>"


def tokenizer(size=600, starts_with_end=False):
    """Byte-level: the 256 bytes, some tokens that look like markup, then filler."""
    filler = (
        "".join(letters) for length in (2, 3, 4) for letters in product("abcdefghijklmnopqrstuvwxyz", repeat=length)
    )
    spellings = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()) + AWKWARD
    spellings += [next(filler) for _ in range(size - 1 - len(spellings))] + [END]
    core = tokenizers.Tokenizer(tokenizers.models.BPE({token: at for at, token in enumerate(spellings)}, [("a", "b")]))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    if starts_with_end:
        core.post_processor = tokenizers.processors.TemplateProcessing(f"{END} $A", special_tokens=[(END, size - 1)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token=END)


def save_tiny_gpt2(folder):
    torch.manual_seed(0)
    shape = {"vocab_size": 600, "n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 64}
    config = transformers.GPT2Config(**shape, initializer_range=0.3, bos_token_id=599, eos_token_id=599)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def save_tiny_llama(folder):
    """Untied, sharded, with 8 padding rows and a tokenizer that puts a token before each text."""
    torch.manual_seed(1)
    shape = {"vocab_size": 608, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**shape, num_attention_heads=2, max_position_embeddings=64, initializer_range=0.3)
    transformers.LlamaForCausalLM(config).save_pretrained(folder, max_shard_size="100KB")
    tokenizer(starts_with_end=True).save_pretrained(folder)
    return folder


def trained(count, width=64, seed=0):
    """Rows that lean one way and spread unevenly, as those of trained tokens do."""
    return 0.1 * (0.7 + np.random.default_rng(seed).normal(size=(count, width)) * np.linspace(1.4, 0.6, width))


def save_with_rows(folder, rows, added=(), head=None):
    """A model with this embedding, whose last rows are the `added` tokens. Without a `head` it is tied."""
    words = tokenizer(len(rows) - len(added))
    words.add_tokens(list(added))
    shape = {"vocab_size": len(rows), "n_embd": rows.shape[1], "n_layer": 1, "n_head": 2, "n_positions": 128}
    config = transformers.GPT2Config(**shape, tie_word_embeddings=head is None, bos_token_id=599, eos_token_id=599)
    torch.manual_seed(3)
    network = transformers.GPT2LMHeadModel(config)
    network.lm_head.weight.data[:] = torch.tensor(rows if head is None else head)
    network.transformer.wte.weight.data[:] = torch.tensor(rows)
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save_tiny_bert(folder, text):
    """Uncased, with a token for each word and sign of `text`."""
    torch.manual_seed(2)
    spellings = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({*re.findall(r"\w+|\S", text.lower())})]
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 12, "num_attention_heads": 2}
    transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(spellings), **shape)).save_pretrained(folder)
    transformers.BertTokenizer({token: at for at, token in enumerate(spellings)}).save_pretrained(folder)
    return folder


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


@contextmanager
def serving(handler, **state):
    """A server on a free loopback port, with `state` as its attributes."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}", handle_error=lambda *_: None)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
