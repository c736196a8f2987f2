"""The data that breaks rules: large, tiny, tied, zero and half-way values, and those beside a rule's own numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from onnxc.ir import Array, DType


class Magnitudes(NamedTuple):
    """Those to try in a float type. The square of a huge or tiny number does not fit float32."""

    tiny: float
    small: float
    large: float
    huge: float


RANGES = {
    DType.f16: Magnitudes(1e-4, 1e-2, 1e3, 1e4),
    DType.f32: Magnitudes(1e-30, 1e-7, 1e9, 1e30),
    DType.f64: Magnitudes(1e-70, 1e-7, 1e9, 1e70),
}
PLAIN_INTEGERS = (DType.i8, DType.u8, DType.i16, DType.u16, DType.i32, DType.u32, DType.i64, DType.u64)
VARIED = (*RANGES, *PLAIN_INTEGERS, DType.bool)
"""The types that onnxruntime takes as NumPy arrays. Tensors of other types keep the data that the check gave."""


class Flavour(Enum):
    ORDINARY = auto()
    TIED = auto()
    HALF_WAY = auto()
    SPARSE = auto()
    ZERO = auto()
    BOUNDARY = auto()
    POSITIVE = auto()
    NEGATIVE = auto()
    TENS = auto()
    HUNDREDS = auto()
    OFFSET = auto()
    """Close together, and far from zero."""
    LARGE = auto()
    HUGE = auto()
    FRACTION = auto()
    SMALL = auto()
    TINY = auto()
    INFINITE = auto()
    NAN = auto()


class Values:
    """`boundaries` are the numbers that the rule and its example mention."""

    def __init__(self, rng: np.random.Generator, boundaries: Sequence[float] = ()) -> None:
        self.rng = rng
        self.boundaries = np.array([0, 1, *boundaries], np.float64)

    def draw(self, flavour: Flavour, dtype: DType, shape: tuple[int, ...]) -> Array:
        make: Callable[..., Any] = self._floats if dtype in RANGES else self._integers
        with np.errstate(all="ignore"):
            data = self._booleans(flavour, shape) if dtype is DType.bool else make(flavour, dtype, shape)
            return np.asarray(data).astype(dtype.numpy)

    def _pick(self, options: Any, shape: tuple[int, ...]) -> Any:
        return np.asarray(options)[self.rng.integers(len(options), size=shape)]

    def _booleans(self, flavour: Flavour, shape: tuple[int, ...]) -> Any:
        return self.rng.random(shape) < {Flavour.ZERO: 0, Flavour.POSITIVE: 1, Flavour.SPARSE: 0.2}.get(flavour, 0.5)

    def _floats(self, flavour: Flavour, dtype: DType, shape: tuple[int, ...]) -> Any:
        rng, (tiny, small, large, huge) = self.rng, RANGES[dtype]
        normal = rng.standard_normal(shape)
        match flavour:
            case Flavour.TIED:
                return self._pick([-1, 0, 1, 1, 2], shape)
            case Flavour.HALF_WAY:
                return rng.integers(-4, 4, shape) + 0.5
            case Flavour.SPARSE:
                return normal * (rng.random(shape) < 0.5)
            case Flavour.ZERO:
                return np.zeros(shape)
            case Flavour.BOUNDARY:
                exact = self._pick(np.concatenate([self.boundaries, 0 - self.boundaries]), shape).astype(dtype.numpy)
                beside = np.nextafter(exact, self._pick([-np.inf, np.inf], shape).astype(dtype.numpy))
                return np.where((exact == 0) | (rng.random(shape) < 0.6), exact, beside)
            case Flavour.POSITIVE:
                return abs(normal) + 0.1
            case Flavour.NEGATIVE:
                return -abs(normal) - 0.1
            case Flavour.OFFSET:
                return normal + self._pick([-1, 1], ()) * (100 if dtype is DType.f16 else 1e4)
            case Flavour.INFINITE:
                return np.where(rng.random(shape) < 0.3, np.copysign(np.inf, normal), normal)
            case Flavour.NAN:
                return np.where(rng.random(shape) < 0.3, np.nan, normal)
        scales = {Flavour.TENS: 10, Flavour.HUNDREDS: 200, Flavour.LARGE: large, Flavour.HUGE: huge}
        scales |= {Flavour.FRACTION: 2e-3, Flavour.SMALL: small, Flavour.TINY: tiny}
        return normal * scales.get(flavour, 1)

    def _integers(self, flavour: Flavour, dtype: DType, shape: tuple[int, ...]) -> Any:
        limits = np.iinfo(dtype.numpy)
        options: Sequence[int]
        match flavour:
            case Flavour.TIED | Flavour.SPARSE:
                options = [-1, 0, 1, 2]
            case Flavour.ZERO:
                options = [0]
            case Flavour.BOUNDARY:
                options = [sign * int(v) + step for v in self.boundaries for sign in (-1, 1) for step in (-1, 0, 0, 1)]
            case Flavour.POSITIVE:
                options = range(1, 8)
            case Flavour.NEGATIVE:
                options = range(-7, 0) if limits.min else range(1, 8)
            case Flavour.HUNDREDS:
                options = range(-300, 300, 7)
            case Flavour.LARGE | Flavour.OFFSET:  # just past what each float type holds exactly
                powers = [bits for bits in (5, 11, 24, 31, 32, 53) if bits < limits.bits - 1]
                power = powers[-1] if flavour is Flavour.OFFSET else int(self._pick(powers[-4:], ()))
                options = [sign * (2**power + step) for sign in (-1, 1) for step in range(4)]
            case Flavour.HUGE:
                options = [limits.min, limits.min + 1, limits.max - 1, limits.max, 1, -1]
            case _:
                options = range(-7, 8)
        return self._pick(np.array([v for v in options if limits.min <= v <= limits.max], dtype.numpy), shape)
