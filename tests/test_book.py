"""The real build, for a tiny model. With TOKENGEO_HTML set, the browser tests open that book instead."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

import jupytext
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from tiny import AWKWARD

from tokengeo.report import build, findings, page, staging
from tokengeo.report.outline import Page, outline, slug

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def built(tiny_gpt2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    models = ["--models", tiny_gpt2, "no/such/file.npy", "--probed", "--studied", tiny_gpt2]
    command = [sys.executable, "-m", "tokengeo.report.build", *models, "--pages", "manifold/*"]
    environment = {**os.environ, "TOKENGEO_BUILD": str(folder), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (folder / "html" / "index.html").exists(), done.stdout + done.stderr
    return folder, done


def test_a_model_that_fails_is_named_and_the_others_are_built(built, tiny_gpt2):
    folder, done = built
    failures = [line for line in done.stderr.splitlines() if "was not built" in line]
    assert done.returncode == 1
    assert len(failures) == 2 and all("no/such/file.npy" in line for line in failures), failures
    assert (folder / "html" / "manifold" / f"{slug(str(tiny_gpt2))}-atlas.html").exists()


def test_a_page_runs_again_only_when_its_inputs_change(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))
    runs = []
    monkeypatch.setattr(
        build.papermill, "execute_notebook", lambda source, path, *_, **__: runs.append(source.replace(path))
    )

    def runs_after(text, gathered=(), **parameters):
        (source := tmp_path / "page.md").write_text(text)
        build.executed(
            Page("page", source, parameters, gathers=True), jupytext.read(source), list(gathered), wanted=True
        )
        return len(runs)

    assert [
        runs_after("a"),
        runs_after("a"),
        runs_after("b"),
        runs_after("b", seed=1),
        runs_after("b", [{}], seed=1),
    ] == [1, 1, 2, 3, 4]


def test_the_scorecards_status_follows_the_results():
    def state(*runs):
        verdicts = [
            {"item": "manifold Figure 8", "model": model, "agrees": agrees, "detail": "", "link": ""}
            for model, agrees in runs
        ]
        return findings.status("manifold", "Figure 8", verdicts)[0]

    stand_in = ("EleutherAI/pythia-70m", True)
    assert state() == "not run in this build"
    assert state(stand_in) == "run on a stand-in"
    assert state(stand_in, ("pythia6.9b", False)) == "differs"
    assert state(("EleutherAI/pythia-6.9b", True)) == "reproduced"


def test_every_chapter_has_two_solved_exercises():
    parts = outline(["gpt2"], ["gpt2"], "gpt2", full=False)
    for chapter in (chapter for name in list(parts)[1:5] for chapter in parts[name]):
        cells = jupytext.read(ROOT / chapter.source).cells
        assert sum("solution" in cell.metadata.get("tags", []) for cell in cells) >= 2, chapter.name


@pytest.mark.parametrize("token", [*AWKWARD, "`x`", "[a](b)", "_a_", "$x$", "\\"])
def test_a_token_in_prose_is_itself(token):
    rendered = MarkdownIt().renderInline(page.code(token))
    assert html.unescape(re.fullmatch('<code class="token">([^<]*)</code>', rendered)[1]) == token


def test_only_prose_is_hidden_from_a_cell():
    source = 'x = 1\nabout = f"{x}"\nsay(\n    about,\n)\nfor y in x:\n    say(y)\nfor y in x:\n    show(y)'
    assert staging.without_prose(source) == "x = 1\nfor y in x:\n    show(y)"
    assert page.to_json({"table": pd.DataFrame({"a": [1.5, None]})}) == {"table": [{"a": 1.5}, {"a": None}]}


@pytest.fixture(scope="module")
def site(request):
    given = os.environ.get("TOKENGEO_HTML")
    return Path(given).resolve() if given else request.getfixturevalue("built")[0] / "html"


@pytest.fixture(scope="module")
def tab(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        path = program("chromium", "chromium-browser", "google-chrome")
        browser = driver.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
        tab, tab.faults = browser.new_context(offline=True).new_page(), []
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.on("requestfailed", lambda request: tab.faults.append(f"{request.url}: {request.failure}"))
        yield tab
        browser.close()


def test_in_a_browser_offline_formulas_are_typeset_links_resolve_and_pages_fit_a_phone(tab, site):
    tab.set_viewport_size({"width": 390, "height": 800})
    anchors, links, formulas = {}, set(), 0
    for path in sorted(path for path in site.rglob("*.html") if not path.relative_to(site).parts[0].startswith("_")):
        tab.goto(path.as_uri())
        tab.wait_for_function(
            "[...document.querySelectorAll('.math')].every(node => node.querySelector('mjx-container svg'))"
        )
        tab.wait_for_function("[...document.querySelectorAll('.token-map')].every(node => node.dataset.ready)")
        assert not tab.locator("[data-mjx-error], code.token mjx-container").count(), path
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390, path
        formulas += tab.locator(".math").count()
        anchors[path] = set(tab.eval_on_selector_all("[id]", "nodes => nodes.map(node => node.id)"))
        links |= set(tab.eval_on_selector_all("a[href]", "nodes => nodes.map(node => node.href)"))
    assert formulas > 5
    assert not tab.faults
    for address, anchor in (urldefrag(link) for link in links if link.startswith("file:")):
        target = Path(unquote(urlsplit(address).path))
        assert target.exists() and (not anchor or unquote(anchor) in anchors[target]), (address, anchor)


def test_in_a_browser_the_map_answers_and_tokens_are_themselves(tab, site):
    tab.set_viewport_size({"width": 1300, "height": 900})
    atlas = next(site.glob("manifold/*gpt2*-atlas.html"))
    tab.goto(atlas.as_uri())
    chart = tab.locator("#token-map[data-ready]")
    chart.scroll_into_view_if_needed()
    awkward = ["<script>", "</script>", "&amp;"] if "tiny" in atlas.name else ["</", "&"]
    for token in ["$", "$$", " the", *awkward]:
        shown = token.replace(" ", "␣")
        chart.locator("input").fill(token)
        assert chart.locator(".found").inner_text().startswith(f"{shown} (id ")
        # Zoom in on the match, so that it is alone in the middle, and point at it.
        chart.locator(".plot").evaluate("""plot => {
            const [x, y] = [plot.data[2].x[0], plot.data[2].y[0]];
            return Plotly.relayout(plot, {"xaxis.range": [x - 1e-3, x + 1e-3], "yaxis.range": [y - 1e-3, y + 1e-3]});
        }""")
        tab.mouse.move(0, 0)
        chart.locator(".nsewdrag").hover(force=True)
        chart.locator(".hovered").filter(has_text=re.compile(f"^{re.escape(shown)} \\(id .*fiber .*p = ")).wait_for()
        assert chart.locator(".hovertext").text_content().startswith(f"{shown} (id ")

    tab.goto(atlas.as_uri().replace("-atlas", ""))
    assert "Show the solution" in tab.locator("details summary").last.inner_text()
    assert "¢" in tab.locator("code.token").all_inner_texts()
    assert not tab.faults
