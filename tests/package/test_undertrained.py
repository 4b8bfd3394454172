"""Signs in the vectors, the search of text files, and what the commands make of them."""

import gzip
import json
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, strategies as st
from tiny import save_with_rows, tokenizer, trained

import tokengeo as tg
from tokengeo.audit.training import scanning
from tokengeo.cli import main

# GPT-2's verified tokens in the report of Land and Bartolo, "Fishing for Magikarp" (arXiv 2405.05417).
PUBLISHED = [
    *(40241, 30905, 39752, 40240, 30898, 45544, 36173, 30212, 42089, 30897, 30208, 23090, 37574),
    *(31573, 14827, 42066, 9364, 39749, 39142, 39714, 40219, 30899, 13150, 5815, 17629, 39655),
]
ADDED = ["<a>", "<b>", "<c>", "<d>"]


def signs(table):
    return {sign: sorted(rows.token_id) for sign, rows in table.groupby("sign") if sign}


def test_the_published_tokens_of_gpt2_come_first_and_each_example_produces_its_token(gpt2):
    table = tg.undertrained(gpt2, 80).set_index("token_id")
    assert table.index.isin(PUBLISHED).sum() >= 25
    shortest = np.linalg.norm(gpt2.points, axis=1).argsort()[:80]  # the usual indicator, which fails when tied
    assert np.isin(shortest, PUBLISHED).sum() < 5

    words = transformers.AutoTokenizer.from_pretrained("gpt2")
    assert all(token in words.encode(text) for token, text in table.example.dropna().items())
    never_in_utf8 = {f"\\x{byte:02x}" for byte in (0xC0, 0xC1, *range(0xF5, 0x100))}
    assert {*table.text[table.example.isna()]} == never_in_utf8


def test_every_part_of_a_clump_is_listed_by_its_own_distance():
    points = np.random.default_rng(0).normal(size=(3000, 64))
    points[:150] *= 0.01
    points[150:170] = 0.6 + 0.01 * points[150:170]
    points[170] *= 0.55 * 8 / np.linalg.norm(points[170])
    table = tg.undertrained(points)
    assert {*table.token_id[table.in_clump]} == {*range(170)} and table.token_id[170] == 170
    assert table.distance[:170].max() < 0.02 and table.distance[170] == pytest.approx(0.55, abs=0.02)
    assert tg.undertrained(points, tokens=[999, 5]).token_id.tolist() == [5, 999]


@pytest.mark.parametrize("width", [2, 8, 64])
def test_ordinary_points_are_neither_listed_nor_cleared(width):
    points = np.random.default_rng(0).normal(size=(3000, width))
    assert tg.undertrained(points).empty
    ranked = tg.undertrained(points, 3000)
    assert ranked.distance.is_monotonic_increasing and {*ranked.state} == {"not tried"}


def test_no_sound_row_is_drawn_in_to_make_up_a_clump():
    points = np.random.default_rng(0).normal(size=(3000, 64))
    points[:5] *= 1e-4
    points[5:8] *= 0.7 * 8 / np.linalg.norm(points[5:8], axis=1, keepdims=True)  # short, as some sound rows are
    assert not tg.undertrained(points).in_clump.any()


@pytest.mark.parametrize("count", [1, 3, 40, 2000])
@pytest.mark.parametrize("sign", ["zero", "at the mean", "like a random start"])
def test_rows_where_they_began_are_named_however_many_they_are(count, sign, tmp_path):
    rows = trained(1000, 128)
    random = np.random.default_rng(1).normal(0, 0.02, (count, 128))
    new = {"zero": 0 * random, "at the mean": rows.mean(axis=0) + 1e-5 * random, "like a random start": random}[sign]
    model = save_with_rows(tmp_path, np.vstack([rows, new]), [f"<new {at}>" for at in range(count)])
    found = signs(tg.undertrained(model))
    assert {*found[sign]} <= {*range(1000, 1000 + count)} and len(found[sign]) >= 0.99 * count
    assert min(map(min, found.values())) >= 1000


