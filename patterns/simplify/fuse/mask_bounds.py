"""Where an additive attention mask can lie, judged from the ops that made it. See legalize/decompose/masking.pat."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from onnxc.extend import Bounds, Builder, DType, Node, Value, builds

from ..reduce.index_grids import producer
from .causal_masks import first_column

BoundsOf: TypeAlias = Callable[[Value], Bounds]

_INDICES = (DType.i32, DType.i64)
_USUAL_FILL = -8000
_CUDA_THRESHOLD = float(np.float32(-1e30))
_LOWEST_BF16 = -(2.0 - 2.0**-7) * 2.0**127


def lowest(dtype: DType) -> float:
    """The lowest finite number of a float type."""
    return _LOWEST_BF16 if dtype is DType.bf16 else float(np.finfo(dtype.numpy).min)


def zeroing_threshold(dtype: DType) -> float:
    """Some kernel gives zeros for a row that lies at or below this."""
    return max(lowest(dtype), _CUDA_THRESHOLD)


def lift_factor(dtype: DType) -> float:
    """A factor that brings the lowest number above `zeroing_threshold`, and leaves fills huge and distinct."""
    return 1 - 2.0**-11 if dtype is DType.f16 else 2.0**-29


@builds
def rows_reach_above(build: Builder, mask: Value, level: float) -> bool:
    """Whether every row is known to have an element above `level`."""
    return _holds(build, lambda bounds: _lowest_peak(build, mask, bounds) > level)


@builds
def keeps_a_key(build: Builder, mask: Value) -> bool:
    """Whether every row is known to have an element above the lowest finite number. Nothing is assumed."""
    return _lowest_peak(build, mask, build.bounds) > lowest(build.dtype(mask))


@builds
def has_one_fill(build: Builder, mask: Value, level: float, is_finite: bool = True) -> bool:
    """Whether all elements at or below `level` are one number: a finite one, or else -inf."""

    def test(bounds: BoundsOf) -> bool:
        ends = {end for interval in bounds(mask).intervals if interval[0] <= level for end in interval}
        return len(ends) == 1 and math.isfinite(ends.pop()) == is_finite

    return _holds(build, test)


@builds
def only_hides_keys(build: Builder, mask: Value) -> bool:
    """Whether each element is 0, or low enough to hide its key."""
    return _holds(build, lambda bounds: all(i == (0, 0) or i[1] <= _USUAL_FILL for i in bounds(mask).intervals))


@builds
def may_have_finite_fill(build: Builder, mask: Value | None) -> bool:
    """Whether an element may be finite, and yet so low that some kernel takes it for -inf. Nothing is assumed."""
    if mask is None or mask.dtype is None or not mask.dtype.is_float:
        return False
    return any(low <= zeroing_threshold(mask.dtype) and high > -math.inf for low, high in build.bounds(mask).intervals)


@builds
def flags_behind(build: Builder, mask: Value) -> Value | None:
    """The integers, all 0 or 1, from which a Cast and some arithmetic with numbers make the mask."""
    steps = _arithmetic_to(build, mask)
    if len(steps) < 2 or steps[0].op.key != "Cast" or (flags := steps[0].operands[0]).dtype not in _INDICES:
        return None
    return flags if _holds(build, lambda bounds: bounds(flags).low >= 0 and bounds(flags).high <= 1) else None


@builds
def looked_up(build: Builder, mask: Value) -> Value:
    """A mask that has flags behind it, as a Gather from its two values."""
    cast, *steps = _arithmetic_to(build, mask)
    table = build.constant([0, 1], cast.result.dtype)
    for step in steps:
        table = build.op(step.op.key, *(x if build.is_stored(x) else table for x in step.operands))
    return build.op("Gather", build.op("Reshape", table, [2]), cast.operands[0])


def _arithmetic_to(build: Builder, value: Value) -> list[Node]:
    """The nodes that combine one tensor with numbers, as far back as a Cast."""
    steps: list[Node] = []
    while (node := producer(value)) and node.op.key in ("Add", "Sub", "Mul", "Max", "Cast"):
        value, *numbers = sorted(node.operands, key=build.is_stored)
        if value.shape != node.result.shape or not all(
            build.is_stored(x) and set(x.shape or ()) <= {1} for x in numbers
        ):
            break
        steps.insert(0, node)
        if node.op.key == "Cast":
            break
    return steps


def _holds(build: Builder, test: Callable[[BoundsOf], bool]) -> bool:
    return test(build.bounds) or (
        test(partial(build.bounds, premise=_inputs_as_flags)) and build.assume("binary-masks")
    )


def _inputs_as_flags(value: Value) -> Bounds | None:
    is_integer_input = value.is_input and value.rank and value.dtype and value.dtype.is_int
    return Bounds.between(0, 1) if is_integer_input and value.graph and value.graph.parent is None else None


def _lowest_peak(build: Builder, mask: Value, bounds: BoundsOf) -> float:
    if (array := build.try_data(mask)) is not None and array.size:
        peak = float(np.atleast_1d(array).astype(np.float64).max(axis=-1).min())
        return -math.inf if math.isnan(peak) else peak
    if node := producer(mask):
        source = node.operands[0]
        keeps_rows = source.shape and mask.shape and source.shape[-1] == mask.shape[-1] != 1
        if node.op.key in ("Expand", "Unsqueeze") and keeps_rows:
            return _lowest_peak(build, source, bounds)
        if node.op.key == "Trilu" and _clears_first_column(build, node):
            return 0.0
    first = first_column(build, mask)
    return max(-math.inf if first is None else first, -math.inf if bounds(mask).may_be_nan else bounds(mask).low)


def _clears_first_column(build: Builder, trilu: Node) -> bool:
    offset = None if (k := trilu.input(1)) is None else build.try_data(k)
    return bool(trilu.attr("upper")) and offset is not None and offset.item() >= 1
