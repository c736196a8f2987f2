"""Chooses what to subtract from a layer's input and what to divide it by. The weights and the bias make up for both."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from onnxc.ir import Array, DType
from onnxc.passes.precision.quantization.layers import Layer
from onnxc.passes.precision.quantization.quantized_type import TINY, grid, levels_of
from onnxc.passes.precision.quantization.ranges import candidate_factors, first_good
from onnxc.passes.precision.quantization.rounding import in_blocks
from onnxc.target.quantization import Form

_STRENGTHS = (0.25, 0.5, 0.75)
_WORTHWHILE = 1.15
"""Each step costs a pass over the input, so it must divide the variance of the noise by this."""
_LEFT_BY_COMPENSATION = 0.5
_MOST_SAMPLED = 256
"""Of rows, and of columns."""
_FEWEST_ROWS = 128
_LEAST_SIZE = 0.25
"""Of the median. A channel that seems smaller may only have been quiet in the samples."""
_ZERO_SHARES = (1 / 2, 3 / 8, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 5 / 8, 3 / 4)


@dataclass(frozen=True, eq=False)
class Smoothing:
    factors: Array | None = None
    offsets: Array | None = None

    @property
    def passes(self) -> int:
        return (self.factors is not None) + (self.offsets is not None)

    def of_rows(self, rows: Array, layer: Layer) -> Array:
        rows = rows if self.offsets is None else rows - self.offsets
        return rows if self.factors is None else rows / layer.by_term(self.factors)[:, None]

    def of_weights(self, matrices: Array, layer: Layer) -> Array:
        return matrices if self.factors is None else matrices * layer.by_term(self.factors)[..., None]


UNSMOOTHED = Smoothing()


def matrix_smoothing(rows: Array, weights: Array, form: Form, *, may_shift: bool, is_table: bool) -> Smoothing:
    """The simplest that leaves nearly the least noise. If `is_table`, the weights are also read as they are."""
    if len(rows) < _FEWEST_ROWS:
        return UNSMOOTHED
    gains = np.sqrt(np.square(weights).mean(1))
    centres = [None, *[np.median(rows, 0)] * (may_shift and form.activations is not None)]
    candidates = []
    for offsets in centres:
        shifted = rows if offsets is None else rows - offsets
        unit = shifted / (np.linalg.norm(shifted, axis=1, keepdims=True) + TINY)
        sizes = np.square(np.square(unit)).mean(0) ** 0.25
        if sizes.any():
            sizes = np.where(sizes > 0, sizes, typical := np.median(sizes[sizes > 0])) + _LEAST_SIZE * typical
            found = itertools.islice(candidate_factors(sizes, gains, _STRENGTHS), 1, None)
            candidates += [Smoothing(factors, offsets) for factors in (None, *found)]
    sample, columns = _thinned(rows, 0).astype(np.float64), _thinned(weights, 1).astype(np.float64)
    signal = np.square(sample @ columns).sum() + TINY
    noises = []
    for each in candidates:
        factors = np.ones(len(gains)) if each.factors is None else each.factors
        inputs = (sample if each.offsets is None else sample - each.offsets) / factors
        variances = _variances(columns * factors[:, None], form)
        noise = (np.square(inputs).sum(0) @ variances) * (1 if is_table else _LEFT_BY_COMPENSATION)
        if form.activations:
            steps = row_steps(inputs, form.activations, best_zero_point(inputs, form.activations))
            noise += np.square(steps).sum() / 12 * np.square(columns * factors[:, None]).sum()
        of_entries = (variances / np.square(factors)).sum() / np.square(columns).sum() if is_table else 0
        noises.append((noise / signal + of_entries) * _WORTHWHILE**each.passes)
    best = candidates[first_good(noises, 1)] if candidates else UNSMOOTHED
    return best if best.passes else UNSMOOTHED


def row_steps(rows: Array, storage: DType, zero_point: int) -> Array:
    """The least scale for each row at which none of it is cut off."""
    least, most = levels_of(storage)
    steps = np.maximum(rows.max(-1, keepdims=True) / (most - zero_point), TINY)
    return np.asarray(
        np.maximum(steps, rows.min(-1, keepdims=True) / (least - zero_point)) if zero_point > least else steps
    )


def best_zero_point(rows: Array | None, storage: DType) -> int:
    """For scales by row. It is the same for all rows, and leaves room on both sides."""
    candidates = [0] if storage.is_signed else [round(share * (levels_of(storage)[1] + 1)) for share in _ZERO_SHARES]
    if rows is None:
        return candidates[0]
    ends = np.stack([rows.min(-1), rows.max(-1)], -1).astype(np.float64)
    return min(candidates, key=lambda zero_point: float(np.square(row_steps(ends, storage, zero_point)).sum()))


def _variances(weights: Array, form: Form) -> Array:
    """Of the rounding errors in each term, summed over the columns."""
    block = form.block or len(weights)
    blocks = in_blocks(weights[None], block)[0]
    scales, _ = grid(form.weights, blocks.min(1), blocks.max(1))
    return np.repeat(np.square(scales).sum(1) / 12, block)[: len(weights)]


def _thinned(array: Array, axis: int) -> Array:
    count = array.shape[axis]
    return array.take(np.linspace(0, count - 1, min(count, _MOST_SAMPLED)).astype(int), axis)