def test_an_output_embedding_of_its_own_is_looked_at_also_in_memory(tmp_path):
    head = trained(604, seed=1)
    head[600:602] = 0
    model = save_with_rows(tmp_path, trained(604), ADDED, head)
    for source in (model, transformers.AutoModelForCausalLM.from_pretrained(model)):
        assert signs(tg.undertrained(source)) == {"output row zero": [600, 601]}
    assert tg.undertrained(model).query("state == 'not tried'").text.isin(ADDED).sum() == 2


@pytest.mark.parametrize("is_tied", [True, False])
def test_after_a_fine_tune_just_the_added_tokens_that_it_never_saw_are_named(is_tied, tmp_path):
    base = save_with_rows(tmp_path / "base", trained(600), head=None if is_tied else trained(600, seed=1))
    network, words = transformers.AutoModelForCausalLM.from_pretrained(base), tokenizer()
    words.add_tokens(ADDED)
    torch.manual_seed(0)
    network.resize_token_embeddings(len(words))
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
    ids = words("So <a> says x, and <c> says y.", return_tensors="pt").input_ids
    for _ in range(5):
        optimiser.zero_grad()
        network(ids, labels=ids).loss.backward()
        optimiser.step()
    network.save_pretrained(tuned := tmp_path / "tuned")
    words.save_pretrained(tuned)

    found = tg.compare(base, tuned)
    assert (found.summary["added"], found.summary["unmoved"]) == ([600, 601, 602, 603], [601, 603])
    for said in (found.sentences, tg.undertrained(tuned).attrs["findings"]):
        assert any([name for name in ADDED if name in sentence] == ["<b>", "<d>"] for sentence in said)
    assert tg.compare(base, base).summary["unmoved"] == []


def test_trained_rows_among_the_padding_of_a_model_in_memory_stay(tiny_llama):
    network, words = transformers.AutoModelForCausalLM.from_pretrained(tiny_llama), tokenizer()
    words.add_tokens(ADDED)
    weight = network.get_input_embeddings().weight.data
    weight *= 0.99  # as weight decay does
    assert len(tg.load(network).points) == 600
    weight[600:602] += 0.01
    assert len(tg.load(network).points) == 602
    assert tg.load(network, labels=words).labels[600:] == ADDED


