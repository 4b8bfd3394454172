"""A model's files, in a local folder or at one commit on the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hf
from huggingface_hub import errors

from tokengeo.core.support.blocks import spans
from tokengeo.core.support.parallel import progress
from tokengeo.sources.options import did_you_mean
from tokengeo.sources.plain_weights import adapter_refusal
from tokengeo.storage.hashing import digest

ALIASES = {
    "gpt2": "openai-community/gpt2",
    "llemma7b": "EleutherAI/llemma_7b",
    "mistral7b": "mistralai/Mistral-7B-v0.1",
    "pythia6.9b": "EleutherAI/pythia-6.9b",
}
MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model")
OUR_FILES = ("summary.json", "probe.json", "tokens.json", "texts.json")
VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "tekken.json")
TOKENIZER_FILES = (*VOCABULARIES, "tokenizer_config.json")
ADD_TOKENIZER = "Add that of the model it came from: AutoTokenizer.from_pretrained(base_model).save_pretrained(folder)"
CHECKPOINTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
ADAPTER = "adapter_config.json"
PIECE_BYTES = 2**24  # what a dropped connection costs at most


@dataclass(frozen=True)
class ModelFiles:
    """`revision` is the hub's commit, or for a folder a hash of its files' names, sizes and times.

    Probe runs of format 1 recorded a hash that took in tokengeo's own files too, which is `former_revision`.
    """

    name: str
    revision: str
    local: bool
    offline: bool = False
    former_revision: str | None = None

    @property
    def pretrained(self) -> dict[str, Any]:
        """The arguments of `from_pretrained` that pin the commit and never run the model's own code."""
        source = {} if self.local else {"revision": self.revision, "local_files_only": self.offline}
        return {"pretrained_model_name_or_path": self.name, "trust_remote_code": False, **source}

    def on_disk(self, filename: str) -> Path | None:
        if self.local:
            return path if (path := Path(self.name, filename)).is_file() else None
        found = hf.try_to_load_from_cache(self.name, filename, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def has(self, filename: str) -> bool:
        if self.on_disk(filename) or self.local or self.offline:
            return self.on_disk(filename) is not None
        with _explained(self.name):
            try:
                hf.get_hf_file_metadata(self._url(filename), retry_on_errors=True)
            except errors.HfHubHTTPError as error:
                if error.response.status_code == 404:
                    return False
                raise
        return True

    def checkpoint(self, config: Any) -> str:
        """The file of weights, or the index of their shards, that transformers would open."""
        named = getattr(config, "transformers_weights", None)
        for filename in [named] if named else CHECKPOINTS:
            if self.has(filename):
                return filename
        if self.offline:
            raise OSError(f"The hub cannot be reached and the weights of {self.name} are not cached. Connect once.")
        if self.local and (shards := sorted(Path(self.name).glob("*-of-*"))):
            read = "safetensors.torch.load_file" if shards[0].suffix == ".safetensors" else "torch.load"
            raise OSError(
                f"{self.name} has shards but no index of them, as when saving is cut short. If all are there, join "
                "them in that folder: safetensors.torch.save_file({key: tensor.clone() for shard in glob.glob('*-of-*"
                f"{shards[0].suffix}') for key, tensor in {read}(shard).items()}}, 'model.safetensors')"
            )
        raise OSError(
            f"{self.name} has no {named or 'model.safetensors or pytorch_model.bin'}, whole or in shards. "
            "If its weights are in another file, such as a GGUF, give the path of that file."
        )

    def fetch(self, filename: str) -> Path:
        if path := self.on_disk(filename):
            return path
        if self.local or self.offline:
            raise OSError(f"{self.name} lacks {filename}. Download the model again, with the network up.")
        with _explained(self.name):
            return Path(hf.hf_hub_download(self.name, filename, revision=self.revision))

    def sends_in_parts(self, filename: str) -> bool:
        """Whether the file is still on the hub, at a server that does not only send files whole."""
        if self.local or self.offline or self.on_disk(filename):
            return False
        with _explained(self.name), hf.utils.http_stream_backoff(**self._range_request(filename, 0, 1)) as response:
            hf.utils.hf_raise_for_status(response)
            return response.status_code == 206

    def read_range(self, filename: str, start: int, length: int) -> bytearray:
        """Part of a file on the hub. It comes in pieces, each of which the hub's library retries by itself."""
        data = bytearray()
        bar = progress(None, "Downloading the embedding", total=length, unit="B", unit_scale=True)
        with _explained(self.name), bar:
            for piece in spans(length, PIECE_BYTES):
                request = self._range_request(filename, start + piece.start, start + piece.stop)
                response = hf.utils.http_backoff(**request)
                hf.utils.hf_raise_for_status(response)
                data += response.content
                if len(data) != piece.stop:
                    raise ValueError(f"{filename} of {self.name} is shorter than its header says. Try again later.")
                bar.update(len(response.content))
        return data

    def _url(self, filename: str) -> str:
        return hf.hf_hub_url(self.name, filename, revision=self.revision)

    def _range_request(self, filename: str, start: int, stop: int) -> dict[str, Any]:
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        return {
            "method": "GET",
            "url": self._url(filename),
            "headers": hf.utils.build_hf_headers(headers=headers),
            "follow_redirects": True,
            "timeout": hf.constants.HF_HUB_DOWNLOAD_TIMEOUT,
        }


def locate(model: str | Path, revision: str | None = None) -> ModelFiles:
    """Resolve an alias, a hub name or a folder. Without a network, the last commit seen serves."""
    folder = Path(model).expanduser()
    if (folder / "config.json").is_file():
        if revision:
            raise ValueError(f"{model} is a local folder, which has no revisions. Leave out revision.")
        files = sorted(path for path in folder.iterdir() if path.suffix in MODEL_SUFFIXES)
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        own = [entry for entry in state if entry[0] not in OUR_FILES and not entry[0].startswith(".")]
        return ModelFiles(str(folder.resolve()), digest(own), local=True, former_revision=digest(state))
    if (folder / ADAPTER).is_file():
        raise adapter_refusal(str(model))
    if folder.is_dir() and model not in ALIASES:
        raise OSError(f"The folder {model} has no config.json. Give a folder made by save_pretrained.")
    name = ALIASES.get(str(model), str(model))
    with _explained(name, revision):
        url = hf.hf_hub_url(name, "config.json", revision=revision)
        seen = hf.try_to_load_from_cache(name, "config.json", revision=revision)
        try:  # unlike a download, this fails at once instead of retrying
            commit = hf.get_hf_file_metadata(url).commit_hash
            if isinstance(seen, str) and commit and Path(seen).parent.name == commit:
                return ModelFiles(name, commit, local=False)
        except (httpx2.TransportError, errors.OfflineModeIsEnabled, errors.HfHubHTTPError) as error:
            refused = isinstance(error, errors.HfHubHTTPError) and error.response.status_code < 429
            if isinstance(seen, str) and not refused:
                return ModelFiles(name, Path(seen).parent.name, local=False, offline=True)
            if refused or not isinstance(error, errors.HfHubHTTPError):
                raise
            hf.get_hf_file_metadata(url, retry_on_errors=True)  # the hub is there but busy
        config = Path(hf.hf_hub_download(name, "config.json", revision=revision))
    return ModelFiles(name, config.parent.name, local=False)


def locate_again(model: str, revision: str) -> ModelFiles:
    """The model that some points were read from. A folder is recorded by its whole path, and has no revisions."""
    if Path(model).is_absolute() and not Path(model).is_dir():
        raise FileNotFoundError(f"The model's folder {model} is gone, and its tokenizer with it. Put it back.")
    return locate(model, None if Path(model).is_absolute() else revision)


def locate_unchanged(model: str, revision: str) -> ModelFiles:
    """As `locate_again`, for work that needs the very same weights."""
    files = locate_again(model, revision)
    if revision not in (files.revision, files.former_revision):
        raise OSError(f"The folder {model} has changed since these points were read. Give the folder itself.")
    return files


@contextmanager
def _explained(name: str, revision: str | None = None) -> Iterator[None]:
    """Turn the hub's errors into a cause and a remedy."""
    try:
        yield
    except errors.GatedRepoError:
        raise OSError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, then run `hf auth login`."
        ) from None
    except errors.RevisionNotFoundError:
        raise OSError(f"{name} has no revision {revision!r}. Give one of its branches or commits.") from None
    except errors.HFValidationError:
        raise FileNotFoundError(f"{name} is not a file, a folder or a hub name. Check the path.") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status not in (401, 403, 404):
            raise OSError(f"The hub answered {status} for {name}. Try again later.") from None
        close = "" if name in ALIASES.values() else did_you_mean(name, ALIASES)
        raise OSError(
            f"{name} was not found: it is no local path, and the hub answered {status}.{close} "
            "Check the spelling; for a private model, run `hf auth login`."
        ) from None
    except (httpx2.TransportError, errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError) as error:
        raise OSError(
            f"The hub cannot be reached and {name} is not cached ({type(error).__name__}). Connect to the "
            "network once, with HF_HUB_OFFLINE unset, or give a local model folder."
        ) from None
