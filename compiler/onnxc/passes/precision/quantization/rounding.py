"""Rounds weights to levels, so that the sums which they take part in change least.

Arrays of weights are indexed by group, term and column, as `Layer.matrices` gives them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onnxc.ir import Array
from onnxc.passes.precision.quantization.quantized_type import grid, levels_of
from onnxc.target.quantization import Form

_PAIR_LIMIT = 128
"""255 times this still fits 16 bits."""
_SHRINKS = (1.0, 0.96, 0.92, 0.88, 0.84, 0.78, 0.7)
"""With few levels it pays to cut off the largest weights. These shares of a block's range are tried."""
_DAMPING = 0.04
_MOST_TERMS = 4608
"""Longer sums are compensated in pieces, since the work grows with the cube."""
_BATCH = 64
_MOST_ELEMENTS = 1 << 22
"""Columns are independent, so a large weight is rounded a few at a time."""


class Rounded(NamedTuple):
    """`scales` and `zero_points` have one row for each block."""

    levels: Array
    scales: Array
    zero_points: Array

    def columns(self, chosen: slice) -> Rounded:
        return Rounded(*(array[..., chosen] for array in self))

    def real(self, block: int) -> Array:
        scales, zero_points = (_by_term(array, block, self.levels.shape[1]) for array in self[1:])
        return np.asarray((self.levels - zero_points) * scales)


class Compensation:
    """Passes each term's rounding error on to the terms that are yet to be rounded, as far as their inputs correlate.

    This is GPTQ's update, in the form that needs one factorization of the inputs' covariance and no inverse.
    """

    def __init__(self, rows: Array) -> None:
        self.power = np.square(rows).mean(1)
        self.pieces = []
        for start in range(0, rows.shape[2], _MOST_TERMS):
            terms = np.arange(start, min(start + _MOST_TERMS, rows.shape[2]))
            order = terms[np.argsort(-self.power[:, terms].sum(0), kind="stable")]  # the largest are made up for best
            self.pieces.append((order, _feedback(rows[..., order])))


def round_weights(weights: Array, form: Form, compensation: Compensation | None, least_scales: Array) -> Rounded:
    """`least_scales` has one number for each group and column."""
    width = max(_MOST_ELEMENTS // (weights.shape[0] * weights.shape[1]), _BATCH)
    pieces = [
        _round(
            np.ascontiguousarray(weights[..., at : at + width]), form, compensation, least_scales[:, at : at + width]
        )
        for at in range(0, weights.shape[2], width)
    ]
    return Rounded(*(np.concatenate(arrays, 2) for arrays in zip(*pieces)))


def _round(weights: Array, form: Form, compensation: Compensation | None, least_scales: Array) -> Rounded:
    scales, zero_points = _best_grid(weights, form, compensation.power if compensation else None)
    scales = np.maximum(scales, least_scales[:, None])
    if form.adds_pairs and weights.shape[1] > 1:
        sums = weights[:, :-1:2] + weights[:, 1::2]
        scales = np.maximum(scales, np.abs(sums).max(1, keepdims=True) / (_PAIR_LIMIT - 1))  # both may round up
    if compensation is None:
        spread = [_by_term(array, form.block, weights.shape[1]) for array in (scales, zero_points)]
        levels = _nearest(weights, spread[0], spread[1], form)
    else:
        levels = _compensated(weights, scales, zero_points, form, compensation)
    return Rounded(levels.astype(f"{form.weights.name[0]}{-(-form.weights.bits // 8)}"), scales, zero_points)


def _by_term(array: Array, block: int, depth: int) -> Array:
    return np.repeat(array, block, 1)[:, :depth] if block else array


def _nearest(weights: Array, scales: Array, zero_points: Array, form: Form) -> Array:
    return np.asarray(np.clip(np.rint(weights / scales) + zero_points, *levels_of(form.weights)))


def in_blocks(array: Array, block: int) -> Array:
    padded = np.pad(array, [(0, 0), (0, -array.shape[1] % block), (0, 0)])
    return padded.reshape(len(array), -1, block, array.shape[2])


def _best_grid(weights: Array, form: Form, power: Array | None) -> tuple[Array, Array]:
    """For each block, the one that leaves the least error, where each term counts by the power of its input."""
    block = form.block or weights.shape[1]
    blocks = in_blocks(weights, block)
    low, high = blocks.min(2, keepdims=True), blocks.max(2, keepdims=True)
    best = grid(form.weights, low, high)
    if form.weights.bits < 8:
        importance = in_blocks((np.ones(weights.shape[:2], np.float32) if power is None else power)[..., None], block)
        least = np.full(low.shape, np.inf)
        for shrink in _SHRINKS:
            scales, zero_points = grid(form.weights, low * shrink, high * shrink)
            errors = (_nearest(blocks, scales, zero_points, form) - zero_points) * scales - blocks
            is_better = (error := importance.swapaxes(2, 3) @ np.square(errors)) < least
            least = np.minimum(least, error)
            best = np.where(is_better, scales, best[0]), np.where(is_better, zero_points, best[1])
    return best[0][:, :, 0], best[1][:, :, 0]


def _feedback(rows: Array) -> Array:
    """Row k gives the share of each earlier term's error that term k takes on."""
    _, count, depth = rows.shape
    backward = np.ascontiguousarray(rows[..., ::-1])
    backward /= max(np.abs(backward).max(), np.finfo(np.float32).tiny)
    covariance = (backward.transpose(0, 2, 1) @ backward).astype(np.float64)
    terms = np.arange(depth)
    power = covariance[:, terms, terms]
    # The fewer the rows, the more they show correlations and quiet terms that other data will not have.
    covariance[:, terms, terms] += _DAMPING * (1 + depth / count) * (power + power.mean(1, keepdims=True)) + 1e-30
    factor = np.linalg.cholesky(covariance)
    factor /= factor[:, terms, terms][:, None]
    return np.ascontiguousarray(factor[:, ::-1, ::-1].transpose(0, 2, 1), np.float32)


def _compensated(weights: Array, scales: Array, zero_points: Array, form: Form, compensation: Compensation) -> Array:
    depth, (least, most) = weights.shape[1], levels_of(form.weights)
    levels = np.zeros_like(weights)
    for order, feedback in compensation.pieces:
        errors = weights[:, order]
        for start in range(0, len(order), _BATCH):
            batch = slice(start, start + _BATCH)
            aims = errors[:, batch] + feedback[:, batch, :start] @ errors[:, :start]
            for step, term in enumerate(order[batch].tolist(), start):
                block = term // form.block if form.block else 0
                scale, zero_point = scales[:, block], zero_points[:, block]
                aim = aims[:, step - start] + (feedback[:, step, None, start:step] @ errors[:, start:step])[:, 0]
                level = np.rint(aim / scale) + zero_point
                if form.adds_pairs and term ^ 1 < depth:
                    partner = levels[:, term ^ 1]  # 0 until it is rounded
                    level = np.minimum(np.maximum(level, -_PAIR_LIMIT - partner), _PAIR_LIMIT - partner)
                levels[:, term] = level = np.minimum(np.maximum(level, least), most)
                errors[:, step] -= (level - zero_point) * scale
    return levels
