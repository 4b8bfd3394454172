"""Tables with more than vectors in them, names beside a matrix, and files and models that need a word."""

import json
import pickle
import re
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
import torch
import transformers
from scipy.io import savemat
from test_defaults import all_of
from tiny import save_tiny_bert, tokenizer

import tokengeo as tg
from tokengeo import shapes

POINTS = np.random.default_rng(0).normal(size=(30, 5)).round(5)
WORDS = [f"w{at}x" for at in range(30)]
EXTRAS = {
    "id": lambda random, n: random.choice([np.arange(n), np.arange(n) + 1, random.permutation(n) * 1009]),
    "year": lambda random, n: random.integers(1950, random.choice([1951, 2025]), n),
    "class": lambda random, n: random.permutation(np.arange(n) % random.integers(2, 9) - random.integers(2)),
    "text": lambda random, n: random.choice(["cat", "new york", "null", "a,b", "naïve", "x1"], n),
}
MEASURES = {
    "price": lambda random, n: random.lognormal(3, 1, n).round(2),
    "balance": lambda random, n: random.normal(0, 300, n).round(2),
    "rating": lambda random, n: random.uniform(1, 5, n).round(1),
    "created_at": lambda random, n: random.uniform(1.6e9, 1.7e9, n),
    "score": lambda random, n: random.random(n) * random.choice([1, 100]),  # which only its name gives away
}
SPELLINGS = [int, float, "{:04d}".format, "{:.2f}".format, "{:e}".format, "{:+d}".format]
HEADINGS = ["id", "ID", "year", "Jahr", "class", "label", "cluster", "fold", "node", "text", "y", "x9", "Unnamed: 0"]


def random_table(random, has_header):
    """Its columns, and the vectors among them."""
    n, width = random.integers(12, 40), random.integers(2, 10)
    vectors = random.normal(0, random.choice([0.01, 1, 500]), (n, width)).round(6)
    if random.random() < 0.25:
        columns = [(random.choice(["embedding", "v"]), vectors.tolist())]
    else:
        start, prefix = random.choice([0, 1, 400]), random.choice(["", "x", "dim_"])
        columns = [(f"{prefix}{start + at}", cells) for at, cells in enumerate(vectors.T)]
    for heading in random.choice(HEADINGS, random.integers(0, 5), replace=False):
        kind, spelling = random.choice(list(EXTRAS)), SPELLINGS[random.integers(len(SPELLINGS))]
        cells = EXTRAS[kind](random, n).tolist()
        if heading not in dict(columns):
            columns.insert(
                random.integers(len(columns) + 1), (heading, cells if kind == "text" else [*map(spelling, cells)])
            )
    for heading in random.choice(list(MEASURES)[: None if has_header else -1], random.integers(0, 3), replace=False):
        columns.insert(random.integers(len(columns) + 1), (heading, MEASURES[heading](random, n)))
    return pd.DataFrame(dict(columns)), vectors


def outcome(source, vectors):
    """As a user would, follow any advice to drop columns."""
    options = {}
    for attempt in ("read", "read after advice", "read after more advice"):
        try:
            points = tg.load(source, **options).points
        except ValueError as error:
            advice = re.search(r"which may be.*drop_columns=(\[.*?\])", str(error))
            options = {"drop_columns": json.loads(advice[1])} if advice else {}
        else:
            return attempt if points.shape == vectors.shape and np.allclose(points, vectors) else "misread"
    return "refused"


@pytest.mark.parametrize("count", [200, pytest.param(1500, marks=pytest.mark.slow)])
def test_a_random_table_is_read_rightly_or_refused(tmp_path, count):
    outcomes = {}
    for seed in range(count):
        random = np.random.default_rng([count, seed])
        style = {
            "sep": random.choice([",", ";", "\t"]),
            "header": random.random() < 0.7,
            "index": random.random() < 0.3,
        }
        table, vectors = random_table(random, style["header"])
        table.to_csv(path := tmp_path / "table.csv", **style)
        outcomes[seed] = outcome([path, path, table, pa.table(table)][seed % 4], vectors)
    assert [seed for seed, each in outcomes.items() if each == "misread"] == []
    assert list(outcomes.values()).count("refused") < 0.1 * count


