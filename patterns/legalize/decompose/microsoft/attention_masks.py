"""The masks of onnxruntime's Attention and MultiHeadAttention, as values to add to the scores."""

from __future__ import annotations

from onnxc.extend import Declined, DType, Emitter, Term, emits

_LOWEST = {DType.f16: -65504.0, DType.bf16: -3.3895313892515355e38, DType.f32: -3.4028234663852886e38}


def lowest(x: Term) -> Term:
    """The lowest finite number of its type. Unlike -inf, it leaves Softmax defined on a row that holds nothing else."""
    return x.emit.term(_LOWEST[x.dtype], x.dtype)


@emits
def filter_bias(
    emit: Emitter, q: Term, k: Term, past: Term | None, mask: Term | None, fill: float, is_causal: int
) -> Term | None:
    """`fill` for each key that the mask hides, and the lowest number for those in the future."""
    if mask is None and not is_causal:
        return None
    offset = emit.term(0) if past is None else past.dim(2)
    count = k.dim(-2) + offset
    keys, bias = emit.iota(count), emit.term(0, q.dtype)
    if mask is not None:
        bias = emit.where(_visible(mask, keys, q.dim(0)), bias, fill)
    if is_causal:
        queries = emit.iota(q.dim(1))
        # The last query sees every key, even where there are more new keys than queries.
        here = emit.where(queries < q.dim(1) - 1, queries + offset, count)
        bias = emit.op("Where", emit.op("Greater", keys, here.trail(1)), lowest(q), bias)
    return bias


def _visible(mask: Term, keys: Term, batch: Term) -> Term:
    if mask.rank == 1:
        return _between_bounds(mask.cast(DType.i64), keys, batch)
    if mask.rank > 3:
        raise Declined("its mask has four axes")
    is_set = mask > 0
    if mask.rank == 3:
        return is_set.unsqueeze(1)
    if mask.dim(1).known is None and mask.value.shape and mask.value.shape[1] != (keys.value.shape or (None,))[0]:
        is_set |= mask.dim(1).equals(1)  # a mask with one column stands for none
    return is_set.unsqueeze(1, 2)


def _between_bounds(bounds: Term, keys: Term, batch: Term) -> Term:
    """The bounds are the end of each sequence, and may go on with the start of each."""
    emit = bounds.emit
    ends = bounds.take(emit.iota(batch)).trail(3)
    if bounds.dim(0) is batch or (batch.known is not None and bounds.dim(0).known == batch.known):
        return keys < ends
    zeros = emit.term(0).expand([batch])
    starts = emit.concat([bounds, zeros]).take(emit.iota(batch) + batch).trail(3)
    return (keys < ends) & ~(keys < starts)
