"""The determinant, by Gaussian elimination with partial pivoting."""

from __future__ import annotations

from onnxc.extend import DType, Emitter, Term, emits

from ...common.indices import along, merge_leading

_MOST_UNROLLED = 4


@emits
def determinant(emit: Emitter, x: Term) -> Term:
    work = DType.f64 if x.dtype is DType.f64 else DType.f32
    matrices, order = merge_leading(x.cast(work), x.rank - 2), x.dim(-1)
    state = [matrices, emit.term(1, work).expand([matrices.dim(0)])]
    if order.known is not None and order.known <= _MOST_UNROLLED:
        for _ in range(order.known):
            state = _eliminate(*state)
    else:
        state = emit.repeat(order, state, lambda _, *old: _eliminate(*old))
    return state[1].reshape(x.dims()[:-2]).cast(x.dtype)


def _eliminate(matrices: Term, factor: Term) -> list[Term]:
    """Takes one row and the first column out of each matrix, and multiplies the pivot into the factor."""
    emit, work, order = matrices.emit, matrices.dtype, matrices.dim(1)
    best = emit.op("ArgMax", abs(matrices.take(0, 2)), axis=1)
    first, others = along(emit, matrices.dim(0), 0, 2) * order, emit.iota(order - 1)
    table = emit.op("Flatten", matrices, axis=2)
    row, rest = table.take(first + best), table.take(first + others + (others + 1 > best).cast(DType.i64))
    pivot = row.take([0], 2)
    ratios = rest.take([0], 2) / emit.where(abs(pivot) > 0, pivot, 1)
    sign = (1 - best % 2 * 2).cast(work)
    return [(rest - ratios * row).take(others + 1, 2), factor * pivot.flat() * sign.flat()]
