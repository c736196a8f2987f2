"""NumPy versions of the ops that shape arithmetic and constant folding meet most.

Those that only move elements take arrays of any type, so they serve for symbolic elements too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from onnxc.analysis.dataflow import CASTS
from onnxc.ir import Array, DType, Node

_NATIVE = frozenset(dtype.numpy for dtype in DType if dtype.numpy.isbuiltin == 1 and dtype.numpy.kind in "biuf")
_HALVES = (DType.f16.numpy, DType.bf16.numpy)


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
        return None if given is None else _numbers(given).ravel().tolist()


Kernel: TypeAlias = Callable[[Call], Any]
"""Gives an array, or a list with one for each output. Raises ArithmeticError where runtimes fail or disagree."""


def run_kernel(call: Call) -> list[Array]:
    """Raises NotImplementedError where no kernel covers the case."""
    node = call.node
    if (kernel := MOVES.get(node.op.key)) is None:
        call = call._replace(inputs=widened(node, call.inputs))
        dtypes = [array.dtype for array in call.inputs if array is not None]
        is_native = _NATIVE.issuperset(dtypes) and (node.op.key not in CASTS or _is_native(node.result.dtype))
        if node.op.key not in ARITHMETIC or aligns_by_axis(node) or not is_native:
            raise NotImplementedError
        kernel = ARITHMETIC[node.op.key]
    found = kernel(call)
    return found if isinstance(found, list) else [found]


def widened(node: Node, inputs: Sequence[Array | None]) -> list[Array | None]:
    """16-bit floats are computed in float32 and rounded once, as runtimes do. NumPy would sum them in 16 bits."""
    if "type_sensitive" in node.op.traits:
        return list(inputs)
    return [array.astype(np.float32) if array is not None and array.dtype in _HALVES else array for array in inputs]


def _is_native(dtype: DType | None) -> bool:
    return dtype is not None and dtype.numpy in _NATIVE


def aligns_by_axis(node: Node) -> bool:
    """Before opset 7, `axis` could say where the second operand lines up, which is not NumPy's way."""
    return "broadcast" in node.attrs and "axis" in node.attrs


def _numbers(array: Array) -> Array:
    if array.dtype == object and not all(isinstance(element, int) for element in array.flat):
        raise NotImplementedError
    return array.astype(np.int64)


def _within(indices: Array, sizes: int | tuple[int, ...]) -> Array:
    indices, limits = _numbers(indices), np.array(sizes)
    if ((indices < -limits) | (indices >= limits)).any():
        raise ArithmeticError
    return indices


def _reshape(call: Call) -> Any:
    if call.inputs[0].size != math.prod(call.shapes[0]):  # inference lets an empty tensor take any shape
        raise ArithmeticError
    return call.inputs[0].reshape(call.shapes[0])


def _gather(call: Call) -> Any:
    (data, indices), axis = call.inputs, call.node.attr("axis")
    # A scalar index would give a bare element, and lose the array's type.
    return data.take(_within(indices, data.shape[axis]).ravel(), axis).reshape(call.shapes[0])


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
    depth = indices.shape[-1]
    if not depth or updates.shape != indices.shape[:-1] + data.shape[depth:]:
        raise ArithmeticError
    rows = _within(indices, data.shape[:depth]).reshape(-1, depth)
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


def _power(call: Call) -> Any:
    base, exponent = call.inputs
    if base.dtype.kind == "f":
        return np.power(base, exponent.astype(np.result_type(base, exponent)))
    result = np.power(base.astype(np.float64), exponent.astype(np.float64))
    _check_fits(result, base)
    return result


def _check_fits(result: Array, like: Array) -> None:
    """onnxruntime computes some integer ops in doubles, so it rounds or saturates where others wrap."""
    if (result % 1).any() or not (abs(result) < min(np.iinfo(like.dtype).max + 1, 1 << 53)).all():
        raise ArithmeticError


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
        chosen = tuple({axis % data.ndim for axis in axes}) if axes and data.ndim else None
        if ufunc in (np.add, np.multiply):
            _check_fits(ufunc.reduce(abs(data.astype(np.float64)), chosen), data)
        return ufunc.reduce(data, chosen, keepdims=True).reshape(call.shapes[0])

    return kernel


def _extreme(ufunc: np.ufunc) -> Kernel:
    def kernel(call: Call) -> Any:
        if any(array.dtype.kind == "f" and np.isnan(array).any() for array in call.inputs):
            raise ArithmeticError
        return reduce(ufunc, call.inputs)

    return kernel


def _applying(function: Callable[..., Any]) -> Kernel:
    return lambda call: function(*call.inputs)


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
    "Max": _extreme(np.maximum),
    "Min": _extreme(np.minimum),
    "Mod": _modulo,
    "Mul": _applying(np.multiply),
    "Neg": _applying(np.negative),
    "Not": _applying(np.logical_not),
    "Or": _applying(np.logical_or),
    "Pow": _power,
    "Range": _range,
    "Reciprocal": _applying(np.reciprocal),
    "ReduceMax": _reduction(np.maximum),
    "ReduceMin": _reduction(np.minimum),
    "ReduceProd": _reduction(np.multiply),
    "ReduceSum": _reduction(np.add),
    "Sqrt": _applying(np.sqrt),
    "Sub": _applying(np.subtract),
    "Sum": lambda call: reduce(np.add, call.inputs),
    "Where": _applying(np.where),
    "Xor": _applying(np.logical_xor),
}
"""These raise NotImplementedError for the cases that they leave to onnx.reference."""
