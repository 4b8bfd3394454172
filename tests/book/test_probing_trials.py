"""The studies of the probing paper: the whole trial, its record, and planted shapes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import tokengeo as tg
from tokengeo import shapes
from tokengeo.probing.local import LocalModel
from tokengeo_book import records
from tokengeo_book.studies import (
    column_trials,
    homology,
    implant_trials,
    implants,
    one_pass,
    prompts,
    recovery,
    steps,
    whole,
)


@pytest.mark.parametrize("prefix", ["", " the"])
def test_one_pass_gives_what_three_probes_do(tiny_llama, prefix):
    tokens, anchors = tg.load(tiny_llama).select(range(0, 600, 2)), np.array([4, 100, 598])
    read = one_pass.one_pass(str(tiny_llama), tokens, anchors, prefix)
    runs = {option: tg.probe(tiny_llama, option, tokens.token_ids, prefix=prefix) for option in (1, 2, 3)}
    np.testing.assert_allclose(read.probed.points, runs[1].points, atol=1e-6)
    assert read.probed.texts == runs[1].texts and read.widths == [90, 608, 608]
    for option in (2, 3):
        wanted = cdist(runs[option].select(anchors).points, runs[option].points)
        np.testing.assert_allclose(read.distances[f"Option {option}"], wanted, atol=1e-4)


def test_the_share_of_responses_that_open_alike_is_counted(tiny_llama):
    ids = range(0, 600, 10)
    first = tg.probe(tiny_llama, 3, ids, prefix=" the").points.argmax(axis=1)
    assert prompts.same_opening(str(tiny_llama), ids, " the") == pd.Series(first).value_counts(normalize=True).max()


def test_a_response_is_shown_without_an_email_address(tiny_llama):
    probed = replace(tg.probe(tiny_llama, 1, [1, 2], m=1), texts=[".last@example.org<end>", ':@" at a.b'])
    assert prompts.responses(probed, [1, 2]).response.tolist() == ["[e-mail address]<end>", ':@" at a.b']


def test_the_slopes_beside_a_step_are_those_that_made_the_curve():
    ranks = np.arange(2000)
    radii = np.where(ranks < 120, (ranks / 120) ** (1 / 500), 1.02 * (ranks / 120) ** (1 / 7))
    assert steps.slopes_at(radii[::-1], 1999 - np.arange(20, 120)) == pytest.approx((120, 500, 7))
    assert steps.slopes_at(ranks ** (1 / 3), np.arange(0)) == pytest.approx((50, 3, 3))


def test_a_clump_is_the_step_of_the_others_and_is_itself_isolated():
    points = np.vstack([shapes.sphere(1000, 300).points, 0.001 * shapes.sphere(80, 300, seed=1).points])
    found = steps.beside_the_step(tg.load(points))
    assert (found.step[:1000] == 81).all() and found.fiber[:1000].min() > 300
    assert found.base[1000:].max() < 1 < found.base[:1000].min()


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


def test_a_record_holds_the_probed_dimensions_and_a_false_one_is_found_out(tiny_gpt2, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    monkeypatch.setattr(whole, "REPEATS", (2,))
    model = str(tiny_gpt2)
    whole.section_4(model, 250, again=True, prefix=" the")
    run = whole.section_4(model, 250, prefix=" the")
    dimension, by_option = whole.dimensions(run), whole.by_option(run)
    assert run["recorded"]
    with monkeypatch.context() as changed:  # the record is not shown for another prefix
        changed.setattr(whole, "_run", lambda *_: {})
        assert not whole.section_4(model, 250)["recorded"]
    for option in (1, 2, 3):
        points = tg.probe(model, option, dimension.index, prefix=" the").points
        for row in by_option[by_option.source == f"Option {option}"][::50].itertuples():
            radii = np.sort(np.linalg.norm(points - points[dimension.index.get_loc(row.token_id)], axis=1))
            slope = np.polyfit(np.log(radii[10:200]), np.log(np.arange(10, 200)), 1)[0]
            assert row.dimension == pytest.approx(slope, rel=0.01)
    checked = whole.probed_again(model, run)
    assert checked.agrees.mean() > 0.9 and checked.control.mean() < 0.5
    with monkeypatch.context() as changed:  # a second check asks the model, and not the cache
        changed.setattr(LocalModel, "begin", lambda *_: 1 / 0)
        pytest.raises(ZeroDivisionError, whole.probed_again, model, run)
    run["pairs"] = [pair | {"radius": 1.05 * pair["radius"]} for pair in run["pairs"]]
    assert not whole.probed_again(model, run).agrees.any()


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
