"""Ops that reshape, join, cut or repeat tensors, and those that make new ones."""

from __future__ import annotations

import math
from itertools import product

import numpy as np
from onnx import numpy_helper

from onnxc.ir import DType
from onnxc.testing.probe.cases.catalog import Parameters, cases
from onnxc.testing.probe.draw import Draw, Operand

_FAR = 2**63 - 1


@cases("Reshape", "rank(y) > rank(data)", "rank(y) < rank(data)", "dim(y, 0) == dim(data, 0)")
def reshape(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape()
    size, rank = math.prod(shape), draw.rank(plain=3)
    dims = draw.pick([*shape[:1], *shape[:0:-1]], shape[::-1])
    target = [*dims[: rank - 1], *[1] * rank][: max(rank - 1, 0)]
    target.append(size // math.prod(target))
    if (inferred := draw.pick(None, -1, 0)) is not None and target:
        target[inferred] = -1
    if draw.sometimes():
        target = [0 if shape[axis : axis + 1] == [size] else size for axis, size in enumerate(target)]
    if not rank:
        shape, target = [1] * len(shape), []
    allow_zero = draw.pick(None, None if 0 in target else 1)
    return {"data": draw.fed(shape, dtype), "shape": draw.setting(target), "allowzero": allow_zero}


@cases("Flatten", "axis == rank(input)")
def flatten(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    return {"input": draw.fed(shape, dtype), "axis": draw.pick(draw.axis(len(shape)), None, len(shape))}


@cases("Squeeze")
def squeeze(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes = draw.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return {"data": draw.fed(shape, dtype), "axes": draw.setting(draw.pick(axes, None))}


@cases("Unsqueeze")
def unsqueeze(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes = draw.axes(len(shape))
    kept = [size for axis, size in enumerate(shape) if axis not in axes and axis - len(shape) not in axes]
    return {"data": draw.fed(kept, dtype), "axes": draw.setting(axes)}


@cases("Transpose", "perm[0] == 0", "perm[-1] == rank(data) - 1")
def transpose(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes = list(range(len(shape)))
    perm = draw.pick(
        axes[:1] + axes[2:] + axes[1:2],
        axes[:-2] + axes[-2:][::-1],
        axes[-1:] + axes[:-1],
        axes[:2][::-1] + axes[2:],
        axes[::2] + axes[1::2],
        axes,
        None,
    )
    return {"data": draw.fed(shape, dtype), "perm": perm}


@cases("Concat", "0 in shape(inputs[0])")
def concat(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axis = draw.axis(len(shape))
    sizes = draw.pick([shape[axis], 3], [1, 1], [shape[axis]], [1, 2, 4], [0, 2])
    constant = draw.pick(None, 0, len(sizes) - 1)
    parts = []
    for index, size in enumerate(sizes):
        shape[axis] = size
        parts.append(Operand(draw.numbers(shape, dtype), index == constant or not size))
    return {"inputs": parts, "axis": axis}


@cases("Split", "len(ys)", "dim(input, axis) % len(ys) == 0")
def split(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axis = draw.pick(draw.axis(len(shape)), None)
    is_counted, sizes = draw.pick(*product((False, True), ([2, 4], [2, 2, 2], [3, 3, 1], [1, 1], [3])))
    shape[axis or 0] = sum(sizes)
    given: Parameters = {"split": draw.setting(sizes)}
    if is_counted:
        given = {"num_outputs": len(sizes)} if "num_outputs" in draw.op.attrs else {}
    return {"input": draw.fed(shape, dtype), "axis": axis, "outputs": len(sizes)} | given


@cases(
    "Slice",
    "len(starts) == rank(data)",
    "is_past_an_end(data, ends, axes)",
    "is_past_an_end(data, starts, axes)",
    "size(y) == size(data)",
)
def slice_(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes: list[int] | None = draw.axes(len(shape))
    start, end, step = draw.pick(
        (1, 3, 1), (0, 1, 1), (0, -1, 1), (-2, _FAR, 1), (1, 100, 1), (0, _FAR, 1), (-3, -1, 1), (0, _FAR, 2),
        (1, 4, 2), (-1, -_FAR, -1), (3, 0, -1), (100, 0, -2), (-100, 2, 1),
    )  # fmt: skip
    for axis in axes or ():
        shape[axis] = max(shape[axis], 4)
    count = len(axes or ())
    if draw.sometimes():
        axes, shape[:count] = None, [4] * count
    index = draw.index_type() if max(abs(start), abs(end)) < _FAR else draw.pick(DType.i64, DType.i64)
    is_fed = draw.sometimes()
    return {
        "data": draw.fed(shape, dtype),
        "starts": Operand(np.full(count, start, index.numpy), not is_fed, is_setting=True),
        "ends": Operand(np.full(count, end, index.numpy), not is_fed or abs(end) == _FAR, is_setting=True),
        "axes": draw.setting(axes, index, may_be_fed=False),
        "steps": draw.setting(draw.pick([step] * count, None if step == 1 else [step] * count), index),
    }


@cases(
    "Pad",
    "any(elements(pads)[:1] + elements(pads)[len(pads) // 2 :][:1])",
    "any(elements(pads)[:2] + elements(pads)[len(pads) // 2 :][:2])",
)
def pad(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes = draw.axes(len(shape))
    mode, crops = draw.pick(*product((None, "edge", "reflect", "wrap"), (False, True)))
    before, after = draw.pick(*([(-1, 1), (1, -1)] if crops else [(1, 2), (1, 1), (2, 0), (0, 1)]))
    for axis in axes:
        shape[axis] = max(shape[axis], 3)
    pads = np.zeros((2, len(shape)), int)
    pads[:, axes] = [[before], [after]]
    by_axes = "axes" in draw.op.input_index and draw.sometimes()
    return {
        "data": draw.fed(shape, dtype),
        "pads": draw.setting((pads[:, axes] if by_axes else pads).ravel()),
        "axes": draw.setting(axes if by_axes else None, may_be_fed=False),
        "constant_value": draw.setting(draw.pick(None, 0, 2), dtype),
        "mode": mode,
    }


@cases("Expand", "rank(y) > rank(input)", "shape(y) == shape(input)", "elements(shape) == shape(y)")
def expand(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    axes = draw.axes(len(shape))
    small = [1 if axis in axes or axis - len(shape) in axes else size for axis, size in enumerate(shape)]
    only_new = [size if own == 1 else 1 for size, own in zip(shape, small)]
    small = draw.pick(small, small[1:], shape[-1:], [], shape)
    return {"input": draw.fed(small, dtype), "shape": draw.setting(draw.pick(shape, only_new, shape[-1:]))}


@cases("Tile", "repeats[0] > 1", "sum(array(repeats) > 1)")
def tile(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    repeats = np.ones(len(shape), int)
    repeats[draw.axes(len(shape))] = draw.pick(2, 3, 1)
    return {"input": draw.fed(shape, dtype), "repeats": draw.setting(repeats)}


@cases("DepthToSpace SpaceToDepth")
def depth_and_space(draw: Draw) -> Parameters:
    dtype, block = draw.dtype(), draw.pick(2, 3)
    depth = draw.pick(2, 1)
    shape = [depth * block**2, 2, 3] if draw.op.name == "DepthToSpace" else [depth, 2 * block, 3 * block]
    return {"input": draw.fed([draw.batch(), *shape], dtype), "blocksize": block, "mode": draw.pick(None, "CRD")}


@cases("Trilu", "dim(input, -1) == dim(input, -2)")
def triangle(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(2)
    shape[-1] = draw.pick(shape[-1], shape[-2])
    return {"input": draw.fed(shape, dtype), "k": draw.setting(draw.pick(None, 1, -1, 9)), "upper": draw.pick(None, 0)}


@cases("Shape Size")
def shape_of(draw: Draw) -> Parameters:
    data = draw.fed(draw.shape(1), draw.dtype())
    return {"data": data} | {name: draw.pick(None, 1, -1, 9, -9) for name in draw.op.attrs}


@cases("ConstantOfShape", "dtype(y)")
def filled(draw: Draw) -> Parameters:
    value = draw.pick(np.float32(1.5), None, np.int64(2), np.int32(3), np.True_)
    shape = Operand(np.array(draw.shape(1), np.int64), is_setting=True)
    return {"input": shape, "value": None if value is None else numpy_helper.from_array(np.array([value]))}


@cases("Range")
def range_(draw: Draw) -> Parameters:
    dtype, numbers, fed = draw.dtype(), draw.pick((0, 5, 1), (1, 8, 3), (9, 2, -2)), draw.pick(1, 0, 2)
    operands = (Operand(np.array(n, dtype.numpy), index != fed, is_setting=True) for index, n in enumerate(numbers))
    return dict(zip(("start", "limit", "delta"), operands))
