"""Index arithmetic that many rules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxc.extend import Declined, DType, Emitter, Term, emits


@emits
def extent(emit: Emitter, x: Term, axis: int) -> Term:
    """One dim as an int64 scalar: a constant if it is static."""
    return x.dim(axis)


@emits
def iota(emit: Emitter, count: Any) -> Term:
    """0, 1, ... count-1, as int64."""
    return emit.iota(count)


@emits
def take(emit: Emitter, x: Term, indices: Any, axis: int = 0) -> Term:
    """A Gather whose indices are not negative, so that it needs no guard below opset 11."""
    return x.take(indices, axis)


@emits
def with_rank(emit: Emitter, x: Term, rank: int) -> Term:
    """For an op whose other operands imply the rank of `x`."""
    return x.ranked(rank)


@emits
def from_front(emit: Emitter, indices: Term, size: Any) -> Term:
    """The indices, with `size` added to those that are negative."""
    return unsigned(indices, emit.term(size))


def unsigned(indices: Term, size: Term) -> Term:
    if (data := indices.data) is not None and not (data < 0).any():
        return indices
    return indices + (indices < 0).cast(indices.dtype) * size.cast(indices.dtype)


def product(emit: Emitter, dims: Sequence[Term]) -> Term:
    total = emit.term(1)
    for size in dims:
        total *= size
    return total


def along(emit: Emitter, size: Term, axis: int, rank: int) -> Term:
    """The positions on one axis, shaped to broadcast against a tensor of that rank."""
    return emit.iota(size).trail(rank - 1 - axis)


def flat_index(coordinates: Sequence[Term], dims: Sequence[Term]) -> Term:
    """The row-major position of coordinates that broadcast together."""
    if not coordinates:
        raise Declined("a scalar has no axis to index")
    index = coordinates[0]
    for coordinate, size in zip(coordinates[1:], dims[1:]):
        index = index * size + coordinate
    return index


def merge_leading(x: Term, count: int) -> Term:
    """With its first `count` dims as one."""
    if count == x.rank:
        return x.flat()
    dims = x.dims()
    return x if count == 1 else x.reshape([product(x.emit, dims[:count]), *dims[count:]])


def element_positions(x: Term, indices: Term, axis: int) -> Term:
    """Where the indices of a GatherElements or ScatterElements point, in the flattened `x`."""
    rank = x.rank
    coordinates = [
        unsigned(indices.cast(DType.i64), x.dim(d)) if d == axis % rank else along(x.emit, indices.dim(d), d, rank)
        for d in range(rank)
    ]
    return flat_index(coordinates, x.dims())


def tuple_positions(x: Term, indices: Term, length: int, batch_dims: int = 0) -> Term:
    """Where the tuples of a GatherND or ScatterND point, once the dims of `x` that they index are merged."""
    emit, rank = x.emit, indices.rank - 1
    if not length + batch_dims:
        return emit.term(0).expand(indices.dims()[:-1])
    coordinates = [along(emit, x.dim(d), d, rank) for d in range(batch_dims)]
    coordinates += [unsigned(indices.cast(DType.i64).take(k, rank), x.dim(batch_dims + k)) for k in range(length)]
    return flat_index(coordinates, x.dims())


@emits
def numbered(emit: Emitter, x: Term) -> Term:
    """The position of each element in the flattened `x`."""
    if x.value.rank is None:
        return emit.op("Reshape", emit.iota(emit.op("Size", x)), x.shape(), allowzero=1)
    return flat_index([along(emit, x.dim(d), d, x.rank) for d in range(x.rank)] or [emit.term(0)], x.dims())


@emits
def count_by_loop(emit: Emitter, count: Term) -> Term:
    """0, 1, ... count-1, at an opset that has no other way to a tensor of run-time length."""
    return emit.collect(count, lambda i: [i])[0]


@emits
def gather_elements(emit: Emitter, x: Term, indices: Term, axis: int) -> Term:
    return x.flat().take(element_positions(x, indices, axis))


@emits
def gather_tuples(emit: Emitter, x: Term, indices: Term, length: int, batch_dims: int) -> Term:
    return merge_leading(x, batch_dims + length).take(tuple_positions(x, indices, length, batch_dims))
