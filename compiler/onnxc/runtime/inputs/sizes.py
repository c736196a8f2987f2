"""Gives the free dims of a model's inputs their sizes."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from onnxc.ir import Dim, Expr, OptionalType, SequenceType, TensorType, Type, Value
from onnxc.runtime.inputs.roles import Role, Usage
from onnxc.runtime.runner import Runner


@dataclass(frozen=True)
class Guess:
    """Sizes for the dims that nothing settles."""

    batch: int
    length: int
    image: int
    past: int = 7
    inner: int | None = None
    """For an unnamed dim between two fixed ones, which is the batch in a recurrent state."""
    integer_limit: int | None = None
    """Integers of unknown purpose are below this, if the model fails on larger ones."""
    sample_rate: int = 16000
    positive: bool = False
    pinned: tuple[tuple[str, int], ...] = ()


class Sizes:
    """Gives every dim of the inputs a size. Dims of one name get one size."""

    def __init__(
        self, usages: Mapping[Value, Usage], dims: Mapping[str, int], axes: Mapping[tuple[str, int], int], guess: Guess
    ) -> None:
        self._axes = axes
        self.guess = guess
        self._named = dict(guess.pinned) | dict(dims)
        self._shapes: dict[Value, tuple[int, ...]] = {}
        self.past = 0
        """How many steps the model's cache holds."""
        for value, usage in usages.items():
            if usage.cache_axis is not None and not isinstance(dim := shape_of(value.declared)[usage.cache_axis], int):
                self.past = (
                    self._named.setdefault(str(dim), guess.past)
                    if dim
                    else axes.get((value.name, usage.cache_axis), guess.past)
                )
        data = [value for value, usage in usages.items() if usage.role is Role.DATA]
        for value in data:
            self._settle(value, usages[value], guess.length)
        inner = [
            (isinstance(dim, int), size)
            for value in data
            if usages[value].cache_axis is None
            for dim, size in zip(shape_of(value.declared)[1:], self._shapes[value][1:])
        ]
        _, self.length = min(inner, key=lambda axis: axis[0], default=(False, guess.length))
        """How many steps the model is given: the first dim after the batch, a free one if there is any."""
        for value, usage in usages.items():
            if value not in self._shapes:
                self._settle(value, usage, self.length + (self.past if usage.role is Role.MASK else 0))

    def __getitem__(self, value: Value) -> tuple[int, ...]:
        return self._shapes[value]

    def _settle(self, value: Value, usage: Usage, last: int) -> None:
        shape = shape_of(value.declared)
        sizes = []
        for axis, dim in enumerate(shape):
            if (value.name, axis) in self._axes:
                size = self._axes[value.name, axis]
            elif axis == usage.cache_axis:
                size = self.past
            elif "batch" in str(dim).lower() or (axis == 0 and (len(shape) > 1 or usage.role is Role.LENGTH)):
                size = self.guess.batch
            elif len(shape) >= 4 and usage.role is Role.DATA:
                size = self.guess.image
            elif axis == len(shape) - 1:
                size = last
            else:
                size = self.guess.inner if dim is None and self.guess.inner else self.guess.length
            sizes.append(dim if isinstance(dim, int) else size if dim is None else self._size_of(str(dim), size))
        self._shapes[value] = tuple(sizes)

    def _size_of(self, name: str, guess: int) -> int:
        """Exporters name dims such as "past_length + 1" or "2*frames"."""
        if name not in self._named:
            terms = terms_of(name)
            if terms != [[name]]:
                guess = sum(math.prod(self._factor(factor) for factor in term) for term in terms)
            self._named[name] = guess
        return self._named[name]

    def _factor(self, text: str) -> int:
        return int(text) if text.isdecimal() else self._named.setdefault(text, self.guess.length)


def input_dims(runner: Runner) -> list[Dim]:
    return [dim for type_ in runner.inputs.values() for dim in shape_of(type_)]


def dim_names(runner: Runner) -> list[str]:
    """The symbolic dims of the inputs, and the symbols in those that are formulas."""
    names = [str(dim) for dim in input_dims(runner) if isinstance(dim, Expr)]
    return list(dict.fromkeys([*names, *(factor for name in names for term in terms_of(name) for factor in term)]))


def shape_of(type_: Type | None) -> tuple[Dim, ...]:
    while isinstance(type_, SequenceType | OptionalType):
        type_ = type_.element
    return type_.shape if isinstance(type_, TensorType) and type_.shape is not None else (None, None)


def terms_of(name: str) -> list[list[str]]:
    if not re.fullmatch(r"\w+( *[+*] *\w+)+", name):
        return [[name]]
    return [[factor.strip() for factor in term.split("*")] for term in name.split("+")]