def test_every_suspect_is_named_and_the_check_goes_on_after_a_remedy():
    table = pd.DataFrame(POINTS).add_prefix("x").assign(fold=[0.0, 1.0] * 15)
    table.insert(2, "year", 1990 + np.arange(30) % 7)
    with pytest.raises(ValueError, match=r"'year', 'fold' .*drop_columns=\[2, 6\]"):
        tg.load(table)
    with pytest.raises(ValueError, match=r"^'fold' .*drop_columns=\[2, 6\]"):
        tg.load(table, drop_columns=["year"])
    assert tg.load(table, drop_columns=["year"], whole_numbers=True).points.shape == (30, 6)


@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_beside_a_series_is_left_out_or_kept_as_asked(name):
    table = pd.DataFrame(POINTS).add_prefix("e").assign(**{name: MEASURES[name](np.random.default_rng(0), 30)})
    for options in ({}, {"whole_numbers": True}, {"label_column": False}, {"drop_columns": ["e0"]}):
        with pytest.raises(ValueError, match=rf"^'{name}' .*keep_columns=\[5\]"):
            tg.load(table, **options)
    assert np.array_equal(tg.load(table, drop_columns=[name]).points, POINTS)
    assert np.array_equal(tg.load(table, keep_columns=[name]).points, table)


@pytest.mark.filterwarnings("error")
def test_coordinates_that_differ_in_size_or_in_name_need_no_option():
    random = np.random.default_rng(0)
    states = random.normal(size=(200, 96))
    states[:, [0, 40, 95]] = random.normal([200, -90, 100], [25, 10, 5], (200, 3))  # as in a model's last layers
    states[0, 0] = 20_000  # a text's first token
    turns = random.uniform(5, 14, 200)
    tables = [
        pd.DataFrame(states),
        pd.DataFrame(states.astype(np.float16)),
        pd.DataFrame(torch.tensor(states).bfloat16().float().numpy()),
        pd.DataFrame(states[:, 1:9] * [100, 5, 1, 1, 1, 1, 1, 1]),  # principal components
        pd.DataFrame({"x": turns * np.cos(turns), "y": random.uniform(0, 21, 200), "z": turns * np.sin(turns)}),
        pd.DataFrame(states[:, :6], columns=["x1", "y1", "z1", "x2", "y2", "z2"]),
        pd.DataFrame(states, columns=[f"{'text' if at < 80 else 'image'}_{at}" for at in range(96)]),
        pd.DataFrame(states[:, 1:5] + [0, 0, 0, 9]).mul([1, 1, 1, 50]).add_prefix("e"),
    ]
    for table in tables:
        assert np.array_equal(tg.load(table).points, table)


def test_a_coordinate_that_is_round_for_its_size_or_by_chance_needs_no_option(tmp_path):
    random = np.random.default_rng(0)
    states = random.normal(size=(200, 12))
    states[:, 3] = random.normal(60, 2, 200)
    pd.DataFrame(states.astype(np.float16)).to_csv(path := tmp_path / "half.csv", index=False)
    np.testing.assert_allclose(tg.load(path).points, states, rtol=2e-3)
    sparse = (random.random((200, 60)) * (random.random((200, 60)) < 0.01)).round(3)
    assert np.array_equal(tg.load(pd.DataFrame(sparse)).points, sparse)


def test_a_measure_that_no_name_gives_away_is_found_by_its_values(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 12)).round(4)).add_prefix("e")
    sales = {f"sales_{year}": MEASURES["price"](random, 200) for year in range(2015, 2024)}
    with pytest.raises(ValueError, match="^'sales_2015'"):
        tg.load(table.assign(**sales))
    for measure in (random.normal(0, 300, 200), random.normal(20, 2, 200).round(2)):
        table.assign(measure=measure).to_csv(path := tmp_path / "table.csv", index=False, header=False)
        with pytest.raises(ValueError, match=r"drop_columns=\[12\]"):
            tg.load(path)


