"""Ops that pick elements by position or by value."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.site import Results, Site, from_front, replaced, rule
from onnxc.analysis.shapes.symbols import Symbols
from onnxc.ir import Dim, DType, Expr
from onnxc.ir.dims import Size, ceil_div

_TO_THE_END = (1 << 31) - 1
"""Exporters write the largest int32 or int64 for an open end."""


@rule
def gather(site: Site) -> Results:
    """The first input, with `axis` replaced by the shape of the second."""
    return replaced(site.shape(0), site.attr("axis", 0), *site.shape(1))


@rule
def quantized_gather(site: Site) -> Results:
    *leading, last = site.shape(0)
    if site.dtype(0) is DType.u8:  # each byte holds several elements
        last *= 8 // site.attr("bits")
    return replaced((*leading, last), site.attr("gather_axis"), *site.shape(1))


@rule
def gather_nd(site: Site) -> Results:
    data, indices = site.shape(0), site.shape(1)
    if not isinstance(depth := indices[-1], int):
        raise UnknownError
    if (used := site.attr("batch_dims", 0) + depth) > len(data):
        raise MismatchError(f"the indices address {used} axes, but the data has {len(data)}")
    return indices[:-1] + data[used:]


@rule
def slice_(site: Site) -> Results:
    shape = site.shape(0)
    try:
        starts, ends = site.sizes("starts") or [], site.sizes("ends") or []
        axes, steps = site.ints("axes") or range(len(starts)), site.sizes("steps") or [1] * len(starts)
    except UnknownError:
        return (None,) * len(shape)
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise MismatchError("starts, ends, axes and steps differ in length")
    dims: list[Dim] = list(shape)
    for axis, start, end, step in zip(axes, starts, ends, steps):
        axis = from_front(axis, len(shape))
        if step == 0:
            raise MismatchError("a step is 0")
        known = start is not None and end is not None and step is not None
        dims[axis] = _slice_length(site.state.symbols, shape[axis], start, end, step) if known else None
    return tuple(dims)


def _slice_length(symbols: Symbols, size: Size, start: Any, end: Any, step: Any) -> Dim:
    backward = not symbols.is_nonnegative(step)
    if backward and (isinstance(step, Expr) or (isinstance(end, int) and end >= _TO_THE_END)):
        return None  # going backward to the largest integer, onnxruntime takes all and the standard nothing
    if isinstance(size, int) and all(isinstance(number, int) for number in (start, end, step)):
        return len(range(*slice(max(start, -size), end, step).indices(size)))
    first, last = _position(symbols, size, start), _position(symbols, size, end)
    if backward:
        first, last, step = last + 1, symbols.larger(first, 0) + 1, -step
    span = reduce(symbols.smaller, (last - first, size - first, last, size))
    return ceil_div(symbols.larger(span, 0), step)


def _position(symbols: Symbols, size: Size, index: Size) -> Size:
    """An index as counted from the front. It may lie outside the axis."""
    if isinstance(index, int) and isinstance(size, Expr) and abs(index) >= _TO_THE_END:
        return size if index > 0 else -1
    return index + size * symbols.is_positive(-index)


@rule
def top_k(site: Site) -> Results:
    (count,) = site.sizes("K" if site.has(1) else "k") or [None]
    return replaced(site.shape(0), site.attr("axis", -1), count)


@rule
def one_hot(site: Site) -> Results:
    shape, depth = site.shape(0), site.scalar(1)
    axis = from_front(site.attr("axis", -1), len(shape) + 1)
    return (*shape[:axis], int(depth) if isinstance(depth, float) else depth, *shape[axis:])


@rule
def non_zero(site: Site) -> Results:
    # For a scalar, onnxruntime gives one row and the standard none.
    return len(site.shape_if_known(0) or ()) or None, None


@rule
def compress(site: Site) -> Results:
    axis = site.attr("axis")
    return (None,) if axis is None else replaced(site.shape(0), axis, None)


@rule
def unique(site: Site) -> Results:
    axis, shape = site.attr("axis"), site.shape_if_known(0)
    count = site.state.symbols.fresh(site.node.result, from_front(axis, len(shape)) if axis and shape else 0)
    if shape is None:
        return [(count,) if axis is None else None, (count,), (None,), (count,)]
    if axis is None:
        return [(count,), (count,), (math.prod(shape),), (count,)]
    return [replaced(shape, axis, count), (count,), (shape[axis],), (count,)]
