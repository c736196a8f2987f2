"""NonMaxSuppression as two nested Loops."""

from __future__ import annotations

import numpy as np

from onnxc.extend import DType, Emitter, Term, emits


@emits
def suppress(
    emit: Emitter, boxes: Term, scores: Term, most: Term, overlap: Term, least: Term | None, centered: int
) -> Term:
    """For each class, takes the best box that is left and drops those that overlap it, until enough are taken."""
    boxes, scores = boxes.ranked(3), scores.ranked(3)
    one, other = boxes.take([0, 1], 2), boxes.take([2, 3], 2)
    lows, highs = (one - other / 2, one + other / 2) if centered else (one.minimum(other), one.maximum(other))
    classes, table = scores.dim(1), emit.op("Flatten", scores, axis=2)
    every, most, overlap = emit.iota(scores.dim(2)), most.scalar(), overlap.scalar()

    def one_class(row: Term, selected: Term) -> list[Term]:
        batch, mine = row / classes.maximum(1), table.take(row)
        low, high = lows.take(batch), highs.take(batch)
        areas = _area(high - low)

        def take_best(left: Term, taken: Term) -> list[Term]:
            best = left.take(emit.op("ArgMax", mine.take(left), axis=0))
            common = _area(
                (high.take(left).minimum(high.take(best)) - low.take(left).maximum(low.take(best))).maximum(0)
            )
            hidden = common / (areas.take(left) + areas.take(best) - common) > overlap
            return [left.compress(~(hidden | left.equals(best))), emit.concat([taken, best])]

        candidates = every if least is None else every.compress(mine > least.scalar())
        _, taken = emit.repeat_while(
            lambda left, taken: (left.dim(0) > 0) & (taken.dim(0) < most),
            [candidates, emit.term([], DType.i64)],
            take_best,
        )
        triples = taken.trail(1) * [0, 0, 1] + emit.vector([batch, row - batch * classes, 0])
        return [emit.concat([selected, triples])]

    return emit.repeat(table.dim(0), [emit.term(np.zeros((0, 3), np.int64))], one_class)[0]


def _area(sides: Term) -> Term:
    return sides.take(0, 1) * sides.take(1, 1)
