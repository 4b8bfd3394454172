"""A kernel that runs page after page, since importing the libraries takes longer than many a page does."""

import tempfile
import uuid
from pathlib import Path
from typing import Any

from jupyter_client import AsyncKernelManager, BlockingKernelClient
from jupyter_core.utils import run_sync


class Kernel(AsyncKernelManager):
    """On Unix sockets, rather than on TCP ports that other users of the machine could reach."""

    def __init__(self) -> None:
        super().__init__(transport="ipc", ip=str(Path(tempfile.gettempdir(), uuid.uuid4().hex)))
        self._clients: list[Any] = []

    def __enter__(self) -> "Kernel":
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def client(self, **options: Any) -> Any:
        """Papermill leaves its client open on a kernel that it was lent, so we note it."""
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def begin_page(self, note: Path) -> None:
        """Start if need be, forget the last page, and write what the next one uses to `note`."""
        self._hang_up()
        if not self.has_kernel:
            run_sync(self.start_kernel)(extra_arguments=["--HistoryManager.hist_file=:memory:"])
        self._clients.append(client := BlockingKernelClient())
        client.load_connection_info(self.get_connection_info())
        client.start_channels(hb=False)
        client.wait_for_ready(timeout=120)
        code = f"__import__('importlib').import_module('{__package__}.watch').begin_page({str(note)!r})"
        reply = client.execute_interactive(code, silent=True, store_history=False, timeout=120)["content"]
        self._hang_up()
        if reply["status"] != "ok":
            raise RuntimeError(f"The kernel could not be prepared. {reply['ename']}: {reply['evalue']}")

    def kill(self) -> None:
        """Unlike `close`, this can be called from another thread."""
        if process := getattr(self.provisioner, "process", None):
            process.kill()

    def close(self) -> None:
        self._hang_up()
        if self.has_kernel:
            run_sync(self.shutdown_kernel)(now=True)

    def _hang_up(self) -> None:
        while self._clients:
            self._clients.pop().stop_channels()
