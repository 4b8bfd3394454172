import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist

import tokengeo as tg
from tokengeo.core import counting
from tokengeo.core.clump import Clump
from tokengeo.core.counting import gpu, products, streamed, tiled, tree
from tokengeo.core.counting.centring import Centring
from tokengeo.storage import cache, remembered

rng = np.random.default_rng(0)
PLAIN = rng.normal(size=(1500, 24))
PATHS = ["float32", "bfloat16", "tree"]
CLOUDS = {
    "plain": PLAIN,
    "float32": PLAIN.astype(np.float32),
    "float16": PLAIN.astype(np.float16),
    "large offset": PLAIN + 1e9,
    "tight clump": np.vstack([PLAIN[:700], 3 + 1e-7 * PLAIN[700:]]),
    "clump straddling rank k": np.vstack([PLAIN[:1300], 1e-5 * PLAIN[1300:]]).astype(np.float32),
    "two far clusters": np.vstack([PLAIN[:700], PLAIN[700:] + 1e6]),
    "far outlier": np.vstack([PLAIN[1:], np.full((1, 24), 1e30)]),
    "duplicates": PLAIN[rng.integers(0, 200, 1500)],
    "mostly one point": np.vstack([np.zeros((900, 24)), PLAIN[:600]]),
    "integer grid": rng.integers(0, 4, (1500, 5)),
    "column order": np.asfortranarray(PLAIN),
}


def assert_exact(points, radii, ids, rows=None):
    rows = np.arange(len(points)) if rows is None else np.asarray(rows)
    truth = cdist(np.asarray(points, float)[rows], np.asarray(points, float))
    np.testing.assert_allclose(radii, np.sort(truth, axis=1)[:, : radii.shape[1]], rtol=1e-9, atol=0)
    np.testing.assert_allclose(radii, np.take_along_axis(truth, ids, axis=1), rtol=1e-9, atol=0)
    assert (ids[:, 0] == rows).all()
    assert (np.diff(np.sort(ids, axis=1), axis=1) > 0).all()


def take_path(path, patch):
    """Send a job of any size down one path. Without the hardware, torch emulates bfloat16."""
    patch.setattr(counting, "TREE_WIDTH", 99 if path == "tree" else 0)
    for threshold in ("TREE_ROWS", "BFLOAT16_WIDTH", "BFLOAT16_WORK"):
        patch.setattr(counting, threshold, 0)
    for question in ("has_bfloat16", "bfloat16_is_faster"):
        patch.setattr(products, question, lambda: path == "bfloat16")


def assert_as_the_sure_path(points, near):
    points = tg.load(points).points
    radii, ids = streamed.nearest(points, Centring.around(points), np.arange(len(points)), near.ids.shape[1])
    np.testing.assert_array_equal(near.radii, radii)
    np.testing.assert_array_equal(near.ids, ids)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("name", CLOUDS)
def test_agrees_with_cdist(name, path, monkeypatch):
    take_path(path, monkeypatch)
    points = CLOUDS[name][:, :3] if path == "tree" else CLOUDS[name]
    near = tg.neighbours(points, k=100)
    assert near.radii.dtype == np.float64
    assert_exact(points, near.radii, near.ids)
    assert_as_the_sure_path(points, near)


