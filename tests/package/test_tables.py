"""Every value of a table is a coordinate, a label, or named."""

import base64
import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from scipy import sparse

import tokengeo as tg

POINTS = np.random.default_rng(0).normal(size=(8, 30)).round(4)
TEXTS = ["Good, I think", 'a "fine" one', "two\nlines", "null", "1990", "x;y", "tab\there", "naïve"]
REVIEWS = pd.DataFrame({"stars": [1, 5, 3, 4, 2, 5, 1, 3], "text": TEXTS, "price": np.arange(8) + 0.5})
WRITTEN = {
    "list": lambda row: str(row.tolist()),
    "tuple": lambda row: str(tuple(row.tolist())),
    "list of NumPy's scalars": lambda row: str(list(row)),
    "array over several lines": str,
    "array's repr": repr,
    "batch of one": lambda row: str(row[None]),
    "tensor": lambda row: str(torch.tensor(row)),
    "PostgreSQL": lambda row: "{" + ",".join(map(str, row)) + "}",
    "commas": lambda row: ",".join(map(str, row)),
    "spaces": lambda row: " ".join(map(str, row)),
}


def glove(keys, points=POINTS):
    return "".join(f"{key} {' '.join(map(str, row))}\n" for key, row in zip(keys, points))


@pytest.mark.parametrize("form", WRITTEN)
@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_vectors_saved_as_text_are_the_points(tmp_path, form, sep):
    frame = REVIEWS.assign(features=[WRITTEN[form](row) for row in POINTS])
    frame.to_csv(path := tmp_path / "reviews.csv", sep=sep)
    for cloud in (tg.load(path), tg.load(frame)):
        assert (cloud.points.tolist(), cloud.labels) == (POINTS.tolist(), TEXTS)
        columns = cloud.provenance["columns"]
        assert (columns["coordinates"], columns["labels"]) == (["features"], ["text"])
        assert columns["passed_over"][-2:] == ["stars", "price"]


@pytest.mark.parametrize("header", [True, False])
def test_vectors_alone_and_longer_than_csvs_limit(tmp_path, header):
    wide = np.random.default_rng(0).normal(size=(3, 7000))
    pd.DataFrame({"v": wide.tolist()}).to_csv(path := tmp_path / "v.csv", index=False, header=header)
    np.testing.assert_array_equal(tg.load(path).points, wide)


@pytest.mark.parametrize("cells", [list(POINTS), POINTS.tolist(), list(torch.tensor(POINTS)), list(POINTS[:, None])])
def test_vectors_beside_other_lists(cells):
    ids = [list(range(2 + at)) for at in range(8)]
    frame = pd.DataFrame({"tags": [["a", "b"]] * 8, "ids": ids, "word": [text.encode() for text in TEXTS], "v": cells})
    cloud = tg.load(frame)
    assert (cloud.points.tolist(), cloud.labels) == (POINTS.tolist(), TEXTS)


def test_a_tokenizers_lists_do_not_displace_columns_of_coordinates(tmp_path):
    frame = pd.DataFrame(POINTS).add_prefix("x").assign(input_ids=[[*range(40)]] * 8, attention_mask=[[1] * 40] * 8)
    frame.assign(word=[*"abcdefgh"]).to_csv(path := tmp_path / "v.csv", index=False)
    for source in (frame, path):
        assert tg.load(source).points.tolist() == POINTS.tolist()


def test_a_review_may_end_a_line_with_a_number(tmp_path):
    texts = ["I paid $1,000\nand regret it", *TEXTS[1:]]
    REVIEWS.assign(text=texts, embedding=POINTS.tolist()).to_csv(path := tmp_path / "v.csv", index=False)
    assert (tg.load(path).points.tolist(), tg.load(path).labels) == (POINTS.tolist(), texts)


def test_columns_that_end_a_series_of_coordinates_are_named():
    frame = pd.DataFrame(POINTS).add_prefix("x").assign(count=range(8), rank=range(8), cluster=range(8))
    assert tg.load(frame, whole_numbers=True).provenance["columns"]["coordinates"] == [
        "x0 … x29",
        "count",
        "rank",
        "cluster",
    ]


