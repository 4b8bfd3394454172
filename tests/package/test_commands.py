import re
import subprocess
import sys

import numpy as np

import tokengeo as tg
from tokengeo import shapes
from tokengeo.cli import main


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
    assert re.findall(r"--[\w-]+(?: \d)?", capsys.readouterr().err) == [
        "--drop-columns 0",
        "--label-column 0",
        "--whole-numbers",
    ]
    for flags, width in (["--label-column", "0"], 2), (["--drop-columns", "0"], 2), (["--whole-numbers"], 3):
        assert main(["fibertest", str(path), *flags]) == 0
        assert f"in {width} dimensions" in capsys.readouterr().out


def test_help_has_examples_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tokengeo", "--help"], capture_output=True, text=True
    )
    assert "tokengeo fibertest gpt2 --out out" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "torch", "pandas"))
