"""Facts about a node that decide whether a toolchain takes it. They are in the prelude, for the probe."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from onnxc.extend import Builder, Declined, Dim, Node, Value, builds

_KEEP_WHOLENESS = (
    "Abs", "Add", "Cast", "Clip", "Concat", "Expand", "Gather", "Max", "Min", "Mul", "Neg", "Pad", "ReduceMax",
    "ReduceMin", "ReduceSum", "Reshape", "Slice", "Squeeze", "Sub", "Transpose", "Unsqueeze", "Where",
)  # fmt: skip


@builds
def states(build: Builder, result: Value, attribute: str) -> bool:
    """Whether the node that gives `result` has the attribute, even if only at its default."""
    return attribute in _producer(result).written_attrs


@builds
def omits_a_default(build: Builder, result: Value) -> bool:
    """Whether it leaves an attribute to its default. Some toolchains have their own."""
    node = _producer(result)
    return any(name not in node.written_attrs for name in node.default_attrs)


@builds
def spells_a_default(build: Builder, result: Value) -> bool:
    """Whether it gives an attribute its default value. Some toolchains reject an attribute that they do not know."""
    node = _producer(result)
    return any(
        name in node.written_attrs and node.attr(name) == default for name, default in node.default_attrs.items()
    )


@builds
def omits_an_output(build: Builder, results: Sequence[Value | None]) -> bool:
    """Whether one without a name comes before another. Some toolchains then number them wrongly."""
    return any(result is None for result in results)


@builds
def is_output(build: Builder, value: Value) -> bool:
    """Whether it is an output of the model itself."""
    return value.is_output and value.graph is not None and value.graph.parent is None


@builds
def is_whole(build: Builder, value: Value, depth: int = 6) -> bool:
    """Whether the ops above it show that it has no fractions."""
    if value.dtype is not None and not value.dtype.is_float:
        return True
    if build.is_stored(value):
        return bool(np.array_equal(data := build.data(value), np.floor(data)))
    if (node := value.producer) is None or not depth:
        return False
    keeps_wholeness = node.op.key in _KEEP_WHOLENESS and all(is_whole(build, each, depth - 1) for each in node.operands)
    return keeps_wholeness or node.op.key in ("Ceil", "Floor", "Round", "Sign")


@builds
def is_past_an_end(build: Builder, data: Value, bounds: Value, axes: Value | None) -> bool:
    """Whether one of a Slice's starts or ends has to be clamped."""
    positions = build.data(bounds).tolist()
    dims = [_dims(data)[axis] for axis in (build.data(axes).tolist() if axes else range(len(positions)))]
    return any(position not in (0, 1, -1) and abs(position) > _number(size) for position, size in zip(positions, dims))


@builds
def is_padded(build: Builder, result: Value) -> bool:
    """Whether a convolution or a pool pads, by `pads` or by `auto_pad`."""
    return any(before or after for before, after in _pads(_producer(result)))


@builds
def is_padded_unevenly(build: Builder, result: Value) -> bool:
    return any(before != after for before, after in _pads(_producer(result)))


@builds
def shrinks(build: Builder, x: Value, y: Value, scales: Value | None) -> bool:
    return any(factor < 1 for factor in _factors(build, x, y, scales))


@builds
def grows_by_whole_factors(build: Builder, x: Value, y: Value, scales: Value | None) -> bool:
    return all(factor.denominator == 1 for factor in _factors(build, x, y, scales))


@builds
def rounds_sizes(build: Builder, x: Value, y: Value, scales: Value | None) -> bool:
    """Whether a Resize's scales differ from the ratios of its sizes."""
    if scales is None or scales.shape == (0,) or grows_by_whole_factors(build, x, y, scales):
        return False
    return {*_factors(build, x, y, scales), 1} != {*_factors(build, x, y, None), 1}


def _producer(result: Value | None) -> Node:
    if result is None or result.producer is None:
        raise Declined("the node has no first output")
    return result.producer


def _pads(node: Node) -> list[tuple[int, int]]:
    """The two pads of each spatial axis. With `auto_pad` they may be swapped, and unpadded axes are left out."""
    if not node.attr("auto_pad").startswith("SAME") and not node.attr("output_shape"):
        pads = node.attr("pads", [])
        return list(zip(pads, pads[len(pads) // 2 :]))
    kernel = node.attr("kernel_shape") or _dims(node.operands[1])[2:]
    strides, dilations = (node.attr(name, [1] * len(kernel)) for name in ("strides", "dilations"))
    wide, narrow = (_dims(value)[2:] for value in (node.operands[0], node.result))
    if node.op.name == "ConvTranspose":
        wide, narrow = narrow, wide
    totals = [
        (_number(size) - 1) * dilation + (0 if stride == 1 and n == w else (_number(n) - 1) * stride + 1 - _number(w))
        for size, dilation, stride, n, w in zip(kernel, dilations, strides, narrow, wide)
    ]
    return [(total // 2, total - total // 2) for total in totals if total > 0]


def _factors(build: Builder, x: Value, y: Value, scales: Value | None) -> list[Fraction]:
    if scales is not None and scales.shape != (0,):
        return [Fraction(scale) for scale in build.data(scales).tolist()]
    changed = [(old, new) for old, new in zip(_dims(x), _dims(y)) if old is None or old != new]
    return [Fraction(_number(new), _number(old)) for old, new in changed]


def _dims(value: Value) -> tuple[Dim, ...]:
    if value.shape is None:
        raise Declined(f"the rank of '{value.name}' is not known")
    return value.shape


def _number(size: Dim) -> int:
    if not isinstance(size, int):
        raise Declined("a dim is not known at compile time")
    return size
