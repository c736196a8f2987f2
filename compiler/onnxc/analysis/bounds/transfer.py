"""The bounds of a node's first result from those of its operands. A dialect's `[bounds]` names each op's function."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

from onnxc.analysis.bounds import arithmetic
from onnxc.analysis.bounds.arithmetic import at_corners, increasing, split_at_zero
from onnxc.analysis.bounds.intervals import ANYTHING, FINITE, LARGEST, ZERO, Bounds, of_array
from onnxc.ir import AttrKind, Dim, Node, Tensor, Value

MOST_ELEMENTS = 1 << 48
"""No memory holds a larger tensor."""
_LARGEST_EXPONENT = 11
"""Float16 holds the exponential of this, and the other floats that of 88."""


@dataclass(frozen=True, slots=True)
class Operands:
    """A node, with the bounds of what it reads."""

    node: Node
    of: Callable[[Value], Bounds]

    def __getitem__(self, slot: int) -> Bounds:
        return self.of(self.node.operands[slot])

    def param(self, name: str, default: Bounds) -> Bounds:
        """Of an input or an attribute, whichever the op's version makes it."""
        given = self.node.param(name)
        if given is None:
            return default
        return self.of(given) if isinstance(given, Value) else Bounds.between(given, given)

    @property
    def data(self) -> list[Bounds]:
        """Of the inputs that the schema gives the result's type."""
        op = self.node.op
        typed = ((op.input_param(slot), value) for slot, value in enumerate(self.node.inputs))
        return [
            self.of(value) for param, value in typed if value and param and param.type_var == op.outputs[0].type_var
        ]

    @property
    def is_integer(self) -> bool:
        return (dtype := self.node.result.dtype) is not None and dtype.is_int

    def are_finite(self, *, but: str = "") -> bool:
        """Whether all float inputs and attributes are."""
        node = self.node
        numbers = [attribute.value for attribute in node.attrs.values() if attribute.kind is AttrKind.FLOAT]
        excepted = node.param(but) if but else None
        values = (value for value in node.operands if value is not excepted)
        return all(map(math.isfinite, numbers)) and all(self.of(value).is_finite for value in values)


Transfer: TypeAlias = Callable[[Operands], Bounds]


def of_size(dim: Dim) -> Bounds:
    if isinstance(dim, int):
        return Bounds.between(dim, dim)
    return Bounds.between(0, MOST_ELEMENTS if dim is None else max(min(dim.high, MOST_ELEMENTS), 0))


def _most_elements(value: Value) -> float:
    return MOST_ELEMENTS if value.shape is None else min(math.prod(of_size(d).high for d in value.shape), MOST_ELEMENTS)


def _longest_axis(value: Value) -> float:
    return MOST_ELEMENTS if value.shape is None else max((of_size(dim).high for dim in value.shape), default=1)


def _folded(function: Callable[[Bounds, Bounds], Bounds]) -> Transfer:
    return lambda x: reduce(function, x.data)


def _monotonic(function: Callable[..., float]) -> Transfer:
    return lambda x: at_corners(function, *map(split_at_zero, x.data))


def _whole(function: Callable[[float], int]) -> Transfer:
    return _monotonic(lambda number: function(number) if math.isfinite(number) else number)


def _copy(x: Operands) -> Bounds:
    return reduce(operator.or_, x.data)


def _select(x: Operands) -> Bounds:
    """`Where(IsNaN(y), a, y)` has no NaN of y's."""
    condition, _, otherwise = x.node.operands
    test = condition.producer
    is_cleared = test is not None and "detects_nan" in test.op.traits and test.operands[0] is otherwise
    return (x[1] & _passing(x, test)) | (replace(x[2], may_be_nan=False) if is_cleared else x[2])


def _passing(x: Operands, test: Node | None) -> Bounds:
    """What is left of `y` in `Where(y > limit, y, ..)` and its like."""
    taken = x.node.operands[1]
    if test is None or test.op.traits.isdisjoint({"tests_above", "tests_below"}) or taken not in test.operands:
        return ANYTHING
    is_first = taken is test.operands[0]
    limit = x.of(test.operands[is_first])
    is_above = ("tests_above" in test.op.traits) == is_first
    return Bounds.between(limit.low, math.inf) if is_above else Bounds.between(-math.inf, limit.high)


def _scatter(x: Operands) -> Bounds:
    return _copy(x) if x.node.attr("reduction", "none") in ("none", "max", "min") else _finite(x)


def _fill(x: Operands) -> Bounds:
    fill = x.node.attr("value")
    return of_array(fill.numpy()) if isinstance(fill, Tensor) else ZERO


def _multiply(x: Operands) -> Bounds:
    a, b = x.node.operands
    return at_corners(lambda n: n * n, split_at_zero(x[0])) if a is b else arithmetic.multiply(x[0], x[1])


def _divide(x: Operands) -> Bounds:
    return (arithmetic.divide_integers if x.is_integer else arithmetic.divide)(x[0], x[1])


def _remainder(x: Operands) -> Bounds:
    if not x.is_integer and (x[1].may_be(0) or not x.are_finite()):
        return ANYTHING
    signed, most = x[0] if x.node.attr("fmod") else x[1], max(x[1].magnitude - x.is_integer, 0)
    return Bounds.between(-most if signed.low < 0 else 0, most if signed.high > 0 else 0)


def _power(x: Operands) -> Bounds:
    return arithmetic.power(x[0], x[1].low) if x[1].is_finite and x[1].low == x[1].high else ANYTHING


