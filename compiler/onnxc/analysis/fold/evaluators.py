"""NumPy versions of the ops that shape arithmetic and constant folding meet most.

Those that only move elements take arrays of any type, so they serve for symbolic elements too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from onnxc.ir import Array, DType, Node

_NATIVE = frozenset(dtype.numpy for dtype in DType if dtype.numpy.isbuiltin == 1 and dtype.numpy.kind in "biuf")


class Call(NamedTuple):
    """A node, the elements of its inputs, and the shapes that inference gave its outputs."""

    node: Node
    inputs: Sequence[Any]
    shapes: Sequence[tuple[int, ...]]

    def ints(self, name: str) -> list[int] | None:
        """The input or attribute of that name, whichever this version makes it."""
        index = self.node.op.input_index.get(name)
        if index is None:
            return self.node.attr(name)  # type: ignore[no-any-return]
        given = self.inputs[index] if index < len(self.inputs) else None
        return None if given is None else given.astype(np.int64).ravel().tolist()


Kernel: TypeAlias = Callable[[Call], Any]
"""Gives an array, or a list with one for each output. Raises one of UNDEFINED where the op has no result."""
UNDEFINED = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


def kernel_for(node: Node, inputs: Sequence[Array | None]) -> Kernel | None:
    if (kernel := MOVES.get(node.op.key)) is not None:
        return kernel
    if aligns_by_axis(node):
        return None
    result = node.result.dtype
    if result is None or result.numpy not in _NATIVE or any(a is not None and a.dtype not in _NATIVE for a in inputs):
        return None
    return ARITHMETIC.get(node.op.key)


def aligns_by_axis(node: Node) -> bool:
    """Before opset 7, `axis` could say where the second operand lines up, which is not NumPy's way."""
    return "broadcast" in node.attrs and "axis" in node.attrs


def _reshape(call: Call) -> Any:
    return call.inputs[0].reshape(call.shapes[0])


def _gather(call: Call) -> Any:
    data, indices = call.inputs
    # A scalar index would give a bare element, and lose the array's type.
    return data.take(indices.astype(np.int64).ravel(), call.node.attr("axis")).reshape(call.shapes[0])


def _slice(call: Call) -> Any:
    data, starts = call.inputs[0], call.ints("starts") or []
    axes, steps = call.ints("axes") or range(len(starts)), call.ints("steps") or [1] * len(starts)
    index = [slice(None)] * data.ndim
    for axis, start, end, step in zip(axes, starts, call.ints("ends") or [], steps, strict=True):
        index[axis] = slice(max(start, -data.shape[axis]), end, step)
    return data[(*index, ...)]


def _split(call: Call) -> Any:
    axis = call.node.attr("axis", 0)
    return np.split(call.inputs[0], np.cumsum([shape[axis] for shape in call.shapes[:-1]], dtype=np.int64), axis)


def _constant_of_shape(call: Call) -> Any:
    fill = call.node.attr("value")
    element = np.zeros((), np.float32) if fill is None else fill.numpy().reshape(())
    return np.full(call.shapes[0], element, element.dtype)


def _scatter_nd(call: Call) -> Any:
    data, indices, updates = call.inputs
    if call.node.attr("reduction", "none") != "none":
        raise NotImplementedError
    result = data.astype(np.result_type(data, updates))
    rows = indices.astype(np.int64).reshape(-1, indices.shape[-1])
    result[tuple(rows.T)] = updates.reshape(len(rows), *data.shape[rows.shape[1] :])
    return result


def _cast(call: Call) -> Any:
    data, dtype = call.inputs[0], call.node.result.dtype
    assert dtype is not None
    if data.dtype.kind == "f" and dtype.numpy.kind in "iu":
        limits, whole = np.iinfo(dtype.numpy), np.trunc(data.astype(np.float64))
        if not ((whole >= limits.min) & (whole < float(limits.max + 1))).all():
            raise OverflowError  # each runtime has its own answer
    return data.astype(dtype.numpy)


