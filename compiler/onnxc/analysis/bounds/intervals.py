"""The abstract value of the bounds analysis: a few intervals, and whether there may be a NaN."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from onnxc.ir import Array, DType

Interval: TypeAlias = tuple[float, float]
"""Closed, so an infinite end is a possible element. The ends of integers are Python's, which lose no digit."""

_MOST_INTERVALS = 16
LARGEST = sys.float_info.max
_LARGEST_OF = {DType.f16: 65504.0, DType.bf16: 255 * 2.0**120, DType.f32: (2**24 - 1) * 2.0**104, DType.f64: LARGEST}


@dataclass(frozen=True, slots=True)
class Bounds:
    """Each element lies in one of the intervals, which are apart and in order, or is NaN if `may_be_nan`.

    Several intervals tell a mask, which is 0 or a huge fill, from all that lies between.
    """

    intervals: tuple[Interval, ...]
    may_be_nan: bool = False

    @staticmethod
    def between(low: float, high: float, *, may_be_nan: bool = False) -> Bounds:
        return Bounds(((low, high),), may_be_nan)

    @staticmethod
    def covering(intervals: Iterable[Interval], *, may_be_nan: bool = False) -> Bounds:
        merged: list[Interval] = []
        for low, high in sorted(intervals):
            # Fills lie lowest, so it is the highest intervals that merge once there are too many.
            if merged and (low <= merged[-1][1] or len(merged) == _MOST_INTERVALS):
                merged[-1] = merged[-1][0], max(high, merged[-1][1])
            else:
                merged.append((low, high))
        return Bounds(tuple(merged or [(0, 0)]), may_be_nan)

    @property
    def low(self) -> float:
        return self.intervals[0][0]

    @property
    def high(self) -> float:
        return self.intervals[-1][1]

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_finite(self) -> bool:
        return not self.may_be_nan and self.magnitude < math.inf

    def is_within(self, low: float, high: float) -> bool:
        return not self.may_be_nan and low <= self.low and self.high <= high

    def may_be(self, number: float) -> bool:
        return any(low <= number <= high for low, high in self.intervals)

    def __or__(self, other: Bounds) -> Bounds:
        return Bounds.covering(self.intervals + other.intervals, may_be_nan=self.may_be_nan or other.may_be_nan)

    def __and__(self, other: Bounds) -> Bounds:
        overlaps = ((max(a, c), min(b, d)) for a, b in self.intervals for c, d in other.intervals)
        shared = [(low, high) for low, high in overlaps if low <= high]
        return Bounds.covering(shared, may_be_nan=self.may_be_nan and other.may_be_nan)


ANYTHING = Bounds.between(-math.inf, math.inf, may_be_nan=True)
FINITE = Bounds.between(-LARGEST, LARGEST)
ZERO = Bounds.between(0, 0)
FLAGS = Bounds(((0, 0), (1, 1)))


def of_type(dtype: DType | None) -> Bounds:
    if dtype is DType.bool:
        return FLAGS
    return Bounds.between(*dtype.whole_numbers) if dtype and dtype.is_int else ANYTHING


def of_array(array: Array) -> Bounds:
    """Data with few distinct numbers, such as a mask, gets an interval for each."""
    if array.dtype.kind in "OUSc" or not array.size:
        return ANYTHING if array.size else ZERO
    flat = (array.astype(np.float32) if array.dtype.kind == "V" else array).reshape(-1)
    if math.isnan(high := flat.max().item()):
        return ANYTHING
    if len(np.unique(flat[:256])) > _MOST_INTERVALS:
        return Bounds.between(flat.min().item() + 0, high + 0)
    lowest = np.unique(flat)[:_MOST_INTERVALS].tolist()  # the last interval takes in all the others
    return Bounds.covering((number + 0, number + 0) for number in (*lowest, high))


def in_type(bounds: Bounds, dtype: DType | None) -> Bounds:
    """What is left of exact results once they are stored in a type."""
    if dtype in _LARGEST_OF:
        return Bounds.covering((_rounded(each, dtype) for each in bounds.intervals), may_be_nan=bounds.may_be_nan)
    if dtype and dtype.is_int and bounds.is_finite:
        whole = Bounds.covering((math.trunc(low), math.trunc(high)) for low, high in bounds.intervals)
        if whole.is_within(*dtype.whole_numbers):
            return Bounds(((whole.low,) * 2, (whole.high,) * 2)) if whole.high - whole.low == 1 else whole
    return of_type(dtype)


def _rounded(interval: Interval, dtype: DType) -> Interval:
    """A finite number stays finite unless the whole interval overflows, since a result may differ on overflow."""
    with np.errstate(over="ignore"):
        low, high = np.array(interval, np.float64).astype(dtype.numpy).astype(np.float64).tolist()
    if low == high:
        return low, high
    most = _LARGEST_OF[dtype]
    return max(low, -most) if interval[0] > -math.inf else low, min(high, most) if interval[1] < math.inf else high
