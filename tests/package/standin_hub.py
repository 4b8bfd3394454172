"""A stand-in for the Hugging Face hub on loopback, and checkpoints of the paper's 7B models with made-up weights."""

import hashlib
import json
import os
import re
from urllib.parse import unquote, urlsplit

import torch
import transformers
from tiny import QuietHandler, tokenizer

LLAMA = {"hidden_size": 4096, "num_hidden_layers": 32, "num_attention_heads": 32}
# name: (class, configuration, tokens, stored type, format)
SEVEN_B = {
    "EleutherAI/llemma_7b": (
        "LlamaForCausalLM",
        {**LLAMA, "vocab_size": 32_016, "intermediate_size": 11_008},
        32_016,
        torch.float32,
        "bin",
    ),
    "mistralai/Mistral-7B-v0.1": (
        "MistralForCausalLM",
        {**LLAMA, "vocab_size": 32_000, "intermediate_size": 14_336},
        32_000,
        torch.bfloat16,
        "safetensors",
    ),
    "EleutherAI/pythia-6.9b": (
        "GPTNeoXForCausalLM",
        {**LLAMA, "vocab_size": 50_432, "intermediate_size": 16_384},
        50_277,
        torch.float16,
        "bin",
    ),
}


def save_checkpoint(folder, name):
    """Shards of at most 10 GB, as save_pretrained cut them. Only the embedding has values.

    A safetensors shard is a sparse file of its full size. A .bin shard holds the other tensors as broadcast zeros.
    """
    kind, settings, tokens, dtype, form = SEVEN_B[name]
    model_class = getattr(transformers, kind)
    config = model_class.config_class(**settings, architectures=[kind])
    config.save_pretrained(folder)
    tokenizer(tokens).save_pretrained(folder)
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in model_class(config).state_dict().items()}
    random = torch.Generator().manual_seed(0)
    embedding = torch.outer(*(torch.randn(size, generator=random).to(dtype) for size in (config.vocab_size, 4096)))

    shards = [{}]
    for key, shape in shapes.items():
        if sum(tensor.nbytes for tensor in shards[-1].values()) + shape.numel() * dtype.itemsize > 10**10:
            shards.append({})
        is_embedding = key in ("model.embed_tokens.weight", "gpt_neox.embed_in.weight")
        shards[-1][key] = embedding if is_embedding else torch.zeros((), dtype=dtype).expand(shape)
    stem, weight_map = "pytorch_model" if form == "bin" else "model", {}
    for count, shard in enumerate(shards, 1):
        path = folder / f"{stem}-{count:05}-of-{len(shards):05}.{form}"
        weight_map |= dict.fromkeys(shard, path.name)
        torch.save(shard, path) if form == "bin" else _save_sparse(shard, path)
    (folder / f"{stem}.{form}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
    return embedding[:tokens]


def _save_sparse(shard, path):
    header, end = {}, 0
    for key, tensor in reversed(shard.items()):  # so that the embedding lies past 4 GB
        header[key] = {
            "dtype": "BF16",
            "shape": list(tensor.shape),
            "data_offsets": [end, end + tensor.nbytes],
        }
        end += tensor.nbytes
    encoded = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        file.truncate(8 + len(encoded) + end)
        for key, tensor in shard.items():
            if tensor.is_contiguous():
                file.seek(8 + len(encoded) + header[key]["data_offsets"][0])
                file.write(tensor.view(torch.uint8).numpy())


class Hub(QuietHandler):
    """Serves `server.root/owner/name/revision/file`, and adds up the bytes sent in `server.sent`."""

    def do_GET(self):
        address = unquote(urlsplit(self.path).path)
        if not (parts := re.fullmatch(r"(/cdn)?/(.+)/resolve/([^/]+)/(.+)", address)):
            return (
                self.answer(200, b"[]") if address.count("/tree/") else self.answer(404, X_Error_Code="EntryNotFound")
            )
        redirected, name, revision, filename = parts.groups()
        if name.startswith("gated/"):
            return self.answer(401, X_Error_Code="GatedRepo")
        if not (repository := self.server.root / name).is_dir():
            return self.answer(401, X_Error_Code="RepoNotFound")
        commits = {hashlib.sha1(branch.name.encode()).hexdigest(): branch for branch in repository.iterdir()}
        commit = next((commit for commit, branch in commits.items() if revision in (commit, branch.name)), None)
        if commit is None:
            return self.answer(404, X_Error_Code="RevisionNotFound")
        if not (path := commits[commit] / filename).is_file():
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        size, headers = (
            path.stat().st_size,
            {"X_Repo_Commit": commit, "ETag": hashlib.sha1(bytes(path)).hexdigest()},
        )
        if self.command == "HEAD":
            return self.answer(200, Content_Length=size, **headers)
        if not redirected:  # as the hub sends large files from another address
            return self.answer(302, Location=f"/cdn{self.path}", **headers)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        ranged = asked and not name.startswith("whole/")
        start, stop = (int(asked[1]), int(asked[2]) + 1) if ranged else (0, size)
        if ranged and name.startswith("flaky/") and (fault := next(self.server.faults)):
            return self.answer(206, b"cut", Content_Length=stop - start + 9) if fault == "cut" else self.answer(fault)
        self.server.sent[name, filename] += stop - start
        self.answer(206 if ranged else 200, Content_Length=stop - start, **headers)
        with path.open("rb") as file:
            return self.connection.sendfile(file, start, stop - start)

    do_HEAD = do_GET


def environment(url, home):
    """For a process that knows no hub but this one."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    return {
        **kept,
        "HF_ENDPOINT": url,
        "HF_HOME": str(home),
        "TOKENGEO_CACHE": str(home / "tokengeo"),
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
