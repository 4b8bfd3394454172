import json
import os
import pty
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import jupytext
import nbformat
import numpy as np
import pytest

import tokengeo as tg
from tokengeo import shapes
from tokengeo.cli import main
from tokengeo_book import published
from tokengeo_book.page import FINDING

ROOT = Path(__file__).parents[1]


def test_the_command_gives_the_functions_result(tmp_path, capsys):
    np.savetxt(path := tmp_path / "pin.csv", shapes.pin(3000).points, delimiter=",")
    options = [
        "--method",
        "calibrated",
        "--ranks",
        "5",
        "150",
        "--exclude",
        "1,4:7",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(["fibertest", str(path), *options]) == 0
    expected = tg.fibertest(path, "calibrated", ranks=(5, 150), exclude=[1, 4, 5, 6])
    assert tg.load_result(tmp_path / "out").summary == expected.summary
    assert f"in {expected.summary['manifold_tokens']} tokens" in capsys.readouterr().out


def test_a_fault_is_one_line_with_no_traceback(capsys):
    assert main(["fibertest", "gpt2", "--alpha", "2"]) == 1
    assert capsys.readouterr().err == "tokengeo: alpha is a probability between 0 and 1, such as 0.001, not 2.0.\n"


def test_a_remedy_is_given_as_flags_that_work(tmp_path, capsys):
    np.savetxt(path := tmp_path / "years.csv", [[1990 + at % 7, at / 7, at**0.5] for at in range(1, 300)], "%g", ",")
    assert main(["fibertest", str(path)]) == 1
    assert "--label-column 0 if they label the rows, --drop-columns 0 to" in capsys.readouterr().err
    for flags, width in (["--label-column", "0"], 2), (["--drop-columns", "0"], 2), (["--drop-columns"], 3):
        assert main(["fibertest", str(path), *flags]) == 0
        assert f"in {width} dimensions" in capsys.readouterr().out


def test_help_has_examples_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tokengeo", "--help"], capture_output=True, text=True
    )
    assert "tokengeo fibertest gpt2 --out out" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "torch", "pandas"))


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
