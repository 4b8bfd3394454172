"""Explanations, texts, families and comparisons."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import transformers
from hypothesis import given, strategies as st
from tiny import save_tiny_bert

import tokengeo as tg
from tokengeo import shapes
from tokengeo.audit import families, token_sentences, wording
from tokengeo.core.methods import checked_method

STORED = Path(__file__).parents[1] / "stored"
SHEET, ISLAND = 3000, 30


def sheet_and_island(seed=0):
    """The island's points come last. They alone see a sheet arrive."""
    island = 0.02 * shapes.disk(ISLAND, seed=seed + 1).points
    points = np.vstack([shapes.sphere(SHEET, seed=seed).points, np.c_[island, [1.4] * ISLAND]])
    names = [f"sheet {at}" for at in range(SHEET)] + [f"island {at}" for at in range(ISLAND)]
    return pd.DataFrame(points, names)


@pytest.fixture(scope="module")
def result():
    return tg.fibertest(sheet_and_island(), "calibrated", exclude=["sheet 7"])


def test_an_explanation_gives_the_verdict_on_both_hypotheses_and_where_the_island_ends(result):
    about = result.explain("island 3")
    said = " ".join(about.sentences)
    assert about.token_id == SHEET + 3 and "α = 0.001" in said
    assert "rejects both the manifold hypothesis" in said and "fiber bundle hypothesis" in said
    assert ISLAND in about.strata.first_rank.tolist()
    assert "rejects neither" in str(result.explain("sheet 3"))
    assert result.explain(3).conclusion == token_sentences.NOT_REJECTED


def test_a_rejected_token_has_a_reason_of_its_own(result):
    for token in ("island 3", "island 4"):
        about = result.explain(token)
        near = about.neighbours.set_index("rank")
        (reason,) = (each for each in about.sentences if f"Its {ISLAND - 1} nearest" in each)
        assert all(f"“{near.text[rank]}”" in reason for rank in (1, 2, 3, ISLAND))
        assert wording.short_number(near.radius[ISLAND - 1]) in reason
        assert str(about).splitlines()[-1].endswith(about.conclusion)
        assert ElementTree.fromstring(about.figure).tag == "{http://www.w3.org/2000/svg}svg"


def test_a_slope_past_the_spaces_dimension_is_remarked_on():
    sphere = shapes.sphere(2000).points
    result = tg.fibertest(np.vstack([[0.01, 0, 0], sphere]), tokens=[0, 1])  # from near the centre, all are as far
    remark = wording.too_steep(result.facts)
    assert result.tokens.fiber_dimension[0] > 100
    assert remark in str(result.explain(0)) and remark not in str(result.explain(1))


@given(st.floats(1e-9, 1e9), st.floats(1e-12, 1))
def test_close_numbers_are_shown_apart(value, gap):
    low, high = (float(shown.replace(",", "")) for shown in wording.told_apart(value, value * (1 + gap)))
    assert low < high and low == pytest.approx(value, rel=0.01)


def test_a_plot_shows_the_curve_or_the_dimensions(result):
    _, (left, right) = plt.subplots(1, 2)
    assert result.plot("island 3", left) is left and result.plot(ax=right) is right
    radii, ranks = np.hstack([line.get_data() for line in left.lines])
    assert {*ranks} == {*range(10, 200)} and (radii == result.radii[result.row_of("island 3"), ranks.astype(int)]).all()
    peak = right.patches[0].get_xy()
    assert peak[peak[:, 1].argmax(), 0] == pytest.approx(2, rel=0.15)
    tg.fibertest(sheet_and_island().rename({"sheet 3": "$^$"}), tokens=[3]).plot(3).figure.canvas.draw()
    plt.close("all")


def test_the_methods_have_every_setting(tiny_gpt2):
    result = tg.fibertest(tiny_gpt2, "paper", 0.02, (7, 91), 9, 4, sample=123, seed=77, metric="cosine")
    expected = [result.summary["revision"], "0.02", "7 to 90", "of 9", "4 strata", "123", "77", "cosine", "bfloat16"]
    assert [part for part in [*expected, tg.__version__, "2504.01002"] if part not in result.methods()] == []
    assert str(tiny_gpt2.parent) not in result.methods()


def test_labels_are_shown_as_they_were_written(tmp_path):
    assert tg.load(pd.DataFrame(np.eye(2), ["<0x41>", "b"])).vocabulary.shown([0]) == ["<0x41>"]
    words = [f"w{at}" for at in range(300)]
    model = save_tiny_bert(tmp_path, " ".join([*words, ","]))
    assert tg.fibertest(model).for_text("w1, w2").text.tolist() == ["w1", ",", "w2"]


