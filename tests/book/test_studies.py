import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import jensenshannon

import tokengeo as tg
from tokengeo import shapes
from tokengeo._tokens import STRAY, Vocabulary, visible
from tokengeo._util.hashing import fingerprint
from tokengeo.results.report import maps
from tokengeo_book import published
from tokengeo_book.plots import curves
from tokengeo_book.records import write_record
from tokengeo_book.studies import behaviour, calibration, manifold, projections, recovery, sensitivity
from tokengeo_book.tokens import kinds_of

rng = np.random.default_rng(0)


def test_texts_are_what_the_tokenizer_decodes(tiny_gpt2):
    import transformers

    words, tokenizer = (
        Vocabulary(tg.load(tiny_gpt2).labels),
        transformers.AutoTokenizer.from_pretrained(tiny_gpt2),
    )
    for token, text in enumerate(words.texts):
        assert (text if ord(text[0]) < STRAY else "\ufffd") == tokenizer.decode([token])
    ids = [token for name in ("¢", " the", 198, "no such", 10**6) for token in manifold.every_reading(name, words)]
    assert words.shown(ids) == ["\\xa2", "¢", "␣the", "\\n"]
    assert Vocabulary(["▁a", "<0x0A>", "b"]).texts.tolist() == [" a", "\n", "b"]
    assert visible("a\t\0 ") == "a\\t\\x00␣"


def test_kinds_and_their_base_rates():
    kinds = kinds_of(Vocabulary(["▁May", "ing", "1990", "▁▁", "Cat", "<0x80>"]))
    assert [list(np.flatnonzero(kinds[name])) for name in kinds] == [[0], [1], [0, 2], [3, 5]]
    group = pd.Series(np.arange(1000) < 40)
    rates = manifold.against_base_rate(
        group, pd.DataFrame({"even": np.arange(1000) % 2 == 0, "early": np.arange(1000) < 100})
    )
    assert rates[["share in the group", "share in the vocabulary"]].to_numpy().tolist() == [
        [0.5, 0.5],
        [1, 0.1],
    ]
    assert manifold.departures(rates) == "“early” is more common than in the vocabulary"


def test_peaks_of_a_known_mixture():
    one, other = np.exp(rng.normal([[np.log(10)], [np.log(400)]], 0.3, (2, 10_000)))
    np.testing.assert_allclose(manifold.peaks(pd.Series([*one, *other])), [10, 400], rtol=0.1)
    assert len(manifold.peaks(pd.Series(one))) == 1


def test_rejections_in_common_count_shared_texts_only():
    table = manifold.in_common({"A": ["a", "b", "x"], "B": ["b", "c"]}, {"A": list("abcdx"), "B": list("abcdy")})
    assert table.iloc[0].tolist() == ["A and B", 4, 1, 1.0, ["b"]]


def test_a_wrong_or_missing_row_of_table_2_shows():
    computed = pd.DataFrame({"token": ["HO", " monitor", "new"], "stratum": "base", "p": [4.2e-4, 8.1e-5, 1e-4]})
    table = published.table2_beside("mistral7b", computed)
    assert dict(zip(table.token, table.agrees)) == {
        "HO": True,
        " monitor": False,
        "new": False,
        "änge": False,
    }


def test_two_sources_with_one_base_name_keep_their_rows_of_table_1():
    runs = [published.table1_row("gpt2") | {"model": name} for name in ("a/emb.npy", "b/emb.npy", "c/other.npy")]
    assert published.table1_across(runs, "tokens").model[:3].tolist() == ["a/emb.npy", "b/emb.npy", "other.npy"]


def test_recovery_is_whole_for_a_rotation_and_chance_for_the_control():
    points = shapes.gaussian(1000, 5).points
    turned = 3 * points @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    table = recovery.compare(points, {"turned": turned}).set_index("measurement")
    assert table.loc["turned", ["overlap", "ρ"]].tolist() == pytest.approx([1, 1])
    control = table.loc["control: shuffled"]
    assert control["overlap low"] < 10 / 999 < control["overlap high"]
    assert control["ρ low"] < 0 < control["ρ high"]


@pytest.mark.filterwarnings("ignore:Whitening is fitted")
def test_the_candidate_that_is_offered_is_the_one_that_probe_gives(tiny_gpt2):
    ids = np.arange(300)
    offered = recovery.candidates(str(tiny_gpt2), ids)[recovery.OFFERED]
    np.testing.assert_allclose(offered, tg.probe(tiny_gpt2, "whitened", ids).points, atol=1e-6)


def test_a_papers_raw_p_is_under_alpha_exactly_where_it_finds_a_boundary():
    result = tg.fibertest(shapes.sphere(2000).points, "paper", alpha=0.01)
    assert ((calibration.raw_pvalues(result) < 0.01) == result.tokens.base_dimension.notna()).all()


def test_survivors_reject_in_every_run():
    cloud = tg.load(shapes.pin(4000).points)
    runs = sensitivity.by_setting(cloud, "alpha", [0.05, 1e-12], method="calibrated")
    loose, strict = map(sensitivity.rejected, runs.values())
    assert set() < strict < loose
    assert sensitivity.overlap(*runs.values()) == len(strict) / len(loose)
    assert set(sensitivity.survivors(runs, cloud, Vocabulary(cloud.labels)).token_id) == strict


