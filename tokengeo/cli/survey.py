"""What the commands `explain` and `report` work from: a source under both methods."""

from contextlib import suppress
from typing import Any

from tokengeo.results.files import is_saved_result
from tokengeo.results.result import Result, load_result
from tokengeo.sources.loading import load
from tokengeo.sources.options import OPTIONS

from .cached_test import cached_fibertest


def survey(
    source: str, device: str = "auto", beside_paper: bool = True, **options: Any
) -> tuple[Result, Result | None]:
    """The test that was asked for, beside the paper's whole recipe where that is another and can run."""
    if is_saved_result(source):
        if options:
            raise ValueError(f"{source} is a saved result, whose settings cannot change. Give its source instead.")
        return load_result(source), None
    cloud = load(source, device=device, **{name: options.pop(name) for name in OPTIONS if name in options})
    result = cached_fibertest(cloud, device, options)
    if beside_paper and options.get("method") != "paper":
        with suppress(ValueError):  # the paper's windows need more ranks than ours, and its radii a larger unit
            recipe = options | {"method": "paper", "exclude": [], "keep_hubs": False}
            return result, cached_fibertest(cloud, device, recipe, verdicts_only=True)
    return result, None
