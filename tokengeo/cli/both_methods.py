"""What the commands `explain`, `report` and `compare` work from."""

import warnings
from contextlib import suppress
from typing import Any

import tokengeo as tg
from tokengeo.audit.training.health import Check, checked_check
from tokengeo.core.methods import Paper
from tokengeo.sources.options import OPTIONS
from tokengeo.storage.results import is_saved_result


def take_check(arguments: dict[str, Any]) -> Check | None:
    """Take the flags of the copy check out of a command's arguments."""
    own = {name: arguments.pop(name) for name in ("server", "served_as") if name in arguments}
    shared = {name: arguments[name] for name in ("seed", "device") if name in arguments}
    return checked_check(arguments.pop("check", False), **own, **shared)


def under_both_methods(
    source: str, device: str = "auto", beside_paper: bool = True, **arguments: Any
) -> tuple[tg.Result, tg.Result | None]:
    """The test that was asked for, beside the paper's whole recipe where that is another and can run."""
    if is_saved_result(source):
        if arguments:
            raise ValueError(f"{source} is a saved result, whose settings cannot change. Give its source instead.")
        return tg.load_result(source), None
    cloud = tg.load(source, device=device, **{name: arguments.pop(name) for name in OPTIONS if name in arguments})
    arguments |= {"device": device, "remember": True}
    result = tg.fibertest(cloud, **arguments)
    if beside_paper and not isinstance(result.facts.method, Paper):
        # The paper's windows need more ranks than ours, and its radii a larger unit.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            metric = "cosine" if result.facts.method.metric == "cosine" else "euclidean"
            arguments.update(method="paper", exclude=[], keep_hubs=False, metric=metric)
            return result, tg.fibertest(cloud, **arguments)
    return result, None