def test_the_neighbours_are_those_of_a_plain_sort(result):
    points = sheet_and_island().drop("sheet 7")
    nearest = np.linalg.norm(points - points.loc["island 3"], axis=1)
    nearest = pd.Series(nearest, points.index).sort_values()[1:200]
    found = result.explain("island 3").neighbours
    assert found.token.tolist() == nearest.index.tolist() and found["rank"].tolist() == list(range(1, 200))
    np.testing.assert_allclose(found.radius, nearest)
    assert found.stratum[:9].isna().all() and found.stratum[9] == 0 and not found.hub.any()
    assert found.stratum[found.token.str.startswith("island")].max() < found.stratum[ISLAND - 1]


def test_an_explanation_says_when_the_boundary_is_the_hubs():
    """Each point of 60 small islands has its 24 kin nearer than the clump, and the other islands beyond it."""
    random = np.random.default_rng(0)
    centres = shapes.sphere(60, 200).points.repeat(25, axis=0)
    points = np.vstack([centres + random.normal(0, 0.04, centres.shape), random.normal(0, 1e-3, (60, 201))])
    about = tg.fibertest(points, ranks=(5, 150), keep_hubs=True, metric="euclidean").explain(0)
    assert about.neighbours.hub.tolist() == [False] * 24 + [True] * 60 + [False] * 65
    assert about.conclusion == token_sentences.BY_CLUMP and "met at rank 25" in str(about)
    without = tg.fibertest(points, "calibrated", ranks=(5, 150), exclude="hubs")
    assert without.explain(0).conclusion != token_sentences.BY_CLUMP
    assert "in the clump" in without.explain(1510).sentences[0]


def test_directions_are_shown_where_they_mean_something(result):
    expected = tg.directions(sheet_and_island(), tokens=[3], exclude=[7]).iloc[0]
    about = result.explain(3)
    assert about.directions.to_dict() == pytest.approx(expected[about.directions.index].to_dict())
    assert "scores, not p-values" in " ".join(about.sentences)
    high = tg.fibertest(shapes.sphere(2500, 300).points, "calibrated", tokens=[0]).explain(0)
    assert high.directions is None


@pytest.mark.parametrize(
    ("token", "message"),
    [("island", "island"), ("Island 3", "island 3"), (10**6, "no token with the id"), ([1, 2], "one"), (1.0, "one")],
)
def test_no_answer_is_given_for_another_token(result, token, message):
    with pytest.raises(ValueError, match=message):
        result.explain(token)


@pytest.mark.parametrize(
    ("hubs", "method", "blamed"),
    [((80, 140), "calibrated", True), ((20, 82), "calibrated", True), ((50, 110), "paper", True)]
    + [((1, 62), "paper", True), ((1, 62), "calibrated", False), ((78, 82), "paper", False)],
)
def test_the_hubs_are_blamed_where_the_windows_reach_them(hubs, method, blamed):
    test = checked_method(method, 0.001, None, 10, 3, "euclidean")
    assert token_sentences.is_at_clump(np.arange(*hubs), 80, test) == blamed


def test_every_call_names_a_token_in_the_same_way(tiny_gpt2):
    cloud, result = tg.load(tiny_gpt2), tg.fibertest(tiny_gpt2)
    calls = [
        lambda name: cloud.select([name]).token_ids[0],
        lambda name: tg.fibertest(cloud, tokens=name).tokens.token_id[0],
        lambda name: tg.fibertest(cloud, exclude=name).summary["exclude"][0],
        lambda name: result.explain(name).token_id,
        lambda name: tg.probe(tiny_gpt2, tokens=[name], m=2).token_ids[0],
    ]
    the, text, spelling = map(cloud.labels.index, ["Ġthe", "Â¢", "¢"])
    for call in calls:
        assert [call(name) for name in (" the", "Ġthe", "␣the", the, "Â¢")] == [the] * 4 + [text]
        with pytest.raises(ValueError, match=f"id {text}, and also .* id {spelling}"):
            call("¢")
        with pytest.raises(ValueError, match="Did you mean ' the'"):
            call("THE")


