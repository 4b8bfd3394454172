"""The report, its explorer in a browser, and the commands that answer questions."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_answers import ISLAND, SHEET, sheet_and_island

import tokengeo as tg
from tokengeo.cli import main
from tokengeo.results import wording

HOSTILE = ["<script>", "</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "&amp;", "$a$"]


@pytest.fixture(scope="module")
def csv(tmp_path_factory):
    points = sheet_and_island()
    points.index = [*points.index[: -len(HOSTILE)], *HOSTILE]
    path = tmp_path_factory.mktemp("points") / "<b>points.csv"
    points.add_prefix("x").to_csv(path, index_label="name")
    return path


@pytest.fixture
def opened(browser):
    """Open a report with no network and no WebGL. A request or a script's error fails the test."""
    faults, context = [], browser.new_context(offline=True)
    context.add_init_script("delete window.WebGLRenderingContext; delete window.WebGL2RenderingContext")

    def open_report(path):
        tab = context.new_page()
        tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.goto(path.as_uri())
        tab.wait_for_selector(".explorer[data-ready]")
        return tab

    yield open_report
    context.close()
    assert not [fault for fault in faults if not str(fault).startswith("blob:")]


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def assert_shows(tab, about):
    """The panel has the verdict, the strata and the neighbours of this explanation."""
    assert texts(tab, ".answer .name") == [f"{about.name} (id {about.token_id})"]
    (said,) = texts(tab, ".answer .sentences")
    verdict, boundary = about.sentences[1], about.sentences[3]
    assert verdict.startswith("It rejects") and verdict in said and boundary in said
    assert texts(tab, ".strata td:nth-child(2)") == list(map(str, about.strata.first_rank))
    dimensions = [float(cell.replace(",", "")) for cell in texts(tab, ".strata td:nth-child(3)")]
    np.testing.assert_allclose(dimensions, about.strata.dimension, rtol=0.005)
    assert tab.locator(".answer polyline").count() == len(about.strata)
    groups = [texts(group, "button") for group in tab.locator(".answer .group").all()]
    assert groups == list(about.groups.values())


def click_on_map(tab, token_id):
    x, y = tab.locator(".explorer").evaluate("(root, id) => root.pixelOf(id)", int(token_id))
    tab.locator("canvas").click(position={"x": x, "y": y})


def check_gpt2s_explorer(tab, result):
    search = tab.locator("input")
    for typed, meant in [("Xan", "␣Xan"), ("monday", "␣Monday")]:
        search.fill(typed)
        assert not texts(tab, ".answer *") and "No token is exactly that" in texts(tab, ".candidates")[0]
        assert meant in texts(tab, ".candidates button")[:2]
        tab.locator(".candidates").get_by_text(meant, exact=True).click()
        assert_shows(tab, result.explain(meant.replace("␣", " ")))
    search.fill("$")
    assert_shows(tab, result.explain("$"))
    strongest = result.tokens.token_id[result.tokens.score.idxmax()]
    click_on_map(tab, strongest)
    assert_shows(tab, result.explain(strongest))


@pytest.mark.filterwarnings("ignore:.*hubs are in many")
def test_the_explorer_says_of_gpt2s_tokens_what_explain_does(gpt2, opened, tmp_path):
    result = tg.fibertest(gpt2, "paper", tokens=[" Xan", " Monday", "$", *range(100, 50_000, 250)])
    tab = opened(result.to_html(tmp_path / "gpt2.html"))
    check_gpt2s_explorer(tab, result)
    assert len(result.explain(" Xan").strata) == 3
    tab.locator("input").fill(" the")
    assert "not tested, so it has no verdict" in texts(tab, ".answer")[0]


def test_a_report_keeps_labels_as_text_and_lists_the_family(csv, opened, tmp_path, capsys):
    assert main(["report", str(csv), "--out", str(out := tmp_path / "report.html")]) == 0
    result, tab = tg.fibertest(csv, "calibrated", exclude="hubs"), opened(out)
    assert wording.findings(result)[0] in capsys.readouterr().out
    assert texts(tab, "h1") == ["The geometry of <b>points.csv"] and str(csv.parent) not in out.read_text()
    assert "What a rejection does not show" in texts(tab, "h2")
    family = texts(tab.locator(".family").first, "button")
    assert len(family) == ISLAND and {*HOSTILE} <= {*family}
    for label in HOSTILE:
        tab.locator("input").fill(label)
        assert_shows(tab, result.explain(label))
        assert "Under the paper's method it" in texts(tab, ".answer .sentences")[0]
    assert tab.evaluate("window.ran") is None and not tab.locator("img").count()


def test_a_report_of_two_sources_compares_them(csv, opened, tmp_path):
    saved = tg.fibertest(sheet_and_island(seed=5), "calibrated").save(tmp_path / "saved")
    assert main(["report", str(csv), str(saved), "--out", str(out := tmp_path / "both.html")]) == 0
    tab = opened(out)
    tab.wait_for_function("document.querySelectorAll('.explorer[data-ready]').length == 2")
    assert tg.compare(tg.fibertest(csv, "calibrated"), saved).sentences[2] in texts(tab, "main")[0]
    assert str(csv.parent) not in out.read_text()


@pytest.mark.slow
def test_the_map_can_be_by_tsne(opened, tmp_path):
    result = tg.fibertest(sheet_and_island()[SHEET - 500 :], "calibrated", ranks=(5, 50))
    tab = opened(result.to_html(tmp_path / "map.html", tsne=True))
    click_on_map(tab, 3)
    assert_shows(tab, result.explain(3))
    with pytest.raises(ValueError, match="t-SNE needs the points"):
        tg.load_result(result.save(tmp_path)).to_html(tmp_path / "map.html", tsne=True)