@pytest.mark.parametrize(
    ("heads", "row"),
    [("word\tcount", "{word}\t{at}"), ("Index\tName", "{at}\t{word}"), ("kind\tid\ttoken", "noun\t{at}\t{word}")],
)
def test_the_projectors_labels_of_several_columns(tmp_path, heads, row):
    words = ['"', "", "null", "1990", 'it"s', *WORDS[5:]]
    rows = [row.format(at=at, word=word) for at, word in enumerate(words)]
    (path := tmp_path / "metadata.tsv").write_text("\n".join([heads, *rows, "", ""]), newline="\r\n")
    assert tg.load(POINTS, labels=path).labels == words
    path.write_text("\n".join(rows))  # or a header, and a row too few
    with pytest.raises(ValueError, match="29 labels.*header"):
        tg.load(POINTS, labels=path)


def test_a_table_so_wide_that_few_rows_are_sampled_for_its_layout(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 5000)).round(4)).add_prefix("e")
    table.to_csv(path := tmp_path / "wide.csv")
    np.testing.assert_allclose(tg.load(path).points, table)


@pytest.mark.parametrize("sep", [",", ", "])
def test_a_space_after_each_comma_is_no_part_of_a_label(tmp_path, sep):
    words = [f" {word}" for word in WORDS]  # as a tokenizer decodes them
    rows = [[*"abcde", "word"], *([*map(str, point), word] for point, word in zip(POINTS, words))]
    (path := tmp_path / "table.csv").write_text("\n".join(map(sep.join, rows)))
    assert tg.load(path).labels == words


def test_quotes_and_blank_lines_around_one_column_of_labels(tmp_path):
    (path := tmp_path / "labels.txt").write_text("".join(f'"{word}"\n' for word in WORDS) + "\n \n")
    assert tg.load(POINTS, labels=path).labels == WORDS
    for lines, cause in (["label", *WORDS[1:], ""], "31 labels"), (["a\tb", *["c\td\te"] * 30], "more cells"):
        path.write_text("\n".join(lines) + "\n")
        with pytest.raises(ValueError, match=cause):
            tg.load(POINTS, labels=path)


@pytest.mark.parametrize(
    ("form", "is_shown"),
    [("qz{}@example.org", False), ("https://example.org/qz{}", False), ("example.org/d/qz{}", False), ("@qz{}", True)],
)
def test_a_report_holds_no_address(tmp_path, form, is_shown):
    result = tg.fibertest(np.random.default_rng(0).normal(size=(300, 3)), labels=map(form.format, range(300)))
    assert ("qz7" in all_of(result.to_html(tmp_path / "a.html"))) == is_shown


def test_a_series_of_whole_numbers_is_read_unless_a_stranger_is_among_them():
    pixels = pd.DataFrame(np.random.default_rng(0).integers(0, 256, (30, 9))).add_prefix("pixel")
    assert np.array_equal(tg.load(pixels).points, pixels)
    with pytest.raises(ValueError, match="whole numbers"):
        tg.load(pixels.assign(digit=range(30)))


@pytest.mark.parametrize(
    "names", [[1034, 877, 2210, 15, 96], [-10, 0, 10], [0, 1, 0, 1], np.linspace(4000.5, 700.5, 10)]
)
def test_a_header_of_any_numbers_is_never_a_point(tmp_path, names):
    points = np.random.default_rng(0).normal(size=(30, len(names)))
    pd.DataFrame(points, columns=names).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match="header=True"):
        tg.load(path)
    np.testing.assert_allclose(tg.load(path, header=True).points, points)


