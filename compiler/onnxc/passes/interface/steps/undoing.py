"""Finds data that a step turns into given data. A step may be a user's, so it is only run, and never read."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from onnxc.ir import Array, Diagnostic, DType, OnnxcError, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.numbers import limits

_Step: TypeAlias = Callable[[Array], Sequence[Array]]
_Function: TypeAlias = Callable[[Array], Array]
_Shape: TypeAlias = tuple[int, ...]

_CLOSE = 1e-2
"""The relative error up to which data count as the given ones. It leaves room for steps in float16."""
_PROBE = 100.0
"""It stands out from an offset, and fits a byte."""
_MOST_CHANNELS = 16
_MOST_ITERATIONS = 30
_MOST_CLIPPED = 0.25


def undone(step: _Step, wanted: Array, takes: Value, gives: Value) -> tuple[Array | None, bool]:
    """The best data that were found, and whether the step does turn them into `wanted`."""
    assert takes.dtype is not None
    dtype, shape, goal = takes.dtype, _shape_taken(takes, gives, wanted.shape), wanted.astype(np.float64)

    def typed(data: Array) -> Array:
        return (data if dtype in FLOATS else np.clip(np.rint(data), *limits(dtype))).astype(dtype.numpy)

    def run(data: Array) -> Array:
        return step(typed(data))[0].astype(np.float64)

    best, least = None, math.inf
    for solve in (_as_it_is, _by_mixing_channels, _by_elements, _by_rearranging):
        with suppress(RunError, ValueError, IndexError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            if (error := _error(run(data := solve(run, goal, shape)), goal)) < least:
                best, least = typed(data), error
        if least <= _CLOSE**3:
            break
    return best, least <= _CLOSE


def _error(found: Array, goal: Array) -> float:
    is_finite = np.isfinite(goal)
    if found.shape != goal.shape:
        return math.inf
    return float(np.linalg.norm((found - goal)[is_finite]) / (np.linalg.norm(goal[is_finite]) or 1))


def _shape_taken(takes: Value, gives: Value, shape: _Shape) -> _Shape:
    """A dim that the step leaves free is as in its result."""
    if takes.shape is None:
        return shape
    sizes = dict(zip(gives.shape or (), shape))
    own = (*shape, *[1] * len(takes.shape))
    return tuple(dim if isinstance(dim, int) else sizes.get(dim, size) for dim, size in zip(takes.shape, own))


def _as_it_is(run: _Function, goal: Array, shape: _Shape) -> Array:
    """For a step that leaves its own results alone, as resizing and clipping do."""
    return goal.reshape(shape)


def _by_mixing_channels(run: _Function, goal: Array, shape: _Shape) -> Array:
    """For an affine map of the few channels at each position, whether they come first or last."""
    axis = min((1, len(shape) - 1), key=lambda axis: shape[axis])
    if shape[axis] > _MOST_CHANNELS:
        raise ValueError
    offset, responses = run(np.zeros(shape)), []
    for channel in range(shape[axis]):
        np.moveaxis(probe := np.zeros(shape), axis, 0)[channel] = _PROBE
        responses.append(np.moveaxis(run(probe) - offset, axis, -1).reshape(-1, goal.shape[axis])[0] / _PROBE)
    mixed: Array = np.moveaxis(goal - offset, axis, -1) @ np.linalg.pinv(responses)
    return np.moveaxis(mixed, -1, axis)


def _by_elements(run: _Function, goal: Array, shape: _Shape) -> Array:
    """The secant method, for a function of each element. A move that leaves the function's domain is halved."""
    old, new = np.full(shape, 1.0), np.full(shape, 2.0)
    old_miss, new_miss = run(old) - goal, run(new) - goal
    for _ in range(_MOST_ITERATIONS):
        move = np.nan_to_num(new_miss * (old - new) / (new_miss - old_miss), nan=0, posinf=0, neginf=0)
        for _ in range(_MOST_ITERATIONS):
            if not (is_out := ~np.isfinite(miss := run(new + move) - goal) & (move != 0)).any():
                break
            move[is_out] /= 2
        old, old_miss, new, new_miss = new, new_miss, new + move, miss
        if _error(new_miss + goal, goal) <= _CLOSE**3:
            break
    return np.where(np.isnan(goal), np.nan, new)


def _by_rearranging(run: _Function, goal: Array, shape: _Shape) -> Array:
    """For a step that moves or drops elements. Positions go through it 7 bits at a time, which any type holds."""
    positions, base = np.arange(count := math.prod(shape)).reshape(shape), 128
    digits = [base**power for power in range(math.ceil(math.log(count + 1, base)))]
    sources = sum(run(positions // digit % base).astype(np.int64) * digit for digit in digits)
    data = np.zeros(count)
    data[sources] = goal
    return data.reshape(shape)


def stretched(data: Array, sizes: Sequence[int | None]) -> Array:
    """To these sizes, where there are any, by repeating or skipping elements."""
    for axis, size in enumerate(sizes):
        if size is not None and size != data.shape[axis]:
            data = data.take(np.arange(size) * data.shape[axis] // size, axis)
    return data


def as_taken(name: str, data: Array, dtype: DType | None, must_match: bool) -> Array:
    """With the numbers that an input of that type can hold."""
    if dtype is None or dtype in FLOATS or not data.size:
        return data
    whole = np.rint(data)
    held = np.clip(whole, *limits(dtype))
    if must_match and (share := np.mean(held != whole)) > _MOST_CLIPPED:
        message = f"before its steps, {share:.0%} of the given '{name}' would lie outside {dtype}"
        raise OnnxcError(Diagnostic("bad-inputs", message, remedy="give the inputs that the original model takes"))
    return np.asarray(held, data.dtype)
