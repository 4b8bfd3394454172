"""Whatever runs on a GPU gives the CPU's answer. These are skipped without one."""

import numpy as np
import pytest
import torch
from test_neighbours import CLOUDS, assert_exact

import tokengeo as tg

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch sees no GPU")
PROBES = [{"option": option} for option in (1, 2, 3, "log")]
PROBES += [{"feedback": "expected", "m": 5}, {"repeats": 64, "m": 3}, {"prefix": "ab c"}]


def on_both(task):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    answers = [task(device) for device in ("cpu", "cuda")]
    assert torch.cuda.max_memory_allocated() > before  # or a cache has answered
    return answers


@pytest.mark.parametrize("name", CLOUDS)
def test_neighbours(name):
    on_cpu, on_gpu = on_both(lambda device: tg.neighbours(CLOUDS[name], 100, device=device, cache=False))
    assert_exact(CLOUDS[name], on_gpu.radii, on_gpu.ids)
    np.testing.assert_array_equal(on_gpu.ids, on_cpu.ids)


@pytest.mark.parametrize("settings", PROBES, ids=str)
@pytest.mark.parametrize("model", ["tiny_gpt2", "tiny_llama"])
def test_probing(model, settings, request, tmp_path):
    model = request.getfixturevalue(model)
    on_cpu, on_gpu = on_both(lambda device: tg.probe(model, device=device, out=tmp_path / device, **settings))
    alike = np.isclose(on_gpu.points, on_cpu.points, atol=1e-3).all(axis=1)
    assert alike.mean() > 0.98  # rounding can turn a near tie, and with it the rest of a response


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_probing_in_half_precision(tiny_llama, dtype, tmp_path):
    exact, rounded = (tg.probe(tiny_llama, 3, dtype=each, out=tmp_path / each) for each in ("float32", dtype))
    assert 0 < np.abs(rounded.points - exact.points).sum(axis=1).mean() < 0.1


def test_columns(tiny_llama, tmp_path, monkeypatch):
    def recovered(device):
        monkeypatch.setenv("TOKENGEO_CACHE", str(tmp_path / device))
        return tg.probe_columns(tiny_llama, 200, device=device)

    on_cpu, on_gpu = on_both(recovered)
    assert on_gpu.points.shape == on_cpu.points.shape
    np.testing.assert_allclose(tg.neighbours(on_gpu, 10).radii, tg.neighbours(on_cpu, 10).radii, rtol=1e-3)


def test_hidden_states(tiny_gpt2, tmp_path):
    (text := tmp_path / "text.txt").write_text("The cat sat on the mat. " * 20)
    on_cpu, on_gpu = on_both(lambda device: tg.load(tiny_gpt2, layer=1, text=text, device=device))
    np.testing.assert_allclose(on_gpu.points, on_cpu.points, atol=1e-3)
