"""Whitening, at the path that pages import it from. It lives below `sources`, which whitens a run as it opens it."""

from ..whitening import STRENGTH, on_sphere, whiten, whitened_halves

__all__ = ["STRENGTH", "on_sphere", "whiten", "whitened_halves"]
