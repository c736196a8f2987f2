"""Ops that take a loop to spell out."""

from __future__ import annotations

import math

from onnxc.extend import DType, Emitter, TensorType, Term, emits

from ...common.axes import front_axis
from ...common.indices import along


@emits
def exact_fmod(emit: Emitter, a: Term, b: Term) -> Term:
    """Long division in base two, where no step rounds. `a - trunc(a / b) * b` loses the low digits."""
    is_defined = (abs(a) < math.inf) & (abs(b) > 0)
    start = emit.where(is_defined, abs(a), math.nan)
    divides = ~(start < abs(b)) & is_defined
    divisor = emit.where(divides, abs(b), math.nan)

    def can_double(unit: Term) -> Term:
        return divides & ~(start < unit * 2)

    def is_multiple(unit: Term) -> Term:
        return divides & ~(unit < divisor)

    (largest,) = emit.repeat_while(
        lambda unit: _any(can_double(unit)), [divisor], lambda unit: [emit.where(can_double(unit), unit * 2, unit)]
    )
    rest, _ = emit.repeat_while(
        lambda rest, unit: _any(is_multiple(unit)),
        [start, largest],
        lambda rest, unit: [emit.where(is_multiple(unit) & ~(rest < unit), rest - unit, rest), unit * 0.5],
    )
    return rest * (1 - 2 * (a < 0).cast(a.dtype))


@emits
def running_log_sum_exp(emit: Emitter, x: Term, axis: int) -> Term:
    """Each round doubles the length of the runs that have been summed."""
    axis = front_axis(axis, x.rank)
    length = x.dim(axis)

    def doubled(sums: Term, run: Term) -> list[Term]:
        earlier = sums.take((emit.iota(length) - run).maximum(0), axis)
        gap = emit.where(sums.equals(earlier), 0, -abs(sums - earlier))  # equal infinities have no difference
        both = emit.where(sums > earlier, sums, earlier) + emit.op("Log1p", emit.op("Exp", gap))
        return [emit.where(along(emit, length, axis, x.rank) < run, sums, both), run * 2]

    state = [x, emit.term(1)]
    if length.known is None:
        return emit.repeat_while(lambda sums, run: run < length, state, doubled)[0]
    while state[1].known < length.known:
        state = doubled(*state)
    return state[0]


@emits
def linear_attention(
    emit: Emitter, q: Term, k: Term, v: Term, state: Term, decay: Term | None, beta: Term | None, *, keep_states: bool
) -> list[Term | None]:
    """The unscaled output, the last state and all states, from tensors of shape [batch, token, head, width]."""
    state_heads, output_heads = v.dim(2), q.dim(2).maximum(v.dim(2))
    keys = _repeated(k, 2, state_heads)
    queries = _repeated(q, 2, output_heads)

    def step(token: Term, more: Term, state: Term) -> list[Term]:
        key, update = keys.take(token, 1), v.take(token, 1).unsqueeze(2)
        if decay is not None:
            state *= emit.op("Exp", decay.take(token, 1)).trail(1)
        if beta is not None:
            update = (update - emit.op("MatMul", key.unsqueeze(2), state)) * beta.take(token, 1).trail(2)
        state += key.trail(1) * update
        output = emit.op("MatMul", queries.take(token, 1).unsqueeze(2), _repeated(state, 1, output_heads))
        return [more, state, output, state] if keep_states else [more, state, output]

    types = [TensorType(DType.i64, ()), TensorType(DType.bool, ()), TensorType(state.dtype, state.value.shape)]
    last, outputs, *states = emit.ops(
        "Loop", 2 + keep_states, q.dim(1), emit.term(True), state, body=emit.region("body", types, step)
    )
    batch, tokens, *_ = q.dims()

    def by_batch(stacked: Term, *dims: Term) -> Term:
        """Gives every dim explicitly, since those of a Loop that never ran are unreliable."""
        shaped = stacked.ranked(5, state.dtype).reshape([tokens, batch, *dims])
        return shaped.transpose([1, 0, *range(2, shaped.rank)])

    trajectory = by_batch(states[0], *state.dims()[1:]) if states else None
    return [by_batch(outputs, output_heads * v.dim(3)), last.ranked(4, state.dtype), trajectory]


@emits
def split_last(emit: Emitter, x: Term, count: int) -> Term:
    """The last dim as `count` heads."""
    *leading, last = x.dims()
    return x.reshape([*leading, count, last / count])


@emits
def empty_state(emit: Emitter, k: Term, v: Term) -> Term:
    return emit.term(0, v.dtype).expand([v.dim(0), v.dim(2), k.dim(3), v.dim(3)])


def _repeated(x: Term, axis: int, count: Term) -> Term:
    """Repeats each head, so that neighbouring heads share it."""
    if count.known is not None and count.known == x.dim(axis).known:
        return x
    return x.take(x.emit.iota(count) / (count / x.dim(axis)), axis)


def _any(flags: Term) -> Term:
    return flags.emit.op("ReduceSum", flags.cast(DType.f32), keepdims=0) > 0
