"""Builders for toolchains with gaps. They need static shapes, and use matrices, which every toolchain has."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from onnxc.extend import Array, Builder, Declined, DType, Emitter, Graph, Rest, Term, Value, builds, emits

_MOST_UNROLLED_NODES = 4096


def static_dims(x: Value) -> list[int]:
    if x.shape is None or not all(isinstance(size, int) and size > 0 for size in x.shape):
        raise Declined("it needs a static shape that is not empty")
    return [size for size in x.shape if isinstance(size, int)]


def _small(count: int) -> int:
    if count > Emitter.largest_table:
        raise Declined("its table of positions would be too large")
    return count


@emits
def as_rows(emit: Emitter, x: Term, axes: Sequence[int]) -> Term:
    """A matrix whose rows hold the elements along `axes`."""
    dims, axes = static_dims(x.value), sorted(axis % x.rank for axis in axes)
    order = [axis for axis in range(x.rank) if axis not in axes] + axes
    long = [axis for axis in order if dims[axis] > 1]
    width = math.prod(dims[axis] for axis in axes)
    return (x if long == sorted(long) else x.transpose(order)).reshape([math.prod(dims) // width, width])


@emits
def from_rows(emit: Emitter, rows: Term, axis: int, like: Term) -> Term:
    """Undoes `as_rows` for one axis."""
    dims, axis = static_dims(like.value), axis % like.rank
    if math.prod(dims[axis + 1 :]) > 1 and dims[axis] > 1:
        rows = rows.reshape([math.prod(dims[:axis]), math.prod(dims[axis + 1 :]), dims[axis]]).transpose([0, 2, 1])
    return rows.reshape(dims)


@emits
def by_halving(emit: Emitter, op: str, rows: Term) -> Term:
    """Reduces each row to one element, with an elementwise op."""

    def columns(start: int, end: int) -> Term:
        return emit.op("Slice", rows, [start], [end], [1])

    spare = []
    while (width := static_dims(rows.value)[1]) > 1:
        spare += [columns(width - 1, width)] if width % 2 else []
        rows = emit.op(op, columns(0, width // 2), columns(width // 2, width // 2 * 2))
    for column in spare:
        rows = emit.op(op, rows, column)
    return rows


@builds
def by_table(build: Builder, y: Value, *sources: Value | None) -> Value:
    """The result of an op that only moves the elements of `sources`, as one Gather.

    The op itself is evaluated on their positions, which needs its other inputs to be constants.
    """
    node, given = y.producer, list(dict.fromkeys(filter(None, sources)))
    assert node is not None
    _small(math.prod(static_dims(y)))
    positions, count = {}, 0
    for source in given:
        dims = static_dims(source)
        numbers = np.arange(count, count := count + _small(math.prod(dims)), dtype=np.float32)
        positions[source] = build.constant(numbers.reshape(dims))
    inputs = [value and positions.get(value, value) for value in node.inputs]
    table = build.data(build.op(str(node.op), *inputs, **{name: node.attr(name) for name in node.written_attrs}))
    emit = Emitter(build)
    pool = emit.concat([emit.term(source).reshape([1, math.prod(static_dims(source))]) for source in given], 1)
    return pool.take(table.ravel().astype(np.int64), 1).reshape(static_dims(y)).value


@emits
def slice_by_gathering(emit: Emitter, x: Term, starts: Term, ends: Term, axes: Term | None, steps: Term) -> Term:
    """One Gather for each axis, whose table is only as long as that axis."""
    data = emit.build.data
    axis_list = range(data(starts.value).size) if axes is None else data(axes.value).tolist()
    for axis, start, end, step in zip(axis_list, *(data(each.value).tolist() for each in (starts, ends, steps))):
        if (size := x.dim(axis).known) is None:
            raise Declined("an axis that it slices is dynamic")
        kept = data(emit.op("Slice", emit.term(np.arange(size)), [start], [end], [0], [step]).value)
        x = x.take(kept, axis % x.rank)
    return x


def _windows(x: Value, y: Value, kernel: Sequence[int], attributes: Rest) -> tuple[Array, Array]:
    """For each result and each place in its window: its position in a plane, or -1; and whether pads cover it."""
    sizes, counts, rank = static_dims(x)[2:], static_dims(y)[2:], len(kernel)
    _small(math.prod(counts) * math.prod(kernel))
    strides, dilations = (np.array(attributes.given.get(name) or [1] * rank) for name in ("strides", "dilations"))
    before, after = np.reshape(attributes.given.get("pads") or [0] * 2 * rank, (2, rank))
    starts, offsets = (np.array(list(product(*map(range, ends)))) for ends in (counts, kernel))
    places = (starts * strides - before)[:, None] + offsets * dilations
    flat = np.ravel_multi_index(tuple(np.moveaxis(places, -1, 0)), sizes, mode="clip")
    return np.where(((places >= 0) & (places < sizes)).all(-1), flat, -1), (places < sizes + after).all(-1)


def _planes(x: Term, *, with_zero: bool) -> Term:
    """One row for each channel. A zero can be added at the end, for the padding to read."""
    dims = static_dims(x.value)
    planes = x.reshape([dims[0] * dims[1], math.prod(dims[2:])])
    return x.emit.op("Pad", planes, [0, 0, 0, 1]) if with_zero else planes


def _unfolded(x: Term, table: Array) -> Term:
    planes = _planes(x, with_zero=bool((table < 0).any()))
    return planes.take((table % static_dims(planes.value)[1]).ravel().astype(np.int64), 1)


@emits
def max_pool_by_table(emit: Emitter, x: Term, ys: Sequence[Term | None], kernel: list[int], rest: Rest) -> list[Term]:
    """A place in the padding reads the window's first element instead, which changes no maximum and no index."""
    assert ys[0] is not None
    table, dims = _windows(x.value, ys[0].value, kernel, rest)[0], static_dims(ys[0].value)
    if (table < 0).all(1).any():
        raise Declined("a window lies wholly in the padding")
    table = np.where(table < 0, np.take_along_axis(table, (table >= 0).argmax(1)[:, None], 1), table)
    rows = _unfolded(x, table).reshape([math.prod(dims), table.shape[1]])
    results = [emit.op("ReduceMax", rows, axes=[1]).reshape(dims)]
    if len(ys) > 1:
        sizes, count = static_dims(x.value)[2:], _small(math.prod(dims) * table.shape[1])
        if rest.given.get("storage_order"):
            table = np.ravel_multi_index(np.unravel_index(table, sizes), sizes, order="F")
        labels = np.arange(dims[0] * dims[1])[:, None, None] * math.prod(sizes) + table
        chosen = emit.op("ArgMax", rows, axis=1) + np.arange(0, count, table.shape[1])[:, None]
        results.append(emit.term(labels.ravel(), DType.i64).take(chosen).reshape(dims))
    return results


