"""Masks that hold one number up to a diagonal of their last two axes, and another beyond it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from onnxc.extend import Array, Builder, DType, Node, Value, builds, shapes

from ..reduce.index_grids import RESHAPING, Ramp, broadcast_ramp, is_broadcast, is_prefix, producer

_DEPTH = 24
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "And": operator.and_,
    "Cast": lambda x: x,
    "Equal": operator.eq,
    "Max": np.maximum,
    "Mul": operator.mul,
    "Not": operator.invert,
    "Or": operator.or_,
    "Sub": operator.sub,
    "Where": np.where,
}
_ORDERS = {"GreaterOrEqual": (1, 0), "Greater": (1, -1), "LessOrEqual": (-1, 0), "Less": (-1, -1)}
"""Each holds where `sign * (a - b) + shift >= 0`."""


class _Triangle(NamedTuple):
    """`sides[0]` where `column <= row + offset`, and `sides[1]` elsewhere. Without an offset they are equal."""

    sides: Array
    offset: Any = None


@builds
def is_throughout(build: Builder, x: Value, number: float) -> bool:
    """Whether every element is this number, although the tensor may be computed at run time."""
    found = _triangle(build, x, _DEPTH)
    return found is not None and bool(np.all(found.sides == number))


@builds
def is_causal_mask(build: Builder, mask: Value, past: Value | None) -> bool:
    """Whether it hides from each query just the keys after its own. Those of the cache `past` come first."""
    found = _triangle(build, mask, _DEPTH)
    if found is None or found.offset is None or found.offset != (past.shape and past.shape[2] if past else 0):
        return False
    seen, hidden = found.sides.tolist()
    if mask.dtype is DType.bool:
        return bool(seen and not hidden)
    return bool(seen == 0) and (hides_any_score(hidden) or (hidden <= -8000 and build.assume("unread-masked-rows")))


def first_column(build: Builder, mask: Value) -> float | None:
    """The number that every row starts with, if it is such a mask and there is one."""
    found = _triangle(build, mask, _DEPTH)
    is_shared = found and (found.offset is None or getattr(found.offset, "low", found.offset) >= 0)
    return float(found.sides[0]) if found and is_shared else None


def hides_any_score(fill: float) -> bool:
    """Whether a fill is so low that only a score on its way to overflow could make up for it."""
    return fill <= -1e29 or fill == np.finfo(np.float16).min


def _triangle(build: Builder, value: Value, depth: int) -> _Triangle | None:
    if value.dtype is None or not (value.dtype.is_float or value.dtype.is_int or value.dtype is DType.bool):
        return None
    if (array := build.try_data(value)) is not None:
        return _of_array(array)
    node = producer(value) if depth else None
    if node is None or (found := _through(build, node, depth - 1)) is None:
        return None
    with np.errstate(all="ignore"):
        sides = found.sides.astype(value.dtype.numpy)
    return _Triangle(sides, None if sides[0] == sides[1] else found.offset)


def _through(build: Builder, node: Node, depth: int) -> _Triangle | None:
    key, source = node.op.key, node.operands[0]
    if key == "ConstantOfShape":
        return _of_array(np.zeros(1) if (fill := node.attr("value")) is None else fill.numpy())
    if key in _ORDERS:
        return _of_comparison(build, node)
    if key in _ELEMENTWISE:
        return _combined(build, node, depth)
    if key not in (*RESHAPING, "Expand", "Slice", "Trilu") or (found := _triangle(build, source, depth)) is None:
        return None
    if key == "Trilu":
        return _cut(build, node, found)
    keeps_places = is_prefix(build, node) if key == "Slice" else _has_same_matrices(source, node.result)
    return found if found.offset is None or keeps_places else None


def _has_same_matrices(source: Value, result: Value) -> bool:
    pairs = list(zip((source.shape or ())[-2:], (result.shape or ())[-2:]))
    if result.producer and result.producer.op.key in RESHAPING:
        return len(pairs) == 2 and all(old is not None and old == new for old, new in pairs)
    return len(pairs) == 2 and all(shapes.is_unrepeated(old, new) for old, new in pairs)


def _combined(build: Builder, node: Node, depth: int) -> _Triangle | None:
    sides, offsets = [], set()
    for operand in node.operands:
        if (part := _triangle(build, operand, depth)) is None:
            return None
        if part.offset is not None:
            if not (_has_same_matrices(operand, node.result) and is_broadcast(operand, node.result)):
                return None
            offsets.add(part.offset)
        sides.append(part.sides)
    if len(offsets) > 1 or (node.op.key == "Max" and len(sides) != 2):
        return None
    with np.errstate(all="ignore"):
        return _Triangle(_ELEMENTWISE[node.op.key](*sides), next(iter(offsets), None))


def _of_comparison(build: Builder, node: Node) -> _Triangle | None:
    a, b = (broadcast_ramp(build, operand, node.result) for operand in node.operands)
    if a is None or b is None:
        return None
    sign, shift = _ORDERS[node.op.key]
    margin = a.plus(b.times(-1)).times(sign)
    margin = Ramp(margin.start + shift, margin.steps)
    if all(isinstance(number, int) and number >= 0 for number in (margin.start, *margin.steps)):
        return _Triangle(np.array([True, True]))
    if any(step != 0 for step in margin.steps[:-2]):
        return None
    if margin.steps[-2:] == (1, -1):
        return _Triangle(np.array([True, False]), margin.start)
    return _Triangle(np.array([False, True]), -margin.start - 1) if margin.steps[-2:] == (-1, 1) else None


def _cut(build: Builder, trilu: Node, source: _Triangle) -> _Triangle | None:
    diagonal = (0,) if (k := trilu.input(1)) is None else build.symbolic_data(k)
    if source.offset is not None or not diagonal or diagonal[0] is None:
        return None
    if trilu.attr("upper"):
        return _Triangle(np.array([0, source.sides[0]]), diagonal[0] - 1)
    return _Triangle(np.array([source.sides[0], 0]), diagonal[0])


def _of_array(array: Array) -> _Triangle | None:
    if not array.size:
        return None
    if np.all(array == (first := array.flat[0])):
        return _Triangle(np.array([first, first]))
    if array.ndim < 2:
        return None
    rows, columns = array.shape[-2:]
    sides = np.array([first, array.flat[columns - 1]])
    offset = int(np.count_nonzero(array.flat[:columns] == first)) - 1
    expected = np.where(np.tri(rows, columns, offset, dtype=bool), *sides)
    return _Triangle(sides, offset) if np.all(array == expected) else None
