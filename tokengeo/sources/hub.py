"""A model's files, in a local folder or at one commit on the Hugging Face hub."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hf
from huggingface_hub import errors

from ..cache import digest
from ..work import progress

ALIASES = {
    "gpt2": "openai-community/gpt2",
    "llemma7b": "EleutherAI/llemma_7b",
    "mistral7b": "mistralai/Mistral-7B-v0.1",
    "pythia6.9b": "EleutherAI/pythia-6.9b",
}
MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model")


@dataclass(frozen=True)
class ModelFiles:
    """`revision` is the hub's commit, or for a folder a hash of its files' names, sizes and times."""

    name: str
    revision: str
    local: bool
    offline: bool = False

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
                hf.get_hf_file_metadata(hf.hf_hub_url(self.name, filename, revision=self.revision))
            except errors.HfHubHTTPError as error:
                if error.response.status_code == 404:
                    return False
                raise
        return True

    def fetch(self, filename: str) -> Path:
        if path := self.on_disk(filename):
            return path
        if self.local or self.offline:
            raise OSError(f"{self.name} lacks {filename}. Download the model again, with the network up.")
        with _explained(self.name):
            return Path(hf.hf_hub_download(self.name, filename, revision=self.revision))

    def read_range(self, filename: str, start: int, length: int) -> bytearray | None:
        """Part of a file on the hub, or None from a server that only sends files whole."""
        url = hf.hf_hub_url(self.name, filename, revision=self.revision)
        headers = {"Range": f"bytes={start}-{start + length - 1}", "Accept-Encoding": "identity"}
        request: dict[str, Any] = {"headers": hf.utils.build_hf_headers(headers=headers), "follow_redirects": True}
        timeout, data = hf.constants.HF_HUB_DOWNLOAD_TIMEOUT, bytearray()
        with (
            _explained(self.name),
            hf.get_session().stream("GET", url, timeout=timeout, **request) as response,
        ):
            hf.utils.hf_raise_for_status(response)
            if response.status_code != 206:
                return None
            with progress(None, "Downloading the embedding", total=length, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_bytes():
                    data += chunk
                    bar.update(len(chunk))
        if len(data) != length:
            raise ValueError(f"{filename} of {self.name} is truncated: got {len(data):,} of {length:,} bytes.")
        return data


def locate(model: str | Path, revision: str | None = None) -> ModelFiles:
    """Resolve an alias, a hub name or a folder. Without a network, the last commit seen serves."""
    folder = Path(model).expanduser()
    if (folder / "config.json").is_file():
        if revision:
            raise ValueError(f"{model} is a local folder, which has no revisions. Leave out revision.")
        files = sorted(path for path in folder.iterdir() if path.suffix in MODEL_SUFFIXES)
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return ModelFiles(str(folder.resolve()), digest(state), local=True)
    if folder.is_dir() and model not in ALIASES:
        raise OSError(f"The folder {model} has no config.json. Give a folder made by save_pretrained.")
    name = ALIASES.get(str(model), str(model))
    with _explained(name, revision):
        try:  # unlike a download, this fails at once instead of retrying
            hf.get_hf_file_metadata(hf.hf_hub_url(name, "config.json", revision=revision))
        except (httpx2.TransportError, errors.OfflineModeIsEnabled, errors.HfHubHTTPError) as error:
            refused = isinstance(error, errors.HfHubHTTPError) and error.response.status_code < 429
            seen = hf.try_to_load_from_cache(name, "config.json", revision=revision)
            if refused or not isinstance(seen, str):
                raise
            return ModelFiles(name, Path(seen).parent.name, local=False, offline=True)
        config = Path(hf.hf_hub_download(name, "config.json", revision=revision))
    return ModelFiles(name, config.parent.name, local=False)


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
        close = "".join(
            f" Did you mean {alias}?"
            for alias in difflib.get_close_matches(name, ALIASES, n=1)
            if ALIASES[alias] != name
        )
        raise OSError(
            f"{name} was not found: it is no local path, and the hub answered {status}.{close} "
            "Check the spelling; for a private model, run `hf auth login`."
        ) from None
    except (httpx2.TransportError, errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError) as error:
        raise OSError(
            f"The hub cannot be reached and {name} is not cached ({type(error).__name__}). Connect to the "
            "network once, with HF_HUB_OFFLINE unset, or give a local model folder."
        ) from None
