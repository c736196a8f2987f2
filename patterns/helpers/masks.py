"""Where an additive attention mask can lie, judged from the ops that made it. decompose/masking.pat says why."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from onnxc.extend import Array, Builder, DType, Node, Value, builds

from .triangles import first_column

Spans: TypeAlias = frozenset[tuple[float, float]]
"""Closed intervals, which together hold every element."""

_ANYTHING: Spans = frozenset({(-math.inf, math.inf)})
_FLAGS: Spans = frozenset({(0.0, 0.0), (1.0, 1.0)})
_ZERO: Spans = frozenset({(0.0, 0.0)})
_MOST_SPANS = 16
_DEPTH = 24
_USUAL_FILL = -8000
_CUDA_THRESHOLD = float(np.float32(-1e30))
_LOWEST_BF16 = -(2.0 - 2.0**-7) * 2.0**127
_MOVING = ("Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze")
_ARITHMETIC: dict[str, Callable[..., Array]] = {
    "Add": operator.add,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Sub": operator.sub,
}


def lowest(dtype: DType) -> float:
    """The lowest finite number of a float type."""
    return _LOWEST_BF16 if dtype is DType.bf16 else float(np.finfo(dtype.numpy).min)


def zeroing_threshold(dtype: DType) -> float:
    """Some kernel gives zeros for a row that lies at or below this."""
    return max(lowest(dtype), _CUDA_THRESHOLD)


def lift_factor(dtype: DType) -> float:
    """It takes the lowest number above the threshold, keeps distinct numbers distinct, and leaves them all huge."""
    return 1 - 2.0**-11 if dtype is DType.f16 else 2.0**-29


@builds
def rows_reach_above(build: Builder, mask: Value, level: float) -> bool:
    """Whether every row is known to have an element above `level`."""
    return _holds(build, lambda facts: facts.lowest_peak(mask) > level)


@builds
def keeps_a_key(build: Builder, mask: Value) -> bool:
    """Whether every row is known to have an element above the lowest finite number. Nothing is assumed."""
    return _Facts(build, inputs_are_flags=False).lowest_peak(mask) > lowest(build.dtype(mask))


@builds
def has_one_fill(build: Builder, mask: Value, level: float, is_finite: bool = True) -> bool:
    """Whether all elements at or below `level` are one number: a finite one, or else -inf."""

    def test(facts: _Facts) -> bool:
        bounds = {bound for span in facts.spans(mask) if span[0] <= level for bound in span}
        return len(bounds) == 1 and math.isfinite(bounds.pop()) == is_finite

    return _holds(build, test)


@builds
def only_hides_keys(build: Builder, mask: Value) -> bool:
    """Whether each element is 0, or low enough to hide its key."""
    return _holds(build, lambda facts: all(span == (0, 0) or span[1] <= _USUAL_FILL for span in facts.spans(mask)))


@builds
def may_have_finite_fill(build: Builder, mask: Value | None) -> bool:
    """Whether an element may be finite, and yet so low that some kernel takes it for -inf. Nothing is assumed."""
    if mask is None or mask.dtype is None or not mask.dtype.is_float:
        return False
    spans = _Facts(build, inputs_are_flags=False).spans(mask)
    return any(low <= zeroing_threshold(mask.dtype) and high > -math.inf for low, high in spans)


def lowest_peak(build: Builder, mask: Value) -> float:
    """A bound below the largest element of each row. Integer inputs count as flags."""
    return _Facts(build, inputs_are_flags=True).lowest_peak(mask)


def _holds(build: Builder, test: Callable[[_Facts], bool]) -> bool:
    if test(_Facts(build, inputs_are_flags=False)):
        return True
    return test(_Facts(build, inputs_are_flags=True)) and build.assume("binary-masks")


class _Facts:
    def __init__(self, build: Builder, *, inputs_are_flags: bool) -> None:
        self.build = build
        self.inputs_are_flags = inputs_are_flags
        self._known: dict[Value, Spans] = {}

    def lowest_peak(self, mask: Value) -> float:
        if (array := self.build.try_data(mask)) is not None and array.size:
            peak = float(np.atleast_1d(array).astype(np.float64).max(axis=-1).min())
            return -math.inf if math.isnan(peak) else peak
        if node := _producer(mask):
            source = node.operands[0]
            keeps_rows = source.shape and mask.shape and source.shape[-1] == mask.shape[-1] != 1
            if node.op.key in ("Expand", "Unsqueeze") and keeps_rows:
                return self.lowest_peak(source)
            if node.op.key == "Trilu" and self._clears_first_column(node):
                return 0.0
        first = first_column(self.build, mask)
        return max(-math.inf if first is None else first, min(low for low, _ in self.spans(mask)))

    def spans(self, value: Value, depth: int = _DEPTH) -> Spans:
        if value not in self._known:
            self._known[value] = _merged(self._spans(value, depth))
        return self._known[value]

    def _clears_first_column(self, trilu: Node) -> bool:
        offset = None if (k := trilu.input(1)) is None else self.build.try_data(k)
        return bool(trilu.attr("upper")) and offset is not None and offset.item() >= 1

    def _spans(self, value: Value, depth: int) -> Spans:
        if (dtype := value.dtype) is None or dtype is DType.string:
            return _ANYTHING
        if dtype is DType.bool:
            return _FLAGS
        if (array := self.build.try_data(value)) is not None:
            return _of_array(array)
        node = _producer(value) if depth else None
        found = self._through(node, depth - 1) if node else None
        if dtype.is_float:
            return _rounded(found, dtype) if found else _ANYTHING
        if self.inputs_are_flags and value.producer is None and value.rank:
            return _FLAGS
        if dtype.numpy.kind not in "iu":
            return _ANYTHING
        least, most = float(np.iinfo(dtype.numpy).min), float(np.iinfo(dtype.numpy).max)
        is_whole = found and all(least <= n <= most and n.is_integer() for span in found for n in span)
        return found if found and is_whole else frozenset({(least, most)})

    def _through(self, node: Node, depth: int) -> Spans | None:
        key, operands = node.op.key, node.operands
        if key in _MOVING or key in ("Cast", "CastLike"):
            return self.spans(operands[0], depth)
        if key == "ConstantOfShape":
            return _ZERO if (fill := node.attr("value")) is None else _of_array(fill.numpy())
        if key == "Trilu":
            return self.spans(operands[0], depth) | _ZERO
        if key in ("Concat", "Where"):
            return frozenset().union(*(self.spans(value, depth) for value in operands[key == "Where" :]))
        if key in _ARITHMETIC and len(operands) == (1 if key == "Neg" else 2):
            choices = itertools.product(*(self.spans(value, depth) for value in operands))
            return frozenset(_image(_ARITHMETIC[key], spans) for spans in choices)
        return None


def _producer(value: Value) -> Node | None:
    node = value.producer
    return node if node and node.op.known and node.operands and not node.depends_on_caller else None


def _of_array(array: Array) -> Spans:
    """Fills are few and far below the rest, so the lowest numbers are kept apart."""
    numbers = np.unique(array.astype(np.float64)).tolist()
    if not numbers or math.isnan(numbers[-1]):
        return _ANYTHING
    return frozenset({*((n, n) for n in numbers[:3]), (numbers[min(3, len(numbers) - 1)], numbers[-1])})


def _image(operation: Callable[..., Array], spans: tuple[tuple[float, float], ...]) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        corners = np.array([operation(*map(np.float64, corner)) for corner in itertools.product(*spans)])
    return (-math.inf, math.inf) if np.isnan(corners).any() else (float(corners.min()), float(corners.max()))


def _rounded(spans: Spans, dtype: DType) -> Spans:
    with np.errstate(all="ignore"):
        bounds = np.array(sorted(spans)).astype(dtype.numpy).astype(np.float64)
    return _ANYTHING if np.isnan(bounds).any() else frozenset(map(tuple, bounds.tolist()))


def _merged(spans: Spans) -> Spans:
    ordered = sorted(spans)
    if len(ordered) <= _MOST_SPANS:
        return spans
    kept, rest = ordered[: _MOST_SPANS - 1], ordered[_MOST_SPANS - 1 :]
    return frozenset({*kept, (rest[0][0], max(high for _, high in rest))})
