"""Recognizes ramps: integer tensors that are a linear function of their coordinates, as a Range is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from onnxc.extend import Array, Builder, DType, Node, Value, builds, shapes

RESHAPING = ("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_DEPTH = 16


class Ramp(NamedTuple):
    """The element at coordinates `i` is `start + sum(steps * i)`. Each number may be a symbolic dim."""

    start: Any
    steps: tuple[Any, ...]

    def times(self, factor: Any) -> Ramp:
        return Ramp(self.start * factor, tuple(step * factor for step in self.steps))

    def plus(self, other: Ramp) -> Ramp:
        return Ramp(self.start + other.start, tuple(a + b for a, b in zip(self.steps, other.steps, strict=True)))

    @property
    def is_flat(self) -> bool:
        return all(step == 0 for step in self.steps)


@builds
def ramp_steps(build: Builder, x: Value) -> list[Any] | None:
    """How much an element grows along each axis, if the first is 0."""
    found = ramp_of(build, x)
    return list(found.steps) if found and found.start == 0 else None


@builds
def counts_steps(build: Builder, places: Value, ids: Value) -> bool:
    """Whether, broadcast against `ids`, each row of `places` counts from 0."""
    found = broadcast_ramp(build, places, ids) if (places.rank or 0) <= build.rank(ids) else None
    return found == Ramp(0, (0,) * (build.rank(ids) - 1) + (1,))


def ramp_of(build: Builder, value: Value, depth: int = _DEPTH) -> Ramp | None:
    if value.dtype not in (DType.i32, DType.i64) or value.shape is None or None in value.shape or not depth:
        return None
    if (array := build.try_data(value)) is not None:
        return _of_array(array)
    if set(value.shape) <= {1} and (elements := build.symbolic_data(value)) and elements[0] is not None:
        return Ramp(elements[0], (0,) * len(value.shape))
    return _through(build, node, depth - 1) if (node := producer(value)) else None


def broadcast_ramp(build: Builder, operand: Value, result: Value, depth: int = _DEPTH) -> Ramp | None:
    found = ramp_of(build, operand, depth)
    if found is None or not is_broadcast(operand, result):
        return None
    return Ramp(found.start, (0,) * (build.rank(result) - len(found.steps)) + found.steps)


def is_broadcast(operand: Value, result: Value) -> bool:
    """Whether it is known which axes are repeated. A symbolic dim may be 1 at run time."""
    if operand.shape is None or result.shape is None:
        return False
    return all(a == 1 or shapes.is_unrepeated(a, b) for a, b in zip(reversed(operand.shape), reversed(result.shape)))


def is_prefix(build: Builder, cut: Node) -> bool:
    """Whether a Slice leaves each element at its coordinates."""
    starts, steps = cut.param("starts"), cut.param("steps")
    return isinstance(starts, Value) and build.is_filled(starts, 0) and (steps is None or build.is_filled(steps, 1))


def producer(value: Value) -> Node | None:
    node = value.producer
    return node if node and node.op.known and node.operands and not node.depends_on_caller else None


def _through(build: Builder, node: Node, depth: int) -> Ramp | None:
    key, source, result = node.op.key, node.operands[0], node.result
    if key == "Range":
        start, delta = (ramp_of(build, node.operands[index], depth) for index in (0, 2))
        return start and delta and Ramp(start.start, (delta.start,))
    if key in ("Add", "Sub", "Mul"):
        a, b = (broadcast_ramp(build, operand, result, depth) for operand in node.operands)
        if a is None or b is None:
            return None
        if key == "Mul":
            return a.times(b.start) if b.is_flat else b.times(a.start) if a.is_flat else None
        return a.plus(b.times(-1) if key == "Sub" else b)
    if key == "Expand":
        return broadcast_ramp(build, source, result, depth)
    if (key == "Cast" and result.dtype is DType.i64) or (key == "Slice" and is_prefix(build, node)):
        return ramp_of(build, source, depth)
    if key in RESHAPING and (found := ramp_of(build, source, depth)):
        return _with_other_units(found, source.shape or (), result.shape or ())
    return None


def _with_other_units(ramp: Ramp, old: Sequence[Any], new: Sequence[Any]) -> Ramp | None:
    if [dim for dim in old if dim != 1] != [dim for dim in new if dim != 1]:
        return None
    steps = (step for step, dim in zip(ramp.steps, old) if dim != 1)
    return Ramp(ramp.start, tuple(0 if dim == 1 else next(steps) for dim in new))


def _of_array(array: Array) -> Ramp | None:
    if not array.size:
        return None
    start = int(array.flat[0])
    steps = tuple(int(array.take(1, axis).flat[0]) - start if size > 1 else 0 for axis, size in enumerate(array.shape))
    if max(map(abs, (start, *steps))) >= 2**31:  # sums of such numbers may wrap
        return None
    expected = start + np.tensordot(steps, np.indices(array.shape), 1)
    return Ramp(start, steps) if np.all(array == expected) else None
