"""Finds the nodes that still run once a dim has changed, but whose result may have been sized by the old one.

Each function gives its reason, or None.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from onnxc.ir import Node, Value
from onnxc.passes.interface.dims.refit import Refit

_REPEATING = ("Expand", "Resize", "Tile", "Upsample")
_LARGEST_PLAIN_WINDOW = 3


def stretches(refit: Refit, node: Node, olds: Collection[int]) -> str | None:
    """Finds a tensor that is repeated to the old size, as when a decoder repeats one vector for each step."""
    if node.op.key in _REPEATING:
        sources = [value for value in node.operands[:1] if not refit.is_literal(value)]
    elif "pointwise" in node.op.traits:
        sources = [value for value in node.operands if not refit.is_literal(value)]
    else:
        return None
    result = node.result
    if not sources or not any(user in refit.axes or user is refit.graph.sink for user in result.users()):
        return None
    for axis, (size, now) in enumerate(zip(refit.shape_before(result)[::-1], (result.shape or ())[::-1]), 1):
        if size != now or size not in olds:
            continue
        holders = [v for v in node.operands if len(shape := refit.shape_before(v)) >= axis and shape[-axis] == size]
        is_weight = node.op.key not in _REPEATING and not all(_is_regular(refit, value, -axis) for value in holders)
        if set(holders).isdisjoint(sources) and not is_weight:
            return f"stretches '{sources[0].name}' to {size}, which may be the old size"
    return None


def adapts(refit: Refit, node: Node) -> str | None:
    """An adaptive pool is exported with the window that gives its few results."""
    if "slides_window" not in node.op.traits or len(node.operands) > 1 or any(node.attr("pads") or ()):
        return None
    x, counts = node.operands[0], refit.shape_before(node.result)[2:]
    for old, new, window, count in zip(
        refit.shape_before(x)[2:], (x.shape or ())[2:], node.attr("kernel_shape"), counts
    ):
        if old != new and isinstance(count, int) and window > max(count, _LARGEST_PLAIN_WINDOW):
            return f"makes {count} of {old}, and may mean that number or its window of {window}"
    return None


def _is_regular(refit: Refit, value: Value, axis: int) -> bool:
    """Whether it is uniform along the axis, or counts along it, as no weight does."""
    if (data := refit.inference.constants.of(value)) is None or data.dtype.kind not in "biuf":
        return False
    with np.errstate(all="ignore"):  # a mask may hold infinities
        steps = np.diff(data.astype(np.float64), axis=axis)
    return bool(np.allclose(steps, steps.flat[:1], equal_nan=True))
