"""`make book`: run what changed through Papermill, then compile it all with Jupyter Book."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from fnmatch import fnmatch
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager

from ..cache import atomic, digest
from ..sources.hub import locate
from . import staging
from .findings import Finding, build_folder, record_path
from .outline import Page, outline

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# Scripts that pages would otherwise fetch from the web, taken from their installed packages.
SCRIPTS = {
    "plotly": "plotly/package_data/plotly.min.js",
    "sphinx-mathjax-offline": "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
}


class LocalKernels(AsyncKernelManager):
    """Kernels on Unix sockets, rather than on TCP ports that other users of the machine could reach."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, transport="ipc", ip=str(Path(tempfile.gettempdir(), uuid.uuid4().hex)))


@cache
def code_state() -> str:
    files = sorted(path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".js", ".csv"))
    return digest([path.read_text("utf-8") for path in [*files, Path("constraints.txt")]])


@cache
def model_state(model: str) -> Any:
    """What changes when the model does; or the error that says why it cannot be had."""
    try:
        if (path := Path(model).expanduser()).is_file():
            return path.stat().st_size, path.stat().st_mtime_ns
        return (path / "probe.json").read_text() if (path / "probe.json").is_file() else locate(model).revision
    except (OSError, ValueError) as error:
        return error


def executed(page: Page, notebook: Any, findings: list[Finding], wanted: bool) -> Any | None:
    """The page's executed notebook, run only if its inputs changed. None if it is stale and not wanted."""
    models = [model_state(model) for model in page.models]
    for state in models:
        if isinstance(state, Exception):
            if not wanted:
                return None
            raise state
    text = page.source.read_text("utf-8")
    records = [record_path(name).read_text() for name in re.findall(r'read_record\("(.*?)"', text)]
    inputs = digest(code_state(), text, page.parameters, models, records, page.gathers and findings)
    path = build_folder() / "executed" / f"{page.name}.ipynb"
    stamp = path.with_suffix(".inputs")
    if not (path.exists() and stamp.exists() and stamp.read_text() == inputs):
        if not wanted:
            return None
        stamp.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL})
        source = path.with_suffix(".source.ipynb")
        nbformat.write(notebook, source)
        bar = {"desc": page.name, "leave": False, "disable": None}
        options = {
            "progress_bar": bar,
            "request_save_on_cell_execute": False,
            "kernel_manager_class": LocalKernels,
        }
        papermill.execute_notebook(source, path, page.parameters, shutdown_kernel="immediate", **options)
        stamp.write_text(inputs)
    return nbformat.read(path, as_version=4)


def stage(page: Page, findings: list[Finding], wanted: bool, folder: Path) -> str | None:
    """Put the page among the book's sources, and add its findings. Returns the cause if it failed."""
    target = folder / page.name
    target.parent.mkdir(parents=True, exist_ok=True)
    if page.source.suffix == ".md" and "```{code-cell}" not in page.source.read_text("utf-8"):
        shutil.copy(page.source, f"{target}.md")
        return None
    source, failure, notebook = jupytext.read(page.source), None, None
    try:
        notebook = executed(page, source, findings, wanted)
    except papermill.PapermillExecutionError as error:
        failure = f"{error.ename}: {error.evalue}"
    except (OSError, ValueError, RuntimeError) as error:  # RuntimeError: the kernel died
        failure = str(error)
    if notebook is not None:
        findings += staging.findings_in(notebook, page)
        nbformat.write(staging.staged(notebook, page), f"{target}.ipynb")
    elif not page.per_model:
        title = re.findall(r"^# (.*)", source.cells[0].source, re.MULTILINE)[0]
        Path(f"{target}.md").write_text(staging.stub(title, failure or "It was left out by PAGES."), "utf-8")
    return failure


def compile_book(parts: dict[str, list[Page]], sources: Path) -> bool:
    shutil.copytree("book/_static", sources / "_static")
    shutil.copy("book/references.bib", sources)
    (sources / "scripts").mkdir()
    for package, script in SCRIPTS.items():
        shutil.copy(str(distribution(package).locate_file(script)), sources / "scripts")

    def present(pages: list[Page]) -> list[dict[str, str]]:
        return [{"file": page.name} for page in pages if any(sources.glob(f"{page.name}.*"))]

    contents = [{"caption": caption, "chapters": present(pages)} for caption, pages in list(parts.items())[1:]]
    (sources / "_toc.yml").write_text(json.dumps({"format": "jb-book", "root": "index", "parts": contents}))
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(sources)]
    options = [
        "--config",
        "_config.yml",
        "--path-output",
        str(sources),
        "--warningiserror",
        "--keep-going",
        "--all",
        "--quiet",
    ]
    built = subprocess.run([*command, *options], capture_output=True, text=True)
    if built.returncode:
        print(built.stdout, built.stderr, file=sys.stderr)
        return False
    shutil.rmtree(build_folder() / "html", ignore_errors=True)
    (sources / "_build" / "html").rename(build_folder() / "html")
    return True


def build(parts: dict[str, list[Page]], patterns: list[str]) -> int:
    sources = build_folder() / "book"
    shutil.rmtree(sources, ignore_errors=True)
    pages = [page for part in parts.values() for page in part]
    pages.sort(key=lambda page: (page.gathers, page.name == "index"))
    findings: list[Finding] = []
    failures = {}
    for count, page in enumerate(pages, 1):
        if page.gathers:
            with atomic(build_folder() / "findings.json") as draft:
                draft.write_text(json.dumps(findings))
        start = time.monotonic()
        print(f"[{count}/{len(pages)}] {page.name}", flush=True)
        wanted = page.gathers or any(fnmatch(page.name, pattern) for pattern in patterns)
        if failure := stage(page, findings, wanted, sources):
            failures[page.name] = failure if (page.model or "") in failure else f"{page.model}: {failure}"
            print(f"    failed: {failure}", flush=True)
        elif (seconds := time.monotonic() - start) > 2:
            print(f"    {seconds:.0f} s", flush=True)
    print("Compiling the book", flush=True)
    if compiled := compile_book(parts, sources):
        print(f"Open {(build_folder() / 'html' / 'index.html').resolve()}")
    for name, cause in failures.items():
        print(f"{name} was not built. {cause}", file=sys.stderr)
    return 0 if compiled and not failures else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", required=True)
    parser.add_argument("--probed", nargs="*", required=True)
    parser.add_argument("--studied", required=True)
    parser.add_argument("--pages", default="*", help="patterns of the pages to run, separated by spaces")
    parser.add_argument("--full", action="store_true")
    given = parser.parse_args()
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    try:
        return build(outline(given.models, given.probed, given.studied, given.full), given.pages.split())
    except KeyboardInterrupt:
        print("Stopped. Finished pages are kept.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
