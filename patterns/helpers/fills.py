"""Rebuilds a mask, or masked scores, with a fill that float16 can hold."""

from __future__ import annotations

import numpy as np

from onnxc.extend import Builder, DType, Node, Value, builds

from .masks import only_hides_keys
from .ramps import producer

_FILL = -8000.0
"""Two masks may add up, and must still leave room in float16."""
_HUGE = 2 * _FILL
_DEPTH = 12
_CARRIERS = {"Add": (0, 1), "Max": (0, 1), "Where": (1, 2), "Concat": (0, 1)} | dict.fromkeys(
    ("Expand", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze"), (0,)
)
"""The operands whose fills reach the result."""


@builds
def has_huge_fill(build: Builder, mask: Value, depth: int = _DEPTH) -> bool:
    if mask.dtype is not DType.f32:
        return False
    if build.is_stored(mask):
        return bool((build.data(mask) < _HUGE).any())
    node = producer(mask) if depth else None
    return node is not None and any(has_huge_fill(build, node.operands[i], depth - 1) for i in _slots(build, node))


@builds
def with_modest_fill(build: Builder, mask: Value, depth: int = _DEPTH) -> Value:
    if not has_huge_fill(build, mask, depth):
        return mask
    if build.is_stored(mask):
        array = build.data(mask)
        return build.constant(np.where(array < _HUGE, _FILL, array), DType.f32, replacing=mask)
    node = mask.producer
    assert node is not None
    operands = list(node.operands)
    for slot in _slots(build, node):
        operands[slot] = with_modest_fill(build, operands[slot], depth - 1)
    if node.op.key == "Max" and all(new is not old for new, old in zip(operands, node.operands)):
        return operands[0] if build.is_stored(node.operands[1]) and len(operands) == 2 else build.op("Max", *operands)
    return build.op(node.op.key, *operands, **{name: node.attr(name) for name in node.written_attrs})


def _slots(build: Builder, node: Node) -> list[int]:
    if node.op.key == "Mul":  # of a fill and of flags
        is_fill = any(map(build.is_stored, node.operands)) and only_hides_keys(build, node.result)
        return [slot for slot, operand in enumerate(node.operands) if is_fill and build.is_stored(operand)]
    return [slot for slot in _CARRIERS.get(node.op.key, ()) if slot < len(node.operands)]
