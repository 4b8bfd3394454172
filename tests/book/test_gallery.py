"""The studies of the gallery, the benchmark of crossings and the survivors, on inputs with a known answer."""

import json
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tokengeo as tg
from book._tools.running import code_cells
from tokengeo import shapes
from tokengeo_book.studies import crossings, gallery, planted, survivors

ROOT = Path(__file__).parents[2]


def test_auc_is_scikit_learns_with_ties_and_undefined_for_one_kind():
    scores, singular = np.random.default_rng(0).integers(0, 4, (2, 200))
    assert gallery.auc(scores, singular > 2) == pytest.approx(roc_auc_score(singular > 2, scores))
    assert np.isnan(gallery.auc(scores, singular > 9))


@pytest.mark.parametrize("make", [shapes.helix, shapes.mixture], ids=["by the tree", "by all pairs"])
def test_the_gallerys_instruments_are_the_packages(make):
    points, rows = make(6000).points, np.arange(0, 6000, 40)
    found = gallery.examine(points, rows)
    for method in ("paper", "calibrated"):
        tokens = tg.fibertest(points, method, tokens=rows).tokens
        np.testing.assert_allclose(found[method].score, tokens.score, rtol=1e-6)
        assert found[method].flagged.tolist() == tokens.rejects_manifold.tolist()
    assert found["calibrated"].flagged.any()
    np.testing.assert_allclose(found["crossing score"].score, tg.directions(points, tokens=rows).crossing)


def test_near_and_far_points_are_those_of_a_full_count():
    for shape in (shapes.pin(2000), shapes.crossing_disks(2000), shapes.cusp(2000)):
        radii = tg.neighbours(shape.points).radii
        near, far = gallery.near_and_far(shape, 200, 0, scale=20)
        assert near.tolist() == np.flatnonzero(shape.to_singularity < radii[:, 100]).tolist()
        assert far.tolist() == np.flatnonzero(shape.to_singularity > radii[:, 199]).tolist()


@pytest.mark.parametrize(("shape", "hades"), [("disks", 0.95), ("spheres", 0.99)])
def test_on_a_fresh_seed_directions_match_hades_and_beat_counting(shape, hades):
    case = crossings.case(shape, 1, seed=11)
    rows = np.union1d(np.flatnonzero(case.singular)[::3][:3000:5], np.flatnonzero(~case.singular)[::101])
    scores = tg.directions(case.points, case.k, tokens=rows)
    counted = tg.fibertest(case.points, "calibrated", tokens=rows).tokens.score
    assert gallery.auc(scores.edge + scores.crossing, case.singular[rows]) >= hades
    assert gallery.auc(counted, case.singular[rows]) < hades - 0.05


def test_the_calibrated_test_singles_out_smooth_families_and_the_crossing_score_does_not():
    rows = np.arange(0, 8000, 13)
    found = gallery.examine(shapes.mixture(8000, seed=11).points, rows, methods=["calibrated"])
    assert gallery.auc(found["calibrated"].score, rows < 800) > 0.95
    assert gallery.auc(found["crossing score"].score, rows < 800) < 0.65


@pytest.mark.slow
def test_what_the_advice_says_of_looking_closer_holds_on_fresh_seeds():
    sizes = {"usual": {"n": 8000}, "four times": {"n": 32_000}, "eight times": {"n": 64_000}}
    table = gallery.sweep(sizes | {"lower": {"n": 8000, "last_rank": 60}}, [11, 12, 13], ["helix", "pin", "whisker"])
    gone = {
        after: {*gallery.fading(table, ["usual"], after).query("goes")["shape"]}
        for after in ("lower", "four times", "eight times")
    }
    assert gone == {"lower": {"pin", "whisker"}, "four times": set(), "eight times": {"helix", "whisker"}}


@pytest.fixture(scope="module")
def islands():
    """A wide cloud whose first 40 and next 30 rows are tight families, and its result."""
    points = shapes.sphere(2500, 10).points
    points[:40], points[40:70] = points[0] + 0.02 * points[100:140], points[40] + 0.02 * points[140:170]
    cloud = tg.load(points)
    return cloud, tg.fibertest(cloud, "calibrated")


