"""Picking elements with nothing but contiguous slices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from onnxc.extend import Declined, Emitter, Term, emits

_MOST_SLICES = 64


@emits
def gathered_by_slices(emit: Emitter, x: Term, indices: Term, axis: int) -> Term:
    """A Slice for each run of consecutive indices."""
    dims, axis = _static_dims(x), axis % x.rank
    assert indices.data is not None
    places = indices.data.ravel() % max(dims[axis], 1)
    runs = np.split(places, np.flatnonzero(np.diff(places) != 1) + 1)
    if not places.size or len(runs) > _MOST_SLICES:
        raise Declined(f"its indices are not from 1 to {_MOST_SLICES} runs")
    slices = {(run[0], run[-1] + 1) for run in runs}
    parts = {bounds: _sliced(x, axis, *bounds) for bounds in sorted(slices)}
    joined = emit.concat([parts[run[0], run[-1] + 1] for run in runs], axis)
    return joined.reshape([*dims[:axis], *indices.data.shape, *dims[axis + 1 :]])


@emits
def strided_by_reshaping(emit: Emitter, x: Term, *bounds: Term) -> Term:
    """A Slice with positive steps. Each step becomes an axis of its own, whose first element is kept."""
    for start, end, axis, step in zip(*(np.asarray(bound.data).tolist() for bound in bounds)):
        dims, axis = _static_dims(x), axis % x.rank
        kept = range(dims[axis])[start:end:step]
        if not kept:
            raise Declined("its result is empty")
        if step == 1 or len(kept) == 1:
            x = _sliced(x, axis, kept[0], kept[-1] + 1)
            continue
        # The last group may reach past the end. It is then filled up from the front.
        whole = x if kept[0] + len(kept) * step <= dims[axis] else emit.concat([x, _sliced(x, axis, 0, step)], axis)
        groups = _sliced(whole, axis, kept[0], kept[0] + len(kept) * step)
        inner = math.prod(dims[axis + 1 :])
        firsts = _sliced(groups.reshape([1, math.prod(dims[:axis]) * len(kept), step * inner]), 2, 0, inner)
        x = firsts.reshape([*dims[:axis], len(kept), *dims[axis + 1 :]])
    return x


@emits
def around_axis(emit: Emitter, operands: list[Term], axis: int) -> list[Term]:
    """Each as [1, all before the axis, the axis, all after it]."""

    def regrouped(x: Term) -> Term:
        dims, own = _static_dims(x), axis % x.rank
        return x.reshape([1, math.prod(dims[:own]), dims[own], math.prod(dims[own + 1 :])])

    return list(map(regrouped, operands))


def _sliced(x: Term, axis: int, start: Any, end: Any) -> Term:
    return x if end - start == x.dim(axis).known else x.emit.op("Slice", x, [int(start)], [int(end)], [axis], [1])


def _static_dims(x: Term) -> list[int]:
    dims = [size.known for size in x.dims()]
    if None in dims:
        raise Declined("its input has a dynamic dim")
    return dims
