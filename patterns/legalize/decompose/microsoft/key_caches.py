"""GroupQueryAttention, whose cache holds another number of tokens for each sequence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from onnxc.extend import DType, Emitter, Term, emits

from .attention_masks import lowest


@dataclass
class _Places:
    """Where the new tokens go. `lengths` and `starts` have the shape [batch, 1], and `tokens` [batch, new]."""

    lengths: Term
    starts: Term
    tokens: Term


def _places(x: Term, last: Term) -> _Places:
    """A padded prompt has more new tokens than its length, and starts at 0."""
    lengths = (last.cast(DType.i64) + 1).reshape([-1, 1])
    starts = (lengths - x.dim(2)).maximum(0)
    return _Places(lengths, starts, starts + x.emit.iota(x.dim(2)))


@emits
def token_positions(emit: Emitter, x: Term, last: Term, given: Term | None, total: Term) -> Term:
    """The rotary position of each new token. A prompt takes only its first position from those given."""
    if given is None:
        return _places(x, last).tokens
    count = x.dim(2)
    counted = given.flat().take(0) + emit.iota(count)
    return emit.where(total.scalar().cast(DType.i64).equals(count), counted, given)


@emits
def appended(emit: Emitter, past: Term | None, new: Term, last: Term, total: Term) -> Term:
    """The tokens that the past holds, the new ones, and then zeros. All have the shape [batch, head, token, width]."""
    batch, heads, count, width = new.dims()
    held = emit.term(0) if past is None else past.dim(2)
    starts = _places(new, last).starts
    slots = emit.iota(total.scalar().cast(DType.i64).maximum(held))
    pool = emit.op("Pad", new if past is None else emit.concat([past, new], 2), [0, 0, 0, 0, 0, 0, 1, 0])
    rows = emit.where(slots < starts, slots, (slots - starts).minimum(count) + held)
    if batch.known == 1:
        return pool.take(rows.flat(), 2)
    rows += emit.iota(batch).trail(1) * (held + count + 1)
    return pool.transpose([0, 2, 1, 3]).reshape([-1, heads, width]).take(rows).transpose([0, 2, 1, 3])


@emits
def causal_bias(emit: Emitter, q: Term, keys: Term, last: Term, bias: Term | None, window: int) -> Term:
    """What is added to the scores. A window counts the query's own token."""
    places, slots = _places(q, last), emit.iota(keys.dim(2))
    is_visible = emit.op("Less", slots, (places.tokens + 1).minimum(places.lengths).unsqueeze(1, 3))
    if window >= 0:
        is_visible &= emit.op("Greater", slots, (places.tokens - window).unsqueeze(1, 3))
    fill: Any = 0 if bias is None else bias.take(slots.minimum(bias.dim(3) - 1), 3)
    return emit.op("Where", is_visible, fill, lowest(q))


@emits
def softmax_with_sink(emit: Emitter, scores: Term, sinks: Term) -> Term:
    """Each head has one more score, whose share goes to no key."""
    column = sinks.reshape([-1, 1, 1]).expand([*scores.dims()[:3], 1])
    return emit.op("Slice", emit.op("Softmax", emit.concat([scores, column], 3), axis=3), [0], [-1], [3])
