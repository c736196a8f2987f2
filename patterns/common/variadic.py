"""Pieces for ops that take any number of inputs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from onnxc.extend import Builder, Value, builds


@builds
def folded(build: Builder, op: str, values: Sequence[Value]) -> Value:
    """`op(op(a, b), c)` and so on."""
    return reduce(partial(build.op, op), values)


@builds
def have_one_shape(build: Builder, values: Sequence[Value]) -> bool:
    """False where that is not known."""
    first = values[0].shape
    return len(values) == 1 or (first is not None and None not in first and all(v.shape == first for v in values))


@builds
def broadcast_together(build: Builder, values: Sequence[Value]) -> list[Value]:
    """Each float tensor at the shape of their sum. Multiplying by one keeps every value, the sign of zero too."""
    ones = build.op("Cast", _true_like(build, folded(build, "Add", values)), to=build.dtype(values[0]))
    return [build.op("Mul", value, ones) for value in values]


def _true_like(build: Builder, x: Value) -> Value:
    return build.op("Not", build.op("Less", x, x))
