"""How much an output varies. Measuring errors against that keeps a large offset from hiding them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.judge.profile import MASK_FILL, Axes, Signal

_MOST_GROUPS = 1 << 16
_ROUNDING = 2.0**-21
"""Numbers that vary by less than this share of their size are constant but for rounding."""
_LEAST_SHARE = 1 / 256
"""At the default tolerance, this lets 32 roundings of float32 pass however little an output varies."""
_FEWEST_DEGREES = 3
"""With fewer degrees of freedom, one of many channels may seem constant by chance."""


class Variation:
    """The moments of one output over several runs: as a whole, by channel, and element by element across samples."""

    def __init__(self, outputs: Iterable[Any] = ()) -> None:
        self._moments: dict[tuple[Axes, tuple[int, ...]], Array] = {}
        for output in outputs:
            if isinstance(output, np.ndarray) and output.size and DType.from_numpy(output.dtype) in FLOATS:
                self._add(np.atleast_1d(output))

    def signals(self, shape: tuple[int, ...], least: float, narrow: bool) -> Iterator[Signal]:
        """The groupings that vary by less than their size. For the rest, the error relative to size is larger."""
        for key in _groupings(shape):
            if key not in self._moments:
                continue
            count, total, squares = self._moments[key]
            deviations = np.maximum(squares - total**2 / np.maximum(count, 1), 0)
            degrees = np.maximum(count - 1, 0)
            scales = _scale(deviations, degrees, squares / np.maximum(count, 1), least, narrow)
            scales[(degrees < _FEWEST_DEGREES) | (len(key[0]) != 1)] = np.inf
            overall = float(_scale(deviations.sum(), degrees.sum(), squares.sum() / max(count.sum(), 1), least, narrow))
            if math.isfinite(overall) or np.isfinite(scales).any():
                yield Signal(key[0], scales, overall)

    def _add(self, output: Array) -> None:
        numbers = output.astype(np.float64)
        counted = np.abs(numbers) < MASK_FILL
        numbers[~counted] = 0
        squares = numbers**2
        for key in _groupings(output.shape):
            others = tuple(axis for axis in range(output.ndim) if axis not in key[0])
            moments = np.stack([np.atleast_1d(each.sum(others)) for each in (counted, numbers, squares)])
            self._moments[key] = self._moments.get(key, 0) + moments


def _groupings(shape: tuple[int, ...]) -> Iterator[tuple[Axes, tuple[int, ...]]]:
    every = tuple(range(len(shape)))
    for axes in dict.fromkeys([(), *((axis,) for axis in every), every[1:], every]):
        lengths = tuple(shape[axis] for axis in axes)
        if math.prod(lengths) <= _MOST_GROUPS and (not axes or math.prod(lengths) > 1):
            yield axes, lengths


def _scale(deviations: Array, degrees: Array, mean_square: Array, least: float, narrow: bool) -> Array:
    """A few standard deviations, and more for an estimate from few numbers."""
    degrees, size = np.maximum(degrees, 1), np.sqrt(mean_square)
    deviation = np.sqrt(deviations / degrees)
    scale = np.maximum(deviation * (3 + 8 / degrees), least if narrow else size * _LEAST_SHARE)
    return np.where((deviation > _ROUNDING * size) & (scale < size), scale, np.inf)
