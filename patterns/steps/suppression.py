"""Non-maximum suppression with a result of fixed size. Each tensor is [batch, numbers, boxes]."""

from __future__ import annotations

from onnxc.extend import DType, Emitter, Term, emits

_OPS = ("NonMaxSuppression", "ScatterND", "TopK")


@emits
def best_boxes(emit: Emitter, low: Term, high: Term, scores: Term, iou: float, least: float, most: int) -> Term:
    """[batch, most, 6]: the corners, score and class of each box that stays, best first, and then rows of zeros."""
    best, label = emit.op("ReduceMax", scores, axes=[1]), emit.op("ArgMax", scores, axis=1)
    find = _by_op if all(map(emit.build.has_op, _OPS)) else _unrolled
    corners, found, classes = find(emit, low, high, best, label, scores.dim(1), iou, least, most)
    return emit.where(found > least, emit.concat([corners, found, classes], 1), 0).transpose([0, 2, 1])


def _by_op(
    emit: Emitter, low: Term, high: Term, best: Term, label: Term, count: Term, iou: float, least: float, most: int
) -> list[Term]:
    corners, nothing = emit.concat([low, high], 1), least - 1
    by_class = emit.where(label.equals(emit.iota(count).trail(1)), best, nothing)
    limits = emit.term([most]), emit.term([iou], DType.f32), emit.term([least], DType.f32)
    triples = emit.op("NonMaxSuppression", corners.transpose([0, 2, 1]), by_class, *limits).ranked(2)
    places = triples * [1, 0, 1]
    kept = emit.op("ScatterND", emit.op("Expand", emit.term(nothing, DType.f32), best.shape()), places,
                   emit.op("GatherND", best, places))  # fmt: skip
    table = emit.concat([corners, label.cast(DType.f32)], 1)
    if (best.dim(2).known or 0) < most:
        kept, table = (emit.op("Pad", part, [0, 0, 0, 0, 0, most], nothing) for part in (kept, table))
    found, order = emit.ops("TopK", 2, kept, [most], axis=2)
    corners, classes = emit.ops("Split", 2, _columns(table, order, 5), [4, 1], axis=1)
    return [corners, found, classes]


def _unrolled(
    emit: Emitter, low: Term, high: Term, best: Term, label: Term, count: Term, iou: float, least: float, most: int
) -> list[Term]:
    """Takes the best box that is left, `most` times. All shapes are static, as the smaller toolchains need."""
    # With its class as a third side of length 1, a box overlaps only those of its class.
    label = label.cast(DType.f32)
    starts, ends = emit.concat([low, label], 1), emit.concat([high, label + 1], 1)
    # common / (a + b - common) > iou, solved for `common`.
    share = _volume(ends - starts) * (iou / (1 + iou))
    position = label * 0 + emit.iota(best.dim(2)).cast(DType.f32)
    table, nothing = emit.concat([starts, ends, share, position], 1), least - 1
    left, taken, found = emit.where(best > least, best, nothing), [], []
    for _ in range(most):
        found.append(emit.op("ReduceMax", left, axes=[2]))
        taken.append(_columns(table, emit.op("ArgMax", left, axis=2), 8))
        start, end, own_share, own_position = emit.ops("Split", 4, taken[-1], [3, 3, 1, 1], axis=1)
        common = _volume(emit.op("Relu", ends.minimum(end) - starts.maximum(start)))
        left = emit.where(position.equals(own_position), nothing, emit.where(common > share + own_share, nothing, left))
    low, classes, high, _ = emit.ops("Split", 4, emit.concat(taken, 2), [2, 1, 2, 3], axis=1)
    return [emit.concat([low, high], 1), emit.concat(found, 2), classes]


def _columns(table: Term, places: Term, rows: int) -> Term:
    return table.emit.op("GatherElements", table, table.emit.concat([places] * rows, 1), axis=2)


def _volume(sides: Term) -> Term:
    return sides.emit.op("ReduceProd", sides, axes=[1])