def with_row_three(cell):
    return REVIEWS.assign(embedding=[cell if at == 3 else str(row) for at, row in enumerate(POINTS.tolist())])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (with_row_three(None), "(Row 3|row 4 of the data) .*finite numbers belong"),
        (with_row_three("[0.5, 1.5]"), "has 2 values in 'embedding', but the others have 30"),
        (with_row_three("[0.5, nan]"), "finite numbers belong"),
        (REVIEWS.assign(embedding=[str(np.full(2000, 0.5))] * 8), "shortened for printing"),
        (
            REVIEWS.assign(embedding=[base64.b64encode(row).decode() for row in POINTS]),
            "'embedding' has .*no whole list",
        ),
        (REVIEWS.assign(v=[str(row)[:99] for row in POINTS.tolist()]), "'v' has .*no whole list"),
        (REVIEWS.assign(v=POINTS.reshape(8, 2, 15).tolist()), "'v' has .*no whole list"),
        (REVIEWS.assign(a=POINTS.tolist(), b=POINTS.tolist()), r"all hold vectors.*drop_columns=\[4\]"),
        (REVIEWS.assign(place="(0.5, 1.5)"), "vectors in 'place', or the 2 columns"),
        (pd.DataFrame(POINTS).add_prefix("x").assign(umap=POINTS[:, :2].tolist()), "vectors in 'umap', or the 30"),
        (pd.DataFrame(POINTS).add_prefix("x").assign(codes=[[*range(40)]] * 8), "vectors in 'codes', or the 30"),
    ],
)
def test_vectors_that_cannot_be_read_are_named(tmp_path, frame, message):
    frame.to_csv(path := tmp_path / "reviews.csv", index=False)
    for source in (frame, path):
        with pytest.raises(ValueError, match=message):
            tg.load(source)


@pytest.mark.parametrize(
    ("row", "between"),
    [("w{},{}", " "), ("w{}\t{}", ","), ("w{}\t{}", " "), ("w{};{}", "|"), ("w{},[{}]", " ")],
)
def test_a_second_separator_is_read(tmp_path, row, between):
    lines = [row.format(at, between.join(map(str, point))) for at, point in enumerate(POINTS)]
    (path := tmp_path / "v.txt").write_text("\n".join(lines))
    cloud = tg.load(path)
    assert (cloud.points.tolist(), cloud.labels) == (POINTS.tolist(), [f"w{at}" for at in range(8)])


@pytest.mark.parametrize(("row", "between"), [("w{} {}", ","), ("w{},[{}]", ", "), ("w{}:{}", " "), ("{1} w{0}", ",")])
def test_part_of_a_vector_is_never_a_label(tmp_path, row, between):
    lines = [row.format(at, between.join(map(str, point))) for at, point in enumerate(POINTS)]
    (path := tmp_path / "v.txt").write_text("\n".join(lines))
    with pytest.raises(ValueError, match="a part of the vector"):
        tg.load(path)


def test_empty_cells_after_the_first_row_shift_nothing(tmp_path):
    (path := tmp_path / "v.csv").write_text('0.5,1.5,"","",""\n2.5,3.5,"","",""\n')
    assert tg.load(path).points.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_among_whole_numbers_only_a_count_can_end_a_label(tmp_path):
    (path := tmp_path / "v.csv").write_text("sample 1,4,2\nsample 2,7,7\nsample 3,0,5\n")
    assert tg.load(path, whole_numbers=True).labels == ["sample 1", "sample 2", "sample 3"]
    path.write_text("cat 9,4,2\ndog 1,7,7\nemu 3,0,5\n")
    with pytest.raises(ValueError, match="a part of the vector"):
        tg.load(path, whole_numbers=True)


def test_labels_that_end_in_a_number_can_be_vouched_for(tmp_path):
    labels = [f"dose {at}.5" for at in range(8)]
    frame = pd.DataFrame(POINTS, pd.Index(labels, name="sample name")).add_prefix("x")
    frame.to_csv(tmp_path / "named.csv")
    frame.to_csv(tmp_path / "bare.csv", header=False)
    assert tg.load(tmp_path / "named.csv").labels == tg.load(tmp_path / "bare.csv", label_column=0).labels == labels


ODD_KEYS = ['"yes"', '""', '"', 'it"s', "new york", ". . .", "apollo 11", "1990", "\xa0", "a\xa0b", ",", "#", "nan"]


@given(st.lists(st.sampled_from(ODD_KEYS), min_size=1, max_size=3), st.booleans(), st.randoms(use_true_random=False))
def test_keys_come_out_as_written(tmp_path_factory, odd, counted, random):
    keys = [*odd, *(f"w{at}" for at in range(8))][:8]
    random.shuffle(keys)
    keys[0] = keys[0] if counted or '""' not in keys else '"yes"'  # alone, "" could be CSV's empty label
    path = tmp_path_factory.getbasetemp() / "keys.txt"
    path.write_text("8 30\n" * counted + glove(keys), "utf-8")
    cloud = tg.load(path)
    assert (cloud.points.tolist(), cloud.labels) == (POINTS.tolist(), keys)


