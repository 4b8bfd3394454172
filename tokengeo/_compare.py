"""`compare`: two results, or two sources under the default test."""

from pathlib import Path
from typing import Any

from ._fibertest import fibertest
from .results.comparison import Comparison, as_result, compared
from .results.data import ResultData
from .results.files import is_saved_result


def compare(a: Any, b: Any) -> Comparison:
    """What changed from one result to another: each token's neighbours, the clump, the rejections and the dimensions.

    Tokens are matched by their text, so the vocabularies may differ, and `Ġthe` matches `▁the`. Points without
    labels are matched by row.

    Args:
        a: A result of `fibertest`, the folder that one was saved in, or a source to test with the default settings.
        b: Another.
    """
    return compared(_tested(a), _tested(b))


def _tested(given: Any) -> ResultData:
    is_result = isinstance(given, ResultData) or (isinstance(given, str | Path) and is_saved_result(given))
    return as_result(given) if is_result else fibertest(given)
