"""Matrix products, normalizations, recurrent layers and quantization."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from onnxc.ir import DType
from onnxc.testing.probe.cases.catalog import Parameters, cases, first_input
from onnxc.testing.probe.draw import Draw, Operand


@cases("MatMul", "rank(A) == rank(B)", "rank(A) < rank(B)", "shape(A)[:-2] == shape(B)[:-2]")
def matrix_product(draw: Draw) -> Parameters:
    dtype, batch = draw.dtype(), draw.shape(2, 6, plain=3)[:-2]
    rows, inner, columns = draw.pick((3, 4, 5), (1, 4, 5), (3, 4, 1), (3, 1, 5))
    a, b = [*batch, rows, inner], [*batch, inner, columns]
    ones = [*batch[:-1], 1][: len(batch)]
    pairs = [
        (a, b), (a, b[-2:]), (a[-2:], b), (a, [inner]), ([inner], b), ([inner], [inner]), (a, [*ones, *b[-2:]]),
        ([*ones, *a[-2:]], b), (a, b[1:] if batch else b),
    ]  # fmt: skip
    # Toolchains turn a product with a constant into another op, so each form is tried both ways.
    (a, b), constant = draw.pick(*((pair, constant) for constant in (None, "B", "A") for pair in pairs))
    return {name: Operand(draw.numbers(shape, dtype), name == constant) for name, shape in zip("AB", (a, b))}


@cases("Gemm", "shape(C) == shape(y)", "dim(C, -1) == dim(y, 1)")
def general_product(draw: Draw) -> Parameters:
    dtype, rows, flip_a, flip_b = draw.dtype(), draw.batch(), draw.pick(None, 1), draw.pick(None, 1)
    bias = draw.pick([5], None, [], [1], [1, 5], [rows, 5], [rows, 1])
    c = draw.weight(bias or [], dtype)
    return {
        "A": draw.operand([4, rows] if flip_a else [rows, 4], dtype),
        "B": draw.weight([5, 4] if flip_b else [4, 5], dtype),
        "C": None if bias is None else c,
        "transA": flip_a,
        "transB": flip_b,
        "alpha": draw.pick(None, 2.0),
        "beta": draw.pick(None, 3.0),
    }


@cases("Einsum")
def einsum(draw: Draw) -> Parameters:
    """Only the equations that pass here count as legal."""
    equation = draw.pick(
        "bij,bjk->bik", "ij,jk->ik", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bid,bjd->bij", "bchw,dc->bdhw", "i,j->ij"
    )
    sizes = {letter: 2 + index % 4 for index, letter in enumerate("bchwijkd")}
    shapes = [[sizes[letter] for letter in term] for term in equation.partition("->")[0].split(",")]
    dtype = draw.dtype(among=(DType.f32, DType.f16))
    return {"Inputs": [draw.fed(shapes[0], dtype), draw.operand(shapes[1], dtype)], "equation": equation}


def _faint(draw: Draw, shape: list[int], dtype: DType) -> Operand:
    """Data so small that epsilon shows."""
    return Operand(draw.numbers(shape, dtype) / np.array(8, dtype.numpy))


@cases("BatchNormalization")
def batch_normalization(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(2, 5)
    is_fed, names = draw.sometimes(), [param.name for param in draw.op.inputs[1:]]
    weights = {name: Operand(draw.numbers(shape[1:2], dtype, 0.1, 2), not is_fed) for name in names}
    return weights | {"X": draw.fed(shape, dtype), "epsilon": draw.pick(None, 0.25), "momentum": draw.pick(None, 0.5)}


@cases("InstanceNormalization")
def instance_normalization(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(3, 5)
    weights = {name: draw.weight(shape[1:2], dtype) for name in ("scale", "B")}
    return weights | {"input": _faint(draw, shape, dtype), "epsilon": draw.pick(None, 0.05)}


@cases("LayerNormalization RMSNormalization", "shape(X)[axis:] == shape(Scale)", "shape(X)[axis:] == shape(scale)")
def layer_normalization(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1, 5, plain=3)
    axis = draw.pick(None, *range(-len(shape), len(shape)))
    normalized = shape[-1 if axis is None else axis :]
    weights = draw.pick(normalized, normalized[-1:], [1])
    found = {"X": _faint(draw, shape, dtype), draw.op.inputs[1].name: draw.weight(weights, dtype), "axis": axis}
    if "B" in draw.op.input_index:
        found |= {"B": draw.pick(draw.weight(weights, dtype), None), "outputs": draw.pick(1, 3)}
    return found | {"epsilon": draw.pick(None, 0.05)}


@cases("GroupNormalization", "num_groups == dim(X, 1)")
def group_normalization(draw: Draw) -> Parameters:
    dtype, shape, groups = draw.dtype(), draw.shape(3, 5), draw.pick(2, 1, 6)
    shape[1] = 6
    weights = {name: draw.weight([6], dtype) for name in ("scale", "bias")}
    return weights | {"X": _faint(draw, shape, dtype), "num_groups": groups, "epsilon": draw.pick(None, 0.05)}


@cases("GRU LSTM RNN", "dim(X, 0) == 1", "dim(X, 1) == 1", "omits_an_output(ys)")
def recurrent(draw: Draw) -> Parameters:
    name, dtype = draw.op.name, draw.dtype(among=(DType.f32, DType.f16))
    direction, layout = draw.pick(None, "reverse", "bidirectional"), draw.pick(None, 1)
    ways, gates = 1 + (direction == "bidirectional"), {"RNN": 1, "GRU": 3, "LSTM": 4}[name]
    steps, batch, width, hidden = draw.pick(3, 1), draw.batch(), 5, 4
    stored, state = not draw.sometimes(), [batch, ways, hidden] if layout else [ways, batch, hidden]
    found: Parameters = {
        parameter: Operand(draw.numbers([ways, *shape], dtype, -0.5, 0.5), stored)
        for parameter, shape in {"W": [gates * hidden, width], "R": [gates * hidden, hidden]}.items()
    }
    found["B"] = draw.pick(draw.weight([ways, 2 * gates * hidden], dtype, -0.5, 0.5), None)
    first = draw.operand(state, dtype, -1, 1)
    found["initial_h"] = draw.pick(None, first)
    found["sequence_lens"] = draw.setting(draw.pick(None, [max(steps - 1, 1), steps][:batch]), DType.i32)
    if name == "LSTM":
        found["initial_c"] = found["initial_h"] and replace(first, data=first.data[..., ::-1].copy())
        found |= draw.pick({}, {"P": draw.stored([ways, 3 * hidden], dtype, -1, 1)}, {"input_forget": 1})
    if name == "GRU":
        found["linear_before_reset"] = draw.pick(1, None)
    usual = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}[name]
    most = len(draw.op.outputs)
    found["outputs"], found["omits_first"] = draw.pick((most, False), (1, False), (2, False), (most, True))
    return found | {
        "X": draw.fed([batch, steps, width] if layout else [steps, batch, width], dtype, -1, 1),
        "hidden_size": hidden,
        "direction": direction,
        "layout": layout,
        "clip": draw.pick(None, 0.25),
        "activations": draw.pick(None, usual * ways, [*usual[:-1], "Relu"] * ways),
    }


@cases("DequantizeLinear QuantizeLinear")
def quantization(draw: Draw) -> Parameters:
    shape, small = draw.shape(1, 5), draw.pick(DType.u8, DType.i8)
    axis = draw.pick(None, draw.axis(len(shape)))
    sizes = [] if axis is None else [shape[axis]]
    scale = Operand(np.asarray(0.5 ** draw.random.integers(0, 7, sizes), np.float32), not draw.sometimes())
    zero = draw.pick(draw.weight(sizes, small), None)
    if draw.op.name == "QuantizeLinear":  # halves round to even, and the ends saturate
        return {"x": draw.fed(shape, DType.f32, -9, 9), "y_scale": scale, "y_zero_point": zero, "axis": axis}
    return {"x": draw.operand(shape, small, -30, 30), "x_scale": scale, "x_zero_point": zero, "axis": axis}


@cases("DynamicQuantizeLinear")
def dynamic_quantization(draw: Draw) -> Parameters:
    low, high = draw.pick_data((-3, 3), (1, 3), (-3, -1), (0, 0))
    data = draw.random.uniform(low, high, draw.shape(1, 4)).astype(np.float32)
    return first_input(draw, Operand(data)) | {"outputs": 3}
