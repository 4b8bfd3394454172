"""What changed between two results, and models in memory."""

import warnings
from math import comb

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from test_answers import ISLAND, sheet_and_island

import tokengeo as tg
from tokengeo.cli import main


@pytest.fixture(scope="module")
def result():
    return tg.fibertest(sheet_and_island(), exclude=["sheet 7"])


def test_a_comparison_matches_by_text_and_counts_against_chance(result, tmp_path):
    other = tg.fibertest(sheet_and_island(seed=5).iloc[100:].sample(frac=1, random_state=0), "calibrated")
    compared = tg.compare(result, other.save(tmp_path))
    pairs = result.tokens.merge(other.tokens, on="token")
    shared, a, b = len(pairs), pairs.rejects_manifold_x.sum(), pairs.rejects_manifold_y.sum()
    both = (pairs.rejects_manifold_x & pairs.rejects_manifold_y).sum()
    tail = sum(comb(a, k) * comb(shared - a, b - k) for k in range(both, min(a, b) + 1)) / comb(shared, b)
    found = compared.summary
    assert (found["shared"], found["rejected_a"], found["rejected_b"], found["rejected_both"]) == (2930, a, b, both)
    assert both >= ISLAND and found["p"] == pytest.approx(tail, rel=1e-6, abs=0)
    assert found["expected_by_chance"] == pytest.approx(a * b / shared)
    assert found["fiber_correlation"] == pytest.approx(spearmanr(pairs.fiber_dimension_x, pairs.fiber_dimension_y)[0])
    assert f"{both} in both" in str(compared) and "<svg" in compared._repr_html_()


def test_a_comparison_with_shuffled_labels_finds_only_chance(result):
    points = sheet_and_island()
    points.index = np.random.default_rng(0).permutation(points.index)
    found = tg.compare(result, tg.fibertest(points, "calibrated")).summary
    assert found["rejected_b"] >= ISLAND and found["p"] > 0.05 and abs(found["fiber_correlation"]) < 0.1


def test_a_comparison_passes_over_repeated_texts_and_refuses_what_it_cannot_match(result):
    points = sheet_and_island()[:400]
    with warnings.catch_warnings(action="ignore"):
        repeated, strangers = (
            tg.fibertest(points.rename({"sheet 1": "sheet 2"})),
            tg.fibertest(points.add_prefix("x", 0)),
        )
    found = tg.compare(result, repeated).summary
    assert (found["shared"], found["ambiguous"]) == (397, 2)
    with pytest.raises(ValueError, match="no token in common"):
        tg.compare(result, strangers)
    with pytest.raises(ValueError, match="Run fibertest on gpt2 first"):
        result.to_html("unwritten.html", other="gpt2")


def test_the_overlap_is_that_of_plain_sets_among_the_shared_tokens():
    random = np.random.default_rng(0)
    a = pd.DataFrame(random.normal(size=(900, 5)), [f"w{at}" for at in range(900)])
    b = (a + random.normal(0, 0.2, a.shape))[100:].sample(frac=1, random_state=0)
    found = tg.compare(tg.fibertest(a, exclude=["w500"]), b)
    shared = found.tokens.text.to_numpy()
    assert {*shared} == {*b.index} - {"w500"}
    orders = [cdist(each.loc[shared], each.loc[shared]).argsort(axis=1) for each in (a, b)]
    for column, k in {"overlap": 10, "wide_overlap": 40}.items():
        expected = [len({*first[1 : k + 1]} & {*second[1 : k + 1]}) / k for first, second in zip(*orders)]
        assert found.tokens[column].tolist() == expected
    assert found.summary["overlap"] == pytest.approx(found.tokens.overlap.mean())


