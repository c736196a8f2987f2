"""Index tables for the decompositions of neural-network ops."""

from __future__ import annotations

import operator
from functools import reduce

from onnxc.extend import Emitter, Term, emits

from ...common.axes import front_axis
from ...common.indices import along


@emits
def positions_along(emit: Emitter, x: Term, axis: int) -> Term:
    """Each element's position on one axis, shaped to broadcast against `x`."""
    return along(emit, x.dim(axis), front_axis(axis, x.rank), x.rank)


@emits
def head_of_each_query(emit: Emitter, queries: Term, keys: Term) -> Term:
    """Neighbouring query heads share a key head. Heads are on axis 1."""
    return emit.iota(queries.dim(1)) / (queries.dim(1) / keys.dim(1))


@emits
def visible_keys(
    emit: Emitter, q: Term, k: Term, past: Term | None, lengths: Term | None, left: int, right: int
) -> Term | None:
    """Which keys each query may attend to, or None for all. A negative bound leaves its side of the window open."""
    queries = q.dim(-2)
    offset = emit.term(0) if past is None else past.dim(2)
    keys = emit.iota(k.dim(-2) + offset)
    tests = []
    if lengths is not None:
        lengths = lengths.trail(3)
        tests.append(keys < lengths)
        offset = lengths - queries if past is None else offset
    here = emit.iota(queries).trail(1) + offset
    # The comparisons are emitted as ops, since a table would grow with the square of the length.
    if left >= 0:
        tests.append(emit.op("Greater", keys, here - (left + 1)))
    if right >= 0:
        tests.append(emit.op("Less", keys, here + (right + 1)))
    return reduce(operator.and_, tests) if tests else None


@emits
def is_real_key(emit: Emitter, x: Term, lengths: Term, axis: int) -> Term:
    """Whether each position on an axis, counted from the end, lies within the length of its batch item."""
    return emit.iota(x.dim(axis)).trail(-1 - axis) < lengths.trail(x.rank - 1)


@emits
def per_element(emit: Emitter, values: Term, x: Term, axis: int, block_size: int) -> Term:
    """A quantization parameter, shaped to broadcast against `x`."""
    if block_size > 0:
        return values.take(emit.iota(x.dim(axis)) / block_size, front_axis(axis, x.rank))
    if values.rank == 0 or values.value.shape == (1,):
        return values.scalar()
    return values.trail(x.rank - 1 - axis if axis >= 0 else -1 - axis)


@emits
def ready_for_heads(emit: Emitter, x: Term) -> Term:
    """A head width of 0 makes Reshape copy the fourth dim. Where it may be 0, this moves the hidden size there."""
    width = x.value.shape[2] if x.value.shape else None
    return x if isinstance(width, int) and width else x.unsqueeze(2)
