"""A GPT-2 checkpoint served by the real llama-server, on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager

import gguf
import httpx2
import transformers


def write_gguf(model, path):
    network, words = (
        transformers.AutoModel.from_pretrained(model),
        transformers.AutoTokenizer.from_pretrained(model),
    )
    config, writer = network.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(words.convert_ids_to_tokens(list(range(len(words)))))
    writer.add_token_merges(["a b"])  # never used, as prompts are ids
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, tensor in network.state_dict().items():
        tensor = tensor.T if ".c_" in name and tensor.ndim == 2 else tensor  # GPT-2 stores its layers transposed
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(program, model, folder, key):
    write_gguf(model, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = ["--model", folder / "model.gguf", "--host", "127.0.0.1", "--port", str(port), "--api-key", key]
    exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off", "--threads", "1"]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with (
        log.open("w") as file,
        subprocess.Popen([program, *place, *exact], stdout=file, stderr=file) as process,
    ):
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                try:
                    if httpx2.get(f"{url}/health").status_code == 200:
                        break
                except httpx2.TransportError:
                    pass
                time.sleep(0.1)
            yield f"{url}/v1"
        finally:
            process.kill()
