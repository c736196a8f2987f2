"""Predicts from calibration how far a value will range on other data, and what evens out its channels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from onnxc.ir import Array
from onnxc.passes.precision.quantization.calibration import Extent

_DEVIATIONS = 3
_LEAST_HEADROOM, _MOST_HEADROOM = 1.2, 2.0
"""Cutting off a peak costs far more than a coarser scale does."""
_WORTHWHILE = 1.4
"""Relying more on the measured channels must divide the variance of the noise by this."""
_SILENT = 1e-3


def predicted_range(extent: Extent, factors: Array | float = 1.0, offsets: Array | float = 0.0) -> tuple[float, float]:
    """Of (value - offsets) / factors. The more the samples' peaks differ, the more room is left."""
    lows, highs = ((np.array(ends) - offsets) / factors for ends in (extent.lows, extent.highs))
    return -_predicted_peak(-lows.min(1)), _predicted_peak(highs.max(1))


def _predicted_peak(peaks: Array) -> float:
    seen = max(float(peaks.max()), 0.0)
    return float(np.clip(peaks.mean() + _DEVIATIONS * peaks.std(), seen * _LEAST_HEADROOM, seen * _MOST_HEADROOM))


def channel_sizes(extent: Extent) -> Array:
    """A channel counts as large as the largest, unless the samples agree that it is smaller."""
    peaks = extent.peaks.astype(np.float64)
    logs = np.log(np.maximum(peaks, peaks.max(0) * _SILENT) + 1e-300)
    likely = np.maximum(np.exp(logs.mean(0) + _DEVIATIONS * logs.std(0)), peaks.max(0))
    return np.where(peaks.any(0), np.minimum(likely / peaks.max(), 1), 1)


def candidate_factors(sizes: Array, gains: Array, strengths: Sequence[float]) -> Iterator[Array]:
    """What to divide channels by, given their sizes and those of their weights. The first changes nothing.

    At strength 0 the weights become even, and at 1 the channels do.
    """
    yield np.ones(len(sizes), np.float32)
    if gains.any():
        gains = np.maximum(gains, np.median(gains[gains > 0]) * _SILENT)
        for strength in strengths:
            logs = strength * np.log(sizes) - (1 - strength) * np.log(gains)
            yield np.exp(logs - np.median(logs)).astype(np.float32)


def static_factors(extents: Sequence[Extent], gains: Array) -> Array | None:
    """Those for values that get one scale each, if any are worth the risk that a raised channel is cut off."""
    sizes = np.max([channel_sizes(extent) for extent in extents], 0)

    def noise(factors: Array) -> float:
        spans = [np.subtract(*predicted_range(e, factors)) / np.subtract(*predicted_range(e)) for e in extents]
        return float(np.mean(np.square(spans)) * np.square(factors * gains.astype(np.float64)).sum())

    candidates = list(candidate_factors(sizes, gains, (0, 0.25, 0.5)))
    index = first_good(list(map(noise, candidates)), _WORTHWHILE)
    return candidates[index] if index else None


def first_good(noises: Sequence[float], slack: float) -> int:
    return next((index for index, noise in enumerate(noises) if noise <= slack * min(noises)), 0)
