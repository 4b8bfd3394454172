"""The notebooks of the long runs, on the tiny model, as plain Python."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

from book._tools import running
from tokengeo_book.studies import benchmark

ROOT = Path(__file__).parents[2]
# notebook: (its smaller parameters, what its record must hold)
RECORDS = {
    "benchmark": ({"sizes": [300, 600]}, {"counting", "whole test", "probing", "scaling"}),
}


@pytest.mark.filterwarnings("ignore:ranks reach")
@pytest.mark.parametrize("name", RECORDS)
def test_a_long_runs_notebook_writes_its_record(name, tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    monkeypatch.setattr(benchmark, "measured", lambda job, *given, cache=None: benchmark._run(job, given, None))
    (parameters, wanted), variables = RECORDS[name], {}
    with plt.rc_context():
        for cell in running.code_cells(nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)):
            exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", []):
                variables |= {"model": str(tiny_gpt2), "probed": str(tiny_gpt2), **parameters}
    (record,) = tmp_path.glob("records/*.json")
    assert all(json.loads(record.read_text())[key] for key in wanted)
