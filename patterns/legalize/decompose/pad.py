"""Pad, one axis at a time."""

from __future__ import annotations

from typing import Any

from onnxc.extend import DType, Emitter, Term, emits

from ...common.axes import front_axis
from ...common.indices import unsigned


@emits
def pads_of_all_axes(emit: Emitter, x: Term, pads: Term, axes: Term | None) -> Term:
    """The pads, with zeros for the axes that are not named."""
    if axes is None:
        return pads
    if axes.data is not None and x.value.rank is not None:
        places = {front_axis(axis, x.rank): place for place, axis in enumerate(axes.data.tolist())}
        count = len(places)
        table = [places[d] + side if d in places else 2 * count for side in (0, count) for d in range(x.rank)]
        return emit.concat([pads, emit.term([0])]).take(table)
    zeros = x.shape() * 0
    front = unsigned(axes.cast(DType.i64), zeros.dim(0))
    return emit.op("ScatterElements", emit.concat([zeros, zeros]), emit.concat([front, front + zeros.dim(0)]), pads)


@emits
def pad_by_gather(emit: Emitter, x: Term, pads: Any, mode: str, fill: Any) -> Term:
    """Negative pads crop first, and the others then extend what is left."""
    pads, rank = emit.term(pads, DType.i64), x.rank
    if fill is None:
        fill = "" if x.dtype is DType.string else 0
    dims = x.dims()
    for axis, size in enumerate(list(dims)):
        before, after = pads.take(axis), pads.take(rank + axis)
        if before.known == after.known == 0:
            continue
        start = (-before).maximum(0)
        kept = size - start + after.minimum(0)
        position = emit.iota(size + before + after) - before.maximum(0)
        if mode == "constant":
            slab = emit.term(fill, x.dtype).scalar().expand([*dims[:axis], 1, *dims[axis + 1 :]])
            x = emit.concat([x, slab], axis)
            x = x.take(emit.where((position > -1) & (position < kept), position + start, size), axis)
        else:
            x = x.take(_folded_back(position, kept, mode) + start, axis)
        dims[axis] = size + before + after
    return x


def _folded_back(position: Term, size: Term, mode: str) -> Term:
    if mode == "edge":
        return position.clip(0, size - 1)
    if mode == "wrap":
        return position % size.maximum(1)
    period = (2 * size - 2).maximum(1)
    phase = position % period
    return phase.minimum(period - phase)
