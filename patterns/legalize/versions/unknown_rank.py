"""Gives a tensor a known rank for the sake of one op, by merging its leading dims."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from onnxc.extend import Builder, Value, builds

Values: TypeAlias = Value | list[Value]


@builds
def merge_leading_dims(build: Builder, values: Values, kept: int) -> Values:
    """One dim stands for all but the last `kept`."""

    def merge(x: Value) -> Value:
        last = build.op("Gather", build.op("Shape", x), list(range(-kept, 0)))
        return _reshape(build, x, build.op("ReduceProd", _leading_dims(build, x, kept)), last)

    return _each(merge, values)


@builds
def restore_leading_dims(build: Builder, values: Values, x: Value, kept: int) -> Values:
    """The first dim becomes those that were merged in `x`."""
    leading = _leading_dims(build, x, kept)
    return _each(lambda y: _reshape(build, y, leading, build.op("Shape", y, start=1)), values)


def _leading_dims(build: Builder, x: Value, kept: int) -> Value:
    return build.op("Shape", x, end=-kept or None)


def _reshape(build: Builder, x: Value, *dims: Value) -> Value:
    return build.op("Reshape", x, build.op("Concat", *dims, axis=0), allowzero=1)


def _each(change: Callable[[Value], Value], values: Values) -> Values:
    return list(map(change, values)) if isinstance(values, list) else change(values)
