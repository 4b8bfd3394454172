"""The scorecard's criteria. Each is a claim of a paper, tried on our result and on a control that must not pass."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    passed: bool | None  # None if the input cannot settle it
    found: str


@dataclass(frozen=True)
class Trial:
    result: Check
    control: Check | None  # on an input for which the claim is false; None if there was nothing to try it on
    ideal: Check | None = None  # on an input for which it is true

    @property
    def passed(self) -> bool | None:
        """None also where a control shows that the criterion would have come out this way regardless."""
        if self.result.passed is None:
            return None
        if self.result.passed:
            return None if self.control is None or self.control.passed else True
        return False if self.ideal is None or self.ideal.passed else None
