"""The discrete Fourier transform as a product with a matrix."""

from __future__ import annotations

import math

import numpy as np

from onnxc.ir import DType

from .terms import Emitter, Term, emits

_LARGEST_BASIS = 1 << 21


@emits
def fourier(emit: Emitter, x: Term, length: Term | None, axis: int, parts: int, inverse: int, onesided: int) -> Term:
    """`parts` is the last dim of `x`: 1 for real data, 2 for complex."""
    emit.largest_table = _LARGEST_BASIS
    axis %= x.rank
    order = [*(d for d in range(x.rank - 1) if d != axis), axis, x.rank - 1]
    signal = x.transpose(order).cast(DType.f64 if x.dtype is DType.f64 else DType.f32)
    given, to_real = x.dim(axis), bool(inverse and onesided)
    size = length.cast(DType.i64).scalar() if length else 2 * (given - 1) if to_real else given
    used = given.minimum(size / 2 + 1 if to_real else size) if length else given
    if used is not given and (used.known is None or used.known != given.known):
        signal = emit.op("Slice", signal, [0], used.unsqueeze(0), [x.rank - 2])
    bins, made = size / 2 + 1 if onesided and not inverse else size, 1 if to_real else 2

    positions = emit.iota(used).trail(1)
    turns = _rotations(size, signal.dtype, inverse).take(list(range(parts)), 1).take(list(range(made)), 2)
    basis = turns.take(positions * emit.iota(bins) % size)
    if to_real:  # all but the first and the middle bin stand for their mirror images too
        basis *= (1 + ((positions > 0) & (positions * 2 < size)).cast(signal.dtype)).trail(2)
    leading = signal.dims()[:-2]
    matrix = basis.transpose([0, 2, 1, 3]).reshape([used * parts, bins * made])
    result = emit.op("MatMul", signal.reshape([*leading, used * parts]), matrix).reshape([*leading, bins, made])
    return result.transpose([order.index(d) for d in range(x.rank)]).cast(x.dtype)


def _rotations(size: Term, work: DType, inverse: int) -> Term:
    """Each root of unity, as a 2 x 2 matrix that multiplies (real, imaginary) from the right."""
    emit = size.emit
    fine = work if size.known is None else DType.f64
    angles = emit.iota(size).cast(fine) / size.cast(fine) * (2 * math.pi if inverse else -2 * math.pi)
    cos, sin = emit.apply("Cos", np.cos, angles), emit.apply("Sin", np.sin, angles)
    matrices = emit.stack([cos, sin, -sin, cos], 1).reshape([size, 2, 2])
    return (matrices / size.cast(fine) if inverse else matrices).cast(work)
