"""`make book`: run what changed through Papermill, and compile it with Jupyter Book."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

from tokengeo_book.findings import write_findings

from . import running, staging
from .compiling import compile_book
from .crew import Crew
from .outline import Page, outline

LEFT_OUT = "It was left out by PAGES."
TO_COME = "Reload it when make book has finished."
NOTICE = "The rest of this book is still running. Reload when make book has finished."


def gather(pages: Sequence[Page], unrun: dict[str, str], crew: Crew) -> dict[str, str]:
    """Run the pages that read the others' findings, if what they read has changed. Returns their failures."""

    def findings_of(page: Page) -> list:
        return [] if page.name in unrun | failures else list(staging.findings_in(running.with_outputs(page), page))

    failures: dict[str, str] = {}
    findings = [found for page in pages if page.computes and not page.gathers for found in findings_of(page)]
    for round_ in sorted({page.gathers for page in pages} - {0}):
        write_findings(findings)
        gatherers = [page for page in pages if page.gathers == round_]
        failures |= crew.run([page for page in gatherers if not running.is_current(page)])
        findings += [found for page in gatherers for found in findings_of(page)]
    return failures


def build(parts: dict[str, list[Page]], patterns: Sequence[str] = ("*",), jobs: int = 1) -> dict[str, str]:
    """Returns the cause for each page that failed. The others are built all the same."""
    pages = [page for part in parts.values() for page in part]
    stale = [page for page in pages if page.computes and not page.gathers and not running.is_current(page)]
    wanted = [page for page in stale if any(fnmatch(page.name, pattern) for pattern in patterns)]
    left_out = {page.name: LEFT_OUT for page in stale if page not in wanted}
    first, later = [page for page in wanted if page.first], [page for page in wanted if not page.first]

    with Crew(jobs) as crew:
        failures = crew.run(first)
        if first and later:
            unrun = left_out | failures | {page.name: TO_COME for page in later}
            unrun |= gather(pages, unrun, crew)
            print("Compiling the first pages", flush=True)
            print(f"You can start reading while the rest runs: {compile_book(parts, unrun, NOTICE)}", flush=True)
        failures |= crew.run(later)
        failures |= gather(pages, left_out | failures, crew)
    print("Compiling the book", flush=True)
    print(f"Open {compile_book(parts, left_out | failures)}", flush=True)
    return failures


def words(text: str) -> list[str]:
    """Split at spaces. A word that begins with a quote runs to the next one, and may hold spaces."""
    return ["".join(parts) for parts in re.findall(r"""'([^']*)'|"([^"]*)"|(\S+)""", text)]


def sources(text: str) -> list[str]:
    """The models in a list of words. A pattern such as data/*.npy stands for its files."""
    return [name for word in words(text) for name in ([word] if Path(word).exists() else sorted(glob(word)) or [word])]


def add_models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--models", type=sources, required=True)
    parser.add_argument("--probed", type=sources, required=True)
    parser.add_argument("--studied", type=sources, required=True)
    parser.add_argument("--full", action="store_true")


def chosen_outline(parser: argparse.ArgumentParser, given: argparse.Namespace) -> dict[str, list[Page]]:
    if len(given.studied) != 1:
        parser.error("STUDIED names one model.")
    return outline(given.models, given.probed, given.studied[0], given.full)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models(parser)
    parser.add_argument("--pages", type=words, default="*", help="patterns of the pages to run")
    parser.add_argument("--jobs", type=int, default=1, help="pages to run at a time")
    given = parser.parse_args(argv)
    if given.jobs < 1:
        parser.error("JOBS is at least 1.")
    if given.jobs > 1:  # or one page's idle threads spin on the cores that another needs
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    try:
        failures = build(chosen_outline(parser, given), given.pages, given.jobs)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Finished pages are kept.", file=sys.stderr)
        return 130
    for name, cause in failures.items():
        print(f"{name} was not built. {cause}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