@emits
def window_sums(emit: Emitter, x: Term, y: Term, kernel: list[int], rest: Rest, *, averaged: bool) -> Term:
    (table, is_padded), dims = _windows(x.value, y.value, kernel, rest), static_dims(y.value)
    sums = _unfolded(x, table).reshape([math.prod(dims), table.shape[1]]).sum(1, keep=True)
    if averaged:
        counts = (is_padded if rest.given.get("count_include_pad") else table >= 0).sum(1)
        sums = sums.reshape([dims[0] * dims[1], len(table)]) / counts[None].astype(x.dtype.numpy)
    return sums.reshape(dims)


@emits
def conv_by_table(emit: Emitter, x: Term, w: Term, y: Term, groups: int, rest: Rest) -> Term:
    """The filters times a matrix that has a column for each window."""
    (batch, *_), (filters, depth, *kernel) = static_dims(x.value), static_dims(w.value)
    table = _windows(x.value, y.value, kernel, rest)[0].T
    columns = _unfolded(x, table).reshape([batch, groups, depth * len(table), table.shape[1]])
    weights = w.reshape([1, groups, filters // groups, depth * len(table)])
    return emit.op("MatMul", weights, columns).reshape(static_dims(y.value))


@builds
def unrolled(build: Builder, body: Graph, count: Value, goes_on: Value | None, *state: Value) -> list[Value]:
    """A Loop whose number of trips is known, as that many copies of its body."""
    trips, more = int(build.data(count).item()), build.constant(True)
    if not 0 < trips * max(len(list(body.walk())), 1) <= _MOST_UNROLLED_NODES:
        raise Declined("unrolled, it would have no nodes or too many")
    carried, collected = list(state), []
    for trip in range(trips):
        if goes_on is not None and not build.data(more if trip else goes_on).item():
            raise Declined("its condition ends it early")
        more, *results = build.inline(body, [build.constant(trip, DType.i64), more, *carried])
        carried = results[: len(state)]
        collected.append([build.op("Unsqueeze", result, axes=[0]) for result in results[len(state) :]])
    return carried + [build.op("Concat", *parts, axis=0) if trips > 1 else parts[0] for parts in zip(*collected)]
