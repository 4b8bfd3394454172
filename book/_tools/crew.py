"""Running pages side by side, on kernels that last for the whole build."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event
from typing import Any

import papermill
from tqdm import tqdm

from . import running
from .kernels import Kernel
from .outline import Page


class Crew:
    def __init__(self, jobs: int = 1) -> None:
        self._kernels = [Kernel() for _ in range(jobs)]

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: Any) -> None:
        for kernel in self._kernels:
            kernel.close()

    def run(self, pages: Sequence[Page]) -> dict[str, str]:
        """Each kernel takes the next page when it is free. Returns the cause for each page that failed."""
        waiting, failures, finished, stopped = iter(list(pages)), {}, count(1), Event()

        def work(place: int) -> None:
            for page in waiting:  # the workers share it
                start, cause = time.monotonic(), _failure_of(page, self._kernels[place])
                if stopped.is_set():  # the page did not fail
                    return
                outcome = f"{time.monotonic() - start:.0f} s" if cause is None else f"failed: {cause}"
                tqdm.write(f"[{next(finished)}/{len(pages)}] {page.name}: {outcome}")
                sys.stdout.flush()
                if cause is not None:
                    failures[page.name] = cause if (page.model or "") in cause else f"{page.model}: {cause}"
                    self._kernels[place].close()  # the failure may have harmed it
                    self._kernels[place] = Kernel()

        with ThreadPoolExecutor(len(self._kernels)) as pool:
            try:
                list(pool.map(work, range(len(self._kernels))))
            except BaseException:  # Ctrl-C reaches only this thread
                stopped.set()
                for kernel in self._kernels:
                    kernel.kill()
                raise
        return failures


def _failure_of(page: Page, kernel: Kernel) -> str | None:
    try:
        running.run(page, kernel)
    except papermill.PapermillExecutionError as error:
        return f"{error.ename}: {error.evalue}"
    except (OSError, ValueError, RuntimeError) as error:  # RuntimeError: the kernel died
        return str(error)
    return None
