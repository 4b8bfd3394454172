"""The playground in Chromium, on a bare page with no network: its numbers are the package's, and its controls work."""

import base64
import re

import numpy as np
import pytest
from scipy import stats

import tokengeo as tg
from tokengeo_book.plots._playground import playground

PAGE = '<!doctype html><meta name="viewport" content="width=device-width"><body style="height: 300vh">'
ARTEFACT = {"shape": "disk", "noise": 1.5, "hidden": 128, "clump": 60}
SET = """(form, settings) => Object.entries(settings).forEach(([name, value]) => {
    const field = form.elements.namedItem(name);
    field.value = field.dataset.stops?.split(" ").indexOf(String(value)) ?? value;
    field.dispatchEvent(new Event("input", {bubbles: true}));
})"""
POINTS = """form => new Promise(done => {
    const reader = Object.assign(new FileReader(), {onload: () => done(reader.result.split(",")[1])});
    reader.readAsDataURL(new Blob([form.view.cloud.points]));
})"""


@pytest.fixture
def visit(browser):
    """Open the playground. A script's error or any request fails the test."""
    faults, windows = [], []

    def open_page(width=800, copies=1, **device):
        windows.append(browser.new_context(offline=True, viewport={"width": width, "height": 800}, **device))
        tab = windows[-1].new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("request", lambda request: faults.append(request.url))
        tab.set_content(PAGE + copies * playground().data)
        return settled(tab.locator(".playground").last)

    yield open_page
    for window in windows:
        window.close()
    assert not faults


def settled(form, **settings):
    form.evaluate(SET, settings)
    form.page.wait_for_function("form => form.ariaBusy === 'false'", arg=form.element_handle())
    return form


def view(form, path):
    return form.evaluate(f"form => form.view.{path}")


def points_of(form):
    return np.frombuffer(base64.b64decode(form.evaluate(POINTS))).reshape(-1, view(form, "cloud.width"))


def chosen(form):
    """Where in the plane the chosen point lies, once the next frame is drawn."""
    form.evaluate("() => new Promise(requestAnimationFrame)")
    return form.evaluate("({view: {cloud, near}}) => [0, 1].map(at => cloud.points[near.ids[0] * cloud.width + at])")


def says(form, name):
    return form.locator(f"[data-says={name}]").inner_text()


