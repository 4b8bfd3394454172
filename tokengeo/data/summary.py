"""A result's summary."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from tokengeo.core.methods import METHODS, Method

from .cloud import Kind


class Summary(dict[str, Any]):
    """The dictionary that users get, with its keys as typed attributes. One that it lacks is None."""

    # The source
    model: str
    revision: str | None
    branch: str | None
    precision: str
    fingerprint: str | None
    latent_dimension: int
    spelling: str
    has_tokenizer: bool
    layer: int | None
    text: str | None
    columns: dict[str, list[str]] | None
    quantisation: str | None
    served_precision: str | None
    # Which points were tested
    points: int  # without the excluded ones
    tokens: int
    duplicates: int
    exclude: list[int]
    exclude_rule: str | None
    hubs_apart: bool
    crowding: float | None  # None unless the test chose its own metric
    at_centre: list[int]
    sample_seed: int | None
    holm_family: str
    # What was found
    hubs: list[int] | None  # None if the result is older than the search for a clump
    fringe: list[int]
    manifold_rejects: int
    manifold_tokens: int
    fiber_rejects: int
    base_rejects: int
    fiber_median: float
    base_median: float | None
    warnings: list[str]
    version: str

    if not TYPE_CHECKING:  # so that mypy catches a misspelt key

        def __getattr__(self, name: str) -> Any:
            if name not in self and name not in Summary.__annotations__:
                raise AttributeError(name)
            return self.get(name)

    @property
    def kind(self) -> Kind:
        return Kind(self["kind"])

    @property
    def method(self) -> Method:
        """With the settings that it ran under."""
        low, high = self["ranks"]
        return METHODS[self["method"]](self["alpha"], (low, high), self["window"], self["max_strata"], self["metric"])

    @property
    def size(self) -> int:
        """How many points the source has."""
        return self.points + len(self.exclude)

    @property
    def clump(self) -> list[int]:
        """The ids that are known to be in it."""
        return self.hubs or []

    @property
    def apart(self) -> list[int]:
        """The ids that were tested, but were the neighbours only of one another."""
        return self.clump if self.hubs_apart else []

    @property
    def source(self) -> str:
        """A file or a folder goes by its own name alone, since a report is for sending."""
        path = PurePath(self.model)
        name = path.name if path.is_absolute() or self.revision is None else self.model
        kinds = {Kind.HIDDEN: f", layer {self.layer}", Kind.PROBED: ", probed", Kind.OUTPUT: ", output"}
        return name + kinds.get(self.kind, "")

    def is_of_same_points(self, other: "Summary") -> bool:
        """By their values, since two sources can have one name. Early results have only the name."""
        keys = (
            ["fingerprint"]
            if self.fingerprint and other.fingerprint
            else ["model", "revision", "kind", "layer", "text"]
        )
        return all(self.get(key) == other.get(key) for key in keys)
