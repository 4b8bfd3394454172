"""What the commands `explain` and `report` work from: a source under both methods."""

from typing import Any

from tokengeo.results.files import is_saved_result
from tokengeo.results.result import Result, load_result
from tokengeo.sources.loading import load
from tokengeo.sources.options import OPTIONS

from .cached_test import cached_fibertest


def survey(
    source: str, method: str = "calibrated", exclude: Any = None, device: str = "auto", **options: Any
) -> tuple[Result, Result | None]:
    """By default the calibrated method without hubs, beside the paper's with nothing left out."""
    if is_saved_result(source):
        if options or method != "calibrated" or exclude is not None:
            raise ValueError(f"{source} is a saved result, whose settings cannot change. Give its source instead.")
        return load_result(source), None
    cloud = load(source, device=device, **{name: options.pop(name) for name in OPTIONS if name in options})
    if exclude is None:
        exclude = "hubs" if method == "calibrated" else []
    result = cached_fibertest(cloud, device, options | {"method": method, "exclude": exclude})
    low, high = result.summary["ranks"]
    if method == "paper" or high - low <= 4 * result.summary["window"]:  # its windows need more ranks than ours
        return result, None
    return result, cached_fibertest(cloud, device, options | {"method": "paper"}, verdicts_only=True)
