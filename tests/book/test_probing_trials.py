"""The studies of the probing paper: the whole trial, its record, and planted shapes."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import tokengeo as tg
from tokengeo import shapes
from tokengeo.probing import sampling
from tokengeo_book import records
from tokengeo_book.studies import (
    column_trials,
    homology,
    implant_trials,
    implants,
    recovery,
    sampled_loop,
    section4,
)


def test_a_response_is_shown_without_an_email_address():
    assert list(map(section4.masked, [".last@example.org<end>", ':@" at a.b'])) == [
        "[e-mail address]<end>",
        ':@" at a.b',
    ]


def test_a_ring_has_a_margin_over_1_and_an_arc_a_fold_and_noise_have_not():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    assert sampled_loop.margin(cdist(ring, ring)) == pytest.approx(np.sin(np.pi / 3) / np.sin(np.pi / 24))
    for points in (ring[:12], ring[:, :1], np.random.default_rng(0).normal(size=(24, 90))):
        assert sampled_loop.margin(cdist(points, points)) < 1


def test_counts_bring_a_ring_of_distributions_back_once_they_are_enough():
    angles, random = np.linspace(0, 2 * np.pi, 24, endpoint=False), np.random.default_rng(0)
    shares = (
        np.column_stack(
            [1 + np.cos(angles) / 2, 1 - np.cos(angles) / 2, 1 + np.sin(angles) / 2, 1 - np.sin(angles) / 2]
        )
        / 4
    )
    samples = np.array([random.choice(4, (20_000, 1), p=each) for each in shares])
    few, many = (sampled_loop.readings(samples[:, :repeats], 2, 0) for repeats in (16, 20_000))
    assert few["margin"] < 1 < many["margin"] and many["arc's margin"] < 1
    assert many["dimension"] < 1.5 < many["noise's dimension"]


def test_the_tokens_left_out_are_nearest_the_mean_and_not_the_shortest():
    points = shapes.sphere(1000, 20).points + np.eye(21)[0]
    points[:20] = points.mean(axis=0)
    assert recovery.trained(tg.load(points)).tolist() == list(range(20, 1000))


def test_a_record_serves_its_own_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    runs = iter(range(9))

    def ask(again=False, **settings):
        found = records.recorded("study", lambda: {"run": next(runs)}, again, **settings)
        return found["run"], found["recorded"]

    assert [ask(size=(1, 2)), ask(again=True, size=(1, 2)), ask(size=(1, 2))] == [(0, False), (1, False), (1, True)]
    assert [ask(size=(1, 3)), ask(size=(1, 2), seed=None), ask(again=True, size=(1, 2))] == [
        (n, False) for n in (2, 3, 4)
    ]


def test_a_record_holds_the_dimensions_of_probes_and_a_stale_one_is_found_out(tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    model = str(tiny_gpt2)
    section4.section_4(model, 200, 8, " }", 0, again=True)
    run = section4.section_4(model, 200, 8, " }", 0)
    dimension, ranks = section4.dimensions(run), np.arange(*run["ranks"])
    assert run["recorded"] and dimension.low.sum() == 100
    for space, option, repeats in ("counted", 1, 8), ("counted", 2, 8), ("counted", 3, 4096), ("greedy", 2, None):
        points = tg.probe(model, option, dimension.index, repeats=repeats).points
        radii = np.sort(cdist(points[:9], points))[:, ranks]
        slopes = [np.polyfit(np.log(each), np.log(ranks), 1)[0] if np.ptp(each) > 1e-6 else np.nan for each in radii]
        np.testing.assert_allclose(dimension[f"{space}, Option {option}"][:9], slopes, rtol=0.03)
    assert section4.is_reproduced(run)
    monkeypatch.setattr(sampling, "_drawn", lambda log_p, rows, _: log_p.argmax(1).numpy()[rows])
    assert not section4.is_reproduced(run)


@pytest.mark.filterwarnings("ignore:Whitening is fitted")
def test_only_a_tied_models_columns_are_scored_against_its_input_embedding(tiny_gpt2, tiny_llama):
    tables = [pd.DataFrame(recovery.side_by_side(str(model), 220)["table"]) for model in (tiny_gpt2, tiny_llama)]
    assert ["columns" in set(table.measurement) for table in tables] == [True, False]


BETTI = {
    "circle": (1, 1, 0),
    "figure of eight": (1, 2, 0),
    "sphere": (1, 0, 1),
    "two clusters": (2, 0, 0),
    "pinch": (1, 0, 2),
}


@pytest.mark.parametrize(("name", "counts"), BETTI.items())
def test_each_shape_has_its_known_homology(name, counts):
    found = implant_trials.described(implants.shapes(240)[name])
    assert (found["clusters"], found["loops"], found["voids"]) == counts
    assert found["dimension"] == pytest.approx(1 if counts[1] else 2, rel=0.15)


def test_a_circles_bar_ends_at_the_side_of_its_triangle():
    (bar,) = homology.bars(homology.distances_within(implants.shapes(60)["circle"]))
    assert bar == pytest.approx(np.sin(np.pi / 3) - np.sin(np.pi / 60))


def test_a_small_planted_circle_comes_back_and_a_scrambled_one_does_not(tiny_gpt2):
    host = implants.Host.of(str(tiny_gpt2), " the")
    logs = host.at_once(implants.shapes(60)["circle"] / 10)["log"]
    assert (
        implant_trials.longest_loop(logs)
        > homology.LONG
        > implant_trials.longest_loop(implant_trials.scrambled(logs, 0))
    )
    np.testing.assert_allclose(host.along(np.zeros((1, 3)))["unsorted"], host.along(np.zeros((1, 3)))["Option 1"], 1e-3)
    assert not np.allclose(host.backend.network.get_input_embeddings().weight.data, tg.load(tiny_gpt2).points)


def test_planting_in_a_tied_model_leaves_what_it_writes_alone(tiny_gpt2):
    host = implants.Host.of(str(tiny_gpt2), " the")
    host.plant(implants.shapes(60)["circle"])
    np.testing.assert_array_equal(host.backend.network.get_output_embeddings().weight.data, tg.load(tiny_gpt2).points)


@pytest.mark.parametrize(("cut", "left"), [(1, 1), (0, 8.0**-3)])
def test_zooming_keeps_a_cut_and_shrinks_a_stretch(cut, left):
    class Host:
        def along(self, shape, feedback):
            return {"Option 1": np.column_stack([shape, 100 * cut * (shape[:, 0] > 0.3)])}

    read = Host().along(implants.shapes(50)["circle"], "token")["Option 1"]
    longest = implant_trials.zoom(Host(), read, "token", m=2)["longest step"]
    assert longest.iloc[-1] / longest.iloc[0] == pytest.approx(left, rel=0.01)


def test_one_reading_folds_a_circle_and_two_of_its_own_do_not():
    circle = implants.shapes(101)["circle"]
    shares = implant_trials.collisions(circle, circle[:, :2] @ [[1, 2], [3, -1]], [1, 2], draws=5)
    pd.testing.assert_series_equal(shares, pd.Series({1: 1.0, 2: 0.0}))


def test_a_ring_is_in_order_and_a_star_is_not():
    ring = implants.circle(2 * np.pi * np.arange(7) / 7)
    assert [implant_trials.in_order(ring[order % 7]) for order in (np.arange(7), 3 * np.arange(7))] == [1, 0]


def test_the_score_is_whole_for_the_truth_and_chance_for_other_points(tiny_llama):
    truth = tg.load(tiny_llama, embedding="output")
    spaces = [-3 * truth.points, tg.probe_columns(tiny_llama, 100).points, tg.load(tiny_llama).points]
    whole, found, chance = column_trials.overlaps(truth, spaces, seed=0)
    assert whole == 1 and found > 10 * chance > 0
    (row,) = column_trials.across([str(tiny_llama)], 100)["table"]
    assert (row["tied"], row["found"], row["overlap"], row["overlap, ellipsoid"]) == (False, 32, found, 1)
