"""Ops that read or write at positions that a tensor gives."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

import numpy as np

from onnxc.ir import DType
from onnxc.testing.probe.cases.catalog import Parameters, cases
from onnxc.testing.probe.draw import Draw, Operand

_REDUCTIONS = (None, "add", "mul", "max", "min")


@cases("Gather")
def gather(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1, 5, plain=3)
    axis = draw.pick(draw.axis(len(shape)), None)
    is_fed, dims = draw.pick(*product((False, True), ([3], [], [1], [1, 4], [2, 3], [2, 1, 3])))
    indices = draw.indices(dims, shape[axis or 0], draw.index_type())
    data = replace(draw.fed(shape, dtype), is_constant=draw.sometimes())  # a table that is looked up
    if is_fed or data.is_constant:
        indices = replace(indices, data=np.asarray(indices.data % shape[axis or 0]), is_constant=False)
    return {"data": data, "indices": indices, "axis": axis}


def _along(draw: Draw) -> tuple[list[int], list[int], int | None]:
    """The shapes of the data and of the indices, and the axis."""
    shape = draw.shape(1, 5, plain=3)
    axis = draw.pick(draw.axis(len(shape)), None)
    smaller = draw.sometimes()
    positions = [max(size - smaller, 1) for size in shape]
    positions[axis or 0] = draw.pick(min(shape[axis or 0], 2), 1, shape[axis or 0])
    return shape, positions, axis


_ELEMENTS = ("shape(indices) == shape(data)", "size(indices) * dim(data, axis) == size(data) * dim(indices, axis)")


@cases("GatherElements", *_ELEMENTS)
def gather_elements(draw: Draw) -> Parameters:
    dtype, (shape, positions, axis) = draw.dtype(), _along(draw)
    indices = draw.indices(positions, shape[axis or 0], draw.index_type())
    return {"data": draw.operand(shape, dtype), "indices": indices, "axis": axis}


@cases("ScatterElements", *_ELEMENTS)
def scatter_elements(draw: Draw) -> Parameters:
    dtype, (shape, positions, axis) = draw.dtype(), _along(draw)
    size, reduction = shape[axis or 0], draw.pick(*_REDUCTIONS)
    indices = draw.indices(positions, size, draw.index_type())
    if reduction is None:  # then no position may come twice
        distinct = (np.indices(positions)[axis or 0] + 1) % size - size * (indices.data < 0)
        indices = replace(indices, data=distinct.astype(indices.data.dtype))
    return {
        "data": draw.operand(shape, dtype),
        "indices": indices,
        "updates": draw.operand(positions, dtype),
        "axis": axis,
        "reduction": reduction,
    }


_TUPLES = ("dim(indices, -1)", "dim(indices, -1) == rank(data)")


@cases("GatherND", *_TUPLES)
def gather_nd(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1, 5, plain=3)
    batch = min(draw.pick(0, 1, 2), len(shape) - 1)
    sizes = shape[batch:][: draw.pick(2, 1, len(shape))]
    indices = draw.indices([*shape[:batch], *draw.pick([3], [], [2, 2]), len(sizes)], np.array(sizes))
    return {"data": draw.operand(shape, dtype), "indices": indices, "batch_dims": batch or None}


@cases("ScatterND", *_TUPLES)
def scatter_nd(draw: Draw) -> Parameters:
    dtype, shape, reduction = draw.dtype(), draw.shape(1, 5, plain=3), draw.pick(*_REDUCTIONS)
    sizes = shape[: draw.pick(2, 1, len(shape))]
    count = min(math.prod(sizes), 3)
    outer = draw.pick([count], [1, count])
    flat = draw.random.choice(math.prod(sizes), outer, replace=reduction is not None)
    is_constant, from_end = draw.pick((True, False), (False, False), (True, True))
    tuples = np.stack(np.unravel_index(flat, sizes), -1) - np.array(sizes) * from_end
    return {
        "data": draw.operand(shape, dtype),
        "indices": Operand(tuples, is_constant, is_setting=True),
        "updates": draw.operand([*outer, *shape[len(sizes) :]], dtype),
        "reduction": reduction,
    }


@cases("OneHot", "axis == -1", "elements(values) == [0, 1]")
def one_hot(draw: Draw) -> Parameters:
    shape, dtype = draw.shape(0, 3, plain=2), draw.dtype(2)
    indices = draw.indices(shape, 4, draw.pick(DType.i64, DType.i32, DType.f32))
    return {
        "indices": replace(indices, is_constant=False),
        "depth": draw.setting(draw.pick(4, [4], 3), draw.pick(DType.i64, DType.f32)),
        "values": draw.setting(draw.pick([0, 1], [2, 5]), dtype),
        "axis": draw.pick(None, 0, len(shape), -2 if shape else -1),
    }


@cases("Compress", "len(condition) == dim(input, axis)")
def compress(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1, 4, plain=2)
    axis = draw.pick(draw.axis(len(shape)), None)
    size = math.prod(shape) if axis is None else shape[axis]
    condition = Operand(np.arange(draw.pick(size, max(size - 1, 1))) % 3 != 1, draw.sometimes())
    return {"input": draw.fed(shape, dtype), "condition": condition, "axis": axis}


@cases("NonZero")
def nonzero(draw: Draw) -> Parameters:
    x = draw.fed(draw.shape(1, 4, plain=2), draw.dtype(), -0.4, 0.4)
    x.data.flat[0] = 1
    return {"X": x}


@cases("ReverseSequence")
def reverse_sequence(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(2, 4, plain=3)
    batch, time = draw.pick((None, None), (0, 1))
    lengths = (np.arange(shape[1 - (time or 0)]) + 1) % (shape[time or 0] + 1)
    return {
        "input": draw.fed(shape, dtype),
        "sequence_lens": draw.setting(lengths),
        "batch_axis": batch,
        "time_axis": time,
    }


@cases("NonMaxSuppression", "dim(scores, 1) > 1", "item(max_output_boxes_per_class) < dim(boxes, 1)")
def suppression(draw: Draw) -> Parameters:
    batch, classes, count = 3 - draw.batch() if draw.traits.has_batches else 1, draw.pick(1, 2), 10
    corners, sizes = (draw.numbers([batch, count, 2], DType.f32, *span) for span in ((0, 1.5), (1, 2)))
    is_centred = draw.sometimes()
    boxes = np.concatenate([corners, sizes if is_centred else corners + sizes], -1)
    if not is_centred:
        boxes[:, ::3] = boxes[:, ::3, [2, 3, 0, 1]]  # any two opposite corners may be given
    scores = draw.random.permutation(batch * classes * count).reshape(batch, classes, count) + 1
    limit, overlap, least = draw.pick(
        (20, 0.41, 0), (2, 0.41, 0), (20, 0.41, 0.52), (20, 0.41, None), (20, 0, 0), (20, None, None)
    )
    shape = draw.pick([1], [])
    return {
        "boxes": Operand(boxes),
        "scores": Operand((scores / scores.size).astype(np.float32)),
        "max_output_boxes_per_class": draw.setting(np.full(shape, limit)),
        "iou_threshold": draw.setting(None if overlap is None else np.full(shape, overlap), DType.f32),
        "score_threshold": draw.setting(None if least is None else np.full(shape, least), DType.f32),
        "center_point_box": 1 if is_centred else None,
    }
