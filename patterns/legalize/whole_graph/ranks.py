"""Lowers the rank at which an op computes, by joining neighbouring axes that it treats alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from onnxc.extend import Builder, Declined, Value, builds

from ...common.axes import front_axis


@builds
def joinable_axis(build: Builder, operands: Sequence[Value], whole: Value, acted_on: Sequence[int] = ()) -> int:
    """The first of two axes of `whole` that can be joined in all operands. The batch is joined last."""
    dims = _dims(whole)
    acted = {front_axis(axis, len(dims)) for axis in acted_on}
    shapes = [dims, *(_aligned(operand, len(dims)) for operand in operands)]
    for axis in [*range(1, len(dims) - 1), 0][: max(len(dims) - 1, 0)]:
        pair = (axis, axis + 1)
        has_unit = any(side not in acted and all(shape[side] == 1 for shape in shapes) for side in pair)
        is_alike = all(shape[axis : axis + 2] in (dims[axis : axis + 2], [1, 1]) for shape in shapes)
        if has_unit or (is_alike and acted.isdisjoint(pair)):
            return axis
    raise Declined("it treats no two neighbouring axes alike")


@builds
def joined(build: Builder, operands: Sequence[Value], axis: int, rank: int) -> list[Value]:
    """Each operand with `axis` and the next as one. The axes are those of a result of this rank."""

    def join(x: Value) -> Value:
        dims, own = _dims(x), axis - rank + len(_dims(x))
        return x if own < 0 else with_shape(build, x, [*dims[:own], dims[own] * dims[own + 1], *dims[own + 2 :]])

    return [join(operand) for operand in operands]


def axes_after_join(axes: list[int], axis: int, rank: int) -> list[int]:
    return [given % rank - (given % rank > axis) for given in axes]


@builds
def sizes_along(build: Builder, values: Sequence[Value], axis: int) -> list[Any]:
    return [_dims(value)[axis] for value in values]


def padded_axes(pads: list[int]) -> list[int]:
    rank = len(pads) // 2
    return [axis for axis in range(rank) if pads[axis] or pads[rank + axis]]


def pads_after_join(pads: list[int], axis: int) -> list[int]:
    halves = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    return [pad for half in halves for pad in (*half[:axis], half[axis] + half[axis + 1], *half[axis + 2 :])]


@builds
def with_shape(build: Builder, x: Value, dims: Sequence[Any]) -> Value:
    """A Reshape with a constant target, since the Shape of a tensor whose rank is too high cannot be taken."""
    target = [dim if isinstance(dim, int) else -1 for dim in dims]
    if 0 in target or target.count(-1) > 1:
        raise Declined("lowering the rank needs all dims but one to be fixed, and none to be 0")
    return x if x.shape == tuple(dims) else build.op("Reshape", x, target)


@builds
def shaped_as(build: Builder, values: Value | Sequence[Value], results: Value | Sequence[Value]) -> Any:
    if isinstance(values, Value) and isinstance(results, Value):
        return with_shape(build, values, _dims(results))
    assert not (isinstance(values, Value) or isinstance(results, Value))
    return [with_shape(build, value, _dims(result)) for value, result in zip(values, results)]


@builds
def transposed_in_steps(build: Builder, x: Value, perm: Sequence[int]) -> Value:
    """Each step moves one run of axes to its place, which takes a Transpose of rank 4 at most."""
    dims = _dims(x)
    order, wanted = (
        [axis for axis in axes if dims[front_axis(axis, len(dims))] != 1] for axes in (range(len(dims)), perm)
    )
    while order != wanted:
        start = next(place for place, axis in enumerate(order) if axis != wanted[place])
        middle = end = order.index(wanted[start])
        while end < len(order) and order[end] == wanted[start + end - middle]:
            end += 1
        before, passed, moved, after = order[:start], order[start:middle], order[middle:end], order[end:]
        x = with_shape(build, x, [_size(dims, run) for run in (before, passed, moved, after) if run])
        first = int(bool(before))
        x = build.op("Transpose", x, perm=[*range(first), first + 1, first, *([first + 2] if after else [])])
        order = before + moved + passed + after
    return with_shape(build, x, [dims[axis] for axis in perm])


@builds
def repeated_in_steps(build: Builder, x: Value, y: Value, first: int = 0) -> Value:
    """`x` repeated to the dims of `y` from the `first` on, one axis at a time, which takes an Expand of rank 3."""
    dims = _aligned(x, len(_dims(y)))
    wanted = dims[:first] + _dims(y)[first:]
    for axis, size in enumerate(wanted):
        if dims[axis] != size:
            if not (isinstance(size, int) and isinstance(dims[axis], int) and dims[axis]):
                raise Declined("lowering the rank needs the number of repeats to be fixed")
            x = with_shape(build, x, [math.prod(dims[:axis]), 1, math.prod(dims[axis:])])
            x, dims[axis] = build.op("Expand", x, [1, size // dims[axis], 1]), size
    return with_shape(build, x, wanted)


def _dims(x: Value) -> list[Any]:
    if x.shape is None or None in x.shape:
        raise Declined(f"the shape of '{x.name}' is not known")
    return list(x.shape)


def _aligned(x: Value, rank: int) -> list[Any]:
    return [1] * (rank - len(_dims(x))) + _dims(x)


def _size(dims: Sequence[Any], axes: Iterable[int]) -> Any:
    return math.prod(dims[axis] for axis in axes)
