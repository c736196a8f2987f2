"""Products of bytes in float32, which is exact for as long as no sum passes 2^24."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from onnxc.extend import Builder, Declined, DType, Emitter, Term, Value, builds, emits

_EXACT = 1 << 24
_SPAN = 256
"""A byte less its zero point is smaller than this."""
_BASES = (_SPAN, 16, 4, 2)
_RUN = _EXACT // (_SPAN * _SPAN)


@builds
def digit_base(build: Builder, weights: Value, zero: Value | None, axes: Sequence[int]) -> int | None:
    """The largest base whose digits these weights multiply exactly, in sums along `axes`. None if no base will do."""
    sizes = [weights.shape[axis] if weights.shape else None for axis in axes]
    if not all(isinstance(size, int) for size in sizes):
        return None
    total = _SPAN * math.prod(size for size in sizes if isinstance(size, int))
    if total * _SPAN > _EXACT:
        total = min(total, _largest_sum(build, weights, zero, axes))
    return next((base for base in _BASES if base * total <= build.counting_limit), None)


def _largest_sum(build: Builder, weights: Value, zero: Value | None, axes: Sequence[int]) -> int:
    data, zeros = build.try_data(weights), np.zeros(1) if zero is None else build.try_data(zero)
    if data is None or zeros is None:
        return _EXACT
    wide = data.astype(np.int16)
    farthest = np.maximum(abs(wide - int(zeros.min())), abs(wide - int(zeros.max())))
    return int(farthest.sum(tuple(axes), dtype=np.int64).max(initial=0))


@emits
def digits(emit: Emitter, x: Term, base: int) -> list[Term]:
    """From the most significant, which has the sign."""
    lower: list[Term] = []
    while base ** (len(lower) + 1) < _SPAN:
        higher = (x * (1 / base)).floor()
        lower.insert(0, x - higher * base)
        x = higher
    return [x, *lower]


@emits
def from_digits(emit: Emitter, parts: list[Term], base: int) -> Term:
    total, *others = (part.cast(DType.i32) for part in parts)
    for part in others:
        total = total * base + part
    return total


@emits
def product_in_runs(emit: Emitter, a: Term, b: Term) -> Term:
    """For an inner dim of any size: a batch of products of short runs, which are added as integers."""
    if min(a.rank, b.rank) < 2:
        raise Declined("an operand is a vector")
    if emit.build.counting_limit < _EXACT:
        raise Declined("the toolchain's floats do not hold a product of bytes")
    length = a.dim(a.rank - 1)
    starts = emit.iota(length / _RUN + 1) * _RUN
    places = (starts.unsqueeze(1) + emit.term(np.arange(_RUN))).minimum(length)

    def in_runs(x: Term, axis: int) -> Term:
        pads = [int(index == x.rank + axis) for index in range(2 * x.rank)]
        return emit.op("Pad", x, pads=pads).ranked(x.rank).take(places, axis)

    left = in_runs(a, a.rank - 1).transpose([*range(a.rank - 2), a.rank - 1, a.rank - 2, a.rank])
    rank = max(a.rank, b.rank) + 1
    return emit.op("MatMul", left, in_runs(b, b.rank - 2)).ranked(rank).cast(DType.i32).sum(rank - 3)
