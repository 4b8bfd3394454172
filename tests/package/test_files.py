import os

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from safetensors.numpy import save_file
from scipy.io import savemat

import tokengeo as tg

POINTS = np.random.default_rng(0).normal(size=(8, 4))
LABELS = ["null", "NA", "1990", "naïve", '"', "a,b;c", "#", "007"]
FRAME = pd.DataFrame(POINTS, columns=list("wxyz"))
LABELLED = FRAME.assign(token=LABELS)[["token", *"wxyz"]]
GLOVE = "".join(f"{label} {' '.join(map(repr, row))}\n" for label, row in zip(LABELS, POINTS.tolist()))

FILES = {
    "a.npy": lambda path: np.save(path, POINTS),
    "big-endian.npy": lambda path: np.save(path, POINTS.astype(">f8")),
    "a.npz": lambda path: np.savez_compressed(path, points=POINTS, ids=np.arange(8)),
    "a.pt": lambda path: torch.save(torch.nn.Parameter(torch.tensor(POINTS)), path),
    "nested.pt": lambda path: torch.save({"model": {"weight": torch.tensor(POINTS)}, "step": 3}, path),
    "legacy.pt": lambda path: torch.save(torch.tensor(POINTS), path, _use_new_zipfile_serialization=False),
    "a.safetensors": lambda path: save_file({"points": POINTS}, path),
    "a.parquet": FRAME.to_parquet,
    "labelled.parquet": LABELLED.to_parquet,
    "labelled-index.parquet": FRAME.set_axis(LABELS).to_parquet,
    "labelled-vectors.parquet": pd.DataFrame({"text": LABELS, "embedding": list(POINTS)}).to_parquet,
    "labelled-parquet.pq": LABELLED.to_parquet,
    "labelled.parquet.gzip": lambda path: LABELLED.to_parquet(path, compression="gzip"),
    "labelled-parts": lambda path: (
        path.mkdir() or [LABELLED[at : at + 4].to_parquet(path / f"{at}.parquet") for at in (0, 4)]
    ),
    "labelled.feather": LABELLED.to_feather,
    "a.mat": lambda path: savemat(path, {"X": POINTS, "seed": 3, "classes": np.arange(8)}),
    "comments.txt": lambda path: np.savetxt(path, POINTS, header="seed 42\n\nn = 8, d = 4 and 1 2"),
    "octave.txt": lambda path: np.savetxt(path, POINTS, header="name: X\nrows: 8\ncolumns: 4", comments="% "),
    "numbered-with-class.csv": lambda path: pd.DataFrame(POINTS).assign(label=[3, 1] * 4).to_csv(path, index=False),
    "savetxt.txt": lambda path: np.savetxt(path, POINTS),
    "commented.txt": lambda path: np.savetxt(path, POINTS, header="w x y z"),
    "aligned.dat": lambda path: np.savetxt(path, POINTS, "%28.17e"),
    "pandas-defaults.csv": pd.DataFrame(POINTS).to_csv,
    "pandas-numbered-columns.csv": lambda path: pd.DataFrame(POINTS).to_csv(path, index=False),
    "shuffled-index.csv": FRAME.set_axis([5, 9, 1, 0, 33, 2, 7, 4]).to_csv,
    "labelled-index.csv": pd.DataFrame(POINTS, LABELS).to_csv,
    "labelled-last.csv": lambda path: FRAME.assign(kind=LABELS).to_csv(path, index=False),
    "labelled-middle.csv": lambda path: LABELLED[["w", "x", "token", "y", "z"]].to_csv(path, index=False),
    "labelled-remarks.csv": lambda path: LABELLED.assign(remarks=["checked"] + [""] * 7).to_csv(path, index=False),
    "labelled-text-index.csv": LABELLED.set_axis(list("abcdefgh")).to_csv,
    "labelled-wavelengths.csv": pd.DataFrame(POINTS, LABELS, [400.5, 401, 402, 403.5]).to_csv,
    "float-index.csv": FRAME.set_axis(np.arange(8) / 2).to_csv,
    "elements.csv": lambda path: FRAME.set_axis(["K", "Na", "Ca", "In"], axis=1).to_csv(path, index=False),
    "labelled-glove.txt": lambda path: path.write_text(GLOVE, "utf-8"),
    "labelled-word2vec.vec": lambda path: path.write_text("8 4\n" + GLOVE.replace("\n", " \n"), "utf-8"),
    "labelled-unquoted.tsv": lambda path: path.write_text(GLOVE.replace(" ", "\t"), "utf-8"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_points(name, tmp_path):
    FILES[name](tmp_path / name)
    cloud = tg.load(tmp_path / name)
    np.testing.assert_array_equal(cloud.points, POINTS)
    assert cloud.labels == LABELS or not name.startswith("labelled")


@given(
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (",", ",")]),
    header=st.booleans(),
    index=st.booleans(),
    labelled=st.booleans(),
    title=st.sampled_from(["", "My vectors\n", "Run 7 of 2024{0}{0}{0}\n\n"]),
    blank=st.sampled_from(["", "\n", "{0}{0}{0}\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_tables_as_people_save_them(tmp_path_factory, style, header, index, labelled, title, blank, newline, encoding):
    sep, decimal = style
    table = (LABELLED if labelled else FRAME).to_csv(sep=sep, decimal=decimal, header=header, index=index and header)
    lines = table.splitlines(keepends=True)
    text = title.format(sep) + "".join([*lines[:3], blank.format(sep), *lines[3:], blank.format(sep)])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text(text, encoding, newline=newline)
    cloud = tg.load(path)
    np.testing.assert_array_equal(cloud.points, POINTS)
    assert cloud.labels == LABELS or not labelled


@pytest.mark.parametrize(
    "source",
    [POINTS.tolist(), torch.tensor(POINTS, requires_grad=True), FRAME, LABELLED, FRAME.reset_index()],
)
def test_from_memory(source):
    np.testing.assert_array_equal(tg.load(source).points, POINTS)


@pytest.mark.parametrize(
    ("text", "message", "remedy", "points"),
    [
        ("1990,0.5,1.5\n1995,2.5,3.5\n", "label_column=0", {"label_column": 0}, [[0.5, 1.5], [2.5, 3.5]]),
        ("7,0.5\n9,2.5\n", "whole_numbers=True", {"drop_columns": []}, [[7, 0.5], [9, 2.5]]),
        ("7,0.5\n9,2.5\n", "whole numbers", {"label_column": False}, [[7, 0.5], [9, 2.5]]),
        ("word,year,x\ncat,1990,.5\ndog,1995,1.5\n", r"drop_columns=\[1\]", {"drop_columns": ["year"]}, [[0.5], [1.5]]),
        ("country,1990,1991\nUK,.5,1.5\nFR,2.5,.5\n", "header=True or", {"header": True}, [[0.5, 1.5], [2.5, 0.5]]),
        (
            " 0 1\n0 .5 1.5\n1 2.5 .5\n2 .5 .5\n",
            "line 1 has 2 cells",
            {"header": True},
            [[0.5, 1.5], [2.5, 0.5], [0.5, 0.5]],
        ),
        (
            "x,y,class\n.5,1.5,0\n2.5,3.5,1\n",
            "'class' holds whole",
            {"label_column": "class"},
            [[0.5, 1.5], [2.5, 3.5]],
        ),
        ("0,1\n5,3\n4,8\n", "header=True or", {"header": True}, [[5, 3], [4, 8]]),
        ("0,1\n5,3\n4,8\n", "header=True or", {"header": False, "whole_numbers": True}, [[0, 1], [5, 3], [4, 8]]),
        ("1,234\t2,500\n3,100\t4,000\n", "thousands", {"decimal": ","}, [[1.234, 2.5], [3.1, 4]]),
        (
            "Table 1\n.5 1.5 2.5\n1.5 2.5 .5\n",
            "line 1 has 'Table'.*skip_rows=",
            {"skip_rows": 1},
            [[0.5, 1.5, 2.5], [1.5, 2.5, 0.5]],
        ),
    ],
)
def test_an_ambiguous_table_names_the_argument_that_settles_it(tmp_path, text, message, remedy, points):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        tg.load(path)
    assert tg.load(path, **remedy).points.tolist() == points


ROW = "0.5,1.5,2.5\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROW * 3 + "0.5,1.5\n" + ROW, "line 4 has 2 cells"),
        ("0.5,1.5\n" + ROW * 3, "line 1 has 2 cells"),
        ("0.5,1.5,2.5,3.5\n" + ROW * 3, "line 1 has 4 cells"),
        ("x,y,z\n\n" + ROW * 300 + "1,2,3,4\n", "line 303 has 4 cells"),
        ("x,y,z\n\n" + ROW * 300 + "1,2,3,4,5,6\n", "line 303 has 6 cells"),
        (ROW * 3 + "0.5,,2.5\n", "line 4 has no value"),
        (ROW * 3 + "0.5,nan,2.5\n", "line 4 has 'nan'"),
        ("NA,NA,NA\n" + ROW * 3, "line 1 has 'NA'"),
        (ROW * 3 + "O.5,1.5,2.5\n", "line 4 has 'O.5'"),
        ("0.5,oops,2.5\n" + ROW * 3, "line 1 has 'oops'"),
        ("0,5;1,5\n" * 3 + "1.234;2,5\n", "line 4 has '1.234'"),
        ('a,.5,1.5\n",.5,1.5\nb,.5,1.5\n",.5,1.5\nc,.5,1.5\n', "opens a quote"),
        ("9 4\n" + GLOVE, "promises 9 rows"),
        (GLOVE[:-45], "line 8 has"),
        ("x,y,z\n.5,1.5,NA\n2.5,3.5,NA\n4.5,1.5,.7\n", "line 2 has 'NA'"),
        ('x,y\n"1,234.5",2.5\n"2,234.5",3.5\n', "line 2 has '1,234.5'"),
        ("x,y,z\n.5,,1.5\n2.5,,3.5\n", "line 2 has no value in 'y'"),
        ("cat,None,None\ndog,2.5,3.5\nemu,.1,.2\n", "line 1 has 'None'"),
        ("word,x\na,.5\nb,1.5\nTotal,2\n", "line 4 is the total"),
        ("", "no numbers"),
        ("x,y\n", "no numbers"),
    ],
)
def test_a_broken_table_names_its_line(tmp_path, text, message):
    (path := tmp_path / "table.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        tg.load(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    LABELLED.to_csv(path := tmp_path / "table.csv", encoding=encoding, index=False)
    with pytest.raises(ValueError, match="encoding="):
        tg.load(path)
    assert tg.load(path, encoding=encoding).labels == LABELS


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize(
    "labels", [["\n", "\t", "a\nb", " ", "", '"', "x", "y"], ["1990", "null", *map(str, range(2001, 2007))]]
)
def test_awkward_labels_stay_text(tmp_path, sep, labels):
    pd.DataFrame(POINTS, labels).to_csv(path := tmp_path / "table.txt", sep=sep, header=False)
    cloud = tg.load(path)
    assert (cloud.labels, cloud.points.tolist()) == (labels, POINTS.tolist())


def test_a_dataframe_is_held_to_the_same_rules():
    with pytest.raises(ValueError, match="'target' holds whole numbers"):
        tg.load(FRAME.assign(target=[0, 1] * 4))
    with pytest.raises(ValueError, match=r"Row 7 has '\?' in column 'z'"):
        tg.load(FRAME.assign(z=[*POINTS[:7, 3], "?"]))
    for frame in (FRAME.astype(object), FRAME.reset_index().reset_index()):
        np.testing.assert_array_equal(tg.load(frame).points, POINTS)


def test_two_tensors_need_a_key(tmp_path):
    np.savez(path := tmp_path / "two.npz", first=POINTS[None], second=2 * POINTS)
    with pytest.raises(ValueError, match="key= from: 'first'.*'second'"):
        tg.load(path)
    np.testing.assert_array_equal(tg.load(path, key="second").points, 2 * POINTS)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt", "legacy.pt", "a.safetensors", "a.parquet"])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    FILES[name](path := tmp_path / name)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(ValueError, match="truncated|damaged"):
        tg.load(path)


def test_a_file_never_runs_code(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"points": torch.ones(3, 3), "extra": Marker()}, tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", np.array([[Marker()]]))
    np.savez(tmp_path / "a.npz", np.array([[Marker()]]))
    for name in ("a.pt", "a.npy", "a.npz"):
        with pytest.raises(ValueError, match=name):
            tg.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_an_oversized_file_is_refused_from_its_header(tmp_path):
    import zipfile

    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    with pytest.raises(ValueError, match="past the limit"):
        tg.load(tmp_path / "a.npz")
    with pytest.raises(FileNotFoundError, match="There is no file"):
        tg.load(tmp_path / "absent.csv")