def test_the_map_keeps_clusters_apart():
    in_group = np.arange(200) < 60
    layout = projections.tsne(rng.normal(size=(200, 60)) + 3 * in_group[:, None])
    assert (in_group[tg.neighbours(layout, 11).ids] == in_group[:, None]).all()


def test_a_changed_tsne_setting_gives_a_new_map(tmp_path, monkeypatch):
    points, source = rng.normal(size=(60, 5)), Path(maps.__file__).read_text("utf-8")
    (edited := tmp_path / "edited.py").write_text(source.replace("n_iter=", "n_iter=-100 + "), "utf-8")
    first = projections.tsne(points)
    assert not np.allclose(runpy.run_path(str(edited))["tsne"](points), first)
    monkeypatch.setattr("openTSNE.TSNE", None)
    np.testing.assert_array_equal(projections.tsne(points), first)


def test_samples_and_length_are_not_mistaken_for_each_other_in_the_cache(tiny_gpt2, tmp_path, monkeypatch):
    def variety(samples, length, cache):
        monkeypatch.setenv("TOKENGEO_CACHE", str(tmp_path / cache))
        return behaviour.instability(tg.load(tiny_gpt2), np.arange(300, 310), [5], samples, length).variety.tolist()

    assert variety(2, 6, "shared") != variety(6, 2, "shared") == variety(6, 2, "fresh")


def test_the_detectors_figure_marks_the_strongest_boundary():
    result = tg.fibertest(shapes.sphere(1000).points, "paper", alpha=0.3)
    strongest = result.strata.loc[result.strata.groupby("token_id").p.idxmin()].query("stratum == 1").iloc[0]
    boundary = result.strata.first_rank[strongest.name + 1]
    trace = result.trace(strongest.token_id).set_index(["stratum", "rank"])
    assert trace.p[1, boundary] == pytest.approx(strongest.p)
    curves.detector(result, strongest.token_id)
    assert plt.gcf().axes[2].lines[-1].get_xydata().tolist() == [[boundary, strongest.p]]
    plt.close("all")


def test_a_record_of_a_full_study_is_preferred_for_its_own_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    for module, name in [(calibration, "recorded"), (behaviour, "experiment")]:
        monkeypatch.setattr(module, name, lambda *_, **settings: settings)
    cloud = tg.load(rng.normal(size=(50, 3)))
    source = {"model": "mine", "revision": "1"}
    cloud.provenance.update(source)

    def sizes(seed=0, again=False):
        nulls = calibration.study(cloud.points, False, 1.0, seed, again)
        return nulls["full"], behaviour.study(cloud, False, seed, again)["most"]

    assert sizes() == (False, 80)
    write_record("calibration", points=fingerprint(cloud.points), full=True, scale=1.0, seed=0)
    write_record("behaviour", **source, **behaviour.FULL, seed=0)
    assert sizes() == (True, 1000)
    assert sizes(seed=1) == sizes(again=True) == (False, 80)


def test_the_behaviour_measures_against_closed_forms():
    p, q = rng.dirichlet(np.ones(9), (2, 4))
    found = behaviour.jensen_shannon(torch.tensor(p).log(), torch.tensor(q).log())
    np.testing.assert_allclose(found, jensenshannon(p, q, base=2, axis=1) ** 2)
    assert behaviour.disagreement(np.array([[[1, 1], [1, 2], [1, 3]], [[4, 4], [4, 4], [4, 4]]])).tolist() == [0.5, 0]


def test_a_planted_effect_is_found_and_no_other():
    measured = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 3)), columns=behaviour.MEASURES)
    measured.loc[:99, "nudge"] += np.sqrt(2)
    table = behaviour.effects(measured, {"planted": (np.arange(100), np.arange(100, 200))}).set_index("measure")
    assert list(table.index[table["p after Holm"] < 0.05]) == ["nudge"]
    assert table.low["nudge"] < 1 < table.high["nudge"]


def test_controls_are_matched_and_a_token_is_measured_alike_in_any_company(tiny_gpt2):
    cloud, cases = tg.load(tiny_gpt2), np.array([300, 301, 450])
    controls = behaviour.matched_controls(cloud, cases, barred=range(302, 320))
    assert len({*controls} - {*cases, *range(302, 320)}) == 3
    assert (abs(np.log(controls / cases)) < 0.3).all()
    together, alone = (behaviour.instability(cloud, ids, [5], samples=3, length=3) for ids in (cases, cases[2:]))
    np.testing.assert_allclose(together.loc[450], alone.loc[450], atol=1e-5)
    assert (together.swap > together.nudge).all() and (together.nudge > 0).all()


@pytest.mark.parametrize("make", [shapes.pin, shapes.whisker])
def test_a_singularity_rejects_and_only_near_it(make):
    found = calibration.detection(make(8000), "calibrated")
    assert found["near rejections"] >= found["bundle rejections"] >= 10
    assert found["far rejections"] == 0


def test_more_points_lower_the_power_on_a_pin_unless_the_ranks_grow_too():
    def power(n, stop):
        return calibration.detection(shapes.pin(n, seed=1), "calibrated", ranks=(10, stop))["power"]

    assert power(32_000, 200) < 0.25 < min(power(8000, 200), power(32_000, 800))
