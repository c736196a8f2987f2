"""How a model's interface after a pass relates to the one before, so that --verify can compare through it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

Conversion: TypeAlias = Callable[[Any], Any]


class Source(NamedTuple):
    """A value of the model before the edit, and what turns its data into that of the new input or output."""

    name: str
    convert: Conversion = lambda data: data


class BatchEdit(NamedTuple):
    """A change of the batch from `old` samples to `new`, which is None for any number.

    Each input and output that holds the batch has its axis, and the product of the factors before the batch in it.
    """

    old: int
    new: int | None
    inputs: Mapping[str, tuple[int, int]]
    outputs: Mapping[str, tuple[int, int]]


class Before(Protocol):
    """Steps that were put before inputs."""

    def old_inputs(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """What the steps make of the new inputs."""

    def new_inputs(self, feeds: Mapping[str, Any], *, must_match: bool) -> dict[str, Any]:
        """Inputs that the steps turn into these. Unless they `must_match`, the nearest that are found will do."""

    def new_ranges(self, ranges: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        """The same for what the inputs hold. It serves to make up data, and proves nothing."""


class After(Protocol):
    """Steps that were put after outputs."""

    def new_outputs(self, known: Mapping[str, Any]) -> dict[str, Any]:
        """What the steps make of the old inputs and outputs."""


@dataclass(frozen=True)
class InterfaceEdit:
    """An input or output that is not listed stands for the value that had its name."""

    inputs: Mapping[str, Source] = field(default_factory=dict)
    outputs: Mapping[str, Source] = field(default_factory=dict)
    restrictions: Mapping[str, Conversion] = field(default_factory=dict)
    """For an old input that can no longer hold all that it could, what makes its data one that it can."""
    sizes: Mapping[str, int] | None = None
    """If dims have changed, the only sizes that the old model takes for those that it declares as free."""
    batch: BatchEdit | None = None
    before: Before | None = None
    after: After | None = None
    is_comparable: bool = True
    """False if no input suits both models."""

    def new_feeds(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """As far as they follow from the old inputs alone."""
        new = self.before.new_inputs(feeds, must_match=False) if self.before else dict(feeds)
        return new | {name: convert(feeds[old]) for name, (old, convert) in self.inputs.items() if old in feeds}