def test_tables_in_memory_and_sparks_vectors(tmp_path):
    dense = [{"type": 1, "size": None, "indices": None, "values": row} for row in POINTS]
    sparse = [{"type": 0, "size": 5, "indices": [1, 4], "values": row[[1, 4]]} for row in POINTS]
    pd.DataFrame({"word": WORDS, "features": dense[:20] + sparse[20:], "rating": 0.5}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert np.array_equal(
        tg.load(tmp_path / "a.parquet").points, np.vstack([POINTS[:20], POINTS[20:] * [0, 1, 0, 0, 1]])
    )
    for source in (pd.Series(list(POINTS), WORDS), pa.table({"word": WORDS, "v": POINTS.tolist()})):
        assert (tg.load(source).points.tolist(), tg.load(source).labels) == (POINTS.tolist(), WORDS)
    with pytest.raises(ValueError, match="'year' holds whole"):
        tg.neighbours(pa.table({"x": POINTS[:, 0], "year": np.arange(1990, 2020)}), 3)


def test_labels_come_from_a_list_a_file_or_a_key(tmp_path):
    names = ["a\x0cb", "", " naïve ", *WORDS[3:]]
    (lines := tmp_path / "metadata.tsv").write_text("\n".join(names) + "\n", "utf-8-sig", newline="\r\n")
    np.savetxt(tmp_path / "tensors.tsv", POINTS, delimiter="\t")
    np.savez(tmp_path / "a.npz", IDs=names, data=POINTS)
    savemat(tmp_path / "a.mat", {"X": POINTS, "IDs": np.array(WORDS, object)})
    for source, labels in (POINTS, names), (tmp_path / "tensors.tsv", lines), (tmp_path / "a.npz", "IDs"):
        cloud = tg.load(source, labels=labels)
        assert (cloud.points.tolist(), cloud.labels) == (POINTS.tolist(), names)
    assert tg.load(tmp_path / "a.mat", labels="IDs").labels == WORDS
    assert tg.load(POINTS, labels=torch.arange(30)[:, None] + 7).labels[0] == "7"
    with pytest.raises(ValueError, match="order of the rows"):
        tg.load(POINTS, labels=dict.fromkeys(WORDS, 0))
    with pytest.raises(ValueError, match="31 labels for 30 points"):
        tg.load(POINTS, labels=["heading", *names])


BINARY = {
    "cells.h5ad": (b"\x89HDF\r\n\x1a\n" + POINTS.tobytes(), "HDF5.*h5py"),
    "new.mat": (b"MATLAB 7.3 MAT-file" + bytes(500), "HDF5"),
    "words.model": (pickle.dumps(POINTS), "pickle"),
    "base.fvecs": (POINTS.astype("f4").tobytes(), "fvecs.*fromfile"),
    "rings.arff": (b"% rings\n@RELATION r\n@data\n0.5,1.5\n", "loadarff"),
    "dump.raw": (POINTS.tobytes(), "binary file"),
}


@pytest.mark.parametrize("name", BINARY)
def test_another_format_is_refused_as_what_it_is(tmp_path, name):
    (tmp_path / name).write_bytes(BINARY[name][0])
    with pytest.raises(ValueError, match=BINARY[name][1]):
        tg.load(tmp_path / name)


def test_an_array_of_objects_is_not_called_damaged(tmp_path):
    np.save(tmp_path / "a.npy", pd.Series(list(POINTS)).to_numpy())
    with pytest.raises(ValueError, match="Python objects.*np.stack"):
        tg.load(tmp_path / "a.npy")


def test_points_in_columns_are_told_to_turn():
    for call in (tg.fibertest, tg.directions):
        with pytest.raises(ValueError, match="transpose"):
            call(shapes.sphere(1000).points.T)


def test_directions_ignore_a_huge_value_and_keep_the_limit():
    points = shapes.crossing_planes(1000).points
    with_mark = tg.directions(np.vstack([points, [np.finfo(float).min, 0, 0]]))
    np.testing.assert_allclose(with_mark.crossing[:1000], tg.directions(points).crossing)
    assert tg.fibertest(np.vstack([points, [1e300, 0, 0]]), sample=50).summary["hubs"] == []
    with pytest.raises(ValueError, match="past the limit"):
        tg.directions(np.random.default_rng(0).random((30_000, 2)), k=20_000)


def test_a_word_of_clip_is_not_its_first_piece():
    spellings = [*WORDS, *(f"{word}</w>" for word in WORDS), "Ã©</w>"]
    words = tg.load(np.eye(61), labels=spellings).vocabulary
    assert [words.id_of(name) for name in ("w3x", " w3x", "w3x</w>", "é")] == [33, 33, 33, 60]
    assert words.shown([3, 33]) == ["w3x", "w3x</w>"]


def test_an_edited_vocabulary_list_is_noticed(tmp_path):
    model = save_tiny_bert(tmp_path, " ".join(f"w{at}" for at in range(300)))
    spellings = tg.load(model).labels
    (model / "tokenizer.json").unlink()
    for last in ("w99", "covid"):
        (model / "vocab.txt").write_text("\n".join([*spellings[:-1], last]))
        assert tg.fibertest(model).for_text(last).token_id.tolist() == [304]


def test_an_adapter_is_refused_alone_and_beside_its_model(tiny_gpt2, tmp_path):
    for folder in (tmp_path, shutil.copytree(tiny_gpt2, tmp_path / "both")):
        (folder / "adapter_config.json").write_text("{}")
        for call in (tg.load, tg.probe):
            with pytest.raises(ValueError, match="merge_and_unload"):
                call(folder)


def test_a_static_model_comes_with_its_tokens(tmp_path):
    points = np.random.default_rng(0).normal(size=(600, 4)).astype("f4")
    safetensors.numpy.save_file({"embeddings": points}, tmp_path / "model.safetensors")
    tokenizer().backend_tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "model2vec"}))
    cloud = tg.load(tmp_path)
    assert np.array_equal(cloud.points, points) and cloud.labels == tokenizer().convert_ids_to_tokens(range(600))