def test_families_are_the_islands_and_random_points_have_none(islands):
    cloud, _ = islands
    groups = survivors.families(cloud.points, np.r_[:70, 500, 900])
    assert [group.tolist() for group in groups] == [[*range(40)], [*range(40, 70)]]
    assert survivors.described(cloud, groups)["share inside"].tolist() == [1, 1]
    assert survivors.families(cloud.points, np.arange(100, 2500, 80)) == survivors.families(cloud.points, []) == []


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_retesting_agrees_with_a_whole_new_test(islands, metric):
    cloud, result = islands
    before = set(result.tokens.token_id[result.tokens.rejects_manifold])
    gone = np.r_[:35, 1000:1300]
    after = tg.fibertest(cloud, "calibrated", exclude=gone, metric=metric).tokens
    still, removed = len(before & {*after.token_id[after.rejects_manifold]}), len(before & {*gone})
    (row,) = survivors.retested(cloud, result, {"some": gone}, metric).to_numpy()
    assert list(row) == ["some", removed, len(before) - removed - still, still] and min(row[1:]) > 0


def test_a_smooth_twin_keeps_each_clusters_mean_and_covariance_and_none_of_its_points():
    flat = shapes.crossing_disks(4000).points * [1, 2, 0]
    points = np.vstack([flat, flat[:, ::-1] + 30])
    twin = survivors.smooth_twin(points, 2)
    for real, drawn in zip(np.split(points, 2), np.split(twin, 2)):
        covariance = np.cov(real.T)
        shrunk = 0.95 * covariance + 0.05 * np.trace(covariance) / 3 * np.eye(3)
        np.testing.assert_allclose(drawn.mean(axis=0), real.mean(axis=0), atol=0.05)
        np.testing.assert_allclose(np.cov(drawn.T), shrunk, rtol=0.08, atol=0.015)
        assert abs(np.corrcoef(real[:, 1], drawn[:, 1])[0, 1]) < 0.05


def test_a_smooth_model_rejects_at_the_islands_only_if_it_has_clusters_for_them(islands):
    cloud, result = islands
    far_off = cloud.points[:2100] * np.where(np.arange(2100) < 70, 3, 1)[:, None]
    real, one, many = survivors.smooth_models(tg.load(far_off), [1, 60]).to_dict("records")
    assert one["rejections"] == 0 < real["rejections"]
    assert many["share of survivors' twins"] > 0.3 > many["share of other twins"]
    assert survivors.smoothed(cloud, result, [np.arange(40)]) == 40
    assert survivors.smoothed(cloud, result, [np.arange(100, 140)]) < 4


def test_a_planting_has_the_familys_variance():
    spreads = np.array([3, 2, 1, 0.5, 0.2])
    for kind in ("crossing", "disk", "Gaussian"):
        variance = planted.plant(kind, spreads, 20_000, 1, 0).var(axis=0)
        np.testing.assert_allclose([variance[:3].sum(), *variance[3:]], [14, 0.25, 0.04], rtol=0.04)
    assert not planted.plant("disk", spreads, 50, 0, 0)[:, 2:].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "noise", "reading"),
    [("crossing", 0.02, "like a crossing"), ("disk", 0.02, "no such crossing"), ("crossing", 0.5, "cannot tell")],
)
def test_each_reading_can_come_out(kind, noise, reading):
    family = planted.plant(kind, np.r_[1, 1, 1, np.ones(40)], 120 if noise < 0.1 else 25, noise, seed=99)
    found = pd.DataFrame(planted.readings(planted.trials(family, range(6)))).set_index("instrument")
    assert found.reading["second loop"] == reading


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:ranks reach", "ignore:At .* neighbours are too few")
@pytest.mark.parametrize(("name", "table"), [("crossing_benchmark", "runs"), ("smooth_models", "table")])
def test_a_records_notebook_writes_the_columns_that_come_with_the_book(name, table, tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    variables, smaller = {}, {"model": str(tiny_gpt2), "clusters": [1, 5], "seeds": [1], "scale": 0.05}
    with plt.rc_context():
        for cell in code_cells(jupytext.read(ROOT / "notebooks" / f"{name}.ipynb")):
            exec(cell.source, variables)
            if "parameters" in cell.metadata.get("tags", []):
                variables |= smaller
    (made,) = tmp_path.glob("records/*.json")
    new, shipped = (
        json.loads(path.read_text()) for path in (made, ROOT / "book" / "tokengeo_book" / "records" / made.name)
    )
    assert [*new] == [*shipped] and [*new[table][0]] == [*shipped[table][0]]
