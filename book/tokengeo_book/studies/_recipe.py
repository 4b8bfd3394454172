"""How a cached study was computed, as a part of its key."""

import inspect
from collections.abc import Callable, Iterable
from importlib.metadata import version


def recipe(*functions: Callable, libraries: Iterable[str] = ()) -> list[str]:
    """The functions' source and the libraries' versions. A setting written into a function is then in the key too."""
    return [*map(inspect.getsource, functions), *map(version, libraries)]
