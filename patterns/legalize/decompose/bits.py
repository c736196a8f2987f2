"""The bits of integers and floats, by arithmetic that old opsets have."""

from __future__ import annotations

import numpy as np

from onnxc.extend import DType, Emitter, Term, emits

_LEAST_INT64 = -(1 << 63)
_FRACTION_BITS = {DType.f16: 10, DType.bf16: 7, DType.f32: 23, DType.f64: 52}


def bits(dtype: DType) -> int:
    return dtype.bits


def unsigned_type(dtype: DType) -> DType:
    return min(other for other in DType if other.is_int and not other.is_signed and other.bits == dtype.bits)


def powers_of_two(count: int) -> np.ndarray:
    return np.uint64(1) << np.arange(count, dtype=np.uint64)


@emits
def common_bits(emit: Emitter, a: Term, b: Term, width: int) -> Term:
    """The bitwise and of two int64 tensors, right in the lowest `width` bits."""
    weights = powers_of_two(min(width, 63)).astype(np.int64)

    def digits(x: Term) -> Term:
        shifted = emit.op("Unsqueeze", _without_sign(x), axes=[-1]) / weights
        return shifted - shifted / 2 * 2

    both = digits(a) * digits(b)

    def total(factors: np.ndarray) -> Term:
        return emit.op("ReduceSum", both * factors, axes=[-1], keepdims=0)

    # In two halves, since onnxruntime's ReduceSum rounds beyond 2**53.
    low = total(weights) if width <= 32 else total(weights % 2**32) + total(weights >> 32) * 2**32
    return low if width < 64 else low + ((a < 0) & (b < 0)).cast(DType.i64) * _LEAST_INT64


@emits
def float_from_bits(emit: Emitter, word: Term, dtype: DType) -> Term:
    return as_float(word, dtype)


def as_float(word: Term, dtype: DType) -> Term:
    """The float whose bits are the lowest of an int64. Every NaN comes out as the same one."""
    emit, fraction_bits = word.emit, _FRACTION_BITS[dtype]
    exponents = np.arange(1 << (dtype.bits - 1 - fraction_bits))
    above = _without_sign(word) / (1 << fraction_bits)
    fraction = _without_sign(word) - above * (1 << fraction_bits)
    exponent = above - above / len(exponents) * len(exponents)
    negative = word < 0 if dtype.bits == 64 else (above / len(exponents) % 2).cast(DType.bool)

    wide = DType.f64 if dtype is DType.f64 else DType.f32
    is_finite = exponents < exponents[-1]
    powers = np.ldexp(1.0, np.where(is_finite, np.maximum(exponents, 1) - exponents[-1] // 2, 0))
    leading = emit.term(exponents > 0, wide).take(exponent)
    size = (fraction.cast(wide) * 2.0**-fraction_bits + leading) * emit.term(powers, wide).take(exponent)
    special = emit.where(fraction > 0, emit.term(np.nan, wide), np.inf)
    size = emit.where(exponent < int(exponents[-1]), size, special)
    return (size * (1 - 2 * negative.cast(wide))).cast(dtype)


def _without_sign(x: Term) -> Term:
    """Clears the top bit, so that division floors."""
    return x - (x < 0).cast(DType.i64) * _LEAST_INT64