def test_a_missing_or_overlong_tokenizer_is_named(tiny_gpt2, tmp_path):
    transformers.AutoModel.from_pretrained(tiny_gpt2).save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="no tokenizer"):
        assert "no tokenizer" in tg.fibertest(tmp_path).summary["warnings"][0]
    (longer := tokenizer()).add_tokens(["newword"])
    longer.save_pretrained(tmp_path)
    (text := tmp_path / "story.txt").write_text("a newword")
    with pytest.raises(ValueError, match="'newword' at id 600"):
        tg.load(tmp_path, layer=1, text=text)


@pytest.mark.parametrize("top", ["# word vectors\n", "# sym 0.5 1.5 2.5 7.5\n", "# text embeddings v2\n"])
def test_a_comment_costs_no_coordinate_and_no_point(tmp_path, top):
    is_point = "sym" in top
    points = POINTS[:, : 4 if is_point else 3]
    (path := tmp_path / "a.txt").write_text(
        top + "".join(f"{'w noun ' * is_point}{' '.join(map(str, row))}\n" for row in points)
    )
    if "v2" in top:
        pytest.raises(ValueError, tg.load, path)
    found = tg.load(path, header=False if "v2" in top or is_point else None).points
    assert found.tolist() == [[0.5, 1.5, 2.5, 7.5]] * is_point + points.tolist()


def test_parts_of_parquet_keep_their_order_and_must_agree(tmp_path):
    table = pd.DataFrame(POINTS).add_prefix("x")
    for part in range(15):
        table[2 * part : 2 * part + 2].to_parquet(tmp_path / f"part.{part}.parquet", index=False)
    assert np.array_equal(tg.load(tmp_path).points, POINTS)
    table.assign(x5=0.5).to_parquet(tmp_path / "wider.parquet", index=False)
    with pytest.raises(ValueError, match="different columns"):
        tg.load(tmp_path)
