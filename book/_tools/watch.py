"""Runs inside a page's kernel, and notes what the page uses: our modules, our data files, and libraries."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from IPython import get_ipython

GATHERED = ("findings", "records")  # folders through which one run passes figures to another


def watch(note: str) -> None:
    """Write the note anew after each cell."""
    package = Path(find_spec("tokengeo").origin).parent
    opened: set[str] = set()

    def hear(event: str, arguments: tuple) -> None:
        # Python announces the attempt, so a file that was looked for and missing is noted too.
        if event == "open" and isinstance(arguments[0], str | Path):
            opened.add(str(arguments[0]))

    def is_our_data(path: Path) -> bool:
        in_package = path.is_relative_to(package) and path.suffix != ".py" and "__pycache__" not in path.parts
        return in_package or (path.parent.name in GATHERED and path.suffix == ".json")

    def write(_: Any) -> None:
        modules = dict(sys.modules)
        ours = [module.__file__ for name, module in modules.items() if name.partition(".")[0] == "tokengeo"]
        files = [*ours, *filter(is_our_data, map(Path, list(opened)))]
        libraries = [name for name in modules if "." not in name]
        Path(note).write_text(json.dumps({"files": sorted(map(os.path.relpath, files)), "libraries": libraries}))

    sys.addaudithook(hear)
    get_ipython().events.register("post_run_cell", write)
