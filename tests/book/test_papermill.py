"""The notebooks as files, and Papermill as a reader types it."""

import json
import os
import pty
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

import jupytext
import nbformat
import pytest

import tokengeo as tg
from tokengeo_book import published
from tokengeo_book.page import FINDING
from tokengeo_book.studies import manifold
from tokengeo_book.studies._criteria import tables

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("script", sorted(ROOT.glob("notebooks/*.py")), ids=lambda path: path.stem)
def test_a_notebook_equals_its_twin_and_has_no_outputs(script):
    twins = [jupytext.read(script), nbformat.read(script.with_suffix(".ipynb"), 4)]
    first, second = (
        [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in twin.cells] for twin in twins
    )
    assert first == second
    assert not any(cell.get("outputs") for cell in twins[1].cells)


def in_a_terminal(line):
    """Type the line with the project's environment active. Returns the exit status and the screen."""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    with subprocess.Popen(
        line, shell=True, cwd=ROOT, env=environment, stdin=terminal, stdout=terminal, stderr=terminal
    ) as shell:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux ends a terminal
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shell.returncode, shown.decode(errors="replace")


def test_papermill_as_typed_says_where_it_wrote_and_leaves_the_checkout_alone(gpt2):
    def checkout():
        files = [*ROOT.iterdir(), *ROOT.glob("notebooks/*")]
        return {path: path.read_bytes() for path in files if path.is_file()}

    before = checkout()
    status, shown = in_a_terminal("papermill notebooks/fibertest.ipynb -p model gpt2")
    assert status == 0, shown
    executed = Path(shown.rpartition("The executed notebook is ")[2].strip())
    assert executed.is_relative_to(ROOT / "build")
    outputs = [out.get("data", {}) for cell in nbformat.read(executed, 4).cells for out in cell.get("outputs", [])]
    prose = " ".join(data.get("text/markdown", "") for data in outputs)
    assert "68 strata reject" in prose and "19 of these 19 rows agree" in prose
    (finding,) = (json.loads(data[FINDING]["json"]) for data in outputs if '"summary"' in str(data.get(FINDING)))
    agree = published.quartiles_agree(finding["summary"])
    assert ("dimension quartiles agree too" if agree else "dimension quartiles differ from the published") in prose
    assert checkout() == before


def test_a_misspelt_parameter_stops_even_stock_papermill(tmp_path):
    status, shown = in_a_terminal(
        f"python -m papermill notebooks/fibertest.ipynb {tmp_path / 'out.ipynb'} -p modle gpt2"
    )
    assert status != 0
    assert "no parameter 'modle'. Did you mean model?" in shown


def test_gpt2_gives_both_published_tables_and_the_scorecards_control_gives_neither(gpt2):
    result, words = tg.fibertest(gpt2, "paper"), gpt2.vocabulary
    assert published.counts_agree(result.summary)
    violations = manifold.bundle_violations(result, words)
    table = published.table2_beside("gpt2", violations)
    assert len(table) == 19 and table.agrees.all()
    assert (table["computed p"] <= table["published p"]).all()

    run = {"summary": result.summary, "violations": violations, "control": tables.control_run(gpt2, result, words)}
    for trial in (tables.counts(run), tables.violations(run)):
        assert trial.result.passed and not trial.control.passed


def test_the_advice_pages_recorded_row_for_gpt2_is_what_the_default_gives(gpt2):
    lines = (ROOT / "book" / "limits" / "advice.md").read_text("utf-8").splitlines()
    (row,) = (line.replace(",", "").split("|")[2:-1] for line in lines if line.startswith("| gpt2 |"))
    summary = tg.fibertest(gpt2).summary
    computed = [len(gpt2.points), len(summary["hubs"]), summary["manifold_tokens"], round(summary["fiber_median"])]
    assert list(map(int, row)) == computed