def assert_same_strata(ours, result):
    for name, column in {"first": "first_rank", "dimension": "dimension", "p": "p"}.items():
        np.testing.assert_allclose([stratum[name] for stratum in ours], result.strata[column], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:60 hubs")
@pytest.mark.parametrize(
    "settings",
    [
        {"shape": "whisker"},
        {"shape": "island", "clump": 30},
        pytest.param({"shape": "strip", "count": 6000}, marks=pytest.mark.slow),
        pytest.param({"shape": "cross", "noise": 0.02, "hidden": 2}, marks=pytest.mark.slow),
        pytest.param({**ARTEFACT, "count": 2000}, marks=pytest.mark.slow),
    ],
    ids=lambda settings: settings["shape"],
)
def test_both_detectors_give_the_packages_boundaries_and_pvalues(visit, settings):
    form = settled(visit(), **settings)
    points, boundaries = points_of(form), 0
    for method in ("paper", "calibrated"):
        surveyed = view(settled(form, method=method), "surveyed")
        result = tg.fibertest(points, method, keep_hubs=True, tokens=[point["row"] for point in surveyed])
        assert_same_strata([stratum for point in surveyed for stratum in point["strata"]], result)
        assert [point["rejects"] for point in surveyed] == result.tokens.rejects_manifold.tolist()
        assert f"and {result.tokens.rejects_manifold.sum()} reject" in says(form, "survey")
        boundaries += (result.strata.p < 1).sum()

        alone = tg.fibertest(points, method, keep_hubs=True, tokens=[view(form, "near.ids[0]")])
        np.testing.assert_allclose(view(form, "near.radii"), alone.radii[0], rtol=1e-9)
        assert_same_strata(view(form, "found.strata"), alone)
        assert re.findall(r"at rank (\d+)", says(form, "point")) == [str(rank) for rank in alone.strata.first_rank[1:]]
    assert boundaries > 0


def test_every_pair_of_windows_has_scipys_pvalue(visit):
    form = visit()
    ranks, radii = np.arange(10, 200), np.array(view(form, "near.radii"))[10:]
    slopes = np.gradient(np.log(ranks)) / np.gradient(np.log(radii))
    restarts = [stratum["first"] for stratum in view(form, "found.strata")[1:]]  # there a slope is one-sided
    for pair in view(form, "found.comparisons"):
        inner, outer = (slopes[slice(*np.subtract(pair[side], 10))] for side in ("inner", "outer"))
        if pair["inner"][0] not in restarts:
            assert pair["p"] == pytest.approx(stats.ttest_ind(inner, outer, equal_var=False).pvalue, rel=1e-6)

    spacings = ranks[:-1] * np.diff(np.log(radii))
    pairs = view(settled(form, method="calibrated"), "found.comparisons")
    for pair in pairs:
        inner, outer = (spacings[slice(*np.subtract(pair[side], 10))].sum() for side in ("inner", "outer"))
        tail = stats.beta.cdf(min(inner, outer) / (inner + outer), pair["width"], pair["width"])
        assert pair["p"] == pytest.approx(min(1, 2 * len(pairs) * tail), rel=1e-6, abs=0)


@pytest.mark.slow
def test_the_artefact_needs_the_clump_the_noise_and_many_axes(visit):
    form = visit()

    def outcome(**changes):
        surveyed = view(settled(form, method="calibrated", count=2000, **ARTEFACT | changes), "surveyed")
        first_slopes = [point["strata"][0]["dimension"] for point in surveyed]
        return np.mean([point["rejects"] for point in surveyed]), np.median(first_slopes)

    rejected, slope = outcome()
    assert rejected > 0.9 and slope > 130  # more dimensions than the space has
    assert tg.hubs(points_of(form)).attrs["hubs"] == list(range(2000, 2060))
    for control in ({"clump": 0}, {"noise": 0}, {"hidden": 1}):
        rejected, slope = outcome(**control)
        assert rejected < 0.3 and slope < 130, control


@pytest.mark.slow
def test_a_sample_is_seeded_and_its_noise_is_normal(visit):
    form = settled(visit(), noise=1, hidden=4)
    first = points_of(form)
    assert stats.kstest(2 * first[:, 2:].ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(first.T) - np.eye(6)).max() < 0.06
    form.get_by_role("button", name="New sample").click()
    assert not np.isin(points_of(settled(form))[:, 1:], first).any()
    form.get_by_role("button", name="Start again").click()
    assert (points_of(settled(form, noise=1, hidden=4)) == first).all()
    assert (points_of(settled(visit(copies=2), noise=1, hidden=4)) == first).all()


def test_it_works_by_keyboard(visit):
    form = visit()

    def press(*keys):
        for key in keys:
            form.page.keyboard.press(key)
        settled(form)

    press("Tab", "ArrowDown", "Tab", "ArrowDown")  # the disk, and the calibrated detector
    assert says(form, "values") == "Spacing against rank"
    x, y = chosen(form)
    press("Tab", *["ArrowLeft"] * 8, *["ArrowDown"] * 4, "+", "+", "-")
    assert chosen(form) == pytest.approx([x - 0.4, y - 0.2], abs=0.06)
    assert form.page.evaluate("scrollY") == 0
    press("Tab", "ArrowRight", "Tab", "Home", "Tab", "ArrowRight", "Tab", "Home", "Tab", "ArrowRight")
    assert "holds 86 neighbours" in says(form, "ball")
    points = points_of(form)
    assert points.shape == (2010, 3) and points[:2000, 2].std() == pytest.approx(0.01, rel=0.1)
    press("Tab", "Enter")
    assert view(form, "pair.p") == min(pair["p"] for pair in view(form, "found.comparisons"))


def test_it_works_by_touch_on_a_phone_and_the_page_still_scrolls(visit):
    form = settled(visit(390, has_touch=True, is_mobile=True), shape="disk")
    tab, touch = form.page, form.page.context.new_cdp_session(form.page)

    def swipe(selector, *places):
        """Places are shares of the element's width and height."""
        box = form.locator(selector).bounding_box()
        for step, (across, down) in enumerate(places):
            finger = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
            touch.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [finger]}
            )
            chosen(form)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    swipe("[data-panel=shape]", (0.7, 0.8), (0.6, 0.5), (0.5, 0.2))
    assert chosen(form) == pytest.approx([0, 0.65], abs=0.06)
    assert tab.evaluate("scrollY") == 0
    swipe("[name=clump]", (0.03, 0.5), (0.5, 0.5), (1, 0.5))
    assert view(settled(form), "cloud.rows") == 4150
    swipe("[data-panel=p]", (0.5, 0.9), (0.5, 0.5), (0.5, 0.1))
    assert tab.evaluate("scrollY") > 30


def test_its_ink_follows_the_pages_colours(visit):
    form = visit()
    white = """canvas => {
        const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).filter(pixel => pixel === 0xffffffff).length;
    }"""
    assert form.locator("[data-panel=shape]").evaluate(white) == 0
    form.page.evaluate("document.body.style.cssText += 'color: white; background: black'")
    assert settled(form).locator("[data-panel=shape]").evaluate(white) > 0
