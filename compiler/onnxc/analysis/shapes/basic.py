"""Elementwise ops, reductions, and ops that make tensors from nothing or from shapes."""

from __future__ import annotations

import math

import numpy as np

from onnxc.analysis.fold.constants import literal_of, static_shape
from onnxc.analysis.shapes.contents import MOST_ELEMENTS
from onnxc.analysis.shapes.elements import Ratio, exact
from onnxc.analysis.shapes.errors import UnknownError
from onnxc.analysis.shapes.lattice import Known
from onnxc.analysis.shapes.site import Results, Site, broadcast_shapes, from_front, replaced, rule
from onnxc.ir import Dim, DType, Expr, Tensor, TensorType
from onnxc.ir.dims import ceil_div


@rule
def same(site: Site) -> Results:
    """The shape of the first input."""
    return site.shape(0)


@rule
def identity(site: Site) -> Results:
    """The first input's type, whatever kind it is."""
    value = site.value(0)
    return value.type if isinstance(value.type, TensorType) else site.state.contents.known(value)


@rule
def broadcast(site: Site) -> Results:
    """All inputs, broadcast together as in NumPy."""
    shape = site.shape(0)
    if "broadcast" in site.node.op.attrs:  # before opset 7, only the second operand could stretch
        return shape
    for index in range(1, len(site.node.inputs)):
        if site.node.inputs[index] is not None:
            shape = broadcast_shapes(shape, site.shape(index))
    return shape


@rule
def constant(site: Site) -> Results:
    if (literal := literal_of(site.node)) is None:
        raise UnknownError
    # In a function, the tensor may be the caller's, where the node itself cannot show it.
    is_bound = site.node.result.producer is not site.node
    if isinstance(literal, Tensor) and literal.size <= MOST_ELEMENTS and (is_bound or literal.dtype is DType.i64):
        return Known(literal.type, literal.numpy() if literal.dtype else None)
    return literal.type


@rule
def shape_(site: Site) -> Results:
    if (dims := site.shape_if_known(0)) is None:
        return (None,)
    dims = dims[site.attr("start", 0) : site.attr("end")]
    return Known(TensorType(DType.i64, (len(dims),)), np.array(dims, object))


@rule
def size(site: Site) -> Results:
    dims = site.shape_if_known(0)
    return Known(TensorType(DType.i64, ()), None if dims is None else np.array(math.prod(dims), object))


@rule
def range_(site: Site) -> Results:
    given = [site.scalar(index) for index in range(3)]
    if all(isinstance(number, float) for number in given):
        return (_float_steps(site, *given),)
    start, limit, delta = (exact(number) if isinstance(number, float) else number for number in given)
    if not (isinstance(start, int | Expr) and isinstance(limit, int | Expr | Ratio) and delta):
        return (None,)
    end, step = (number if isinstance(number, Ratio) else Ratio(number, 1) for number in (limit, delta))
    if not (end.is_exact and step.is_exact):
        return (None,)
    steps = ceil_div((end.top - start * end.bottom) * step.bottom, end.bottom * step.top)
    return (site.state.symbols.larger(steps, 0),)


def _float_steps(site: Site, start: float, limit: float, delta: float) -> Dim:
    """Runtimes divide in different precisions, so the count is known only where that makes no difference."""
    kind = np.float64 if site.dtype(0) is DType.f64 else np.float32
    with np.errstate(all="ignore"):
        span = kind(limit) - kind(start)
        quotients = (float(span / kind(delta)), float(span) / delta, (limit - start) / delta)
    counts = {max(math.ceil(quotient), 0) for quotient in quotients}
    return counts.pop() if len(counts) == 1 else None


@rule
def reduce(site: Site) -> Results:
    """The first input, reduced over `axes` and with `keepdims`."""
    axes, keep = site.sizes("axes") if _has_axis_count(site) else [None], site.attr("keepdims", 1)
    if not axes:
        if site.attr("noop_with_empty_axes"):
            return site.shape(0)
        return (1,) * len(site.shape(0)) if keep else ()
    if not (shape := site.shape(0)):
        return ()  # onnxruntime reduces a scalar over any axis
    chosen = {from_front(axis, len(shape)) for axis in axes if isinstance(axis, int)}
    if all(isinstance(axis, int) for axis in axes):
        return tuple(1 if axis in chosen else dim for axis, dim in enumerate(shape) if keep or axis not in chosen)
    if keep:
        return tuple(1 if dim == 1 or axis in chosen else None for axis, dim in enumerate(shape))
    # Axes may repeat, so only a single one tells the rank.
    return (None,) * (len(shape) - 1) if len(axes) == 1 and _has_axis_count(site) else None


def _has_axis_count(site: Site) -> bool:
    return not site.has(1) or static_shape(site.value(1)) is not None


@rule
def reduce_axis(site: Site) -> Results:
    """The first input, reduced over `axis` and with `keepdims`."""
    shape = site.shape(0)
    return shape and replaced(shape, site.attr("axis", 0), *[1] * bool(site.attr("keepdims", 1)))