def _exp(x: Operands) -> Bounds:
    """Here ordinary data overflows, and models count on that."""
    most = _LARGEST_EXPONENT if (dtype := x.node.result.dtype) is None or dtype.bits <= 16 else 88
    return increasing(lambda n: math.exp(n) if n <= most else math.inf, x[0])


def _log(x: Operands) -> Bounds:
    return ANYTHING if x[0].low < 0 else increasing(lambda n: math.log(n) if n else -math.inf, x[0])


def _clip(x: Operands) -> Bounds:
    low, high = x.param("min", Bounds.between(-math.inf, -math.inf)), x.param("max", Bounds.between(math.inf, math.inf))
    return at_corners(min, at_corners(max, x[0], low), high)


def _reduced_count(x: Operands) -> float:
    """The most elements that meet in one result."""
    source, result = x.node.operands[0], x.node.result
    if source.shape is not None and result.shape is not None and len(source.shape) == len(result.shape):
        return min(math.prod(of_size(a).high for a, b in zip(source.shape, result.shape) if b == 1), MOST_ELEMENTS)
    return _most_elements(source)


def _may_reduce_nothing(x: Operands) -> bool:
    source, result = x.node.operands[0].shape, x.node.result.shape
    if source is None or result is None:
        return True
    free = [dim for dim in source if not (isinstance(dim, int) and dim)]
    return None in free or any(free.count(dim) > result.count(dim) for dim in free)


def _average(x: Operands) -> Bounds:
    """The mean of nothing is 0 in onnxruntime, and undefined in the standard. A pool may count zeros of padding."""
    return Bounds.between(min(x[0].low, 0), max(x[0].high, 0)) if x[0].is_finite else ANYTHING


def _extremum(x: Operands) -> Bounds:
    """That of nothing is an infinity, or the end of an integer type."""
    return x[0] | Bounds(((-math.inf, -math.inf), (math.inf, math.inf))) if _may_reduce_nothing(x) else x[0]


def _finite(x: Operands) -> Bounds:
    return FINITE if x.are_finite() else ANYTHING


def _not_negative(x: Operands) -> Bounds:
    return Bounds.between(0, LARGEST) if x.are_finite() else ANYTHING


def _contract(x: Operands) -> Bounds:
    if not x.are_finite():
        return ANYTHING
    return arithmetic.total(arithmetic.multiply(x[0], x[1]), _longest_axis(x.node.operands[0]))


def _normalize(x: Operands) -> Bounds:
    has_epsilon = x.node.attr("epsilon", 0) > 0 and x.param("input_var", x.param("var", ZERO)).low >= 0
    return _finite(x) if has_epsilon else ANYTHING


def _attend(x: Operands) -> Bounds:
    """A query that sees no key gives zeros."""
    mask = x.param("attn_mask", ZERO)
    return FINITE if x.are_finite(but="attn_mask") and mask.is_within(-math.inf, LARGEST) else ANYTHING


def _range(x: Operands) -> Bounds:
    start, limit, step = x[0], x[1], x[2]
    if not x.are_finite():
        return ANYTHING
    low = start.low if step.low > 0 else min(start.low, limit.low)
    return Bounds.between(low, start.high if step.high < 0 else max(start.high, limit.high - x.is_integer))


def _sizes(x: Operands) -> Bounds:
    return Bounds.between(0, max(_most_elements(source := x.node.operands[0]), _longest_axis(source)))


def _position(x: Operands) -> Bounds:
    return Bounds.between(0, max(*map(_longest_axis, x.node.operands), 1) - 1)


def _within(low: float, high: float) -> Transfer:
    """For an op that takes finite numbers into a fixed interval."""
    return lambda x: Bounds.between(low, high, may_be_nan=not x.are_finite())


TRANSFERS: dict[str, Transfer] = {
    "copy": _copy,
    "copy_or_zero": lambda x: _copy(x) | ZERO,
    "pad": lambda x: x[0] | x.param("constant_value", x.param("value", ZERO)),
    "select": _select,
    "scatter": _scatter,
    "fill": _fill,
    "convert": lambda x: x[0],
    "add": _folded(arithmetic.add),
    "subtract": _monotonic(operator.sub),
    "multiply": _multiply,
    "divide": _divide,
    "remainder": _remainder,
    "negate": _monotonic(operator.neg),
    "abs": _monotonic(abs),
    "relu": _monotonic(lambda number: max(number, 0)),
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "round": _whole(round),
    "max": _folded(lambda a, b: at_corners(max, a, b)),
    "min": _folded(lambda a, b: at_corners(min, a, b)),
    "clip": _clip,
    "power": _power,
    "sqrt": lambda x: arithmetic.power(x[0], 0.5),
    "reciprocal": lambda x: arithmetic.power(x[0], -1),
    "exp": _exp,
    "log": _log,
    "sum": lambda x: arithmetic.total(x[0], _reduced_count(x)),
    "running_sum": lambda x: arithmetic.total(x[0], _longest_axis(x.node.operands[0])),
    "average": _average,
    "extremum": _extremum,
    "contract": _contract,
    "normalize": _normalize,
    "attend": _attend,
    "finite": _finite,
    "not_negative": _not_negative,
    "zero_to_one": _within(0, 1),
    "minus_one_to_one": _within(-1, 1),
    "range": _range,
    "sizes": _sizes,
    "position": _position,
}
