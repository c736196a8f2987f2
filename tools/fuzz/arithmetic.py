"""Recipes for elementwise ops, casts and reductions."""

from __future__ import annotations

import math
from dataclasses import replace

from tools.fuzz.scope import (
    BOOL,
    F16,
    F32,
    F64,
    FLOATS,
    I8,
    I32,
    I64,
    INDICES,
    NUMBERS,
    ONE,
    U8,
    Recipe,
    Scope,
    Value,
    broadcast,
    need,
    rounded,
    shaped,
    size_of,
    with_dim,
)

_SQUASHING = ("Tanh", "Sigmoid", "Erf", "Softsign", "HardSigmoid", "Atan")
_GENTLE = ("Softplus", "Elu", "Selu", "Celu", "LeakyRelu", "HardSwish", "Mish", "Gelu", "Asinh")
_STEPS = ("Floor", "Ceil", "Round", "Sign", "Shrink", "ThresholdedRelu")
_COMPARISONS = ("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
_SIGNED = (*FLOATS, *INDICES, I8)


def partner(s: Scope, x: Value, *, exact: bool = False) -> Value:
    """A value that broadcasts with `x`: one from the graph, or a constant that may well be neutral."""
    if s.chance(0.55):
        return s.pick([x.dtype], lambda v: broadcast(v.shape, x.shape) is not None and (v.is_exact or not exact))
    dims = x.shape[s.random.randint(0, x.rank) :]
    sizes = [1] * s.chance(0.15) + [a if a == b and s.chance(0.7) else 1 for a, b in dims]
    low, high = s.one_of((-2, 2), (-2, 2), (0, 0), (1, 1))
    return s.weight(x.dtype, sizes, low, high)


def combine(s: Scope, op: str, x: Value, y: Value) -> Value:
    shape = broadcast(x.shape, y.shape)
    assert shape is not None
    need(op not in ("Max", "Min", "Sum", "Mean") or s.opset >= 8 or x.shape == y.shape)
    bound = x.bound * y.bound if op == "Mul" else x.bound + y.bound
    grain = None
    if x.grain is not None and y.grain is not None:
        grain = x.grain + y.grain if op == "Mul" else max(x.grain, y.grain) + (op == "Mean")
    need(bound < 127 or x.dtype not in (I8, U8))
    return s.op(op, x, y, like=Value("", x.dtype, shape, 255 if (op, x.dtype) == ("Sub", U8) else bound, grain))


def binary(s: Scope) -> None:
    op = s.one_of("Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "Sum", "Mean")
    x = s.pick(NUMBERS, empty=op in ("Add", "Mul"))
    combine(s, op, *s.random.sample([x, partner(s, x)], 2))


def divide(s: Scope) -> None:
    x = s.pick_for("Div", _SIGNED)
    if x.dtype in FLOATS and s.chance():
        y = positive(s, partner(s, x))
    else:
        y = s.constant(s.one_of(1, 2, -2, 3, [1], [-1], [[4]]), x.dtype)
    like = Value("", x.dtype, broadcast(x.shape, y.shape) or (), 2 * x.bound + 4, None)
    if x.is_exact and y.is_exact and s.chance(0.3):
        s.op("Mod", x, y, like=like, fmod=1 if x.dtype in FLOATS else s.maybe(0, 1))
    else:
        s.op("Div", x, y, like=like)


def positive(s: Scope, x: Value) -> Value:
    return combine(s, "Add", s.op("Abs", x), s.constant(0.5, x.dtype))


def unary(s: Scope) -> None:
    op = s.one_of(*_SQUASHING, *_GENTLE, *_STEPS, *["Neg", "Abs", "Relu", "Identity"] * 4)
    dtypes = FLOATS if op == "Shrink" else _SIGNED  # onnxruntime rounds integers through float32 there
    x = s.pick_for(op, dtypes, lambda v: v.is_exact or op not in _STEPS)
    alpha = s.maybe(0.5, 1.0) if op in ("Elu", "Celu", "LeakyRelu", "HardSigmoid", "ThresholdedRelu") else None
    like = rounded(x, 2) if op in _SQUASHING else rounded(x, x.bound + 2) if op in _GENTLE else x
    like = replace(x, bound=x.bound + 1) if op in _STEPS else like
    y = s.op(op, x, like=like, alpha=alpha, approximate=s.maybe("tanh") if op == "Gelu" else None)
    if op in ("Neg", "Abs", "Relu", *_STEPS) and s.chance(0.3):
        s.op(op, y, alpha=alpha)


def transcendental(s: Scope) -> None:
    x = s.pick(FLOATS, lambda v: v.bound <= 4)
    match s.one_of("Exp", "Sinh", "Cosh", "Sin", "Cos", "Log", "Sqrt", "Reciprocal", "Pow", "Pow"):
        case "Pow":
            power = s.one_of(1, 2, 3, 0.5, -1, 0, [2], [[1]])
            base = x if power in (1, 2, 3) else positive(s, x)
            exponent = s.constant(power, I64 if s.opset >= 12 and power == 2 and s.chance() else x.dtype)
            like = shaped(rounded(x, max(base.bound, 2) ** 3), broadcast(x.shape, exponent.shape) or ())
            s.op("Pow", base, exponent, like=like)
        case "Log" | "Sqrt" | "Reciprocal" as op:
            s.op(op, positive(s, x), like=rounded(x, 3))
        case op:
            s.op(op, x, like=rounded(x, math.exp(x.bound)))


def clipped(s: Scope, x: Value, low: float | None, high: float | None) -> Value:
    bounds = [limit if limit is None or s.opset < 11 else s.constant(limit, x.dtype) for limit in (low, high)]
    return s.op("Clip", x, like=replace(x, bound=max(x.bound, 3)), min=bounds[0], max=bounds[1])


def clip(s: Scope) -> None:
    clipped(s, s.pick_for("Clip", _SIGNED), s.maybe(-1.0, 0.0, 1.0), s.maybe(1.0, 2.0, 6.0))


def compare(s: Scope) -> Value:
    op = s.one_of(*_COMPARISONS)
    x = s.pick_for(op, NUMBERS, lambda v: v.is_exact)
    y = partner(s, x, exact=True)
    return s.op(op, x, y, like=Value("", BOOL, broadcast(x.shape, y.shape) or (), 1, 0))


def logic(s: Scope) -> None:
    x, op = s.pick([BOOL]), s.one_of("Not", "Not", "And", "Or", "Xor")
    y = None if op == "Not" else partner(s, x)
    s.op(op, x, *([y] if y else []), like=shaped(x, (y and broadcast(x.shape, y.shape)) or x.shape))


def bitwise(s: Scope) -> None:
    x, op = s.pick(INDICES), s.one_of("BitwiseAnd", "BitwiseOr", "BitwiseXor")
    y = partner(s, x)
    s.op(op, x, y, like=Value("", x.dtype, broadcast(x.shape, y.shape) or (), 2 * max(x.bound, y.bound, 1), 0))


def where(s: Scope) -> None:
    mask = compare(s) if s.chance(0.8) else s.weight(BOOL, s.one_of([], [1], [1, 1]))
    x = s.pick_for("Where", NUMBERS, lambda v: broadcast(v.shape, mask.shape) is not None)
    both = shaped(x, broadcast(x.shape, mask.shape) or ())
    y = partner(s, both)
    grain = None if x.grain is None or y.grain is None else max(x.grain, y.grain)
    like = Value("", x.dtype, broadcast(both.shape, y.shape) or (), max(x.bound, y.bound), grain)
    s.op("Where", s.op("Not", mask) if s.chance(0.2) else mask, x, y, like=like)


def convert(s: Scope, x: Value, dtype: int) -> Value:
    need((x.is_exact or dtype in FLOATS) and (dtype != U8 or x.dtype not in FLOATS) and x.bound < 127)
    like = replace(x, dtype=dtype, bound=255 if dtype == U8 and x.dtype != BOOL else max(x.bound, 1))
    twins = [value for value in s.values if value.dtype == dtype]
    if s.opset >= 15 and twins and s.chance(0.3):
        return s.result(s.node("CastLike", x, s.one_of(*twins))[0], like)
    return s.result(s.node("Cast", x, to=dtype)[0], like)


def cast(s: Scope) -> None:
    x = s.pick(empty=True)
    y = convert(s, x, s.one_of(F32, F32, F64, I64, I32, I8, U8, BOOL, x.dtype, *[F16] * s.chance(0.3)))
    if s.chance(0.4):
        convert(s, y, x.dtype)


def reduce(s: Scope) -> None:
    op = "Reduce" + s.one_of("Sum", "Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp")
    is_plain = op in ("ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1")
    x = s.pick_for(op, (*FLOATS, *INDICES) if is_plain else FLOATS, lambda v: v.rank)
    axes = s.random.sample(range(x.rank), s.random.randint(0, min(x.rank, 2)))
    noop = None if axes else s.since(13 if op == "ReduceSum" else 18, 1)
    reduced, keep = axes or ([] if noop else range(x.rank)), s.maybe(0, 1)
    terms = max(size_of(tuple(x.shape[axis] for axis in reduced)))
    bound = x.bound * (1 if op in ("ReduceMean", "ReduceMax", "ReduceMin") else terms)
    like = replace(x, bound=bound) if is_plain else rounded(x, 1 + bound * (x.bound if "Square" in op else 1))
    shape = [ONE if axis in reduced else dim for axis, dim in enumerate(x.shape) if axis not in reduced or keep != 0]
    spelt = [s.axis(axis, x.rank) for axis in axes] or None
    s.op(op, x, like=shaped(like, shape), axes=spelt, keepdims=keep, noop_with_empty_axes=noop)


def along_axis(s: Scope) -> None:
    op = s.one_of("Softmax", "Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin", "CumSum", "TopK")
    is_smooth = "Softmax" in op
    x = s.pick_for(op, NUMBERS[:5], lambda v: v.rank and (v.bound <= 8 if is_smooth else v.is_exact))
    axis = s.random.randrange(x.rank)
    spelt, length = s.axis(axis, x.rank), x.shape[axis]
    if op.startswith("Arg"):
        keep = s.maybe(0, 1)
        like = Value("", I64, with_dim(x.shape, axis, *[ONE] * (keep != 0)), max(length), 0)
        s.op(op, x, like=like, axis=spelt, keepdims=keep, select_last_index=s.since(12, 1))
    elif op == "CumSum":
        like = replace(x, bound=x.bound * max(length))
        s.op(op, x, like=like, axis=spelt, exclusive=s.maybe(1), reverse=s.maybe(1))
    elif op == "TopK":
        k = s.random.randint(1, min(length))
        names = s.node(op, x, outputs=2, axis=spelt, largest=s.since(11, 0), **{"k": k} if s.opset < 10 else {"K": [k]})
        shape = with_dim(x.shape, axis, (k, k))
        s.result(names[0], shaped(x, shape))
        s.result(names[1], Value("", I64, shape, max(length), 0))
    else:
        like = rounded(x, 2 * x.bound + 8 if op == "LogSoftmax" else 1)
        s.op(op, x, like=like, axis=None if x.rank > 1 and s.chance(0.3) else spelt)


RECIPES: dict[Recipe, int] = {
    binary: 12,
    divide: 3,
    unary: 8,
    transcendental: 3,
    clip: 2,
    compare: 2,
    logic: 2,
    bitwise: 1,
    where: 3,
}
RECIPES |= {cast: 6, reduce: 6, along_axis: 5}
