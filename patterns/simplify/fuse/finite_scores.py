"""Shows that an attention's scores are finite wherever its result is.

A NaN or an infinity in the input of the values' projection spoils every query's result, whatever the scores are. So
that input counts as finite, and in self-attention the queries and keys come from it too.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from onnxc.extend import Bounds, Builder, Node, Value, builds

from ..reduce.index_grids import RESHAPING, producer

_FINITE = Bounds.between(-1e308, 1e308)
_DEPTH = 16
_COPYING = (*RESHAPING, "Cast", "Concat", "Expand", "Transpose")
"""Each element of an operand is in the result."""


@dataclass(frozen=True)
class _Finite:
    """The premise that these values are finite, and so is each input that the model returns, as it does a cache."""

    values: frozenset[Value]

    def __call__(self, value: Value) -> Bounds | None:
        is_float = value.dtype is not None and value.dtype.is_float
        return _FINITE if is_float and (value in self.values or (value.is_input and _is_returned(value))) else None


@builds
def has_finite_scores(build: Builder, operands: list[Value], values: Value | None) -> bool:
    """`operands` are the scores, or the queries and the keys. It assumes `finite-scores` if it must."""
    premise = _Finite(frozenset(_projected(build, values) if values else ()))
    return all(build.bounds(operand, premise).is_finite for operand in operands) or build.assume("finite-scores")


@builds
def weighted_values(build: Builder, weights: Value) -> Value | None:
    """What a Softmax's result is multiplied with, behind any guard and Cast. None if anything else reads it."""
    readers = [user for user in weights.users() if user.op.key != "IsNaN"]
    if len(readers) != 1:
        return None
    (reader,) = readers
    if reader.op.key == "MatMul" and reader.operands[0] is weights:
        return reader.operands[1]
    return weighted_values(build, reader.result) if reader.op.key in ("Cast", "Identity", "Where") else None


def _is_returned(value: Value) -> bool:
    if value.graph is None or value.graph.parent is not None:
        return False
    copies = (user.result for user in value.users() if user.op.key in _COPYING and user.graph is value.graph)
    presents = (y for user, slot in value.uses if user.op.key == "Attention" and slot > 3 for y in user.results[1:3])
    return value.is_output or any(map(_is_returned, (*copies, *presents)))


def _projected(build: Builder, value: Value, cut: frozenset[int] = frozenset(), depth: int = _DEPTH) -> Iterator[Value]:
    """The values of which any NaN shows in `value`, even if it is then cut along some axes."""
    node = producer(value) if depth and value.shape is not None else None
    if node is None or node.operands[0].shape is None:
        yield from [] if cut else [value]
    elif node.op.key in ("MatMul", "Gemm"):
        x, w = node.operands[:2]
        is_dense = build.is_stored(w) and w.rank == 2 and not node.attr("transA") and node.attr("alpha", 1.0) != 0
        if is_dense and cut <= {build.rank(value) - 1}:
            yield x
        elif not cut:
            yield value
    elif sources := list(_sources(build, node, value, cut)):
        for source, source_cut in sources:
            yield from _projected(build, source, source_cut, depth - 1)
    elif not cut:
        yield value


def _sources(build: Builder, node: Node, value: Value, cut: frozenset[int]) -> Iterator[tuple[Value, frozenset[int]]]:
    """The operands that the node passes on, each with the axes along which some elements are then left out."""
    key, first = node.op.key, node.operands[0]
    shape, rank = first.shape or (), build.rank(first)
    if key in RESHAPING:
        if (axes := _axes_before_reshape(shape, value.shape or (), cut)) is not None:
            yield first, axes
    elif key == "Transpose":
        yield first, frozenset(node.attr("perm", range(rank)[::-1])[axis] for axis in cut)
    elif key == "Gather" and node.operands[1].rank == 0:
        taken = node.attr("axis") % rank
        yield first, frozenset({taken, *(axis + (axis >= taken) for axis in cut)})
    elif key in ("Slice", "Split"):
        yield first, cut | {axis for axis, (old, new) in enumerate(zip(shape, value.shape or ())) if old != new}
    elif key == "Cast" or (key == "Expand" and not cut):
        yield first, cut
    elif key == "Concat" and not cut:
        yield from ((operand, cut) for operand in node.operands)
    elif key == "Add":
        yield from ((x, cut) for x in node.operands if x.shape == value.shape and not build.is_stored(x))


def _axes_before_reshape(old: tuple[Any, ...], new: tuple[Any, ...], cut: frozenset[int]) -> frozenset[int] | None:
    """The axes of `old` that share elements with those axes of `new`."""
    if cut and (None in old or None in new):
        return None
    axes: set[int] = set()
    for axis in cut:
        before = [math.prod(new[:end]) for end in range(axis + 1)]
        after = [math.prod(new[:end]) for end in range(axis + 1, len(new) + 1)]
        start = max(end for end in range(len(old) + 1) if math.prod(old[:end]) in before)
        stop = min((end for end in range(start, len(old) + 1) if math.prod(old[:end]) in after), default=len(old))
        axes.update(index for index in range(start, stop) if old[index] != 1)
    return frozenset(axes)
