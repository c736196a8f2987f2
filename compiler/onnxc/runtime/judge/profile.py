"""The error of a float tensor, part by part, so that no large value hides another's error."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from onnxc.ir import Array

MASK_FILL = 1e30
"""Beyond this, a number stands for infinity, as the lowest float32 does in an attention mask."""

_GAP = 64
"""Numbers that are this many times as large as all the rest are outliers, as a mask's -1e9 is."""
_SHORTEST_CHANNEL = 4
"""Fewer elements than this may all be near zero by chance."""
_LOW_QUANTILE = 1 / 16
_TYPICAL_OVER_LOW = 2
"""For normal numbers, this many times the low quantile is a sixth of their deviation."""
_SAMPLE = 1 << 16
"""How many elements the quantile is taken from."""

Axes = tuple[int, ...]


class Signal(NamedTuple):
    """How much groups of elements vary about their own means. A group that shows no small signal has infinity."""

    axes: Axes
    """The elements of a group have the same index along these."""
    scales: Array
    """For each group, if the groups are channels."""
    overall: float


@dataclass(frozen=True)
class Profile:
    """Relative errors. A channel is all the elements that have one index along one axis."""

    whole: float
    """In the L2 norm, with the outliers or without, whichever is worse."""
    channels: list[Array]
    """For each axis and each channel along it, the larger of the channel's own error and its worst element's."""
    worst_element: tuple[int, ...]
    worst_element_error: float

    @property
    def worst(self) -> float:
        return max(self.whole, *(float(errors.max()) for errors in self.channels))


class Scales:
    """The sizes that differences from `wanted` are divided by. `wanted` is finite, not empty, and has an axis.

    Rounding leaves small errors in numbers that should be zero. So no element is measured against less than
    `floor`, and no channel against less than a tenth of it. The floor shrinks with a tensor that stays well below 1.
    """

    def __init__(self, wanted: Array, floor: float) -> None:
        sizes = np.abs(wanted)
        self._ordinary = sizes < _outlier_threshold(sizes)
        ordinary_sizes = sizes * self._ordinary
        self._norm = math.sqrt(_squares(ordinary_sizes, 0).sum())
        self._full_norm = math.sqrt(_squares(sizes * (sizes < MASK_FILL), 0).sum())
        spread = self._norm / math.sqrt(np.count_nonzero(self._ordinary) or 1)
        least = floor * min(3 * spread, 1.0) or 1.0
        self.least_channel = least / 10
        peers = np.array(min(spread, _TYPICAL_OVER_LOW * _low_quantile(ordinary_sizes)), wanted.dtype)
        self._channel_norms: dict[int, Array] = {}
        for axis, length in enumerate(wanted.shape):
            counts = np.maximum(self._ordinary.sum(_other_axes(wanted, axis)), 1)
            if length > 1 and (is_long := counts >= _SHORTEST_CHANNEL).any():
                spreads = np.where(is_long, np.sqrt(_squares(ordinary_sizes, axis) / counts), np.inf)
                self._channel_norms[axis] = np.maximum(spreads, least / 10) * np.sqrt(counts) * _chance(length)
                peers = np.minimum(peers, np.expand_dims(spreads.astype(wanted.dtype), _other_axes(wanted, axis)))
        self._elements = np.maximum(sizes, np.maximum(peers, max(least, np.finfo(wanted.dtype).tiny)), out=sizes)

    def profile(self, difference: Array) -> Profile:
        elements = difference / self._elements
        elements /= _chance(difference.size)
        ordinary = np.where(self._ordinary, difference, 0)
        channels = [elements.max(_other_axes(elements, axis)).astype(np.float64) for axis in range(elements.ndim)]
        for axis, norms in self._channel_norms.items():
            channels[axis] = np.fmax(channels[axis], np.sqrt(_squares(ordinary, axis)) / norms)
        # Against a tensor that is all zeros, only the absolute error means anything.
        whole = math.sqrt(_squares(ordinary, 0).sum()) / self._norm if self._norm else float(ordinary.max())
        if self._full_norm > self._norm:
            whole = max(whole, math.sqrt(_squares(difference, 0).sum()) / self._full_norm)
        worst = tuple(map(int, np.unravel_index(elements.argmax(), elements.shape)))
        return Profile(whole, channels, worst, float(elements[worst]))


def against_signals(profile: Profile, difference: Array, signals: Iterable[Signal]) -> Profile:
    """Raises each part's error to that relative to how much the part varies."""
    whole, channels = profile.whole, list(profile.channels)
    for axes, scales, overall in signals:
        whole = max(whole, math.sqrt(_squares(difference, 0).sum() / difference.size) / overall)
        if len(axes) == 1:
            (axis,), length = axes, len(scales)
            errors = np.sqrt(_squares(difference, axis) * length / difference.size) / scales / _chance(length)
            channels[axis] = np.fmax(channels[axis], errors)
    return replace(profile, whole=whole, channels=channels)


def _chance(parts: int) -> float:
    """The worst of many parts is worse than the whole by chance, so its error is divided by this."""
    return 1 + math.log(parts)


def _outlier_threshold(sizes: Array) -> float:
    """The start of the first wide gap among the sizes above 1."""
    if sizes.max() < _GAP:
        return MASK_FILL
    _, exponents = np.frexp(np.maximum(sizes, 0.5))
    occupied = np.flatnonzero(np.bincount(exponents.ravel()))
    below_gaps = occupied[:-1][np.diff(occupied) > math.log2(_GAP)]
    return min(2.0 ** int(below_gaps[0]), MASK_FILL) if below_gaps.size else MASK_FILL


def _low_quantile(sizes: Array) -> float:
    nonzero = sizes[sizes > 0]
    if nonzero.size > _SAMPLE:
        nonzero = np.random.default_rng(0).choice(nonzero, _SAMPLE)
    return float(np.quantile(nonzero, _LOW_QUANTILE, method="lower")) if nonzero.size else 0.0


def _squares(array: Array, axis: int) -> Array:
    """Each channel's sum of squares, in float64 but without a float64 copy."""
    folded = array.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)
    return np.asarray(np.einsum("acb,acb->c", folded, folded, dtype=np.float64))


def _other_axes(array: Array, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(array.ndim) if other != axis)
