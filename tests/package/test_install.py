"""The plain install, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder

from tokengeo import shapes

ROOT = Path(__file__).parents[2]


@pytest.fixture
def wheel(tmp_path):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    return path


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    carried = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for path in ROOT.glob("tokengeo/**/*") if path.is_file() and "__pycache__" not in path.parts)
    assert carried == {path.relative_to(ROOT).as_posix() for path in files}


@pytest.mark.slow
def test_the_wheel_and_a_git_url_each_write_a_report(wheel, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    programs, repository = tmp_path / "venv" / "bin", tmp_path / "repository"

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(ROOT / "tokengeo", repository / "tokengeo")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "All"]):
        run("git", "-C", repository, *step)
    np.save(tmp_path / "pin.npy", shapes.pin(3000).points)
    run(sys.executable, "-m", "venv", "venv")
    try:
        for source in (wheel, f"git+{repository.as_uri()}"):
            run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
            assert "seaborn" not in run(programs / "pip", "freeze")
            run(programs / "tokengeo", "report", "pin.npy", "--out", "pin.html")
            assert "3,000" in (tmp_path / "pin.html").read_text("utf-8")
            run(programs / "pip", "uninstall", "--yes", "tokengeo")
            (tmp_path / "pin.html").unlink()
    finally:
        shutil.rmtree(tmp_path / "venv")
