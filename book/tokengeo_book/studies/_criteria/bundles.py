"""The manifold paper's Figures 3 and 4, on shapes."""

import numpy as np

from tokengeo import shapes
from tokengeo.bounds import CurveCheck, check_curve
from tokengeo.shapes import Shape

from . import Check, Trial

SLOPE_TOLERANCE = 0.3
PLACES = {"(a)": (0, 0.15), "(b)": (0, -1.5)}


def _fit(shape: Shape, *place: float) -> CurveCheck:
    radii = np.sort(np.linalg.norm(shape.points - shape.points[shape.nearest_to(*place)], axis=1))
    ranks = np.arange(20, len(radii) * 3 // 4)
    return check_curve(radii[ranks], ranks, tolerance=0.1)


def _slopes(fit: CurveCheck) -> str:
    return f"slope{'s' * (len(fit.slopes) > 1)} {', '.join(f'{slope:.1f}' for slope in fit.slopes)}"


def corner(strip: Shape) -> Trial:
    """The slope is 2 at small radii and 1 at large ones. On a square it stays at 2."""

    def check(shape: Shape, name: str) -> Check:
        fit = _fit(shape, 0, 0)
        return Check(np.allclose(fit.slopes[[0, -1]], [2, 1], atol=SLOPE_TOLERANCE), f"{name} has {_slopes(fit)}.")

    return Trial(check(strip, "The strip"), check(shapes.strip(len(strip.points), 2, 2), "a square"))


def rise(whisker: Shape) -> Trial:
    """The slope rises at (a) and not at (b). On a plain strip it rises at neither."""

    def check(shape: Shape, opening: str) -> Check:
        a, b = (_fit(shape, *place) for place in PLACES.values())
        return Check(not a.falling and b.falling, f"{opening} (a) has {_slopes(a)}, and (b) has {_slopes(b)}.")

    return Trial(check(whisker, "Point"), check(shapes.strip(len(whisker.points), 1, 6), "on a plain strip,"))
