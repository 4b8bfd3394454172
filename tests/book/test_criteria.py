"""Each criterion of the scorecard passes where its claim is true, and does not on its control."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import tokengeo as tg
from tokengeo import shapes
from tokengeo._tokens import Vocabulary
from tokengeo_book import published
from tokengeo_book.records import packed
from tokengeo_book.scorecard import overview, verdicts
from tokengeo_book.studies import _evidence, manifold, section4
from tokengeo_book.studies._criteria import Check, Trial, atlas, bundles, probing, tables
from tokengeo_book.studies.slopes import local_dimension


def peaks_of(*parts):
    cloud = tg.load(np.vstack(parts))
    return atlas.several_peaks(cloud, tg.fibertest(cloud, "paper"))


def figure_2():
    sphere = shapes.sphere(1200, 14).points
    circle = np.pad(shapes.sphere(1200, 1).points, [(0, 0), (0, 13)]) + 5
    return peaks_of(sphere, circle), peaks_of(sphere)


def map_of(figure):
    """A disk whose low points form a cap. Its tokens of the named kind lie on the cap, or anywhere."""
    kind = atlas.CLUSTERS[figure]
    layout = pd.DataFrame(shapes.disk(3000).points, columns=["x", "y"]).assign(token_id=range(3000))
    low, label = manifold.lowest(layout.x), {"number or date": "1990", "whitespace or non-printing": "\t"}[kind]
    anywhere = np.random.default_rng(0).permutation(low)
    return [atlas.cluster_of(kind, layout, layout.x, Vocabulary(np.where(on, label, "cat"))) for on in (low, anywhere)]


def run_like_the_paper(**changes):
    """What GPT-2's page would record if every published figure came out, less the changes."""
    rows = published.table2().query("model == 'GPT-2'").rename(columns={"published p": "p"})
    exact = {"summary": {**published.table1_row("gpt2"), "window": 10}, "violations": rows.to_dict("records")}
    moved = {"manifold_rejects": 69, "base_q1": 9, "window": 12}
    other = {"summary": exact["summary"] | moved, "violations": exact["violations"][1:]}
    return {**exact, "control": other} | {name: other[name] for name in changes}


def table(criterion):
    return criterion(run_like_the_paper()), criterion(run_like_the_paper(summary=True, violations=True))


def theorem_2():
    printed = published.theorem2_beside()
    return tables.persistence(printed), tables.persistence(printed.assign(d=printed.d / 2))


def probed_runs():
    """Pieces of dimension 8, 2 and 0.6, under a probe that keeps them and one that scrambles them."""
    rng = np.random.default_rng(0)
    dust = rng.integers(0, 2, (300, 14)) @ 3.0 ** -np.arange(14)  # the Cantor set
    pieces = [shapes.sphere(900, 8).points, shapes.sphere(300).points, dust[:, None]]
    points = np.vstack([np.pad(part, [(0, 0), (0, 60 - part.shape[1])]) for part in pieces])
    points[900:1200, 10], points[1200:, 11] = 3, 3
    points = points @ np.linalg.qr(rng.normal(size=(60, 60)))[0]
    true, scrambled = (
        packed(local_dimension(tg.neighbours(each, 100).radii, (10, 100)))
        for each in (points, rng.permuted(points, axis=0))
    )
    for probed in (true, scrambled):
        spaces = {"embedding": true, section4.SCRAMBLED: scrambled, section4.NOISE: scrambled}
        spaces |= {f"counted, Option {option}": probed for option in (1, 2, 3)}
        run = {"ids": packed(range(1500), "d"), "low": packed(range(1100, 1300, 2), "d"), "whole embedding": true}
        yield run | {"dimensions": spaces, "overlap": dict.fromkeys(spaces, 0), "seed": 0}


@functools.cache
def probed_scores():
    return list(map(section4.scores, probed_runs()))


# item: the trials on an input for which the claim holds, and on one for which it does not
CASES = {
    "manifold Figure 2": figure_2,
    "manifold Figure 3": lambda: map(bundles.corner, [shapes.strip(8000), shapes.disk(8000)]),
    "manifold Figure 4": lambda: map(bundles.rise, [shapes.whisker(20_000), shapes.strip(20_000, 1, 6)]),
    "manifold Figure 8": lambda: map_of("Figure 8"),
    "manifold Figure 10": lambda: map_of("Figure 10"),
    "manifold Table 1": lambda: table(tables.counts),
    "manifold Table 1, dimensions": lambda: table(tables.quartiles),
    "manifold Table 2": lambda: table(tables.violations),
    "manifold Theorem 2": theorem_2,
    "probing Theorem 1, its condition": lambda: (probing.condition(d, 4096, 4096) for d in (28, 45)),
    "probing Figure 2": lambda: map(probing.groups_told_apart, probed_scores()),
    "probing Figure 4": lambda: map(probing.dimensions_match, probed_scores()),
    "probing Figure 5": lambda: map(probing.isolated_are_lower, map(section4.dimensions, probed_runs())),
}


@pytest.mark.parametrize("item", [name for name, item in verdicts.ITEMS.items() if item.success])
def test_a_criterion_passes_where_its_claim_holds_and_fails_on_its_control(item):
    holds, fails = CASES[item]()
    assert holds.passed is True, holds
    assert not holds.control.passed, holds
    assert not fails.result.passed and not fails.passed, fails


