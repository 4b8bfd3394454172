"""`compare`: two results, or two sources under the default test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokengeo.audit.comparison import Comparison, as_result, compared
from tokengeo.data.result import ResultData
from tokengeo.sources.options import suggesting_names
from tokengeo.storage.results import is_saved_result

from .fibertest import fibertest


@suggesting_names
def compare(a: Any, b: Any, *, metric: str = "auto") -> Comparison:
    """What changed from one result to another: each token's neighbours, the clump, the rejections and the dimensions.

    Tokens are matched by their text, so the vocabularies may differ, and `Ġthe` matches `▁the`. Points without
    labels are matched by row.

    Args:
        a: A result of `fibertest`, the folder that one was saved in, or a source to test with the default settings.
        b: Another.
        metric: For a source, as in `fibertest`. Under `"auto"` both get one distance: that of a result if one is
            given, or else the angle if either needs it.

    Returns:
        A `Comparison`, which prints as a few sentences.

    Example:
        >>> points = tg.shapes.sphere(1000).points
        >>> tg.compare(points, 2 * points).summary["overlap"]
        1.0
    """
    given = a, b
    results = [as_result(each) if _is_result(each) else fibertest(each, metric=metric) for each in given]
    for at, matching in metrics_to_match(given, results).items():
        results[at] = fibertest(results[at].cloud, metric=matching)
    return compared(*results)


def metrics_to_match(given: Sequence[Any], results: Sequence[ResultData]) -> dict[int, str]:
    """The places of the sources that chose another distance than their partner's, and the one that they should take."""
    metrics = [result.facts.method.metric for result in results]
    is_free = [not _is_result(each) and result.facts.crowding is not None for each, result in zip(given, results)]
    fixed = [metric for metric, free in zip(metrics, is_free) if not free]
    shared = fixed[0] if fixed else "angle" if "angle" in metrics else "euclidean"
    return {at: shared for at, metric in enumerate(metrics) if is_free[at] and metric != shared}


def _is_result(given: Any) -> bool:
    return isinstance(given, ResultData) or (isinstance(given, str | Path) and is_saved_result(given))
