"""Ops whose result has a length that depends on the data."""

from __future__ import annotations

from onnxc.extend import DType, Emitter, Term, emits

from ...common.axes import front_axis
from .scatter import put


@emits
def true_positions(emit: Emitter, mask: Term) -> Term:
    """Where a 1-D mask holds."""
    return _true_positions(emit, mask)


@emits
def coordinates_of_true(emit: Emitter, mask: Term) -> Term:
    rest, coordinates = _true_positions(emit, mask.flat()), []
    for size in reversed(mask.dims()[1:]):
        size = size.maximum(1)
        coordinates.append(rest % size)
        rest /= size
    return emit.stack([rest, *reversed(coordinates)])


def _true_positions(emit: Emitter, mask: Term) -> Term:
    """The j-th true element is where the running count exceeds j. One binary search finds them all."""
    if mask.data is not None:
        return emit.term(mask.data.nonzero()[0])
    if emit.opset >= 9:
        return emit.op("NonZero", mask).squeeze(0)
    size = mask.dim(0)
    ones = mask.cast(DType.i64)
    total, counts = emit.repeat(size, [emit.term(0)], lambda i, so_far: [so_far + ones.take(i), so_far])
    wanted = emit.iota(total)

    def halve(span: Term, low: Term) -> list[Term]:
        half = span / 2
        return [span - half, low + half * (~(counts.take(low + half) > wanted)).cast(DType.i64)]

    return emit.repeat_while(lambda span, _: span > 1, [size, wanted * 0], halve)[1]


@emits
def unique(emit: Emitter, x: Term, axis: int | None, ascending: int) -> list[Term]:
    """Compares each slice with all others, one slice at a time. NaNs are equal to each other, and sort last."""
    if axis is None:
        x, axis = x.flat(), 0
    axis = front_axis(axis, x.rank)
    slices = emit.op("Flatten", x.transpose([axis, *(d for d in range(x.rank) if d != axis)]), axis=1)
    if not slices.dtype.is_float and slices.dtype not in (DType.i64, DType.u64):
        slices = slices.cast(DType.i64)
    count = x.dim(axis)
    every = emit.iota(count)

    def compare(i: Term) -> list[Term]:
        mine = slices.take(i)
        before, after = _first(_precedes(slices, mine)), _first(_precedes(mine, slices))
        same = before.equals(after)
        return [_first(same.unsqueeze(0)).squeeze(0), _count(before < after), _count(same)]

    firsts, smaller, copies = emit.collect(count, compare)
    kept, zeros = every.compress(firsts.equals(every)), every * 0
    if ascending:
        placed = put(zeros, smaller.take(kept), kept + 1)
        kept = placed.compress(placed > 0) - 1
    inverse = put(zeros, kept, emit.iota(kept.dim(0))).take(firsts)
    return [x.take(kept, axis), kept, inverse, copies.take(kept)]


def _precedes(one: Term, other: Term) -> Term:
    less = one.emit.op("Less", one, other)
    if not one.dtype.is_float:
        return less
    return less | (~one.emit.op("IsNaN", one) & one.emit.op("IsNaN", other))


def _first(mask: Term) -> Term:
    """The first column that holds in each row, or the number of columns."""
    emit, width = mask.emit, mask.dim(1)
    # Float64 holds every index, and has kernels at every opset.
    columns = emit.where(mask, emit.iota(width), width).cast(DType.f64)
    return emit.op("ReduceMin", columns, axes=[1], keepdims=0).cast(DType.i64)


def _count(mask: Term) -> Term:
    return mask.cast(DType.i64).sum(0)
