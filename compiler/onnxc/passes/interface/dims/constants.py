"""Gives another size to a tensor that the export has built for one size: a zero state, a mask, positions, a grid."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.grids import Grids
from onnxc.passes.interface.dims.reach import is_random
from onnxc.passes.interface.dims.refit import Refit, operand_at, rebuilt
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined

_DEEPEST = 32
"""How many nodes back the origin of a tensor is looked for."""
_STARTS = (0, 1, 2)
"""Where position ids begin. A count from elsewhere may be meant to end where it does, or to start at the old size."""


def repeats(refit: Refit, value: Value, axis: int, outer: Size, count: Size) -> bool:
    """Whether the value is the same at each step of a factor `count` of the axis, which follows a factor `outer`."""
    shape = refit.old_shape(value)
    data = refit.inference.constants.of(value)
    if data is not None and isinstance(outer, int) and isinstance(count, int):
        steps = data.reshape(math.prod(data.shape[:axis]) * outer, count, -1)
        return bool((steps == steps[:, :1]).all())
    if shape[axis] == 1 or (node := value.producer) is None:
        return shape[axis] == 1
    if node.op.key in ("Expand", "Tile"):
        source = node.operands[0]
        own = axis - len(shape) + len(refit.old_shape(source))
        return own < 0 or refit.old_shape(source)[own] == 1
    return node.op.key == "ConstantOfShape"


def resized(
    refit: Refit, grids: Grids, build: Builder, value: Value, sizes: Mapping[int, Size], depth: int = 0
) -> Value:
    """The value with those sizes on those axes. Declines unless it follows a rule that holds for any size."""
    shape: list[Any] = [sizes.get(axis, size) for axis, size in enumerate(value.shape or ())]
    constant = [axis for axis in sizes if repeats(refit, value, axis, 1, refit.old_shape(value)[axis])]
    varying = {axis: size for axis, size in sizes.items() if axis not in constant}
    seed = value
    if varying:
        data = refit.inference.constants.of(value)
        built = None if data is None else _from_rule(build, data, varying) or grids.resized(build, value, data, varying)
        if (built := built or _from_producer(refit, grids, build, value, varying, depth)) is None:
            raise Declined(f"'{value.name}' is {value.type}, and its elements do not tell those for another size")
        seed = built
    if cut := [axis for axis in constant if (seed.shape or ())[axis] != 1]:
        seed = build.op("Slice", seed, starts=[0] * len(cut), ends=[1] * len(cut), axes=cut)
    return refit.expanded(build, seed, shape)


def _from_rule(build: Builder, data: Array, sizes: Mapping[int, Size]) -> Value | None:
    """Position ids count along one axis, and a causal mask has one value up to the diagonal and another after it."""
    core = data[tuple(slice(None) if axis in sizes else slice(1) for axis in range(data.ndim))]
    if not (core == data).all():
        return None
    dtype, flat = DType.from_numpy(data.dtype), core.reshape([data.shape[axis] for axis in sorted(sizes)])

    def positions(axis: int, start: int = 0) -> Value:
        steps = build.op("Range", build.constant(start, DType.i64), sizes[axis] + start, 1)
        others = [other for other in range(data.ndim) if other != axis]
        return build.op("Unsqueeze", steps, axes=others) if others else steps

    is_count = flat.ndim == 1 and data.dtype.kind in "iuf" and flat[0] in _STARTS
    if is_count and np.array_equal(flat, np.arange(flat.size) + flat[0]):
        counted = positions(min(sizes), int(flat[0]))
        return counted if dtype is DType.i64 else build.op("Cast", counted, to=dtype)
    if flat.ndim == 2 and len(set(flat.shape)) == len(set(sizes.values())) == 1:
        lower, upper = flat[0, 0], flat[0, -1]
        if np.array_equal(flat, np.where(np.tri(len(flat), dtype=bool), lower, upper)):
            is_upper = build.op("Less", *map(positions, sorted(sizes)))
            if dtype is DType.bool:
                return is_upper if upper else build.op("Not", is_upper)
            return build.op("Where", is_upper, build.constant(upper, dtype), build.constant(lower, dtype))
    return None


def _from_producer(
    refit: Refit, grids: Grids, build: Builder, value: Value, sizes: Mapping[int, Size], depth: int
) -> Value | None:
    """Compute it again, from operands that have the new sizes."""
    node = value.producer
    if node is None or len(node.outputs) > 1 or depth > _DEEPEST or node.op.key in ("Slice", "Tile"):
        return None
    if is_random(node, refit.inference):  # its other readers would get other numbers
        return None
    wanted: dict[int, dict[int, Size]] = {}
    for axis, size in sizes.items():
        parallel = next((found for found in refit.axes.get(node) or () if found.outputs.get(0) == axis), None)
        if parallel is None:
            return None
        for slot, own in parallel.inputs.items():
            if own >= 0 and refit.old_shape(operand_at(node, slot))[own] != 1:
                wanted.setdefault(slot, {})[own] = size
    operands = [
        resized(refit, grids, build, operand, wanted[slot], depth + 1) if operand and slot in wanted else operand
        for slot, operand in enumerate(node.inputs)
    ]
    if node.op.key == "Expand" and operands[0]:
        shape: list[Any] = [sizes.get(axis, size) for axis, size in enumerate(value.shape or ())]
        return refit.expanded(build, operands[0], shape)
    return rebuilt(build, node, operands)
