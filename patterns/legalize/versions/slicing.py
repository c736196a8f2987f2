"""Slices and splits, for versions whose ops take no steps and no run-time bounds."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from onnxc.extend import Builder, Declined, DType, Value, builds

from ...common.axes import front_axis
from .axis_lists import marks_at


def part_sizes(total: int, parts: int) -> list[int]:
    """As Split's `num_outputs` cuts: equal parts, rounded up, for as long as elements remain."""
    most = -(-total // parts)
    return [min(most, max(total - index * most, 0)) for index in range(parts)]


@builds
def split_by_slices(build: Builder, x: Value, sizes: Value, axis: int, parts: int) -> list[Value]:
    lengths = (build.op("Gather", sizes, [index]) for index in range(parts))
    ends = list(accumulate(lengths, lambda end, more: build.op("Add", end, more)))
    return [build.op("Slice", x, start, end, [axis]) for start, end in zip([build.constant([0]), *ends], ends)]


@builds
def slice_by_gathers(build: Builder, x: Value, starts: Value, ends: Value, axes: Value, steps: Value | None) -> Value:
    """One Gather for each sliced axis. The axes must be known at compile time."""
    listed = build.data(axes).reshape(-1).tolist()
    steps = steps or build.constant([1] * len(listed))
    bounds = [_listed(build, given, len(listed)) for given in (starts, ends, steps)]
    for axis, start, end, step in zip(listed, *bounds):
        x = _slice_axis(build, x, axis, start, end, step)
    return x


@builds
def on_every_axis(build: Builder, x: Value, axes: Value, given: Value, elsewhere: int) -> Value:
    """One entry for each axis of `x`: that of `given` where the run-time `axes` name it."""
    count, listed = build.rank(x), build.op("Cast", axes, to=DType.i64)
    places = build.op("Mul", _gather(build, marks_at(count), build.op("Add", listed, count)), _ordinals(build, axes))
    choices = build.op("Concat", build.constant([elsewhere]), build.op("Cast", given, to=DType.i64), axis=0)
    return _gather(build, choices, build.op("ReduceSum", places, axes=[0], keepdims=0))


def _ordinals(build: Builder, axes: Value) -> Value:
    if not axes.shape or not isinstance(count := axes.shape[0], int):
        raise Declined(f"the length of '{axes.name}' is not known at compile time")
    return build.constant(np.arange(1, count + 1).reshape(-1, 1))


def _listed(build: Builder, bounds: Value, count: int) -> list[int | Value]:
    if (data := build.try_data(bounds)) is not None:
        return list(data.reshape(-1).tolist())
    return [_gather(build, bounds, index) for index in range(count)]


def _slice_axis(build: Builder, x: Value, axis: int, start: int | Value, end: int | Value, step: int | Value) -> Value:
    size = x.shape[front_axis(axis, len(x.shape))] if x.shape else None
    if isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
        if step == 1:
            return build.op("Slice@1", x, starts=[start], ends=[end], axes=[axis])
        if isinstance(size, int):
            return _gather(build, x, _positions(size, start, end, step), axis)
    extent = size if isinstance(size, int) else build.op("Gather", build.op("Shape", x), axis)
    return _gather(build, x, _computed_positions(build, extent, start, end, step), axis)


def _positions(size: int, start: int, end: int, step: int) -> list[int]:
    back = step < 0
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    return list(range(min(max(start, 0), size - back), min(max(end, -back), size - back), step))


def _computed_positions(build: Builder, *numbers: int | Value) -> Value:
    """As `_positions`. Old opsets compare only floats, and float64 holds every size that fits in memory."""
    op = build.op
    size, start, end, step = (
        build.constant(float(number), DType.f64) if isinstance(number, int) else op("Cast", number, to=DType.f64)
        for number in numbers
    )

    def is_negative(number: Value) -> Value:
        return op("Cast", op("Less", number, 0), to=DType.f64)

    def at_least(number: Value, least: Value) -> Value:
        return op("Add", op("Mul", op("Sub", number, least), is_negative(op("Sub", least, number))), least)

    back = is_negative(step)
    last = op("Sub", size, back)
    bounds = []
    for bound, first in ((start, build.constant(0, DType.f64)), (end, op("Neg", back))):
        counted = at_least(op("Add", bound, op("Mul", size, is_negative(bound))), first)
        bounds.append(op("Neg", at_least(op("Neg", counted), op("Neg", last))))
    stride = numbers[-1] if isinstance(numbers[-1], int) else op("Cast", numbers[-1], to=DType.i64)
    return op("Range", *(op("Cast", bound, to=DType.i64) for bound in bounds), stride)


def _gather(build: Builder, data: object, indices: object, axis: int = 0) -> Value:
    """No index is negative, so the first version serves and nothing need be added for it."""
    return build.op("Gather@1", data, indices, axis=axis)
