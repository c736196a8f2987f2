"""Follows a tensor back through Reshapes, Transposes and cuts, to the columns of the projection that it is made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from onnxc.extend import Array, Builder, Node, Value, builds

from ...simplify.reduce.index_grids import RESHAPING, producer

_Run: TypeAlias = tuple[Any, Any]
"""A count of elements, and the distance between them in the base. Either may be symbolic."""

_VIEWS = (*RESHAPING, "Gather", "Split", "Transpose")
_READERS = {"Attention": 3, "RotaryEmbedding": 1}
"""How many of their first operands hold heads."""


class _View(NamedTuple):
    base: Value
    offset: Any
    axes: list[list[_Run]]


class _Projection(NamedTuple):
    x: Value
    weights: Value
    bias: Value | None
    columns: Array
    is_sequence_first: bool


@builds
def is_packed(build: Builder, heads: Value) -> bool:
    """Whether it is cut from a wider projection, or has its batch second."""
    found = _projection(build, heads)
    return found is not None and (found.is_sequence_first or found.columns.size < build.data(found.weights).shape[1])


@builds
def projected_alone(build: Builder, heads: Value) -> Value:
    """The same tensor from a projection of its own, if it is packed."""
    if not is_packed(build, heads) or (found := _projection(build, heads)) is None:
        return heads
    x = build.op("Transpose", found.x, perm=[1, 0, 2]) if found.is_sequence_first else found.x
    columns = found.columns.ravel()
    y = build.op("MatMul", x, build.constant(build.data(found.weights)[:, columns], replacing=found.weights))
    if found.bias:
        y = build.op("Add", y, build.constant(build.data(found.bias)[columns], replacing=found.bias))
    if heads.rank == 3:
        return y
    return build.op("Transpose", build.op("Reshape", y, [0, 0, *found.columns.shape]), perm=[0, 2, 1, 3])


def _projection(build: Builder, heads: Value) -> _Projection | None:
    view = _view(build, heads) if heads.rank in (3, 4) else None
    if view is None or (parts := _linear(build, view.base)) is None or not _only_feeds_heads(view.base):
        return None
    batch, *_, sequence, _ = view.axes
    *rows, width = _whole(view.base).axes
    runs = [run for axis in (*view.axes[1:-2], view.axes[-1]) for run in axis]
    if rows not in ([batch, sequence], [sequence, batch]) or not all(isinstance(n, int) for run in runs for n in run):
        return None
    steps = np.ix_(*(np.arange(count) * distance for count, distance in runs))
    columns = np.asarray(view.offset + sum(steps))
    sizes = [(heads.shape or ())[axis] for axis in ((1, 3) if heads.rank == 4 else (2,))]
    if not width or not isinstance(view.offset, int) or columns.max() >= width[0][0]:
        return None
    return _Projection(*parts, columns.reshape(sizes), rows != [batch, sequence])  # type: ignore[arg-type]


def _linear(build: Builder, y: Value) -> tuple[Value, Value, Value | None] | None:
    bias, node = None, producer(y)
    if node and node.op.key == "Add":
        product, bias = sorted(node.operands, key=build.is_stored)
        node = producer(product) if build.is_stored(bias) and bias.shape == (y.shape or ())[-1:] else None
    is_linear = node and node.op.key == "MatMul" and build.is_stored(node.operands[1]) and node.operands[1].rank == 2
    return (node.operands[0], node.operands[1], bias) if node and is_linear and y.rank == 3 else None


def _only_feeds_heads(value: Value) -> bool:
    """Whether all its readers take heads. Any other would keep the wide projection, to be computed twice."""
    return all(
        all(map(_only_feeds_heads, user.results)) if user.op.key in _VIEWS else slot < _READERS.get(user.op.key, 0)
        for user, slot in value.uses
    )


def _whole(value: Value) -> _View:
    axes: list[list[_Run]] = []
    distance: Any = 1
    for size in reversed(value.shape or ()):
        axes.insert(0, [] if size == 1 else [(size, distance)])
        distance = distance * size
    return _View(value, 0, axes)


def _view(build: Builder, value: Value) -> _View | None:
    if value.shape is None or None in value.shape or 0 in value.shape:
        return None
    if (node := producer(value)) is None or node.op.key not in _VIEWS:
        return _whole(value)
    if (view := _view(build, node.operands[0])) is None:
        return None
    if node.op.key == "Transpose":
        return view._replace(axes=[view.axes[axis] for axis in node.attr("perm") or range(len(view.axes))[::-1]])
    if node.op.key in ("Gather", "Split") and (view := _cut(build, view, node, value)) is None:
        return None
    axes = _regrouped([run for axis in view.axes for run in axis], value.shape)
    return None if axes is None else view._replace(axes=axes)


def _cut(build: Builder, view: _View, node: Node, part: Value) -> _View | None:
    axis = node.attr("axis") % len(view.axes)
    if len(view.axes[axis]) != 1:
        return None
    ((count, distance),) = view.axes[axis]
    if node.op.key == "Split":
        sizes: list[Any] = [value and value.shape and value.shape[axis] for value in node.outputs]
        *before, length = sizes[: node.outputs.index(part) + 1]
        if not all(isinstance(size, int) for size in sizes):
            return None
        start = sum(before)
    elif (index := build.try_data(node.operands[1])) is not None and index.size == 1 and isinstance(count, int):
        start, length = int(index.item()) % count, 1
    else:
        return None
    axes = [*view.axes[:axis], [] if length == 1 else [(length, distance)], *view.axes[axis + 1 :]]
    return _View(view.base, view.offset + start * distance, axes)


def _regrouped(runs: list[_Run], shape: Sequence[Any]) -> list[list[_Run]] | None:
    """The same elements in the same order, under other dims. None if a dim would end in the middle of a run."""
    pending: list[_Run] = []
    for count, distance in runs:
        if pending and pending[-1][1] == count * distance:
            count *= pending.pop()[0]
        pending.append((count, distance))
    axes: list[list[_Run]] = []
    for size in reversed(shape):
        axes.insert(0, [])
        while size != 1:
            if not pending:
                return None
            count, distance = pending.pop()
            if count != size and _divides(size, count):
                pending.append((count // size, distance * size))
                count = size
            if not _divides(count, size):
                return None
            axes[0].insert(0, (count, distance))
            size //= count
    return axes


def _divides(part: Any, whole: Any) -> bool:
    return bool(whole // part * part == whole)