def test_the_papers_verdicts_must_be_about_the_same_points(tmp_path):
    first, second = (shapes.sphere(2000, seed=seed).points for seed in (0, 1))
    result = tg.fibertest(first, "calibrated", exclude=[3])
    assert result.to_html(tmp_path / "a.html", paper=tg.fibertest(first, "paper")).exists()
    for paper in (tg.fibertest(second, "paper"), tg.fibertest(first, "paper", metric="cosine"), result, True):
        with pytest.raises(ValueError, match="same points"):
            result.to_html(tmp_path / "a.html", paper=paper)
    assert "matched by row number" in str(tg.compare(result, tg.fibertest(second)))


def test_a_calibrated_trace_keeps_the_released_columns(result):
    trace = result.trace(SHEET)
    assert trace.columns[:5].tolist() == ["stratum", "rank", "radius", "slope", "p"]
    assert trace.query("stratum == 0")["rank"].max() < ISLAND and trace.slope.gt(0).all()


def test_an_excluded_token_is_said_to_be(result):
    assert "excluded" in " ".join(result.explain("sheet 7").sentences)
    assert result.explain(7).neighbours.empty


def test_a_saved_result_explains_as_it_did(result, tmp_path):
    before, after = replace(result, cloud=None).explain(SHEET), tg.load_result(result.save(tmp_path)).explain(SHEET)
    assert (after.sentences, after.figure, after.groups) == (before.sentences, before.figure, before.groups)
    assert after.neighbours.equals(before.neighbours) and after.strata.equals(before.strata)

    bare = tg.load_result(result.save(tmp_path, curves=False)).explain(SHEET)
    assert "without its curves" in bare.sentences[-1] and bare.sentences[1] == before.sentences[1]
    assert not (tmp_path / "curves.npz").exists()


def test_curves_that_were_cut_are_refused_and_deleted_ones_are_missed(result, tmp_path):
    curves = result.save(tmp_path) / "curves.npz"
    curves.write_bytes(curves.read_bytes()[:-100])
    with pytest.raises(ValueError, match="curves.npz was cut"):
        tg.load_result(tmp_path)
    curves.unlink()
    assert "without its curves" in tg.load_result(tmp_path).explain(3).sentences[-1]


@pytest.mark.parametrize("name", ["result-1", "result-2"])
def test_an_earlier_format_explains_and_says_what_it_lacks(name, tmp_path):
    old = tg.load_result(STORED / name)
    said = " ".join(old.explain("null").sentences)
    assert "rejects neither" in said and "in an earlier format, without its curves" in said
    assert "in an earlier format" in old.to_html(tmp_path / "old.html").read_text()


@given(st.floats(1e-299, 1, exclude_max=True))
def test_a_p_value_is_never_shown_as_smaller_than_it_is(p):
    assert p * (1 - 1e-8) <= float(wording.probability(p).removeprefix("= ")) <= p * 1.1001


@pytest.mark.parametrize("model", ["tiny_gpt2", "tiny_llama"])
def test_a_text_has_a_row_for_each_of_its_tokens_in_order(model, request, tmp_path):
    folder, text = request.getfixturevalue(model), "abc ab é!c"
    ids = transformers.AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False).input_ids
    tested = tg.fibertest(folder, exclude=["c"], tokens=["ab", "!", " "])
    for each in (tested, tg.load_result(tested.save(tmp_path))):
        table = each.for_text(text)
        assert table.token_id.tolist() == ids and table.text.tolist()[:4] == ["ab", "c", " ", "ab"]
        assert table.status.tolist() == [
            "tested",
            "excluded",
            *["tested"] * 3,
            *["not tested"] * 2,
            "tested",
            "excluded",
        ]
        assert table.rejects_manifold.isna().tolist() == (table.status != "tested").tolist()
        assert table.fiber_dimension[3] == tested.tokens.fiber_dimension[tested.row_of("ab")]
    assert tested.for_text("").empty


def test_points_have_no_text(result):
    with pytest.raises(ValueError, match="no tokenizer"):
        result.for_text("island 3")


@given(st.lists(st.lists(st.integers(0, 14), min_size=2, max_size=2), min_size=10, max_size=10))
def test_families_are_what_a_plain_merging_of_sets_gives(near):
    groups = [{token} for token in range(10)]
    for token, others in enumerate(near):
        touched = [group for group in groups if group & {token, *others}]
        groups = [group for group in groups if group not in touched] + [set().union(*touched)]
    numbers = families.joined(np.arange(10), np.array(near))
    assert {frozenset(np.flatnonzero(numbers == each)) for each in numbers} == set(map(frozenset, groups))
    assert (np.diff(np.bincount(numbers)) <= 0).all()


def test_the_island_is_one_family(result):
    assert set(result.families().query("family == 0").token_id) == set(range(SHEET, SHEET + ISLAND))
