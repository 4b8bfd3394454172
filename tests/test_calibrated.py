import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tokengeo as tg
from tokengeo import calibrated, shapes
from tokengeo.studies.calibration import detection, raw_pvalues


def flat_radii(rng, trials, dimension, count=200):
    """Exact radii of a Poisson sample, whose volumes are sums of exponentials."""
    return np.pad(rng.exponential(size=(trials, count - 1)).cumsum(axis=1) ** (1 / dimension), [(0, 0), (1, 0)])


@pytest.mark.parametrize("dimension", [1, 14, 500])
def test_a_single_comparison_is_exactly_uniform(dimension):
    p = calibrated.scan(flat_radii(np.random.default_rng(dimension), 4000, dimension), (10, 27)).p.min(axis=1)
    assert stats.kstest(p, "uniform").pvalue > 0.001


def test_the_false_alarm_rate_is_near_but_not_above_its_level():
    alarms = (calibrated.scan(flat_radii(np.random.default_rng(0), 20_000, 4), (10, 200)).p.min(axis=1) < 0.01).sum()
    assert 100 < alarms <= stats.binom.ppf(0.999, 20_000, 0.01)


@given(st.integers(0, 10_000), st.integers(17, 90))
def test_the_scan_agrees_with_a_loop_of_f_tests(seed, span):
    (radii,) = flat_radii(np.random.default_rng(seed), 1, 3, 5 + span)
    radii[span // 2 :] = radii[span // 2] * (radii[span // 2 :] / radii[span // 2]) ** 0.2
    gaps, found = [k * np.log(radii[k + 1] / radii[k]) for k in range(5, 4 + span)], []
    for width in (8, 16, 32):
        for at in range(width, len(gaps) - width + 1, width // 4):
            ratio = sum(gaps[at : at + width]) / sum(gaps[at - width : at])
            found.append(2 * stats.f.cdf([ratio, 1 / ratio], 2 * width, 2 * width))
    expected = np.minimum(np.min(found, axis=0) * len(found), 1)
    np.testing.assert_allclose(calibrated.scan(radii[None], (5, 5 + span)).p[0], expected, rtol=1e-8)


@pytest.mark.parametrize(
    "shape", [shapes.sphere(8000), shapes.sphere(8000, 100), shapes.flat_torus(8000), shapes.gaussian(8000)]
)
def test_smooth_shapes_do_not_reject(shape):
    result = tg.fibertest(shape.points, "calibrated")
    assert (raw_pvalues(result) < 0.01).mean() <= 0.015
    assert not result.tokens.rejects_manifold.any()


@pytest.mark.parametrize("make", [shapes.pin, shapes.whisker])
def test_a_singularity_rejects_and_only_near_it(make):
    found = detection(make(8000), "calibrated")
    assert found["near rejections"] >= found["bundle rejections"] >= 10
    assert found["far rejections"] == 0


def test_the_strips_corner_rejects_the_manifold_but_not_the_bundle():
    with pytest.warns(UserWarning, match="ranks reach 25%"):
        result = tg.fibertest(shapes.strip(8000, width=0.4).points, "calibrated", ranks=(10, 2000))
    rejected = result.tokens[result.tokens.rejects_manifold]
    assert len(rejected) > 1000
    assert not result.tokens.rejects_bundle.any()
    assert rejected.fiber_dimension.median() > 1.5 > rejected.base_dimension.median()


GRID = np.mgrid[:50, :50].reshape(2, -1).T
TIED = {
    "grid": GRID,
    "rounded, turned grid": (0.1 * GRID @ [[0.6, 0.8], [-0.8, 0.6]] + 3).astype(np.float32),
    "bits": np.random.default_rng(0).integers(0, 2, (2500, 30)),
    "triples": shapes.sphere(900).points.repeat(3, axis=0),
}


@pytest.mark.parametrize("name", TIED)
def test_ties_get_a_warning_and_no_verdict(name):
    with pytest.warns(UserWarning, match="tied radii"):
        assert not tg.fibertest(TIED[name], "calibrated").tokens.rejects_manifold.any()