def test_a_kind_that_clusters_at_both_ends_of_the_dimensions_is_inconclusive():
    layout = pd.DataFrame(shapes.disk(3000).points, columns=["x", "y"]).assign(token_id=range(3000))
    trial = atlas.cluster_of("number or date", layout, layout.x, Vocabulary(np.where(abs(layout.x) > 0.8, "7", "cat")))
    assert trial.result.passed and trial.control.passed and trial.passed is None


def test_peaks_that_a_clump_makes_are_inconclusive():
    trial = peaks_of(shapes.sphere(1500, 300).points, 0.05 * shapes.sphere(60, 300, seed=1).points)
    assert trial.passed is None
    assert "Without the 60 points at its centre it has 1 peak" in trial.result.found


def test_a_group_that_the_sample_lacks_is_inconclusive():
    assert probing.isolated_are_lower(section4.dimensions(next(probed_runs())) + 5).passed is None


def test_a_match_of_medians_is_dropped_where_scrambled_coordinates_have_one():
    assert [probing.dimensions_match(scores.assign(median=8)).passed for scores in probed_scores()] == [True, False]


def test_figure_6s_search_finds_rises_on_most_of_a_sphere():
    cloud = tg.load(shapes.sphere(20_000, seed=1).points)
    assert min(atlas.rises_at_random(cloud, tg.fibertest(cloud, "paper", sample=1), count=20)) > 10


@pytest.mark.parametrize(
    ("result", "control", "ideal", "outcome"),
    [
        (True, False, None, "reproduced"),
        (False, False, None, "differs"),
        (False, False, True, "differs"),
        (None, False, True, "inconclusive"),
        (True, True, True, "inconclusive"),
        (False, False, False, "inconclusive"),
    ],
)
def test_the_outcome_follows_the_result_and_its_controls(result, control, ideal, outcome, capsys):
    checks = [Check(result, "found"), Check(control, ""), None if ideal is None else Check(ideal, "")]
    verdicts.judge("manifold Table 1", Trial(*checks), "gpt2")
    assert capsys.readouterr().out == f"manifold Table 1: {outcome}, on the paper's model. found\n"


def test_the_papers_own_model_decides_over_a_stand_in():
    stand_in, own = ({"item": "manifold Figure 8", "model": model} for model in ("EleutherAI/pythia-70m", "pythia6.9b"))
    assert [verdicts.ran_on(verdict) for verdict in (stand_in, own)] == ["a stand-in", "the paper's model"]
    assert verdicts.ran_on({"item": "manifold Figure 2", "model": "points.csv"}) == "another source"
    deciding = [overview.deciding("manifold Figure 8", runs) for runs in ([], [stand_in], [stand_in, own])]
    assert deciding == [[], [stand_in], [own]]


def test_the_scorecard_leads_to_each_probed_models_figure(monkeypatch):
    runs = [
        {"item": "probing Figure 4", "model": model, "link": f"{model}.html#4", "outcome": "differs"}
        | {"found": "", "controls": []}
        for model in ("one", "other")
    ]
    shown = []
    monkeypatch.setattr(overview, "read_findings", lambda _: runs)
    monkeypatch.setattr(overview, "_display", lambda *parts: shown.append(parts[-1]))
    overview.scorecard("probing")
    assert [shown[0].count(f'href="{run["link"]}"') for run in runs] == [1, 1]


def test_an_interval_that_allows_a_real_effect_is_inconclusive():
    intervals = [(0.1, 0.5), (-0.5, -0.1), (-0.1, 0.15), (-0.1, 0.5), (-0.5, 0.1)]
    words = ["higher", "lower", "much the same", "inconclusive", "inconclusive"]
    assert [_evidence.reading(*interval, small=0.2) for interval in intervals] == words
    assert _evidence.reading(0.01, 0.5, small=0.2, clear=False) == "inconclusive"


@given(*[st.lists(st.integers(0, 5), min_size=2, max_size=20)] * 2)
def test_the_chance_of_being_larger_is_mann_and_whitneys(one, other):
    chance, low, high = _evidence.chance_of_larger(np.array(one), np.array(other))
    assert chance == pytest.approx(stats.mannwhitneyu(one, other).statistic / len(one) / len(other))
    assert 0 <= low <= chance <= high <= 1


def test_its_interval_covers_the_true_chance():
    rng, truth = np.random.default_rng(0), stats.norm.cdf(0.5 / np.sqrt(2))
    intervals = [_evidence.chance_of_larger(rng.normal(0.5, size=60), rng.normal(size=200))[1:] for _ in range(500)]
    assert stats.binomtest(sum(low < truth < high for low, high in intervals), 500, 0.95).pvalue > 0.01


def test_nothing_is_concluded_from_a_handful_of_tokens():
    cloud, few = tg.load(shapes.disk(1000).points), pd.Series(np.arange(1000) < 5)
    rates = manifold.against_base_rate(few, pd.DataFrame({"just those": few}))
    assert rates.p[0] < 1e-6 and rates.reading[0] == "too few"
    assert "too few" in manifold.departures(rates)
    assert manifold.synonym_distance(cloud, few).reading[0] == "too few"
