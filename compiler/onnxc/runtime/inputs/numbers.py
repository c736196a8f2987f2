"""Makes up the numbers of one array, for a model's inputs, a rule's checks and the probe's cases."""

from __future__ import annotations

import math
from collections.abc import Sequence

import ml_dtypes
import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS, INTEGERS, UNSIGNED

Interval = tuple[float, float]


def limits(dtype: DType) -> Interval:
    """The lowest and the highest finite number of a type. They are ints unless it is a float type."""
    if dtype in FLOATS:
        largest = float(ml_dtypes.finfo(dtype.numpy).max)  # type: ignore[no-untyped-call]
        return -largest, largest
    if dtype in INTEGERS:
        info = ml_dtypes.iinfo(dtype.numpy)  # type: ignore[no-untyped-call]
        return int(info.min), int(info.max)
    return 0, 1


def numbers_within(dtype: DType | None, interval: Interval) -> Interval | None:
    """The lowest and the highest number of that type in the interval."""
    if dtype is None or not (dtype in FLOATS or dtype in INTEGERS):
        return None
    low, high = interval if dtype in FLOATS else (math.ceil(interval[0]), math.floor(interval[1]))
    low, high = max(low, limits(dtype)[0]), min(high, limits(dtype)[1])
    return (low, high) if low <= high else None


def ones(dtype: DType, shape: Sequence[int]) -> Array:
    """Most ops take these, whether as data, a size or a divisor."""
    return np.full(shape, "1" if dtype is DType.string else 1, dtype.numpy)


def plain(random: np.random.Generator, dtype: DType, shape: Sequence[int], interval: Interval | None = None) -> Array:
    """Uniform in the interval. Without one, floats are normal and integers small."""
    if dtype is DType.string:
        return np.asarray(random.choice(["a", "b", "ab", ""], shape)).astype(dtype.numpy)
    if dtype in FLOATS:
        numbers = random.uniform(*interval, shape) if interval else random.standard_normal(shape)
        return np.asarray(numbers).astype(dtype.numpy)
    low, high = interval or ((0, 1) if dtype is DType.bool else (0, 7) if dtype in UNSIGNED else (-7, 7))
    return np.asarray(random.integers(int(low), int(high), shape, endpoint=True)).astype(dtype.numpy)


def on_grid(random: np.random.Generator, dtype: DType, shape: Sequence[int], interval: Interval) -> Array:
    """Floats are eighths, which are exact in float16 and bring up ties. Integers span three times the interval."""
    if dtype is DType.bool:
        return np.asarray(random.random(shape) < 0.5)
    steps, (low, high) = 8 if dtype in FLOATS else 3, interval
    low = max(low, 0) if dtype in UNSIGNED else low
    whole = plain(random, DType.i64, shape, (math.ceil(low * steps), high * steps))
    return np.asarray(whole / steps if dtype in FLOATS else whole).astype(dtype.numpy)


def spanning(interval: Interval, dtype: DType, shape: tuple[int, ...], seed: int, random: np.random.Generator) -> Array:
    """Numbers from all over the interval, both ends among them. A single one is each end in turn, the larger first."""
    low, high = numbers_within(dtype, interval) or interval
    if dtype in INTEGERS:
        numbers = random.integers(int(low), int(high), shape, np.int64 if low < 0 else np.uint64, endpoint=True)
    else:
        share = random.random(shape)
        numbers = low * (1 - share) + high * share
    flat, ends = np.array(numbers).reshape(-1), sorted((low, high), key=abs, reverse=seed % 2 == 0)
    for place, end in zip(random.choice(flat.size, min(flat.size, 2), replace=False), ends):
        flat[place] = end
    return flat.reshape(shape).astype(dtype.numpy)