def test_a_report_replaces_only_a_report(csv, tmp_path, capsys):
    (mine := tmp_path / "mine.html").write_text("<p>mine</p>")
    assert main(["report", str(csv), "--out", str(mine)]) == 1
    assert "not an earlier report" in capsys.readouterr().err and mine.read_text() == "<p>mine</p>"
    assert [main(["report", str(csv), "--out", str(tmp_path / "report.html")]) for _ in range(2)] == [0, 0]


def test_the_second_question_is_answered_from_the_cache_unless_the_file_changed(tmp_path, capsys, monkeypatch):
    sheet_and_island().add_prefix("x").to_csv(path := tmp_path / "points.csv", index_label="name")
    assert main(["explain", str(path), "island 3"]) == 0
    first = capsys.readouterr().out
    assert "the calibrated method" in first and "rejects both" in first and "Under the paper's method" in first
    with monkeypatch.context() as patch:
        patch.setattr(tg, "fibertest", None)
        assert main(["explain", str(path), "--id", str(SHEET + 3)]) == 0
    assert capsys.readouterr().out == first
    swapped = sheet_and_island().rename({"island 3": "sheet 3", "sheet 3": "island 3"})
    swapped.add_prefix("x").to_csv(path, index_label="name")
    assert main(["explain", str(path), "island 3"]) == 0
    assert "It rejects neither" in capsys.readouterr().out


def test_an_edit_to_a_detector_changes_what_a_cached_explain_says(csv, tmp_path):
    package = shutil.copytree(Path(tg.__file__).parent, tmp_path / "tokengeo")

    def explained():
        command = [sys.executable, "-m", "tokengeo", "explain", csv, "island 3"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "rejects both" in explained().splitlines()[2]
    detector = package / "detectors" / "calibrated.py"
    detector.write_text(detector.read_text("utf-8").replace("found.p < alpha", "found.p < 0"), "utf-8")
    assert "rejects neither" in explained().splitlines()[2]


def test_explain_prints_a_line_for_each_token_of_a_text(tiny_gpt2, capsys):
    assert main(["explain", str(tiny_gpt2), "ab c\nab", "--ranks", "5", "55", "--exclude", "c"]) == 0
    lines = capsys.readouterr().out.splitlines()[2:-1]
    table = tg.fibertest(tiny_gpt2, "calibrated", ranks=(5, 55), exclude=["c"]).for_text("ab c\nab")
    assert [line.split()[0] for line in lines] == list(map(str, table.token_id))
    assert [line.split()[-1] for line in lines] == ["ab", "␣", "c", "\\n", "ab"] and "excluded" in lines[2]
    assert float(lines[0].split()[1]) == pytest.approx(table.fiber_dimension[0], rel=0.005)


@pytest.mark.parametrize(("typed", "said"), [("␣the", "␣the (id "), ("<script>", "<script> (id "), ("The", "' the'?")])
def test_explain_takes_a_tokens_name_as_it_prints_it(tiny_gpt2, capsys, typed, said):
    assert main(["explain", str(tiny_gpt2), typed]) == 0
    assert said in capsys.readouterr().out


def test_hidden_states_are_searched_by_their_bare_token(tiny_gpt2, opened, tmp_path):
    (text := tmp_path / "story.txt").write_text(" ".join(map(str, range(200))) + " x y")
    result = tg.fibertest(tiny_gpt2, "calibrated", ranks=(5, 40), layer=1, text=text)
    tab = opened(result.to_html(tmp_path / "states.html", quote=True))
    tab.locator("input").fill("x")
    assert texts(tab, ".answer .name")[0].endswith(f"(id {result.explain('x').token_id})")
    tab.locator("input").fill("7")
    assert texts(tab, ".candidates")[0].startswith("40 points have that name")


def test_the_hubs_command_lists_the_clump_that_exclude_removes(tmp_path, capsys):
    random = np.random.default_rng(0)
    points = np.vstack([tg.shapes.sphere(1500, 200).points, random.normal(0, 1e-3, (12, 201))])
    np.save(path := tmp_path / "points.npy", points)
    assert main(["hubs", str(path), "--top", "14"]) == 0
    *rows, last = capsys.readouterr().out.splitlines()[2:]
    assert {int(row.split()[0]) for row in rows if " yes " in row} == set(range(1500, 1512)) and len(rows) == 14
    assert "12 tokens" in last
    assert main(["fibertest", str(path), "--out", str(tmp_path / "out")]) == 0
    assert pd.read_csv(tmp_path / "out" / "tokens.csv").token_id.tolist() == list(range(1500))


def test_a_result_without_curves_says_which_tokens_it_cannot_speak_of(tiny_gpt2, tmp_path, capsys):
    folder = tg.fibertest(tiny_gpt2, tokens=[13]).save(tmp_path, curves=False)
    assert main(["explain", str(folder), "ab"]) == 0 and "not tested" in capsys.readouterr().out
    with pytest.raises(ValueError, match="only the tokens that it tested"):
        tg.load_result(folder).explain("ab")


def test_the_command_refuses_a_name_of_two_tokens(tiny_gpt2, capsys):
    assert main(["explain", str(tiny_gpt2), "¢"]) == 1 and "with id 95" in capsys.readouterr().err
