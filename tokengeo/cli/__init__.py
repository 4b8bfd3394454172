"""The `tokengeo` command."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .parser import parser
from .remedies import in_flags


def run() -> None:
    """The command as a process of its own."""
    if sys.argv[1:2] == ["explain"]:  # searching for garbage would take a third of it; a long run needs that search
        gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show Ġ
    arguments = vars(parser().parse_args(argv))
    command = arguments.pop("command")

    from . import commands  # only now, so that --help waits for no library

    def complain(message: object) -> None:
        print(f"tokengeo: {in_flags(str(message), arguments.values())}", file=sys.stderr)

    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then takes huge pages on Linux, which speeds probing
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        try:
            return getattr(commands, f"run_{command}")(**arguments) or 0
        except (ValueError, OSError) as error:
            complain(error)
            return 1
        except MemoryError as error:
            complain(f"out of memory. {error}".strip().rstrip(".") + ". Give fewer points, --sample, or more memory.")
            return 1
        except KeyboardInterrupt:
            resumes = command == "probe" or "check" in arguments
            complain("stopped. The same command resumes the run." if resumes else "stopped.")
            return 130
