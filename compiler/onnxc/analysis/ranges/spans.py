"""The abstract value of the range analysis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from onnxc.ir import Array

_EXTREME = 1e60
_CHUNK = 1 << 18

SMALLEST_SAFE = 2.0**-14
"""float16's smallest normal number."""
LARGEST_SAFE = 2.0**11
"""Above this, float16 skips whole numbers, and has little room left to grow."""


@dataclass(frozen=True, slots=True)
class Span:
    """The magnitudes that a value may have to hold. It is an estimate, since no bound holds for unknown inputs.

    small, large  the extremes that matter, if each ordinary activation may be anywhere in the span of `ORDINARY`
    scale         the size that constants alone give it: what it is if those activations are about 1
    is_fixed      it is made of constants only
    is_inverse    it is 1/x, so that a product with it is a ratio
    is_unbounded  it grows with a count, a length or a number of steps, so that no measurement speaks for it
    cause         what took it beyond the safe magnitudes, in words
    """

    small: float
    large: float
    scale: float = 1.0
    is_fixed: bool = False
    is_inverse: bool = False
    is_unbounded: bool = False
    cause: str = ""

    @property
    def is_safe(self) -> bool:
        return self.small >= SMALLEST_SAFE and self.large <= LARGEST_SAFE and not (self.is_inverse or self.is_unbounded)

    @property
    def is_ordinary(self) -> bool:
        return self.is_safe and not self.is_fixed and self.small >= ORDINARY.small and self.large <= ORDINARY.large

    def times(self, other: Span) -> Span:
        sizes = self.small * other.small, self.large * other.large, self.scale * other.scale
        span = _span(sizes, self.is_fixed and other.is_fixed, self.is_inverse or other.is_inverse)
        return replace(span, is_unbounded=self.is_unbounded or other.is_unbounded)

    def power(self, exponent: float) -> Span:
        sizes = [_power(size, exponent) for size in (self.small, self.large, self.scale or 1.0)]
        if exponent < 0:
            sizes[:2] = sizes[1], sizes[0]
        span = _span(sizes, self.is_fixed, not self.is_fixed and (exponent < 0) != self.is_inverse)
        return replace(span, is_unbounded=self.is_unbounded and exponent > 0)

    def because(self, cause: str) -> Span:
        return self if self.is_safe else replace(self, cause=cause)


ORDINARY = Span(2.0**-8, 2.0**9)
"""What is presumed of an activation: it fits float16 well, and its square does not."""
ZERO = Span(_EXTREME, 0.0, 0.0, is_fixed=True)


def factor(size: float) -> Span:
    return Span(size, size, size, is_fixed=True) if size else ZERO


def up_to(peak: float) -> Span:
    """Of an input whose largest magnitude is known."""
    if peak == 0 or ORDINARY.small <= peak <= ORDINARY.large:
        return ORDINARY
    return _span((ORDINARY.small * min(peak, 1.0), peak, peak), is_fixed=False)


def join(spans: Sequence[Span]) -> Span:
    """What holds for elements that may come from any of these."""
    if len(spans) == 1:
        return spans[0]
    return Span(
        min(span.small for span in spans),
        max(span.large for span in spans),
        max(span.scale for span in spans),
        all(span.is_fixed for span in spans),
        any(span.is_inverse for span in spans),
        any(span.is_unbounded for span in spans),
        next((span.cause for span in sorted(spans, key=lambda span: not span.is_unbounded) if span.cause), ""),
    )


def span_of(data: Array) -> Span:
    """Of a constant. Nearly every weight has a few tiny elements, so `small` is the mean of those that are not 0.

    Infinities and NaNs do not count, since every float type holds them.
    """
    flat, peak, total, count = data.reshape(-1), 0.0, 0.0, 0
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        sizes = np.abs(chunk if chunk.dtype == np.float64 else chunk.astype(np.float32, copy=False))
        if not math.isfinite(sizes.max()):
            sizes = sizes[np.isfinite(sizes)]
        peak = max(peak, float(sizes.max(initial=0)))
        total += float(sizes.sum(dtype=np.float64))
        count += int(np.count_nonzero(sizes))
    return _span((total / count, peak, peak), is_fixed=True) if count else ZERO


def _span(sizes: Sequence[float], is_fixed: bool, is_inverse: bool = False) -> Span:
    small, large, scale = (min(size, _EXTREME) for size in sizes)
    return Span(max(small, 1 / _EXTREME), large, scale, is_fixed, is_inverse)


def _power(size: float, exponent: float) -> float:
    return math.exp(min(exponent * math.log(max(size, 1 / _EXTREME)), math.log(_EXTREME)))
