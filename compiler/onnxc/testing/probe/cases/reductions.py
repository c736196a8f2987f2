"""Ops that work along an axis."""

from __future__ import annotations

import numpy as np

from onnxc.ir import DType
from onnxc.ir.dtypes import FLOATS
from onnxc.testing.probe.cases.catalog import Parameters, cases, first_input
from onnxc.testing.probe.draw import Draw, Operand


@cases(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare",
    "size(y) == 1",
    "size(y) == size(data)",
)
def reduction(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    low, high = {"ReduceLogSum": (0.5, 3), "ReduceProd": (-1.25, 1.25)}.get(draw.op.name, (-3, 3))
    data = draw.numbers(shape, dtype, low, high)
    if draw.op.name == "ReduceProd" and dtype not in FLOATS:
        data = np.sign(data) + (data == 0).astype(data.dtype)  # which cannot overflow
    if draw.op.name in ("ReduceMax", "ReduceMin") and dtype is DType.f32:
        data += 4 if draw.op.name == "ReduceMin" else -4  # shows a search that starts from 0
    if draw.op.name == "ReduceLogSumExp" and dtype is DType.f32:
        data += 100  # whose exponential overflows
    axes = draw.axes(len(shape))
    all_but_first = list(range(1, len(shape))) or axes
    axes_or_not, noop = draw.pick((axes, None), (None, None), ([], None), ([], 1), (None, 1), (all_but_first, None))
    return {
        "data": Operand(data),
        "axes": draw.setting(axes_or_not),
        "keepdims": draw.pick(None, 0),
        "noop_with_empty_axes": noop,
    }


@cases("ArgMax ArgMin")
def search(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    return {
        "data": draw.fed(shape, dtype, -0.4, 0.4),  # with many ties
        "axis": draw.pick(draw.axis(len(shape)), None),
        "keepdims": draw.pick(None, 0),
        "select_last_index": draw.pick(None, 1),
    }


@cases("Hardmax LogSoftmax Softmax")
def softmax(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    data = draw.numbers(shape, dtype, *((-0.4, 0.4) if draw.op.name == "Hardmax" else (-3, 3)))
    data += 100  # whose exponential overflows
    if draw.op.name == "LogSoftmax":
        data.flat[0] = -100  # whose probability underflows
    return {"input": Operand(data), "axis": draw.pick(draw.axis(len(shape)), None)}


@cases("LpNormalization")
def lp_normalization(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    data = draw.numbers(shape, dtype)
    if len(shape) > 1:
        data[..., 0] = data[..., 0, :] = 0  # so that each axis has a vector of length 0
    return {"input": Operand(data), "axis": draw.pick(draw.axis(len(shape)), None), "p": draw.pick(None, 1)}


@cases("CumSum")
def cumulative_sum(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    return first_input(draw, draw.fed(shape, dtype)) | {
        "axis": draw.setting(draw.axis(len(shape)), draw.index_type()),
        "exclusive": draw.pick(None, 1),
        "reverse": draw.pick(None, 1),
    }


@cases("TopK", "item(K) == dim(X, axis)")
def top_k(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axis = draw.pick(draw.axis(len(shape)), None)
    size = shape[-1 if axis is None else axis]
    return {
        "X": draw.fed(shape, dtype, -0.7, 0.7),  # with ties, which go to the lower index
        "K": draw.setting([draw.pick(min(size, 2), 1, size)]),
        "axis": axis,
        "largest": draw.pick(None, 0),
        "outputs": 2,
    }


@cases("Unique")
def unique(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.pick([12], [6, 2], [3, 2, 3])
    return {
        "X": Operand(draw.random.integers(0, 2 if len(shape) > 1 else 5, shape).astype(dtype.numpy)),
        "axis": draw.pick(None, 0, -1),
        "sorted": draw.pick(None, 0),
        "outputs": draw.pick(1, 4, 2),
    }
