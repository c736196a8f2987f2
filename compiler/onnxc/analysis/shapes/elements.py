"""Arithmetic on the elements of small tensors that are computed from dims.

An element is an int, an Expr, or None if it is unknown. A truth value is 0 or 1, or an Expr that is one of them. A
float is followed only while it is exact: as a whole number, or as a Ratio.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

from onnxc.analysis.shapes.symbols import Symbols
from onnxc.ir import DType, Expr, Node
from onnxc.ir.dims import Size, ceil_div, differ

FOLLOWED_FLOATS = (DType.f32, DType.f64)
FOLLOWED = frozenset({DType.i64, DType.i32, DType.bool, *FOLLOWED_FLOATS})
"""The types that hold any realistic size."""
_EXACT_IN_FLOAT = 1 << 24
_FINEST_FRACTION = 256


@dataclass(frozen=True, slots=True)
class Ratio:
    """A float that is this quotient, once rounded. The rounding never moves it past a whole number."""

    top: Size
    bottom: int

    @property
    def is_exact(self) -> bool:
        return self.bottom.bit_count() == 1


Operation: TypeAlias = Callable[..., Any]
"""Takes the Symbols, and an element of each input."""


def exact(number: float) -> int | Ratio | None:
    """A float as an element, if products of it with sizes need no rounding."""
    if not abs(number) < _EXACT_IN_FLOAT or (number == 0 and math.copysign(1, number) < 0):
        return None
    top, bottom = number.as_integer_ratio()
    return top if bottom == 1 else Ratio(top, bottom) if max(bottom, abs(top) // 4) <= _FINEST_FRACTION else None


def operation_for(node: Node) -> Operation | None:
    """What the node does to each element, where that can be followed."""
    name, source, result = node.op.key, node.operands[0].dtype, node.result.dtype
    if name in ("Cast", "CastLike"):
        if result is DType.bool:
            return _on_sizes(lambda symbols, a: 1 - _equal(symbols, a, 0))
        if result in FOLLOWED_FLOATS:
            return _while_exact(lambda symbols, a: _within(a, _EXACT_IN_FLOAT), result)
        return lambda symbols, a: _within(_truncate(symbols, a), 1 << (31 if result is DType.i32 else 63))
    if name == "Where":
        return _where
    if source in FOLLOWED_FLOATS and name in _ON_RATIOS:
        return _while_exact(_ON_RATIOS[name], result)
    if name == "Mod" and node.attr("fmod"):
        return _on_sizes(lambda symbols, a, b: a - b * _divide(symbols, a, b))
    return _while_exact(_on_sizes(_ON_SIZES[name]), result) if name in _ON_SIZES else None


def reduction_for(node: Node) -> Operation:
    return _while_exact(REDUCTIONS[node.op.key], node.result.dtype)


def select(condition: Size, one: Size, other: Size) -> Size:
    return other + condition * (one - other)


def _while_exact(operation: Operation, dtype: DType | None) -> Operation:
    """Gives up on a result that float32 may have rounded. Float64 has room for any size and any factor followed."""

    def apply(symbols: Symbols, *args: Any) -> Any:
        found = operation(symbols, *args)
        top = found.top if isinstance(found, Ratio) else found
        return found if top is None or symbols.fits_float32(top) else None

    return apply if dtype is DType.f32 else operation


def _within(element: Any, limit: int) -> Any:
    return None if isinstance(element, int) and not -limit <= element < limit else element


def _on_sizes(operation: Operation) -> Operation:
    return lambda symbols, *args: operation(symbols, *args) if all(isinstance(a, int | Expr) for a in args) else None


def _on_ratios(operation: Callable[[Ratio, Ratio], Ratio | None]) -> Operation:
    def apply(symbols: Symbols, *args: Any) -> Any:
        a, b = (Ratio(arg, 1) if isinstance(arg, int | Expr) else arg for arg in args)
        if a is None or b is None or not (a.is_exact and b.is_exact) or (found := operation(a, b)) is None:
            return None
        if found.bottom > _FINEST_FRACTION**2:
            return None
        return found.top // found.bottom if found.top % found.bottom == 0 else found

    return apply


def _over(a: Ratio, b: Ratio) -> Ratio | None:
    return Ratio(a.top * b.bottom, a.bottom * b.top) if isinstance(b.top, int) and b.top > 0 else None


def _rounding(divide: Operation) -> Operation:
    return lambda symbols, a: divide(symbols, a.top, a.bottom) if isinstance(a, Ratio) else a


def _divide(symbols: Symbols, a: Size, b: Size) -> Size:
    """Integer division rounds toward zero."""
    if not symbols.is_nonnegative(b):
        if not symbols.is_nonnegative(-b):
            raise ArithmeticError
        a, b = -a, -b
    if symbols.is_nonnegative(a) or a % b == 0:
        return a // b
    return symbols.larger(a, 0) // b - symbols.larger(-a, 0) // b


def _equal(symbols: Symbols, a: Size, b: Size) -> Size:
    return 0 if differ(a, b) else 1 - symbols.is_positive(symbols.larger(a - b, b - a))


def _where(symbols: Symbols, condition: Any, one: Any, other: Any) -> Any:
    if isinstance(condition, int) or one == other:
        return one if condition else other
    return select(condition, one, other) if all(isinstance(x, int | Expr) for x in (condition, one, other)) else None


def _power(symbols: Symbols, base: Size, exponent: Size) -> Size | None:
    return math.prod([base] * exponent) if isinstance(exponent, int) and 0 <= exponent <= 4 else None


_truncate = _rounding(_divide)
_ON_RATIOS: dict[str, Operation] = {
    "Add": _on_ratios(lambda a, b: Ratio(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)),
    "Sub": _on_ratios(lambda a, b: Ratio(a.top * b.bottom - b.top * a.bottom, a.bottom * b.bottom)),
    "Mul": _on_ratios(lambda a, b: Ratio(a.top * b.top, a.bottom * b.bottom)),
    "Div": _on_ratios(_over),
    "Floor": _rounding(lambda symbols, a, b: a // b),
    "Ceil": _rounding(lambda symbols, a, b: ceil_div(a, b)),
}
_ON_SIZES: dict[str, Operation] = {
    "Abs": lambda symbols, a: symbols.larger(a, -a),
    "Add": lambda symbols, a, b: a + b,
    "And": lambda symbols, a, b: symbols.smaller(a, b),
    "Div": _divide,
    "Equal": _equal,
    "Greater": lambda symbols, a, b: symbols.is_positive(a - b),
    "GreaterOrEqual": lambda symbols, a, b: symbols.is_positive(a - b + 1),
    "Less": lambda symbols, a, b: symbols.is_positive(b - a),
    "LessOrEqual": lambda symbols, a, b: symbols.is_positive(b - a + 1),
    "Max": lambda symbols, *args: reduce(symbols.larger, args),
    "Min": lambda symbols, *args: reduce(symbols.smaller, args),
    "Mod": lambda symbols, a, b: a % b,
    "Mul": lambda symbols, a, b: a * b,
    "Neg": lambda symbols, a: -a,
    "Not": lambda symbols, a: 1 - a,
    "Or": lambda symbols, a, b: symbols.larger(a, b),
    "Pow": _power,
    "Relu": lambda symbols, a: symbols.larger(a, 0),
    "Sign": lambda symbols, a: symbols.is_positive(a) - symbols.is_positive(-a),
    "Sub": lambda symbols, a, b: a - b,
    "Sum": lambda symbols, *args: sum(args),
    "Xor": lambda symbols, a, b: 1 - _equal(symbols, a, b),
}
REDUCTIONS: dict[str, Operation] = {
    "ReduceMax": _on_sizes(_ON_SIZES["Max"]),
    "ReduceMin": _on_sizes(_ON_SIZES["Min"]),
    "ReduceProd": _on_sizes(lambda symbols, *args: math.prod(args)),
    "ReduceSum": _on_sizes(_ON_SIZES["Sum"]),
}
ELEMENTWISE = frozenset({"Cast", "CastLike", "Where", *_ON_RATIOS, *_ON_SIZES})
