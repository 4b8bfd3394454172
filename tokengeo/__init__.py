"""The geometry of a language model's tokens: count neighbours, test for a fiber bundle, probe by prompting."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, which keeps `tokengeo --help` instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
