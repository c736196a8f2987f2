"""Which function makes the cases of which group."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

Maker: TypeAlias = Callable[..., str]
"""Takes a Sketch and one option of each choice, and gives the name of the model's result."""


@dataclass(frozen=True)
class Group:
    name: str
    pattern: str
    """In the pattern language. Its root is the node that the rule makes illegal, and that a route then replaces."""
    features: Sequence[str]
    """Expressions over the pattern's names that may tell good cases from bad ones."""
    make: Maker
    choices: Mapping[str, Sequence[Any]]

    @property
    def cases(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.choices, options)) for options in product(*self.choices.values()))


GROUPS: dict[str, Group] = {}


def group(name: str, pattern: str, *features: str, **choices: Sequence[Any]) -> Callable[[Maker], Maker]:
    """Every combination of the choices is tried. The name, with spaces for its underscores, goes into messages."""

    def register(make: Maker) -> Maker:
        GROUPS[name] = Group(name, pattern, features, make, choices)
        return make

    return register
