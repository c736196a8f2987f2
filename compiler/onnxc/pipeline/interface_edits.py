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


@dataclass(frozen=True)
class InterfaceEdit:
    """An input or output that is not listed stands for the value that had its name."""

    inputs: Mapping[str, Source] = field(default_factory=dict)
    outputs: Mapping[str, Source] = field(default_factory=dict)
    restrictions: Mapping[str, Conversion] = field(default_factory=dict)
    """For an old input that can no longer hold all that it could, what makes its data one that it can."""
