"""Interval arithmetic. Results are exact numbers, which the caller rounds to their type."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable

from onnxc.analysis.bounds.intervals import ANYTHING, LARGEST, Bounds, Interval


def at_corners(function: Callable[..., float], *operands: Bounds) -> Bounds:
    """For a function that is monotonic in each operand on each of its intervals."""
    found, may_be_nan = [], any(operand.may_be_nan for operand in operands)
    for box in itertools.product(*(operand.intervals for operand in operands)):
        corners = [_saturated(function, corner) for corner in itertools.product(*box)]
        if any(math.isnan(corner) for corner in corners):
            return ANYTHING
        found.append((min(corners), max(corners)))
    return Bounds.covering(found, may_be_nan=may_be_nan)


def _saturated(function: Callable[..., float], numbers: tuple[float, ...]) -> float:
    result = function(*numbers)
    return max(-LARGEST, min(result, LARGEST)) if all(map(math.isfinite, numbers)) else result


def increasing(function: Callable[[float], float], x: Bounds) -> Bounds:
    """For a function that may take a finite number to an infinity."""
    return Bounds.covering(((function(low), function(high)) for low, high in x.intervals), may_be_nan=x.may_be_nan)


def split_at_zero(x: Bounds) -> Bounds:
    """The same numbers in intervals that do not cross 0, for a function that turns there."""
    parts: list[Interval] = []
    for low, high in x.intervals:
        parts += [(low, 0), (0, high)] if low < 0 < high else [(low, high)]
    return Bounds(tuple(parts), x.may_be_nan)


def add(a: Bounds, b: Bounds) -> Bounds:
    return at_corners(operator.add, a, b)


def multiply(a: Bounds, b: Bounds) -> Bounds:
    # The split makes 0 a corner, so that its product with an infinity is seen.
    return at_corners(operator.mul, split_at_zero(a), split_at_zero(b))


def power(x: Bounds, exponent: float) -> Bounds:
    if (exponent < 0 and x.may_be(0)) or (exponent % 1 and x.low < 0):
        return ANYTHING

    def raised(base: float) -> float:
        try:
            return math.pow(base, exponent)
        except OverflowError:
            return math.copysign(LARGEST, base if exponent % 2 == 1 else 1)

    return at_corners(raised, split_at_zero(x))


def divide(a: Bounds, b: Bounds) -> Bounds:
    return ANYTHING if b.may_be(0) else at_corners(operator.truediv, a, b)


def divide_integers(a: Bounds, b: Bounds) -> Bounds:
    """Toward zero. A divisor of 0 stops the run, so it does not count."""

    def quotient(top: int, bottom: int) -> int:
        return abs(top) // abs(bottom) * (1 if (top < 0) == (bottom < 0) else -1)

    sides = [side for low, high in b.intervals for side in ((low, min(high, -1)), (max(low, 1), high))]
    divisors = tuple((low, high) for low, high in sides if low <= high)
    return at_corners(quotient, a, Bounds(divisors)) if divisors else ANYTHING


def total(terms: Bounds, count: float) -> Bounds:
    """Of up to `count` terms, or of none."""
    if terms.low == -math.inf and terms.high == math.inf:
        return ANYTHING
    hull = Bounds.between(min(terms.low, 0), max(terms.high, 0), may_be_nan=terms.may_be_nan)
    return at_corners(operator.mul, hull, Bounds.between(max(count, 1), max(count, 1)))