HALFWAY = 1 + 2.0**-8 - 2.0**-20  # bfloat16 rounds this down, by the most that it can
BLOCKS = {
    "plain": PLAIN[:200],
    "wide": rng.normal(size=(60, 4096)),
    "all rounded one way": HALFWAY * 2.0 ** rng.integers(-3, 0, (200, 300)),
    "all rounded up": (1 + 2.0**-8 + 2.0**-20) * rng.choice([-1, 1], (200, 1)) * np.ones(257),
    "lengths over 40 orders": PLAIN[:200] * np.geomspace(1e-40, 0.2, 200)[:, None],
    "one large coordinate": np.hstack([1 + 1e-3 * PLAIN[:200, :1], 1e-4 * PLAIN[:200]]),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_the_bound_on_a_bfloat16_product_holds_and_is_needed(name):
    block = BLOCKS[name]
    operand, shares = products.BFLOAT16.prepare(block)
    rough = products.BFLOAT16.multiply(operand, operand).astype(float)
    error = 2 * abs(rough - block @ block.T)
    bound = shares[:, None] + shares + 2 * products.BFLOAT16.rounding * abs(rough)
    assert 0.1 < (error / bound).max() <= 1


def test_a_product_that_breaks_its_bound_proves_no_row():
    broken = replace(products.FLOAT32, multiply=lambda one, other: 0.99 * one @ other.T)
    assert not tiled.nearest(PLAIN, Centring.around(PLAIN), 20, broken)[2].any()


def test_bfloat16_proves_ordinary_rows_itself_from_few_more_candidates():
    points = rng.normal(size=(1500, 256))
    *_, proved, measured = tiled.nearest(points, Centring.around(points), 100, products.BFLOAT16)
    assert proved.all() and 100 < measured.mean() < 130


@pytest.mark.parametrize(
    "points", [PLAIN[:, :2], np.mgrid[:40, :40].reshape(2, -1).T * 0.1, PLAIN[:30, :3].repeat(50, 0)]
)
def test_the_tree_proves_tied_rows_itself(points):
    assert tree.nearest(points, Centring.around(points), np.arange(len(points)), 20)[2].all()


def test_a_small_job_and_a_long_narrow_one_do_not_import_torch():
    jobs = "[tg.neighbours(np.random.rand(*shape), 5, cache=False) for shape in [(2000, 300), (150_000, 3)]]"
    program = f"import sys, numpy as np, tokengeo as tg; {jobs}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("name", CLOUDS)
def test_some_rows_against_all_give_the_same_answer(name):
    rows = [1499, 3, 800]
    some, every = tg.neighbours(CLOUDS[name], 100, rows=rows), tg.neighbours(CLOUDS[name], 100)
    np.testing.assert_array_equal(some.radii, every.radii[rows])
    np.testing.assert_array_equal(some.ids, every.ids[rows])


@pytest.mark.parametrize("name", CLOUDS)
def test_the_gpu_code_on_the_cpu(name, monkeypatch):
    monkeypatch.setattr(gpu, "free_bytes", lambda _: 2**25)
    points = tg.load(CLOUDS[name]).points
    radii, ids, proved = gpu.nearest(points, Centring.around(points), np.arange(len(points)), 100, "cpu")
    hard = {"tight clump": 800, "two far clusters": 800, "far outlier": 1, "mostly one point": 1500}
    assert (~proved).sum() <= hard.get(name, 0)
    if name == "mostly one point":  # 900 equal distances at rank k prove nothing, so the CPU must redo those rows
        assert not proved[:900].any()
    else:
        assert_exact(points, radii[proved], ids[proved], np.flatnonzero(proved))
    if name in hard:
        assert_exact(points, *counting._count(points, np.arange(len(points)), 100, "cpu:0"))


def test_a_gpus_blocks_fit_its_free_memory_even_on_the_second_try(monkeypatch):
    points, free, norm, sizes = PLAIN[rng.integers(0, 10, 1500)], 2**23, torch.linalg.vector_norm, []
    monkeypatch.setattr(gpu, "free_bytes", lambda _: free)
    monkeypatch.setattr(torch.linalg, "vector_norm", lambda gaps, dim: sizes.append(gaps.shape) or norm(gaps, dim=dim))
    gpu.nearest(points, Centring.around(points), np.arange(300), 10, "cpu")
    assert max(candidates for _, candidates, _ in sizes) == 10 + gpu.SPARE
    assert free / 16 < 8 * max(map(np.prod, sizes)) < free / 4


def test_auto_falls_back_to_the_cpu_when_cuda_fails(monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(counting, "GPU_WORK", 0)
    monkeypatch.setattr(gpu, "nearest", fail)
    with pytest.warns(UserWarning, match="out of memory.*CPU takes over"):
        near = tg.neighbours(PLAIN, 20)
    assert_exact(PLAIN, near.radii, near.ids)
    with pytest.raises(torch.OutOfMemoryError):
        tg.neighbours(PLAIN, 20, device="cuda")


def test_the_gpu_route_gives_the_same_verdicts(monkeypatch):
    points = np.vstack([PLAIN, 1e-9 * PLAIN[:500]])
    on_cpu = tg.fibertest(points, device="cpu")
    if not torch.cuda.is_available():  # take the GPU's route, with torch's CPU as the device
        monkeypatch.setattr("tokengeo.core.support.device.resolve_device", lambda _: "cpu:0")
    monkeypatch.setattr(tiled, "nearest", None)
    on_gpu = tg.fibertest(points, device="cuda")
    np.testing.assert_allclose(on_gpu.radii, on_cpu.radii, rtol=1e-12)
    assert on_gpu.tokens.rejects_manifold.equals(on_cpu.tokens.rejects_manifold)


@given(
    st.integers(0, 1000),
    st.integers(1, 120),
    st.integers(1, 6),
    st.floats(0, 1),
    st.sampled_from([7, 32]),
    st.booleans(),
)
@pytest.mark.parametrize("path", PATHS)
def test_any_size_and_tile(path, seed, n, width, share, tile, coarse):
    points = np.random.default_rng(seed).normal(size=(n, width))
    points = points.round() if coarse else points
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiled, "TILE", tile)
        take_path(path, patch)
        near = tg.neighbours(points, max(1, round(share * n)))
    assert_exact(points, near.radii, near.ids)
    assert_as_the_sure_path(points, near)


@pytest.mark.parametrize("name", ["plain", "large offset", "clump straddling rank k"])
def test_the_fast_path_proves_ordinary_rows_itself(name):
    points = tg.load(CLOUDS[name]).points
    assert tiled.nearest(points, Centring.around(points), 100)[2].all()


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_huge_and_tiny_values(scale, path, monkeypatch):
    take_path(path, monkeypatch)
    near = tg.neighbours(PLAIN[:400] * scale, 20)
    assert_exact(PLAIN[:400], near.radii / scale, near.ids)


@pytest.mark.parametrize("path", PATHS)
def test_an_outlier_too_far_to_square(path, monkeypatch):
    take_path(path, monkeypatch)
    near = tg.neighbours(np.vstack([PLAIN[:300], np.full((1, 24), 1e250)]), 20)
    assert_exact(PLAIN[:300], near.radii[:300], near.ids[:300])


def test_cosine_radii_are_chords():
    near = tg.neighbours(PLAIN, 30, metric="cosine")
    np.testing.assert_allclose(near.radii**2 / 2, np.sort(cdist(PLAIN, PLAIN, "cosine"))[:, :30], atol=1e-12)
    with pytest.raises(ValueError, match="Row 1500 is all zeros"):
        tg.neighbours(np.vstack([PLAIN, np.zeros(24)]), 30, metric="cosine")


def test_a_matrix_on_disk_is_streamed(tmp_path, monkeypatch):
    np.save(tmp_path / "points.npy", PLAIN)
    monkeypatch.setattr(counting, "MAX_IN_MEMORY", 1000)
    monkeypatch.setattr(streamed, "QUERY_VALUES", 5000)
    monkeypatch.setattr(tiled, "nearest", None)
    near = tg.neighbours(np.load(tmp_path / "points.npy", mmap_mode="r"), 20)
    assert_exact(PLAIN, near.radii, near.ids)


class TestCache:
    @pytest.fixture(autouse=True)
    def counted(self, tmp_path, monkeypatch):
        monkeypatch.setenv("TOKENGEO_CACHE", str(tmp_path))
        monkeypatch.setattr(remembered, "SMALL_WORK", 0)
        self.counts, count = [], counting._count
        monkeypatch.setattr(counting, "_count", lambda *given: self.counts.append(len(given[1])) or count(*given))

    def test_the_key_is_content_and_settings(self, monkeypatch):
        no_clump = Clump(np.arange(0), np.ones(len(PLAIN)))
        monkeypatch.setattr(remembered, "find_clump", lambda _: no_clump)  # it has counts of its own
        tg.fibertest(PLAIN)
        tg.fibertest(PLAIN.copy(), alpha=0.01, window=8, ranks=(5, 150))
        assert self.counts.count(len(PLAIN)) == 1  # the choice of a distance counts around a few rows besides
        changed = PLAIN.copy()
        changed[700, 3] += 1e-9
        tg.fibertest(changed)
        tg.fibertest(PLAIN, metric="cosine")
        assert self.counts.count(len(PLAIN)) == 3

    @pytest.mark.parametrize(
        "damage",
        [
            lambda data: data[:5000],
            lambda data: b"",
            lambda data: data[:9000] + b"xx" + data[9002:],
            lambda data: data.replace(b"(1500, 20)", b"(1500, 10)", 1),
            lambda data: data.replace(b"<f8", b"<f4", 1),
        ],
    )
    def test_a_damaged_entry_is_computed_again(self, tmp_path, damage):
        first = tg.neighbours(PLAIN, 20)
        (entry,) = tmp_path.iterdir()
        entry.write_bytes(damage(entry.read_bytes()))
        np.testing.assert_array_equal(tg.neighbours(PLAIN, 20).radii, first.radii)
        tg.neighbours(PLAIN, 20)
        assert len(self.counts) == 2

    def test_runs_can_share_it(self, tmp_path):
        with ThreadPoolExecutor(4) as pool:
            for near in pool.map(lambda _: tg.neighbours(PLAIN, 20), range(8)):
                assert_exact(PLAIN, near.radii, near.ids)
        assert len(list(tmp_path.iterdir())) == len(self.counts) == 1

    def test_a_longer_count_serves_a_shorter_one(self):
        for k in (20, 30, 25, 20):
            near = tg.neighbours(PLAIN, k)
            assert near.ids.shape == near.radii.shape == (1500, k)
            assert_exact(PLAIN, near.radii, near.ids)
        assert len(self.counts) == 2

    def test_an_unwritable_folder_loses_no_result(self, tmp_path, monkeypatch):
        (tmp_path / "file").touch()
        monkeypatch.setenv("TOKENGEO_CACHE", str(tmp_path / "file"))
        with pytest.warns(UserWarning, match="Not cached"):
            assert tg.neighbours(PLAIN, 20).radii.shape == (1500, 20)

    def test_only_our_oldest_entries_are_evicted(self, tmp_path, monkeypatch):
        (tmp_path / "mine.npz").write_bytes(bytes(10**6))
        monkeypatch.setattr(cache, "MAX_BYTES", 500_000)
        for metric in ("euclidean", "cosine", "cosine"):
            tg.neighbours(PLAIN, 20, metric=metric)
        assert len(self.counts) == 2
        assert sorted(path.name[:4] for path in tmp_path.iterdir()) == ["mine", "neig"]


def test_the_tree_keeps_the_order_of_ties_among_subnormal_distances():
    points = np.random.default_rng(0).integers(0, 30, (300, 3)) * 5e-324
    assert_as_the_sure_path(points, tg.neighbours(points, 5))
