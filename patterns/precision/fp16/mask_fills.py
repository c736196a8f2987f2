"""Finds the fills of a mask that float16 cannot hold, and rebuilds a mask with one that it can."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from onnxc.extend import Array, Builder, DType, Node, Value, builds

from ...simplify.fuse.mask_bounds import only_hides_keys
from ...simplify.reduce.index_grids import producer

_FILL = -8000.0
"""Two masks may add up, and must still leave room in float16."""
_HUGE = -2 * _FILL
_SWALLOWING = -1e8
"""No bias is this low, since float32 would lose the score that it is added to."""
_DEPTH = 12
_SELECTING = {"Where": (1, 2)} | dict.fromkeys(
    ("Expand", "Identity", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze"), (0,)
)
"""The operands whose elements reach the result."""
_COMBINING = ("Add", "Cast", "Concat", "Div", "Gather", "Max", "Min", "Mul", "Neg", "Pad", "Sub", "Sum")


class _Holds(Enum):
    MODEST = auto()
    FILL = auto()
    """One huge negative number throughout. That is an offset, until something selects it."""
    MASK = auto()
    """Modest numbers, and fills in their place."""
    ANYTHING = auto()


@builds
def may_be_huge(build: Builder, bias: Value) -> bool:
    """Whether it is made from a constant that float16 cannot hold, or from an input, in which users write fills."""
    return _holds(build, bias, _DEPTH) is not _Holds.MODEST


@builds
def has_huge_fill(build: Builder, bias: Value) -> bool:
    """Whether the graph shows that each of its huge numbers hides a key."""
    return _holds(build, bias, _DEPTH) is _Holds.MASK


@builds
def with_modest_fill(build: Builder, mask: Value, depth: int = _DEPTH) -> Value:
    if _holds(build, mask, depth) is _Holds.MODEST:
        return mask
    if build.is_stored(mask):
        array = build.data(mask)
        return build.constant(np.where(array < -_HUGE, _FILL, array), DType.f32, replacing=mask)
    node = mask.producer
    assert node is not None
    operands = list(node.operands)
    for slot in _slots(build, node):
        operands[slot] = with_modest_fill(build, operands[slot], depth - 1)
    if node.op.key == "Max" and all(new is not old for new, old in zip(operands, node.operands)):
        return operands[0] if build.is_stored(node.operands[1]) and len(operands) == 2 else build.op("Max", *operands)
    return build.op(node.op.key, *operands, **{name: node.attr(name) for name in node.written_attrs})


def _holds(build: Builder, value: Value, depth: int) -> _Holds:
    if value.dtype is not DType.f32:
        return _Holds.MODEST
    if build.is_stored(value):
        return _of_array(build.data(value))
    if value.producer is None:
        return _Holds.ANYTHING
    if (node := producer(value) if depth else None) is None:
        return _Holds.MODEST
    key = node.op.key
    if key == "ConstantOfShape":
        is_modest = (fill := node.attr("value")) is None or _of_array(fill.numpy()) is _Holds.MODEST
        return _Holds.MODEST if is_modest else _Holds.ANYTHING
    if key not in _SELECTING and key not in _COMBINING:
        return _Holds.MODEST
    slots = _slots(build, node)
    operands = [node.operands[slot] for slot in slots] if key == "Mul" and slots else node.operands
    found = [_holds(build, operand, depth - 1) for operand in operands]
    huge = [holds for holds in found if holds is not _Holds.MODEST]
    if not huge:
        return _Holds.MODEST
    if _Holds.ANYTHING in huge or len(huge) > len(slots) or (key == "Add" and _Holds.FILL in huge):
        return _Holds.ANYTHING
    is_throughout = huge == [_Holds.FILL] * len(slots) and key not in ("Mul", "Trilu")
    return _Holds.FILL if is_throughout else _Holds.MASK


def _of_array(array: Array) -> _Holds:
    huge = array[np.abs(array) > _HUGE]
    if not huge.size:
        return _Holds.MODEST
    if huge.size == array.size and huge.min() == huge.max() < 0:
        return _Holds.FILL
    return _Holds.MASK if huge.max() <= _SWALLOWING else _Holds.ANYTHING


def _slots(build: Builder, node: Node) -> list[int]:
    """The operands whose fills reach the result."""
    key, slots = node.op.key, range(len(node.operands))
    if key == "Mul":  # of a fill and of flags
        stored = [slot for slot in slots if build.is_stored(node.operands[slot])]
        return stored if stored and only_hides_keys(build, node.result) else []
    return list(slots) if key in ("Add", "Concat", "Max") else list(_SELECTING.get(key, ()))
