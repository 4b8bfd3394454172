"""HTTP to an inference server: bounded retries, waits that Ctrl-C ends, and a key that is never shown."""

import json
import math
import os
import re
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from http import HTTPStatus
from multiprocessing.pool import ThreadPool
from numbers import Real
from typing import Any

import httpx2

from tokengeo.core.support.checks import check_count

KEY_VARIABLE = "TOKENGEO_API_KEY"
LONGEST_WAIT = 600  # seconds; a server that asks for more is reported instead
TELLING_PIECE = 5  # characters of a key


class Unavailable(OSError):
    """A fault that may pass."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Refused(OSError):
    """The server will not have this request."""


class Connection:
    def __init__(self, url: str, concurrency: int = 4, timeout: float | None = 120, retries: int = 5) -> None:
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        if "@" in url or "?" in url:
            raise ValueError(f"The server's URL is saved with the run. Put its key in {KEY_VARIABLE} instead.")
        if not _is_address(url):
            raise ValueError(f"server must be a URL such as http://127.0.0.1:8000/v1, not {self.shown(url)!r}.")
        if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < math.inf):
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        self.base = url.rstrip("/").removesuffix("/completions").removesuffix("/v1") + "/v1"
        self.url = f"{self.base}/completions"
        self.timeout = timeout
        self.concurrency, self.retries = check_count("concurrency", concurrency), check_count("retries", retries, 0)

    def shown(self, words: Any) -> str:
        """A server's words, unless they hold a piece of the key: an echo may be cut short or escaped."""
        text = str(words)
        with suppress(ValueError):
            if text.lstrip().startswith(("{", "[")):
                text = json.dumps(json.loads(text), ensure_ascii=False)  # without needless escapes
        starts = range(max(len(self._key) - TELLING_PIECE, 0) + 1)
        if self._key and any(self._key[start : start + TELLING_PIECE] in text for start in starts):
            return "(withheld, as it may hold the key)"
        return text[:300]

    @cached_property
    def listed(self) -> dict[str, dict[str, Any]]:
        """What the server says that it serves, by name. Nothing, if it keeps no such list."""
        ask = partial(self._ask, "GET", f"{self.base}/models")
        for _ in range(2):  # the checks rest on the list, so one denial of it is not believed
            with suppress(Refused, ValueError, KeyError, TypeError):
                if entries := self._retried(ask, threading.Event())["data"]:
                    return {entry["id"]: entry for entry in entries}
        return {}

    @property
    def is_llama(self) -> bool:
        return any("meta" in entry for entry in self.listed.values())

    def complete(self, bodies: Sequence[dict[str, Any]]) -> list[Any]:
        """The answers, in order. The first fault, or Ctrl-C, abandons the other requests at once."""
        abandoned = threading.Event()
        # Unlike an executor's, these threads are not waited for, here or when Python exits.
        with ThreadPool(min(self.concurrency, len(bodies))) as pool:
            try:
                asks = [partial(self._ask, "POST", self.url, body) for body in bodies]
                asked = pool.imap_unordered(lambda at: (at, self._retried(asks[at], abandoned)), range(len(asks)))
                return [answer for _, answer in sorted(asked)]
            finally:
                abandoned.set()

    def _retried(self, ask: Callable[[], Any], abandoned: threading.Event) -> Any:
        for failures in range(1, self.retries + 1):
            try:
                return ask()
            except Unavailable as error:
                _pause(min(0.25 * 2**failures, 30) if error.wait is None else error.wait, abandoned)
        try:
            return ask()
        except Unavailable as error:
            raise OSError(f"{error} Gave up after {self.retries + 1} tries; run again to resume.") from None

    @cached_property
    def _client(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        # A client that is given a transport takes no proxy from the environment.
        direct = httpx2.HTTPTransport() if _is_this_machine(httpx2.URL(self.url).host) else None
        return httpx2.Client(headers=headers, timeout=self.timeout, transport=direct)

    def _ask(self, method: str, url: str, body: dict[str, Any] | None = None) -> Any:
        try:
            response = self._client.request(method, url, json=body)
        except httpx2.RequestError as error:
            raise Unavailable(f"No answer from {url} ({type(error).__name__}). Is the server up?") from None
        status = response.status_code
        if status == 200:
            with suppress(ValueError):
                return response.json()
            if response.content.lstrip()[:1] in (b"{", b"[", b""):
                raise Unavailable(f"The answer from {url} was cut short.")
            raise ValueError(f"The answer from {url} is not a completion. Check the URL.")
        if status in (401, 403):  # such answers often quote a part of the key
            raise Refused(f"{url} answered {status}. Set {KEY_VARIABLE} to the server's key.")
        message = f"{url} answered {status}: {self.shown(response.text)}"
        wait = _seconds(response.headers.get("Retry-After", ""))
        if wait and wait > LONGEST_WAIT:
            raise OSError(f"{message} It asks to wait {wait:.0f} s; run again then to resume.")
        may_pass = status in (408, 429) or (status >= 500 and status != HTTPStatus.NOT_IMPLEMENTED)
        raise Unavailable(message, wait) if may_pass else Refused(message)


def _is_this_machine(host: str) -> bool:
    """Whatever it is called, only an address of this machine can be bound. Nothing is sent."""
    if re.fullmatch(r"127\.[\d.]+|(.+\.)?localhost\.?", host):  # some systems bind only a few of these
        return True
    for family in (socket.AF_INET, socket.AF_INET6):
        with suppress(OSError), socket.socket(family) as trial:
            trial.bind((host, 0))
            return True
    return False


def _is_address(url: str) -> bool:
    try:
        parts = httpx2.URL(url)
        host = parts.host.encode("idna")  # as the socket will
    except (httpx2.InvalidURL, UnicodeError):
        return False
    plain = not any(character in url for character in " #")
    return plain and parts.scheme in ("http", "https") and bool(host) and 0 < (parts.port or 80) < 2**16


def _pause(seconds: float, abandoned: threading.Event) -> None:
    if abandoned.wait(seconds):
        raise InterruptedError


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date."""
    with suppress(ValueError):
        if retry_after[:1].isdigit():
            return float(retry_after)
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0.0)
    return None
