"""The discrete Fourier transform as products with matrices. Signals are laid out as [..., time, (real, imaginary)]."""

from __future__ import annotations

import math

from onnxc.extend import Declined, DType, Emitter, Term, emits

from ...common.axes import front_axis

_LONGEST_DIRECT = 1024
"""A longer transform is split in two, since its matrix grows with the square of the length."""


@emits
def fourier(emit: Emitter, x: Term, length: Term | None, axis: int, inverse: int, onesided: int) -> Term:
    """The last dim of `x` must be static."""
    emit.largest_table = 4 * _LONGEST_DIRECT**2
    axis, time = front_axis(axis, x.rank), x.rank - 2
    order = [*(d for d in range(x.rank - 1) if d != axis), axis, x.rank - 1]
    signal = x.transpose(order).cast(DType.f64 if x.dtype is DType.f64 else DType.f32)
    given, to_real = x.dim(axis), bool(inverse and onesided)
    size = length.cast(DType.i64).scalar() if length else 2 * (given - 1) if to_real else given
    if size.known == 0:
        raise Declined("the transform has a length of 0")
    used = given.minimum(size / 2 + 1 if to_real else size) if length else given
    if used is not given and (used.known is None or used.known != given.known):
        signal = emit.op("Slice", signal, [0], used.unsqueeze(0), [time])
    if to_real:  # all but the first and the middle bin stand for their mirror images too
        bin_ = emit.iota(used).trail(1)
        signal *= 1 + ((bin_ > 0) & (bin_ * 2 < size)).cast(signal.dtype)
    bins, parts = size / 2 + 1 if onesided and not inverse else size, 1 if to_real else 2
    if (factor := _factor(size.known)) > 1:
        result = _in_two_steps(signal, factor, size.known // factor, inverse, parts)
        result = result if bins is size else emit.op("Slice", result, [0], [bins.known], [time])
    else:
        result = _direct(signal, size, bins, inverse, parts)
    return result.transpose([order.index(d) for d in range(x.rank)]).cast(x.dtype)


def _factor(size: int | None) -> int:
    """The divisor nearest to the square root, or 1 where the transform is not to be split."""
    if size is None or size <= _LONGEST_DIRECT:
        return 1
    return next(divisor for divisor in range(math.isqrt(size), 0, -1) if size % divisor == 0)


def _direct(signal: Term, size: Term, bins: Term, inverse: int, parts: int) -> Term:
    """The first `bins` of the transform, with 1 or 2 `parts` each. The signal may be shorter than `size`."""
    emit, (*leading, used, given_parts) = signal.emit, signal.dims()
    cos, sin = _roots(size, inverse)
    turns = emit.stack([cos, sin, -sin, cos], 1).reshape([size, 2, 2])
    turns = (turns / size.cast(turns.dtype) if inverse else turns).cast(signal.dtype)
    turns = turns.take(emit.iota(given_parts), 1).take(emit.iota(parts), 2)
    basis = turns.take(emit.iota(used).trail(1) * emit.iota(bins) % size.maximum(1))
    matrix = basis.transpose([0, 2, 1, 3]).reshape([used * given_parts, bins * parts])
    return emit.op("MatMul", signal.reshape([*leading, used * given_parts]), matrix).reshape([*leading, bins, parts])


def _in_two_steps(signal: Term, rows: int, columns: int, inverse: int, parts: int) -> Term:
    """One step of Cooley and Tukey: transform the columns, turn each element, then transform the rows."""
    emit, size, (*leading, used, given_parts) = signal.emit, rows * columns, signal.dims()
    if used.known != size:
        signal = emit.op("Pad", signal, emit.vector([0] * (2 * signal.rank - 2) + [size - used, 0]))
    swap = [*range(len(leading)), len(leading) + 1, len(leading), len(leading) + 2]
    height, width = emit.term(rows), emit.term(columns)
    table = _direct(signal.reshape([*leading, rows, columns, given_parts]).transpose(swap), height, height, inverse, 2)
    powers = emit.iota(columns).trail(1) * emit.iota(rows)
    cos, sin = (part.cast(signal.dtype).take(powers).trail(1) for part in _roots(emit.term(size), inverse))
    table = table * cos + table.take([1, 0], table.rank - 1) * (sin * [-1, 1])
    return _direct(table.transpose(swap), width, width, inverse, parts).transpose(swap).reshape([*leading, size, parts])


def _roots(size: Term, inverse: int) -> tuple[Term, Term]:
    """The roots of unity. Powers are reduced as integers and looked up here, so no angle is large."""
    emit = size.emit
    angles = emit.iota(size).cast(DType.f64) / size.cast(DType.f64) * (2 * math.pi if inverse else -2 * math.pi)
    return emit.fold("Cos", angles), emit.fold("Sin", angles)