def test_word2vecs_first_line_makes_numbers_keys_and_times_and_places_are_labels(tmp_path):
    (path := tmp_path / "v.txt").write_text("8 30\n" + glove(nodes := [*"31405926"]))
    assert tg.load(path).labels == nodes
    pd.DataFrame(POINTS, times := [f"2024-01-31 10:30:0{at}.5" for at in range(8)]).to_csv(path, header=False)
    assert tg.load(path).labels == times
    pd.DataFrame(POINTS, places := [f"(3, {at})" for at in range(8)]).to_csv(path, header=False)
    assert tg.load(path).labels == places


def test_quotes_that_r_wrote_are_no_part_of_a_key_and_a_value_too_many_is_none(tmp_path):
    keys = [f"key {at}th" if at % 2 else f"key{at}" for at in range(8)]
    (path := tmp_path / "v.txt").write_text(glove(f'"{key}"' for key in keys))
    assert tg.load(path).labels == keys
    path.write_text(glove([*"abcdefg", "h 0.5"]))
    with pytest.raises(ValueError, match="line 8 has 32 cells"):
        tg.load(path)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_text(tmp_path, suffix, module, monkeypatch):
    (path := tmp_path / f"v.vec{suffix}").write_bytes(packed := module.compress(glove("abcdefgh").encode()))
    np.testing.assert_array_equal(tg.load(path).points, POINTS)
    path.write_bytes(packed[:-20])
    with pytest.raises(OSError, match="truncated"):
        tg.load(path)
    path.write_bytes(packed)
    monkeypatch.setattr("tokengeo.sources.tables.text.MAX_TEXT_BYTES", len(packed) + 1)
    with pytest.raises(ValueError, match="past the limit"):
        tg.load(path)


def test_a_token_cut_inside_a_character(tmp_path):
    (path := tmp_path / "v.txt").write_bytes(glove("яbcdefZh").encode().replace(b"Z", "да".encode()[:-1]))
    with pytest.raises(ValueError, match=r"xd0.xb4.xd0 .*encoding_errors='backslashreplace'"):
        tg.load(path)
    assert tg.load(path, encoding_errors="backslashreplace").labels == [*"яbcdef", "д\\xd0", "h"]


@pytest.mark.parametrize(("name", "end", "pack"), [("v.bin", b"\n", bytes), ("v.bin.gz", b"", gzip.compress)])
def test_word2vecs_binary_form(tmp_path, name, end, pack):
    values, keys = POINTS.astype("<f4"), ["</s>", "naïve", '"', "1990", *"efgh"]
    data = b"8 30\n" + b"".join(key.encode() + b" " + row.tobytes() + end for key, row in zip(keys, values))
    (path := tmp_path / name).write_bytes(pack(data))
    cloud = tg.load(path)
    assert (cloud.points.tolist(), cloud.labels) == (values.tolist(), keys)
    for damaged, message in {data[:-9]: "ends after 7", b"7" + data[1:]: "goes on", b"300000" + data: "limit"}.items():
        path.write_bytes(pack(damaged))
        with pytest.raises(ValueError, match=message):
            tg.load(path)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix(tmp_path, kind):
    sparse.save_npz(path := tmp_path / "m.npz", matrix := kind(POINTS.clip(min=0)))
    assert tg.load(path).points.tolist() == tg.load(matrix).points.tolist() == POINTS.clip(min=0).tolist()
    with pytest.raises(ValueError, match="past the limit"):
        tg.load(kind((10**5, 10**6)))


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((name, LFS, "git lfs pull") for name in ("a.csv", "a.npy", "a.parquet", "a.gguf", "a.txt.gz")),
        ("a.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 0.5\n2 2 1.5\n", "mmread"),
        ("a.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText"),
        ("a.jsonl", b'{"embedding": [0.5, 1.5]}\n', "jsonl file, which is not read"),
        ("a.npy.gz", gzip.compress(b"\x93NUMPY", mtime=0), "Unpack it"),
    ],
)
def test_a_file_that_is_not_read_gets_its_true_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        tg.load(tmp_path / name)


def test_neighbours_and_hubs_follow_load():
    frame = pd.DataFrame(POINTS).add_prefix("x").assign(id=np.arange(8) * 1000)
    np.testing.assert_array_equal(tg.neighbours(frame, 4).radii, tg.neighbours(POINTS, 4).radii)
    assert tg.hubs(frame, k=2).attrs["columns"] == {"coordinates": ["x0 … x29"], "labels": ["id"], "passed_over": []}
    years = frame.rename(columns={"id": "year"})
    with pytest.raises(ValueError, match="drop_columns"):
        tg.neighbours(years, 4)
    np.testing.assert_array_equal(tg.neighbours(years, 4, drop_columns=["year"]).ids, tg.neighbours(POINTS, 4).ids)
