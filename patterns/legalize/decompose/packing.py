"""Pack and Unpack in int64 arithmetic, which every opset has."""

from __future__ import annotations

import math
from functools import reduce
from operator import add

from onnxc.extend import DType, Emitter, Term, emits

from ...common.axes import front_axis

_POWERS = [1 << exponent for exponent in range(63)]


@emits
def pack(emit: Emitter, x: Term, axis: int, radix: int, group: int, storage: DType) -> Term:
    axis = front_axis(axis, x.rank)
    codes, count = x.cast(DType.i64), x.dim(axis)
    groups, width = _divide_up(count, group), (radix**group - 1).bit_length()
    if group > 1:
        digits = []
        for digit in range(group):
            places = emit.iota(groups) * group + digit
            worth = (places < count).cast(DType.i64) * radix**digit
            digits.append(codes.take(places.minimum(count - 1), axis) * worth.trail(x.rank - 1 - axis))
        codes = reduce(add, digits)  # onnxruntime's ReduceSum would round to 53 bits
    return _recut(codes, axis, groups, width, _divide_up(groups * width, storage.bits), storage.bits).cast(storage)


@emits
def unpack(emit: Emitter, x: Term, count: Term, axis: int, radix: int, group: int) -> Term:
    axis = front_axis(axis, x.rank)
    width = (radix**group - 1).bit_length()
    codes = _recut(x.cast(DType.i64), axis, x.dim(axis), x.dtype.bits, _divide_up(count, group), width)
    if group > 1:
        places = emit.iota(count)
        worth = emit.term([radix**digit for digit in range(group)]).take(places % group)
        codes = codes.take(places / group, axis) / worth.trail(x.rank - 1 - axis) % radix
    return codes.cast(DType.u8)


def _divide_up(count: Term, divisor: int) -> Term:
    return (count + (divisor - 1)) / divisor


def _recut(fields: Term, axis: int, count: Term, width: int, new_count: Term, new_width: int) -> Term:
    """The same stream of bits in fields of another width. Each new field sums its shares of the old ones."""
    emit, after = fields.emit, fields.rank - 1 - axis
    powers, starts = emit.term(_POWERS), emit.iota(new_count) * new_width
    latest_start = width - math.gcd(width, new_width)
    shares = []
    for step in range(-(-(latest_start + new_width) // width)):
        source = starts / width + step
        shift = source * width - starts
        raised = shift.clip(0, new_width - 1)
        counts = ((source < count) & (shift < new_width)).cast(DType.i64)
        kept = fields.take(source.minimum(count - 1), axis) / powers.take((-shift).maximum(0)).trail(after)
        kept %= powers.take((new_width - raised).minimum(62)).trail(after)
        shares.append(kept * (powers.take(raised) * counts).trail(after))
    return reduce(add, shares)