def test_a_family_that_moves_as_one_is_found_and_a_turn_moves_nothing(tmp_path, capsys):
    random = np.random.default_rng(0)
    before = random.normal(size=(3000, 6))
    before[:12] = 1 + 0.02 * before[:12]
    after = before.copy()
    after[:12] -= 2
    found = tg.compare(before, after)
    assert {*found.moved.token_id_a[:12]} == {*range(12)} and found.moved.family[:12].nunique() == 1
    assert (found.moved.overlap[:12] == 1).all()

    turned = tg.compare(before, before @ np.linalg.qr(random.normal(size=(6, 6)))[0])
    assert turned.moved.empty and not turned.groups and turned.summary["overlap"] == 1

    for name, points in {"a": before, "b": after}.items():
        np.save(tmp_path / name, points)
    assert main(["compare", str(tmp_path / "a.npy"), str(tmp_path / "b.npy")]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == str(found).splitlines()[1:]


def test_tokens_that_leave_the_clump_are_named():
    after = np.random.default_rng(0).normal(size=(3000, 64))
    after[:40] *= 0.01
    before = after.copy()
    before[40:43] *= 0.01
    assert tg.compare(before, after).groups["In the clump in A alone (3)"] == ["40", "41", "42"]


def test_row_numbers_are_never_matched_with_numerals():
    points = np.random.default_rng(0).normal(size=(600, 4))
    named = tg.fibertest(pd.DataFrame(points, [str(600 - row) if row % 9 == 0 else f"w{row}" for row in range(600)]))
    for found in (tg.compare(named, points), tg.compare(points, named)):
        assert found.tokens.text.tolist() == named.tokens.token.tolist()
        assert found.summary["fiber_correlation"] == pytest.approx(1) and found.summary["by_row"]
    with pytest.raises(ValueError, match="same labels"):
        tg.compare(named, points[1:])


def test_before_and_after_training_a_model_in_memory(tiny_gpt2):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_gpt2)
    table, stored = model.get_input_embeddings(), tg.load(tiny_gpt2)
    before = [tg.load(each) for each in (model, table, table.weight)]
    with torch.no_grad():
        table.weight[stored.labels.index("Ġthe")] *= -1
    assert before[0].labels == stored.labels and all(np.array_equal(each.points, stored.points) for each in before)
    assert [tg.compare(each, model).moved.text.iloc[0] for each in before] == [" the"] * 3


def test_a_model_in_memory_keeps_added_rows_and_gives_its_output_embedding(tiny_llama):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_llama, dtype=torch.bfloat16)
    assert tg.load(model).labels == tg.load(tiny_llama).labels
    model.resize_token_embeddings(610, mean_resizing=False)
    cloud = tg.load(model, embedding="output")
    assert np.array_equal(cloud.points, model.lm_head.weight.detach().float()) and cloud.labels[-1] == "<row 609>"
    with pytest.raises(ValueError, match="no input embedding"):
        tg.load(torch.nn.Linear(3, 3))


def test_copies_in_another_order_have_not_moved():
    points = np.random.default_rng(0).normal(size=(800, 8))
    table = pd.DataFrame(np.vstack([points, points[:200]]), [f"w{at}" for at in range(1000)])
    found = tg.compare(table, table.sample(frac=1, random_state=0))
    assert found.summary["overlap"] == 1 and found.moved.empty


def test_an_index_of_row_numbers_in_another_order_is_followed_or_refused(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4))).add_prefix("e")
    shuffled = table.sample(frac=1, random_state=0)
    table.rename_axis("item").to_parquet(path := tmp_path / "ids.parquet")
    for a, b, shared in (table, shuffled, 400), (shuffled[:350], table, 350), (path, shuffled, 400):
        found = tg.compare(a, b).summary
        assert (found["overlap"], found["shared"], found["by_row"]) == (1, shared, False)
    from_one = tg.compare(table, table.set_axis(table.index + 1)).summary  # as R numbers its rows
    assert (from_one["overlap"], from_one["by_row"]) == (1, True)
    for a, b in (table.to_numpy(), shuffled), (table, shuffled.set_axis(shuffled.index + 1)):
        with pytest.raises(ValueError, match="index"):
            tg.compare(a, b)


def test_two_slices_of_one_table_are_matched_by_its_index():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)))
    found = tg.compare(table[:350], table[50:]).summary
    assert (found["overlap"], found["shared"], found["by_row"]) == (1, 300, False)