def _divide(call: Call) -> Any:
    a, b = call.inputs
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise ZeroDivisionError
    return (a - np.fmod(a, b)) // b


def _modulo(call: Call) -> Any:
    a, b = call.inputs
    if a.dtype.kind != "f" and not b.all():
        raise ZeroDivisionError
    return np.fmod(a, b) if call.node.attr("fmod") else np.mod(a, b)


def _range(call: Call) -> Any:
    start, _, delta = call.inputs
    if start.dtype.kind == "f" and (start % 1 or delta % 1):
        raise NotImplementedError
    return np.arange(call.shapes[0][0]) * delta.item() + start.item()


def _clip(call: Call) -> Any:
    data, (low, high) = call.inputs[0], (*call.inputs[1:], None, None)[:2]
    if data.dtype.kind == "f":
        raise NotImplementedError
    data = data if low is None else np.maximum(data, low)
    return data if high is None else np.minimum(data, high)


def _reduction(ufunc: np.ufunc) -> Kernel:
    def kernel(call: Call) -> Any:
        data, axes = call.inputs[0], call.ints("axes")
        if data.dtype.kind == "f" or not data.size:
            raise NotImplementedError
        if not axes and call.node.attr("noop_with_empty_axes"):
            return data
        return ufunc.reduce(data, tuple(axes) if axes else None, keepdims=True).reshape(call.shapes[0])

    return kernel


def _applying(function: Callable[..., Any]) -> Kernel:
    return lambda call: function(*call.inputs)


def _folding(ufunc: np.ufunc) -> Kernel:
    return lambda call: reduce(ufunc, call.inputs)


MOVES: dict[str, Kernel] = {
    "Concat": lambda call: np.concatenate(call.inputs, call.node.attr("axis", 1)),
    "ConstantOfShape": _constant_of_shape,
    "Expand": lambda call: np.broadcast_to(call.inputs[0], call.shapes[0]).copy(),
    "Flatten": _reshape,
    "Gather": _gather,
    "Identity": _reshape,
    "Reshape": _reshape,
    "ScatterND": _scatter_nd,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": _reshape,
    "Tile": lambda call: np.tile(call.inputs[0], call.ints("repeats") or ()),
    "Transpose": lambda call: call.inputs[0].transpose(call.node.attr("perm")),
    "Unsqueeze": _reshape,
}
ARITHMETIC: dict[str, Kernel] = {
    "Abs": _applying(np.abs),
    "Add": _applying(np.add),
    "And": _applying(np.logical_and),
    "Cast": _cast,
    "CastLike": _cast,
    "Ceil": _applying(np.ceil),
    "Clip": _clip,
    "Div": _divide,
    "Equal": _applying(np.equal),
    "Floor": _applying(np.floor),
    "Greater": _applying(np.greater),
    "GreaterOrEqual": _applying(np.greater_equal),
    "Less": _applying(np.less),
    "LessOrEqual": _applying(np.less_equal),
    "Max": _folding(np.maximum),
    "Min": _folding(np.minimum),
    "Mod": _modulo,
    "Mul": _applying(np.multiply),
    "Neg": _applying(np.negative),
    "Not": _applying(np.logical_not),
    "Or": _applying(np.logical_or),
    "Pow": _applying(np.power),
    "Range": _range,
    "Reciprocal": _applying(np.reciprocal),
    "ReduceMax": _reduction(np.maximum),
    "ReduceMin": _reduction(np.minimum),
    "ReduceProd": _reduction(np.multiply),
    "ReduceSum": _reduction(np.add),
    "Sqrt": _applying(np.sqrt),
    "Sub": _applying(np.subtract),
    "Sum": _folding(np.add),
    "Where": _applying(np.where),
    "Xor": _applying(np.logical_xor),
}
"""These raise NotImplementedError for the cases that they leave to onnx.reference."""
