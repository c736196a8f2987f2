"""How a model's interface after a pass relates to the one before, so that --verify can compare through it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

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
    is_comparable: bool = True
    """False if no input suits both models."""
