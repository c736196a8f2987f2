"""Follows the elements of small tensors, which is how models compute shapes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from onnxc.analysis.fold.constants import Constants, static_shape
from onnxc.analysis.fold.evaluate import evaluate
from onnxc.analysis.fold.evaluators import MOVES, Call, aligns_by_axis
from onnxc.analysis.shapes.elements import (
    ELEMENTWISE,
    FOLLOWED,
    FOLLOWED_FLOATS,
    REDUCTIONS,
    exact,
    operation_for,
    reduction_for,
)
from onnxc.analysis.shapes.errors import UnknownError
from onnxc.analysis.shapes.lattice import Items, Known
from onnxc.analysis.shapes.symbols import Symbols
from onnxc.analysis.strict import FAULTS, raise_if_bug
from onnxc.ir import Array, DType, Expr, Node, SequenceType, TensorType, Type, Value

MOST_ELEMENTS = 64
MOST_WEIGHT = 48
"""A longer expression becomes a fresh symbol, which bounds the work for each node."""
_LONGEST_LIST = 1 << 16

_Entry: TypeAlias = tuple[Type, Array | Items]
Facts: TypeAlias = tuple[Type | None, Array | None, _Entry | None]
"""All that inference has found for a value: its type, its data and its entry in the table."""


class Contents:
    """Numbers go to `Value.data`. Symbolic elements and the items of sequences are kept here."""

    def __init__(self, constants: Constants, symbols: Symbols) -> None:
        self.constants = constants
        self.symbols = symbols
        # An entry holds only while the value keeps that very type, so whoever retypes a value drops it.
        self.table: dict[Value, _Entry] = {}
        self.lookups = 0
        """How often a value's facts did not tell its elements, so that its producer or its tensor was asked."""

    def facts(self, value: Value) -> Facts:
        return value.type, value.data, self.table.get(value)

    def restore(self, values: Sequence[Any], facts: Sequence[Facts]) -> None:
        for value, (type_, data, entry) in zip(values, facts):
            self.constants.forget(value)
            value.type, value.data = type_, data
            if entry is None:
                self.table.pop(value, None)
            else:
                self.table[value] = entry

    def known(self, value: Value) -> Known:
        if isinstance(value.type, SequenceType):
            return Known(value.type, self._entry(value))
        return Known(value.type, self.array(value))

    def array(self, value: Value, most: int = MOST_ELEMENTS) -> Array | None:
        """A small tensor's elements. If any is symbolic or unknown, the array holds objects."""
        if isinstance(found := self._entry(value), np.ndarray):
            return found
        shape = static_shape(value)
        if shape is None or math.prod(shape) > most or value.dtype is DType.string:
            return None
        self.lookups += value.data is None
        return self.constants.of(value)

    def listed(self, value: Value) -> list[Any]:
        if (array := self.array(value, _LONGEST_LIST)) is not None:
            return array.ravel().tolist()
        shape = static_shape(value)
        if shape is None or math.prod(shape) > _LONGEST_LIST:
            raise UnknownError
        return [None] * math.prod(shape)

    def forget(self, value: Value) -> None:
        self.table.pop(value, None)
        self.constants.forget(value)

    def store(self, value: Value, contents: Array | Items) -> None:
        type_ = value.type
        if isinstance(contents, Items):
            if isinstance(type_, SequenceType):
                value.type = type_ = SequenceType(type_.element)
                self.table[value] = type_, contents
        elif isinstance(type_, TensorType) and type_.dtype and contents.shape == type_.shape:
            if contents.dtype != object:
                value.data = contents
                return
            elements = contents.ravel().tolist()
            if all(type(element) is int for element in elements):
                with suppress(OverflowError):
                    value.data = contents.astype(type_.dtype.numpy)
            elif any(e is not None for e in elements) and not any(map(_is_too_long, elements)):
                value.type = type_ = TensorType(type_.dtype, type_.shape)
                self.table[value] = type_, contents

    def follow(self, node: Node) -> None:
        """Work out the elements of a node's results, if they are few and may go into a shape."""
        first = node.outputs[0]
        if first is None or (dtype := first.dtype) not in FOLLOWED:
            return
        # Constant floats are left until somebody asks for them.
        if dtype in FOLLOWED_FLOATS and self.table.keys().isdisjoint(node.inputs):
            return
        shapes: list[Any] = [static_shape(value) for value in node.outputs]
        if None in shapes or sum(map(math.prod, shapes)) > MOST_ELEMENTS:
            return
        operands = node.inputs[:1] if node.op.key == "CastLike" else node.inputs
        arrays = [value and self.array(value) for value in operands]
        try:
            results = self._results(Call(node, arrays, shapes))
        except (ArithmeticError, NotImplementedError):
            return
        except FAULTS as fault:
            raise_if_bug(fault, node, self.constants.registry)
            return
        for value, array in zip(node.results, results or ()):
            self.store(value, array)

    def _entry(self, value: Value) -> Array | Items | None:
        entry = self.table.get(value)
        return entry[1] if entry is not None and entry[0] is value.type else None

    def _results(self, call: Call) -> list[Array] | None:
        node = call.node
        given = [(value, array) for value, array in zip(node.inputs, call.inputs) if value is not None]
        if all(array is not None and array.dtype != object for _, array in given):
            return evaluate(call, self.constants.registry, with_reference=False)
        # Moving or choosing elements can tell some of the result without all inputs; arithmetic cannot.
        enough = any if node.op.key in MOVES or node.op.key == "Where" else all
        if not enough(array is not None for _, array in given) or aligns_by_axis(node):
            return None
        inputs = [value and _as_objects(value, array) for value, array in zip(node.inputs, call.inputs)]
        found = (MOVES.get(node.op.key) or self._kernel(node.op.key))(call._replace(inputs=inputs))
        return [np.asarray(array, object) for array in (found if isinstance(found, list) else [found])]

    def _kernel(self, name: str) -> Callable[[Call], Any]:
        if name in ELEMENTWISE:
            return self._elementwise
        return {"Clip": self._clip, "Range": _range}.get(name, self._reduce)

    def _elementwise(self, call: Call) -> Any:
        if (operation := operation_for(call.node)) is None:
            raise NotImplementedError
        return np.frompyfunc(partial(operation, self.symbols), len(call.inputs), 1)(*call.inputs)

    def _reduce(self, call: Call) -> Any:
        data, axes = call.inputs[0], call.ints("axes")
        if not axes and call.node.attr("noop_with_empty_axes"):
            return data
        if not (data.size and data.ndim):
            raise NotImplementedError
        axes = list({axis % data.ndim for axis in axes or range(data.ndim)})
        rows = np.moveaxis(data, axes, range(-len(axes), 0)).reshape(math.prod(call.shapes[0]), -1)
        operation = reduction_for(call.node)
        return np.array([operation(self.symbols, *row) for row in rows], object).reshape(call.shapes[0])

    def _clip(self, call: Call) -> Any:
        if call.node.op.attrs:
            raise NotImplementedError
        data = call.inputs[0]
        for bound, name in zip(call.inputs[1:], ("ReduceMax", "ReduceMin")):
            if bound is not None:
                data = np.frompyfunc(partial(REDUCTIONS[name], self.symbols), 2, 1)(data, bound)
        return data


def _range(call: Call) -> Any:
    start, _, delta = (array.item() for array in call.inputs)
    if not all(isinstance(number, int | Expr) for number in (start, delta)):
        raise NotImplementedError
    return np.array([start + delta * step for step in range(call.shapes[0][0])], object)


def _as_objects(value: Value, array: Array | None) -> Array:
    if array is None:
        shape = static_shape(value)
        if shape is None or math.prod(shape) > MOST_ELEMENTS:
            raise NotImplementedError
        return np.full(shape, None)
    if array.dtype.kind in "iuO":
        return array.astype(object, copy=False)
    if array.dtype.kind == "b":
        return array.astype(np.int64).astype(object)
    return np.array([exact(float(number)) for number in array.flat], object).reshape(array.shape)


def _is_too_long(element: object) -> bool:
    return isinstance(element, Expr) and element.weight > MOST_WEIGHT


FOLLOWED_OPS = frozenset({*MOVES, *ELEMENTWISE, *REDUCTIONS, "Clip", "Range"})
