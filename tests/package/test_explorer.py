"""The report in two browsers."""

import io
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from test_answers import ISLAND, SHEET, sheet_and_island
from tiny import save_with_rows, trained

import tokengeo as tg
from tokengeo.cli import main

pytestmark = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)
PHONE = {"width": 390, "height": 660}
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

    def open_report(path, viewport=None):
        tab = context.new_page()
        if viewport:
            tab.set_viewport_size(viewport)
        tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        tab.on("pageerror", lambda error: faults.append(error))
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
    said = " ".join(texts(tab, ".answer p"))
    assert [each for each in [*about.sentences[:3], about.conclusion] if each not in said] == []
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
@pytest.mark.slow
def test_the_explorer_says_of_gpt2s_tokens_what_explain_does(gpt2, opened, tmp_path):
    result = tg.fibertest(gpt2, "paper", tokens=[" Xan", " Monday", "$", *range(100, 50_000, 250)])
    tab = opened(result.to_html(tmp_path / "gpt2.html"))
    check_gpt2s_explorer(tab, result)
    assert len(result.explain(" Xan").strata) == 3
    tab.locator("input").fill(" the")
    assert result.explain(" the").conclusion in texts(tab, ".answer")[0] and not texts(tab, ".answer .strata")


def test_a_report_keeps_labels_as_text_and_lists_the_family(csv, opened, tmp_path):
    assert main(["report", str(csv), "--out", str(out := tmp_path / "report.html")]) == 0
    result, tab = tg.fibertest(csv, "calibrated", exclude="hubs"), opened(out)
    assert texts(tab, "h1") == ["An audit of <b>points.csv"] and str(csv.parent) not in out.read_text()
    tab.locator(".family .more").first.click()
    family = texts(tab.locator(".family").first, "button")
    assert len(family) == ISLAND and {*HOSTILE} <= {*family}
    for label in HOSTILE:
        tab.locator("input").fill(label)
        assert_shows(tab, result.explain(label))
        assert "Under the paper's method it" in texts(tab, ".answer .verdicts")[0]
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


def test_hidden_states_are_searched_by_their_bare_token(tiny_gpt2, opened, tmp_path):
    (text := tmp_path / "story.txt").write_text(" ".join(map(str, range(200))) + " x y")
    result = tg.fibertest(tiny_gpt2, "calibrated", ranks=(5, 40), layer=1, text=text)
    tab = opened(result.to_html(tmp_path / "states.html", quote=True))
    tab.locator("input").fill("x")
    assert texts(tab, ".answer .name")[0].endswith(f"(id {result.explain('x').token_id})")
    tab.locator("input").fill("7")
    assert texts(tab, ".candidates")[0].startswith("40 points have that name")


def is_on_screen(tab, selector):
    box = tab.locator(selector).bounding_box()
    return 0 <= box["y"] <= tab.viewport_size["height"] - box["height"]


def test_on_a_phone_the_card_comes_into_view(csv, opened, tmp_path):
    tab = opened(tg.fibertest(csv).to_html(tmp_path / "report.html"), viewport=PHONE)
    assert is_on_screen(tab, ".opening") and tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tab.locator("input").fill(f"ID {SHEET}")
    tab.locator("input").press("Enter")
    for button in (None, ".answer .group button >> nth=-1", ".family button.token >> nth=0"):
        if button:
            name = tab.locator(button).text_content()
            tab.locator(button).click()
            assert texts(tab, ".answer .name code") == [name]
        assert is_on_screen(tab, ".answer .name") and is_on_screen(tab, ".answer .sentences")


def test_a_zoomed_map_is_dragged_and_the_hovered_name_does_not_stay(csv, opened, tmp_path):
    tab = opened(tg.fibertest(csv).to_html(tmp_path / "report.html"))
    tab.get_by_text("Zoom in").click()
    place = lambda: np.array(tab.locator(".explorer").evaluate("root => root.pixelOf(3)"))  # noqa: E731
    before = place()
    for kind, x in ("pointerdown", 100), ("pointermove", 140):
        tab.locator("canvas").dispatch_event(kind, {"pointerType": "touch", "buttons": 1, "clientX": x, "clientY": 9})
    assert place() - before == pytest.approx([40, 0])
    assert tab.locator("canvas").evaluate("node => getComputedStyle(node).touchAction") == "none"
    tab.get_by_text("Whole map").click()
    tab.locator("canvas").hover(position=dict(zip("xy", place().tolist())))
    assert "(id " in texts(tab, ".hovered")[0]
    tab.locator("input").fill("island 3")
    assert texts(tab, ".hovered") == [""]


def test_the_search_finds_what_does_not_print_and_opens_the_rest_of_a_list(opened, tmp_path):
    odd = ["a\u200cb", "New\u00a0York", "\U0001f468\u200d\U0001f467"]
    points = pd.DataFrame(np.random.default_rng(0).random((400, 2)), odd + [f"point{at}" for at in range(397)])
    tab = opened(tg.fibertest(points).to_html(tmp_path / "report.html"))
    for token, label in enumerate(odd):
        tab.locator("input").fill(label)
        assert texts(tab, ".answer .name")[0].endswith(f"(id {token})")
    tab.locator("input").fill("int3")
    tab.locator(".candidates .more").click()
    assert texts(tab, ".candidates button") == [name for name in points.index if "int3" in name]


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """The report on a model with two added tokens whose rows are zero."""
    folder = tmp_path_factory.mktemp("audit")
    rows = np.vstack([trained(600), np.zeros((2, 64))])
    return tg.fibertest(save_with_rows(folder / "model", rows, ["=<a>", "<b>"])).to_html(folder / "report.html")


def test_a_listed_token_opens_its_card_and_the_list_downloads(opened, audit):
    tab = opened(audit)
    tab.click('.listed a[data-id="601"]')
    tab.wait_for_timeout(300)
    assert 0 <= tab.locator(".answer .name").bounding_box()["y"] < tab.evaluate("innerHeight")
    assert texts(tab, ".answer .name") == ["<b> (id 601)"]
    table = pd.read_csv(io.BytesIO(urlopen(tab.get_attribute("a[download]", "href")).read()))
    assert table.query("state == 'suspect'").text.tolist() == ["'=<a>", "<b>"]


def test_an_id_is_found_as_people_type_it_and_a_neighbour_leads_back(opened, audit):
    tab = opened(audit)
    for typed in ("id: 300", "id=300", "300"):
        tab.fill(".explorer input", typed)
        assert "(id 300)" in texts(tab, ".answer .name")[0]
    for _ in range(2):
        tab.locator(".answer .group button").nth(2).click()
    for _ in range(2):
        assert not texts(tab, ".answer .name")[0].endswith("(id 300)")
        tab.click(".answer .back")
    assert texts(tab, ".answer .name")[0].endswith("(id 300)")


def test_a_double_click_stays_on_its_token(opened, audit):
    tab = opened(audit, PHONE)
    tab.evaluate("document.querySelector('canvas').scrollIntoView({block: 'end'})")
    box, (x, y) = tab.locator("canvas").bounding_box(), tab.evaluate("document.querySelector('.explorer').pixelOf(300)")
    tab.mouse.move(box["x"] + 1 + x, box["y"] + 1 + y)
    (hovered,) = texts(tab, ".hovered")
    tab.mouse.dblclick(box["x"] + 1 + x, box["y"] + 1 + y, delay=50)
    assert texts(tab, ".answer .name") == [hovered] and tab.locator("canvas").bounding_box()["y"] == box["y"]
