"""The geometry of a language model's tokens: count neighbours, test for a fiber bundle, probe by prompting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .answers.comparison import Comparison, compare
    from .answers.explanation import Explanation
    from .bounds import Bound, check_curve, persistence_bound, probing_bound
    from .cloud import Cloud
    from .counting import Neighbours, neighbours
    from .directional import directions
    from .fiber import fibertest
    from .frequent import hubs
    from .probing import probe
    from .probing.columns import Columns, probe_columns
    from .result import Result, load_result
    from .sources import load
    from .sources.probed import Probed, load_probe

__all__ = [
    "Bound",
    "Cloud",
    "Columns",
    "Comparison",
    "Explanation",
    "Neighbours",
    "Probed",
    "Result",
    "check_curve",
    "compare",
    "directions",
    "fibertest",
    "hubs",
    "load",
    "load_probe",
    "load_result",
    "neighbours",
    "persistence_bound",
    "probe",
    "probe_columns",
    "probing_bound",
]

_MODULES = {
    "answers.comparison": ("Comparison", "compare"),
    "answers.explanation": ("Explanation",),
    "bounds": ("Bound", "check_curve", "persistence_bound", "probing_bound"),
    "cloud": ("Cloud",),
    "counting": ("Neighbours", "neighbours"),
    "directional": ("directions",),
    "fiber": ("fibertest",),
    "frequent": ("hubs",),
    "probing": ("probe",),
    "probing.columns": ("Columns", "probe_columns"),
    "result": ("Result", "load_result"),
    "sources": ("load",),
    "sources.probed": ("Probed", "load_probe"),
}
_SUBMODULES = ("autoregression", "bounds", "shapes")


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `import tokengeo` and `tokengeo --help` instant."""
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES})