@pytest.fixture(scope="module")
def with_clump(tmp_path_factory):
    """Its capital letters are the clump."""
    rows = trained(600)
    capitals = tokenizer().convert_tokens_to_ids(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    rows[capitals] = 0.99 * rows.mean(axis=0) + 0.01 * rows[capitals]
    return str(save_with_rows(tmp_path_factory.mktemp("clump"), rows))


def test_every_command_gives_a_token_the_same_state(with_clump, capsys, tmp_path):
    def answer(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    def suspects(tokens):
        return "".join(sorted(token["text"] for token in tokens if token["state"] == "suspect"))

    (in_report,) = answer("report", with_clump, "--out", str(tmp_path / "report.html"))["sources"]
    listed = answer("undertrained", with_clump)["tokens"]
    assert suspects(listed) == suspects(in_report["tokens"]) == "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    assert suspects(answer("explain", with_clump, "xQyZ")["tokens"]) == "QZ"
    assert [answer("explain", with_clump, letter)["state"] for letter in "Qq"] == ["suspect", "not tried"]
    assert len(answer("hubs", with_clump)["clump"]) == 26
    assert answer("compare", with_clump, with_clump)["overlap"] == 1


def test_a_text_that_names_a_file_is_not_taken_for_that_file(with_clump, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["explain", with_clump, "train.txt"])
    assert "--within" not in capsys.readouterr().out
    (tmp_path / "train.txt").write_text("QZ")
    main(["explain", with_clump, "train.txt"])
    assert "--within train.txt" in capsys.readouterr().out


TEXT = "all lower\nthen a Q, é\n\nand Z and Q\n"
SAVED = {
    "plain.txt": TEXT.encode(),
    "windows.txt": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "packed.txt.gz": gzip.compress(TEXT.encode()),
    "records.jsonl": b'{"A": "lower"}\n{"turns": [{"text": "a \\u0051\\nb"}]}\n\n["Z and Q", 7]',
}


@pytest.mark.parametrize("name", SAVED)
def test_the_files_hits_are_counted_and_placed(name, with_clump, tmp_path):
    (path := tmp_path / name).write_bytes(SAVED[name])
    (clean := tmp_path / "clean.txt").write_text("nothing here")
    table = tg.undertrained(with_clump, within=[clean, path]).sort_values("text")
    assert table[["text", "count", "file", "line"]].to_numpy().tolist() == [
        ["Q", 2, str(path), 2],
        ["Z", 1, str(path), 4],
    ]
    assert [main(["undertrained", with_clump, "--within", str(each)]) for each in (path, clean)] == [3, 0]


def test_a_file_that_cannot_be_read_as_text_is_refused(with_clump, tmp_path):
    files = {
        "latin.txt": ("é Q".encode("latin-1"), "encoding"),
        "wide.txt": ("Q".encode("utf-16"), "encoding"),
        "data.json": (b'["\\u0051"]', "JSON Lines"),
        "cut.jsonl": (b'"a"\n{"b": ', "Line 2"),
        "cut.txt.gz": (gzip.compress(b"Q" * 1000)[:-9], "truncated"),
    }
    for name, (content, cause) in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises((ValueError, OSError), match=cause):
            tg.undertrained(with_clump, within=tmp_path / name)
    assert tg.undertrained(with_clump, within=tmp_path / "wide.txt", encoding="utf-16").text.tolist() == ["Q"]
    with pytest.raises(FileNotFoundError):
        tg.undertrained(with_clump, within=tmp_path / "absent.txt")


@pytest.fixture(scope="module")
def real_words(gpt2):
    return transformers.AutoTokenizer.from_pretrained("gpt2").backend_tokenizer


@given(st.lists(st.sampled_from(["the", "re", " ", " ", "\n", "é", "😀", "'s", "1", "SolidGold", "."]), max_size=150))
def test_a_scan_in_windows_counts_as_one_cut_of_the_whole(real_words, tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "scanned.txt").write_text(text := "".join(pieces), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "CORE", 80)
        patch.setattr(scanning, "MARGIN", 80)
        found = scanning.scan([path], real_words, "utf-8")
    whole = real_words.encode(text)
    assert found["count"].to_dict() == Counter(whole.ids)
    lines = {token: 1 + text.count("\n", 0, start) for token, (start, _) in [*zip(whole.ids, whole.offsets)][::-1]}
    assert found.line.to_dict() == lines


def test_a_token_is_not_blamed_for_an_added_copy_and_one_at_a_rounded_mean_is_seen(tmp_path):
    rows = trained(603) + 0.2
    rows[600], rows[601] = rows[40], rows[599]
    rows[602] = rows[:602].mean(axis=0)
    table = tg.undertrained(save_with_rows(tmp_path, torch.tensor(rows).bfloat16().float().numpy(), ADDED[:3]))
    assert signs(table) == {"equal to another": [600, 601], "at the mean": [602]}


def test_an_added_token_that_is_as_before_training_is_named_wherever_it_began(tmp_path):
    rows = trained(604)
    before = save_with_rows(tmp_path / "before", rows, ADDED)
    rows[[599, 600, 601, 603]] += 0.01
    said = " ".join(tg.compare(before, save_with_rows(tmp_path / "after", rows, ADDED)).changes)
    assert [name for name in ADDED if name in said] == ["<c>"]


def test_a_special_token_is_a_hit_only_if_it_never_moved(tmp_path):
    (text := tmp_path / "chat.txt").write_text("hi<|endoftext|>")
    for factor, hits in [(0.05, []), (0, [599])]:
        rows = trained(600)
        rows[599] = rows[:599].mean(axis=0) + factor * rows[599]
        assert tg.undertrained(save_with_rows(tmp_path / str(factor), rows), within=text).token_id.tolist() == hits
