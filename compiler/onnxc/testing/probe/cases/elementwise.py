"""Ops that work on each element, with or without broadcasting."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from onnxc.ir import DType
from onnxc.ir.dtypes import FLOATS
from onnxc.testing.probe.cases.catalog import Parameters, cases, first_input
from onnxc.testing.probe.draw import COMMON_TYPES, RARE_TYPES, Draw, Operand

_DOMAINS = {
    **dict.fromkeys(("Acos", "Asin", "Atanh", "Tan"), (-0.9, 0.9)),
    **dict.fromkeys(("Log", "Sqrt", "Reciprocal"), (0.1, 9)),
    **dict.fromkeys(("Sigmoid", "Tanh", "Softplus", "Mish", "Sin", "Cos", "Atan"), (-9, 9)),
    "Acosh": (1, 9),
}
_SATURATING = ("Celu", "Elu", "Erf", "Gelu", "Mish", "Selu", "Sigmoid", "Softplus", "Tanh")
_COEFFICIENTS = {"alpha": 0.7, "beta": 0.3, "gamma": 1.5, "bias": 0.5, "lambd": 1.25, "approximate": "tanh"}
_BROADCASTS = ("shape(A) == shape(B)", "rank(A) == rank(B)", "rank(A) < rank(B)", "1 in [rank(A), rank(B)]")


@cases(
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish "
    "Identity LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign "
    "Sqrt Swish Tan Tanh ThresholdedRelu"
)
def unary(draw: Draw) -> Parameters:
    shape = draw.pick([draw.traits.has_batches + 1, 3, 4, 5], [1, 9, 8], [1, 64], [64], [], [1, 2, 3, 4, 3])
    x = draw.fed(shape, draw.dtype(), *_DOMAINS.get(draw.op.name, (-3, 3)))
    if draw.op.name in _SATURATING and x.data.size > 2:
        x.data.flat[:2] = 100, -100  # whose exponentials overflow
    return first_input(draw, x) | {name: draw.pick(None, _COEFFICIENTS[name]) for name in draw.op.attrs}


@cases("IsNaN IsInf")
def classification(draw: Draw) -> Parameters:
    x = draw.fed([1, *draw.pick([3, 4, 5], [8])], draw.dtype())
    x.data.flat[:3] = np.nan, np.inf, -np.inf
    return {"X": x} | {name: draw.pick(None, 0) for name in draw.op.attrs}


@cases("Cast", "dtype(to)", "is_float(input) and is_int(dtype(to)) and not is_whole(input)")
def cast(draw: Draw) -> Parameters:
    pairs = [(DType.f32, dtype) for dtype in COMMON_TYPES + RARE_TYPES if dtype in draw.traits.types]
    pairs += [pair[::-1] for pair in pairs[1:]]
    exact = [dtype for dtype in (DType.i64, DType.i32, DType.bool, DType.u8) if dtype in draw.traits.types]
    pairs += [(one, other) for one in exact for other in exact if one is not other]
    # Toolchains that hold integers as floats convert only numbers that are whole already.
    floored = [(DType.f32, dtype, True) for dtype in exact if dtype.is_int]
    source, to, is_floored = draw.pick(*((*pair, False) for pair in pairs), *floored)
    x = draw.fed(draw.pick([1, 3, 4, 5], [1, 40], [40], []), source, 0 if to.numpy.kind == "u" else -3)
    return {"input": replace(x, is_floored=is_floored), "to": int(to)}


def _broadcasting_to(shape: list[int]) -> list[list[int]]:
    def keeping(*axes: int) -> list[int]:
        return [size if axis in axes else 1 for axis, size in enumerate(shape)]

    last = len(shape) - 1
    return [shape, [], [1], shape[-1:], shape[1:], keeping(1), keeping(1)[1:], keeping(*range(last)), keeping(0, last)]


def _pair(draw: Draw) -> tuple[list[int], list[int]]:
    shape = draw.shape()
    smaller, column = _broadcasting_to(shape), [*shape[:-1], 1][: len(shape)]
    mutual = [(column, smaller[-1]), (shape[-1:], column)]
    return draw.pick(*((shape, each) for each in smaller), *((each, shape) for each in smaller[1:]), *mutual)


@cases(
    "Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Mod Mul Or Sub Xor",
    *_BROADCASTS,
    "shape(A) == shape(y)",
    "shape(B) == shape(y)",
)
def binary(draw: Draw) -> Parameters:
    dtype, (left, right), constant = draw.dtype(), _pair(draw), draw.pick(None, "B", "A")
    a, b = draw.numbers(left, dtype), draw.numbers(right, dtype)
    if draw.op.name in ("Div", "Mod"):
        b = np.where(b == 0, 2, b).astype(b.dtype)
        if dtype in FLOATS and b.size > 1:
            b.flat[-1] = np.inf
    elif dtype is not DType.bool and a.size > 1:
        a.flat[0] = b.flat[0]  # comparisons must meet a tie
    fmod = draw.pick(dtype in FLOATS, True) if draw.op.name == "Mod" else None
    return {"A": Operand(a, constant == "A"), "B": Operand(b, constant == "B"), "fmod": int(fmod) if fmod else None}


@cases("BitShift", "shape(X) == shape(Y)")
def shift(draw: Draw) -> Parameters:
    dtype, (left, right) = draw.dtype(among=(DType.u8, DType.u32, DType.u64)), _pair(draw)
    direction = draw.pick("LEFT", "RIGHT")
    return {"X": draw.fed(left, dtype, 0, 9), "Y": draw.operand(right, dtype, 0, 1), "direction": direction}


@cases("Pow", "shape(X) == shape(y)", "shape(Y) == shape(y)", "dtype(X) == dtype(Y)")
def power(draw: Draw) -> Parameters:
    dtype, (left, right), constant = draw.dtype(), _pair(draw), draw.pick("Y", None, "X")
    exponent = draw.pick(dtype, DType.i64, DType.i32, DType.f32)
    x, y = draw.numbers(left, dtype, 0.2, 2), draw.numbers(right, exponent, 0.5, 1.5)
    if dtype not in FLOATS or draw.sometimes():  # a whole exponent admits a negative base
        x, y = draw.numbers(left, dtype, -1.5, 1.5), np.asarray(np.ceil(y * 1.0) % 2 + 2, y.dtype)
    return {"X": Operand(x, constant == "X"), "Y": Operand(y, constant == "Y")}


@cases(
    "Max Mean Min Sum",
    "shape(data_0[0]) == shape(y)",
    "shape(data_0[-1]) == shape(y)",
    "rank(data_0[0]) == rank(data_0[-1])",
    "shape(data_0[0]) == shape(data_0[-1])",
)
def variadic(draw: Draw) -> Parameters:
    dtype, (left, right), count = draw.dtype(), _pair(draw), draw.pick(2, 1, 3)
    constant = draw.pick(None, count - 1, 0)
    shapes = [left, left, right][-count:]
    return {"data_0": [Operand(draw.numbers(shape, dtype), i == constant) for i, shape in enumerate(shapes)]}


@cases(
    "Where",
    *(f"shape({name}) == shape(y)" for name in ("condition", "X", "Y")),
    *(f"shape({name}) == shape(y) or size({name}) == 1" for name in "XY"),
    *(f"is_const({name}) and -inf in elements({name})" for name in "XY"),
)
def where(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(1), draw.shape()
    small = draw.pick(*_broadcasting_to(shape))
    shapes = draw.pick(
        [small, shape, shape], [shape, [], shape], [small, shape, []], [shape, small, shape], [shape, shape, shape[-1:]]
    )
    if draw.sometimes():
        shapes = [shape, [], []]
    condition, x, y = (draw.operand(each, kind) for each, kind in zip(shapes, (DType.bool, dtype, dtype)))
    if dtype in FLOATS and (masked := draw.pick(None, "X", "Y")):  # as attention masks its scores
        x, y = (
            Operand(np.full_like(each.data, -np.inf), True) if name == masked else each
            for name, each in zip("XY", (x, y))
        )
    return {"condition": condition, "X": x, "Y": y}


@cases("PRelu", "shape(slope) == shape(X)", "rank(slope) == rank(X)", "size(slope) == dim(X, 1)", "dim(slope, -1) == 1")
def prelu(draw: Draw) -> Parameters:
    dtype, shape = draw.dtype(), draw.shape(1)
    by_channel = [*shape[1:2], *[1] * (len(shape) - 2)]
    return {"X": draw.fed(shape, dtype), "slope": draw.weight(draw.pick(by_channel, *_broadcasting_to(shape)), dtype)}


@cases("Clip", "item(min) > item(max)")
def clip(draw: Draw) -> Parameters:
    dtype = draw.dtype()
    low, high = draw.pick((1, 2), (0, 6), (None, 1), (1, None), (None, None), (2, 1))
    x = draw.fed(draw.shape(), dtype)
    if draw.sometimes():
        x = replace(x, is_constant=True)
    return {"input": x, "min": draw.setting(low, dtype), "max": draw.setting(high, dtype)}


@cases("RandomNormalLike RandomUniformLike")
def noise(draw: Draw) -> Parameters:
    """So faint that it stays within the tolerance, whatever is drawn."""
    spread = {"mean": 2.0, "scale": 1e-5} if "mean" in draw.op.attrs else {"low": 2.0, "high": 2.00001}
    return spread | {"input": draw.fed(draw.shape(1)), "seed": draw.pick(None, 3.0), "dtype": draw.pick(None, 1)}


@cases("Dropout")
def dropout(draw: Draw) -> Parameters:
    return {"data": draw.fed([1, 3, 4, 5], draw.dtype()), "ratio": draw.setting(draw.pick(None, 0.25), DType.f32)}
