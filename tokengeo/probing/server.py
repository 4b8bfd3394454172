"""A model behind an OpenAI-style completions server, such as vLLM or llama.cpp.

We ask for one token at a time and append the likeliest id ourselves. So end-of-text stops nothing, and the
server's own sampling settings play no part.
"""

import os
import time
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from typing import Any

import httpx2
import torch
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from ..checks import check_count
from ..work import in_parallel, spans
from .measure import Advance

KEY_VARIABLE = "TOKENGEO_API_KEY"
PROMPTS_PER_REQUEST = 8
LONGEST_WAIT = 600  # seconds; a server that asks for more is reported instead


class Unavailable(OSError):
    """A fault that may pass."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Server:
    def __init__(
        self,
        url: str,
        name: str,
        tokenizer: Any,
        vocabulary: int,
        needs: int | None,
        concurrency: int,
        timeout: float,
        retries: int,
    ) -> None:
        if "@" in url or "?" in url:
            raise ValueError(f"The server's URL is saved with the run. Put its key in {KEY_VARIABLE} instead.")
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"server must be a URL such as http://127.0.0.1:8000/v1, not {url!r}.")
        self.url = url.rstrip("/").removesuffix("/completions").removesuffix("/v1") + "/v1/completions"
        self.name, self.vocabulary, self.needs, self.timeout = name, vocabulary, needs or vocabulary, timeout
        self.concurrency, self.retries = (
            check_count("concurrency", concurrency),
            check_count("retries", retries, 0),
        )
        self.letter = tokenizer("a", add_special_tokens=False)["input_ids"][-1]
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")

    def begin(self, prefix: list[int]) -> Advance:
        columns: list[list[int]] = []

        def advance(fed: torch.Tensor) -> torch.Tensor:
            columns.append(fed.tolist())
            prompts = [[*prefix, *row] for row in zip(*columns)]
            batches = [prompts[span] for span in spans(len(prompts), PROMPTS_PER_REQUEST)]
            return torch.cat(in_parallel(partial(self._log_p, self._steering), batches, workers=self.concurrency))

        return advance

    @cached_property
    def _steering(self) -> dict[str, Any]:
        """llama.cpp drops a position that ends in incomplete UTF-8, so make it pick a plain letter.

        It reports probabilities from before this bias. Other servers may not, so they are never given it.
        """
        bias = {"logit_bias": {str(self.letter): 100}}
        (choice,) = self._complete([[self.letter]], bias)
        if "content" not in (choice.get("logprobs") or {}):
            return {}
        top = self._entries(choice)
        if top.get(self.letter, -1.0) > -1e-9:
            raise ValueError("The server applies logit_bias before it reports probabilities, which spoils them.")
        return bias

    def _log_p(self, steering: dict[str, Any], prompts: list[list[int]]) -> torch.Tensor:
        """Log-probabilities, with −∞ for those that the server was not asked for."""
        log_p = torch.full((len(prompts), self.vocabulary), -torch.inf)
        for row, choice in enumerate(self._complete(prompts, steering)):
            top = self._entries(choice)
            log_p[row, list(top)] = torch.tensor(list(top.values()))
        return log_p

    def _entries(self, choice: dict[str, Any]) -> dict[int, float]:
        logprobs = choice.get("logprobs") or {}
        positions = logprobs.get("content") or logprobs.get("top_logprobs") or []
        if len(positions) != 1 or not positions[0]:
            raise ValueError("The server dropped a position: it gave no log-probabilities for the next token.")
        try:
            if logprobs.get("content"):
                pairs = [(entry["id"], entry["logprob"]) for entry in positions[0]["top_logprobs"]]
            else:
                pairs = [(int(name.split("token_id:")[1]), value) for name, value in positions[0].items()]
        except (KeyError, IndexError, ValueError, TypeError):
            raise ValueError("The server names tokens by text, not by id. Use vLLM or llama.cpp.") from None
        top = {token: -torch.inf if value is None else max(float(value), -1e4) for token, value in pairs}
        if len(top) < self.needs:
            raise ValueError(
                f"The server gave too few log-probabilities: {len(top)} of the {self.needs:,} needed. "
                "Raise its limit (vLLM: --max-logprobs), or use option 1 with a smaller ell."
            )
        if not 0 <= min(top) <= max(top) < self.vocabulary:
            raise ValueError(f"The server gave token id {max(top)}, which this model lacks. Is it the same model?")
        return top

    def _complete(self, prompts: list[list[int]], steering: dict[str, Any]) -> list[dict[str, Any]]:
        body = {
            "model": self.name,
            "prompt": prompts,
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": self.needs,
        }
        retrying = Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=stop_after_attempt(self.retries + 1),
            wait=_wait,
            reraise=True,
        )
        try:
            response = retrying(self._post, {**body, "return_tokens_as_token_ids": True, **steering})
        except Unavailable as error:
            raise OSError(f"{error} Gave up after {self.retries + 1} tries; run again to resume.") from None
        try:
            answer = response.json()
            # llama.cpp has answered a batch with a list of whole completions.
            choices = [
                choice for part in (answer if isinstance(answer, list) else [answer]) for choice in part["choices"]
            ]
            choices.sort(key=lambda choice: choice["index"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"The answer from {self.url} is not a completion. Check the URL.") from None
        if [choice["index"] for choice in choices] != list(range(len(prompts))):
            raise ValueError(f"The server dropped a position: it answered {len(choices)} of {len(prompts)} prompts.")
        return choices

    @cached_property
    def _client(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return httpx2.Client(headers=headers, timeout=self.timeout)

    def _post(self, body: dict[str, Any]) -> httpx2.Response:
        try:
            response = self._client.post(self.url, json=body)
        except httpx2.RequestError as error:
            raise Unavailable(f"No answer from {self.url} ({type(error).__name__}). Is the server up?") from None
        status = response.status_code
        if status == 200:
            return response
        if status in (401, 403):  # such answers often quote a part of the key
            raise OSError(f"{self.url} answered {status}. Set {KEY_VARIABLE} to the server's key.")
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        message = f"{self.url} answered {status}: {text[:300]}"
        wait = _seconds(response.headers.get("Retry-After"))
        if wait and wait > LONGEST_WAIT:
            raise OSError(f"{message} It asks to wait {wait:.0f} s; run again then to resume.")
        raise Unavailable(message, wait) if status in (408, 429) or status >= 500 else OSError(message)


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return min(0.25 * 2**state.attempt_number, 30) if asked is None else asked


def _seconds(retry_after: str | None) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if retry_after is None:
        return None
    try:
        wait = (
            float(retry_after)
            if retry_after[:1].isdigit()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return None
    return max(wait, 0.0)
