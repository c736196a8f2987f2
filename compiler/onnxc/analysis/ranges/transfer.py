"""The span of a node's results from those of its operands. A dialect's `range_*` traits choose the function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeAlias

from onnxc.analysis.dataflow import CASTS, holds_floats
from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.ranges.growth import sums_over_free_dim
from onnxc.analysis.ranges.spans import ORDINARY, ZERO, Span, factor, join, span_of, up_to
from onnxc.ir import Node, Tensor, Value

COUNT = Span(1.0, 2.0**22, cause="whole numbers, such as positions or sizes")
_EXPONENTIAL = Span(1e-30, 1e30)
_UNKNOWN_TERMS = 2**16
TOTAL = Span(ORDINARY.small, ORDINARY.large * _UNKNOWN_TERMS)
_MOST_STEPS = 4
"""How far to look along the graph for a square or a root."""

Transfer: TypeAlias = Callable[[Node, Sequence[Span], Constants], Span]


def transfer(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    """`spans` has an entry for each float operand."""
    if node.op.key == "ConstantOfShape":
        fill = node.attr("value")
        return span_of(fill.numpy()).because(f"the fill of {node.label}") if isinstance(fill, Tensor) else ZERO
    if not (spans and node.op.known):
        return ORDINARY
    for trait, (function, noun) in _TRANSFERS.items():
        if trait in node.op.traits:
            span = function(node, spans, constants)
            if span.is_ordinary:
                return replace(ORDINARY, scale=span.scale)
            return span.because(span.cause or join(spans).cause or f"{noun} at {node.label}")
    return join(spans)


def from_integers(source: Value, peak: float | None) -> Span:
    """`peak` is the largest magnitude, if the integers come from an input; it is infinite if nothing limits that."""
    if source.dtype is None or source.dtype.bits <= 8:
        return ORDINARY
    if peak == math.inf:
        return replace(COUNT, is_unbounded=True, cause="whole numbers from an input, whose range is not known")
    if peak is not None:
        return up_to(peak).because(f"whole numbers up to {peak:g}")
    data = source.data if source.tensor is None or source.is_input else source.tensor.numpy()
    return COUNT if data is None else span_of(data).because(COUNT.cause)


def _is_stored(value: Value) -> bool:
    return value.tensor is not None or (value.producer is not None and value.producer.op.key == "Constant")


def _origin(value: Value) -> Value:
    """What a value is a rearranged or rescaled copy of."""
    for _ in range(_MOST_STEPS):
        node = value.producer
        if node is None or not ({"copies_elements", "range_multiplies"} & node.op.traits or node.op.key in CASTS):
            break
        varying = [v for v in node.operands if not _is_stored(v) and v.dtype is node.operands[0].dtype]
        if len(varying) != 1 or varying[0].dtype is not value.dtype:
            break
        value = varying[0]
    return value


def _is_square(node: Node) -> bool:
    return len(node.operands) > 1 and _origin(node.operands[0]) is _origin(node.operands[1])


def _number(parameter: object, constants: Constants) -> float | None:
    if isinstance(parameter, Value):
        is_scalar = parameter.shape is not None and all(dim == 1 for dim in parameter.shape)
        data = constants.of(parameter) if is_scalar else None
        return None if data is None else float(data.reshape(()))
    return parameter if isinstance(parameter, float) else None


def _product(one: Span, other: Span) -> Span:
    """Activations are trained to stay ordinary, so neither another one nor a modest constant counts as a factor."""
    if one.is_fixed and other.is_fixed:
        return one.times(other)
    if not (one.is_fixed or other.is_fixed) and one.is_inverse != other.is_inverse:
        return replace(ORDINARY, scale=one.scale * other.scale)
    for span, by in ((one, other), (other, one)):
        if by.is_ordinary and not span.is_fixed:
            return replace(span, scale=span.scale * by.scale)
        if span.is_ordinary and span.scale == 1 and by.is_fixed and 2**-7 <= by.large <= 2**6:
            return span
    return one.times(other)


def _multiply(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    return reduce(Span.times if _is_square(node) else _product, spans)


def _divide(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    top, bottom = spans[0], spans[-1]
    if top.is_fixed or bottom.is_fixed:
        return _product(top, bottom.power(-1))
    return replace(top if bottom.is_ordinary else ORDINARY, scale=top.scale / (bottom.scale or 1.0))


def _add(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    """A tiny term is lost harmlessly in an ordinary one, unless it is a constant: that is an epsilon."""
    floors = [span.small for span in spans if span.is_fixed]
    if varying := [span.small for span in spans if not span.is_fixed]:
        floors.append(max(varying))
    return replace(join(spans), small=min(floors))


def _clamp(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    """A bound that is far out of the way, as exporters write for "none", adds nothing."""
    if node.op.has_param("min"):
        low, high = (_number(node.param(name), constants) for name in ("min", "max"))
        data = spans[:1]
    else:
        numbers = [_number(value, constants) for value in node.operands]
        data = [span for span, number in zip(spans, numbers) if number is None] or spans
        bounds = [number for number in numbers if number is not None]
        low, high = (max(bounds, default=None), None) if node.op.key == "Max" else (None, min(bounds, default=None))
    span = join([*data, factor(max(low or 0.0, 0.0)), factor(max(-(high or 0.0), 0.0))])
    if low is None or high is None or (limit := max(abs(low), abs(high))) >= span.large:
        return span
    return replace(span, large=limit, scale=min(span.scale, limit), is_inverse=False, is_unbounded=False)


def _raise(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    exponent = _number(node.input(1), constants)
    return _EXPONENTIAL if exponent is None else spans[0].power(exponent)


def _explode(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    if spans[0].is_fixed and node.op.key == "Exp":
        peak = math.exp(min(spans[0].large, 100))
        return Span(1 / peak, peak, is_fixed=True)
    return _EXPONENTIAL


def _sum(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    terms = _terms(node, constants)
    is_unbounded = spans[0].is_unbounded or terms is None
    return replace(spans[0], large=spans[0].large * (terms or _UNKNOWN_TERMS), is_unbounded=is_unbounded)


def _terms(node: Node, constants: Constants) -> int | None:
    """How many elements a reduction or a running sum adds up, if that is fixed."""
    shape, axes = node.operands[0].shape, node.param("axes" if node.op.has_param("axes") else "axis")
    if isinstance(axes, Value):
        data = constants.of(axes)
        shape, axes = (None, None) if data is None else (shape, data.reshape(-1).tolist())
    if not shape:
        return None
    dims = [shape[axis % len(shape)] for axis in axes] if isinstance(axes, list) and axes else shape
    return math.prod(sizes) if len(sizes := [dim for dim in dims if isinstance(dim, int)]) == len(dims) else None


def _scatter(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    """With a reduction, any number of the updates may meet in one element."""
    span, shape = join(spans), node.operands[-1].shape
    if node.attr("reduction", "none") not in ("add", "mul"):
        return span
    is_free = not shape or not all(isinstance(dim, int) for dim in shape)
    return replace(join([span, TOTAL]), is_unbounded=True) if is_free else span


def _contract(node: Node, spans: Sequence[Span], constants: Constants) -> Span:
    """Weights are trained to give ordinary results. Not so where the op is a step in a statistic."""
    scale = reduce(_product, spans[:2]).scale
    scale = max([1.0 if 2**-10 <= scale <= 2**10 else scale, *(bias.scale for bias in spans[2:])])
    risky = [span for span in spans[:2] if not (span.is_safe or span.is_fixed)]
    if unbounded := [span for span in spans if span.is_unbounded]:
        return replace(join(unbounded), scale=scale, is_inverse=False)
    if sums_over_free_dim(node, has_weights=any(span.is_fixed for span in spans[:2])):
        return replace(TOTAL, scale=scale, is_unbounded=True, cause=f"the sum over a free dim at {node.label}")
    if _is_square(node) and not spans[0].is_fixed:
        return replace(spans[0].power(2), scale=scale)
    if risky and _is_shrunk(node.result):
        return replace(join(risky), scale=scale, is_inverse=False)
    return replace(ORDINARY, scale=scale)


def _is_shrunk(value: Value) -> bool:
    """Whether a root is taken of it, or it is part of a ratio, before much else happens to it."""
    values = [value]
    for _ in range(_MOST_STEPS):
        users = [user for each in values for user in each.users()]
        for user in users:
            is_ratio = "range_divides" in user.op.traits and not _is_stored(user.operands[-1])
            if is_ratio or {"range_roots", "range_inverts"} & user.op.traits:
                return True
        passing = (user for user in users if {"copies_elements", "range_adds", "range_clamps"} & user.op.traits)
        values = list(dict.fromkeys(result for user in passing for result in user.results if holds_floats(result)))
    return False


_TRANSFERS: dict[str, tuple[Transfer, str]] = {
    "range_settles": (lambda *_: ORDINARY, ""),
    "range_adds": (_add, "the sum"),
    "range_clamps": (_clamp, "the bound"),
    "range_multiplies": (_multiply, "the product"),
    "range_divides": (_divide, "the quotient"),
    "range_inverts": (lambda node, spans, _: spans[0].power(-1), "the reciprocal"),
    "range_raises": (_raise, "the power"),
    "range_roots": (lambda node, spans, _: spans[0].power(0.5), "the root"),
    "range_sums": (_sum, "the long sum"),
    "range_scatters": (_scatter, "the scattered sum"),
    "range_sums_squares": (lambda node, spans, known: _sum(node, [spans[0].power(2)], known), "the squares"),
    "range_measures": (lambda node, spans, known: _sum(node, [spans[0].power(2)], known).power(0.5), "the norm"),
    "range_explodes": (_explode, "the exponential growth"),
    "range_counts": (lambda *_: COUNT, ""),
    "heavy": (_contract, "the sum of products"),
}
