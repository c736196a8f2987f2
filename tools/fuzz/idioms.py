"""Recipes for the runs of ops that a simplifier looks for, and for runs that only look like them."""

from __future__ import annotations

import math
from dataclasses import replace

from onnx import numpy_helper

from tools.fuzz.arithmetic import clipped, combine
from tools.fuzz.layers import affine, product
from tools.fuzz.movement import joined, unsqueeze
from tools.fuzz.scope import (
    F32,
    FLOATS,
    I64,
    INDICES,
    ONE,
    Recipe,
    Scope,
    Value,
    fixed,
    need,
    rounded,
    shaped,
    size,
    size_of,
    with_dim,
)


def written_norm(s: Scope) -> None:
    """Layer or RMS normalization in plain ops, or something that only looks like it."""
    x = s.pick(FLOATS, lambda v: v.rank > 1 and v.is_exact and v.bound <= 8)
    axis = x.rank - 1 if s.chance(0.8) else s.random.randrange(x.rank)

    def mean(v: Value) -> Value:
        along = axis if s.chance(0.95) else 0
        return s.op(
            "ReduceMean",
            v,
            like=shaped(rounded(v, v.bound), with_dim(v.shape, along, ONE)),
            axes=[s.axis(along, v.rank)],
        )

    centred = combine(s, "Sub", x, mean(x)) if s.chance(0.7) else x
    squares = rounded(x, centred.bound**2)
    square = (
        s.op("Mul", centred, centred, like=squares)
        if s.chance()
        else s.op("Pow", centred, s.constant(2, x.dtype), like=squares)
    )
    epsilon = s.constant(s.one_of(0.25, 0.01, [0.01]), x.dtype)
    root = s.op("Sqrt", combine(s, "Add", mean(square), epsilon))
    like = rounded(x, 20)
    unit = (
        s.op("Div", centred, root, like=like)
        if s.chance(0.7)
        else s.op("Mul", centred, s.op("Reciprocal", root), like=like)
    )
    if s.chance(0.7):
        unit = combine(s, "Mul", unit, s.weight(x.dtype, [size(x.shape[-1])], -1, 1))
    affine(s, unit, x.rank - 1)


def written_activation(s: Scope) -> None:
    """Gelu, Swish, HardSwish or Softmax in plain ops, at times with a constant that is off."""
    x = s.pick(FLOATS, lambda v: v.bound <= 6)

    def number(value: float) -> Value:
        return s.constant(value * (1 if s.chance(0.9) else 1.25), x.dtype)

    near = rounded(x, x.bound + 2)
    match s.one_of("Gelu", "TanhGelu", "Swish", "HardSwish", "HardGate", "Softmax"):
        case "Gelu":
            gate = combine(
                s, "Add", s.op("Erf", s.op("Div", x, number(math.sqrt(2)), like=near), like=rounded(x, 1)), number(1)
            )
            first, second = s.random.sample([gate, number(0.5)], 2)
            combine(s, "Mul", combine(s, "Mul", x, first), second)
        case "TanhGelu":
            cube = s.op("Pow", x, s.constant(3, x.dtype), like=rounded(x, x.bound**3))
            inner = combine(
                s, "Mul", combine(s, "Add", x, combine(s, "Mul", cube, number(0.044715))), number(0.7978846)
            )
            gate = combine(s, "Add", s.op("Tanh", inner, like=rounded(x, 1)), number(1))
            combine(s, "Mul", combine(s, "Mul", x, number(0.5)), gate)
        case "HardGate":
            gate = clipped(s, combine(s, "Add", x, number(3)), 0.0, s.one_of(6.0, 6.0, 6.0, 5.0))
            s.op("Div", combine(s, "Mul", x, gate) if s.chance() else gate, number(6), like=rounded(x, 10))
        case "Swish":
            combine(s, "Mul", x, s.op("Sigmoid", x, like=rounded(x, 1)))
        case "HardSwish":
            gate = s.op("HardSigmoid", x, like=rounded(x, 1), alpha=s.one_of(1 / 6, 1 / 6, 0.2), beta=0.5)
            combine(s, "Mul", x, gate)
        case _:
            need(x.rank and x.bound <= 4)
            powers, axis = s.op("Exp", x, like=rounded(x, 60)), s.random.randrange(x.rank)
            total = s.op("ReduceSum", powers, like=shaped(rounded(x, 1000), with_dim(x.shape, axis, ONE)), axes=[axis])
            s.op("Div", powers, total, like=rounded(x, 1))


def _permuted(s: Scope, x: Value, *perm: int) -> Value:
    return s.op("Transpose", x, like=shaped(x, [x.shape[axis] for axis in perm]), perm=list(perm))


def _heads(s: Scope, x: Value, count: int) -> Value:
    """A projection of [batch, sequence, features] into heads of size 4."""
    w = s.weight(x.dtype, [size(x.shape[2]), 4 * count], -0.5, 0.5)
    y = s.op("MatMul", x, w, like=product(x, w, size(x.shape[2]), [*x.shape[:2], (4 * count, 4 * count)]))
    split = s.op("Reshape", y, like=shaped(y, [*x.shape[:2], *fixed(count, 4)]), shape=[0, 0, count, 4])
    return _permuted(s, split, 0, 2, 1, 3)


def _rotated(s: Scope, x: Value) -> Value:
    tables = [s.data(x.dtype, [size(x.shape[2]), 2], -1, 1) for _ in range(3)]
    cos, sin = ([[*row, *other] for row, other in zip(t, t if s.chance(0.9) else tables[2])] for t in tables[:2])
    half = shaped(x, [*x.shape[:3], (2, 2)])
    low, high = (s.op("Slice", x, like=half, starts=[at], ends=[at + 2], axes=[3]) for at in (0, 2))
    turned = joined(s, [s.op("Neg", high), low] if s.chance(0.9) else [high, s.op("Neg", low)], 3)
    parts = (combine(s, "Mul", v, s.constant(table, x.dtype)) for v, table in ((x, cos), (turned, sin)))
    return combine(s, "Add", *parts)


def written_attention(s: Scope) -> None:
    need(s.opset in (23, 24) or s.chance(0.1))
    x = s.pick([F32], lambda v: v.rank in (2, 3) and v.bound <= 2)
    x = x if x.rank == 3 else unsqueeze(s, x, [0])
    q, k, v = _heads(s, x, 2), *(_heads(s, x, count) for count in [s.one_of(2, 2, 1)] * 2)
    if s.chance(0.3) and x.shape[1][0] == x.shape[1][1]:
        q = _rotated(s, q)
    square = [*q.shape[:3], q.shape[2]]
    scores = s.op("MatMul", q, _permuted(s, k, 0, 1, 3, 2), like=shaped(rounded(x, 1000), square))
    scores = s.op(s.one_of("Mul", "Div"), scores, s.constant(s.one_of(0.5, 2, -1), F32))
    if s.chance():
        length = min(q.shape[2]) if len(set(q.shape[2])) == 1 else 1
        scores = s.op("Add", scores, s.weight(F32, s.one_of([length], [length, length], [2, 1, length], [1])))
    axis = s.one_of(-1, -1, 3, 2)
    weights = s.op("Softmax", scores, like=rounded(scores, 1), axis=axis if s.opset >= 11 else axis % 4)
    y = _permuted(s, s.op("MatMul", weights, v, like=shaped(v, q.shape)), 0, 2, 1, 3)
    s.op("Reshape", y, like=shaped(y, [*x.shape[:2], (8, 8)]), shape=[0, 0, 8])


def bounds(s: Scope) -> None:
    """Limits that overlap, nest or exclude each other."""
    x = s.pick((*FLOATS, *INDICES))
    for _ in range(s.one_of(2, 2, 3)):
        limit, op = s.one_of(-1.0, 0.0, 1.0, 2.0), s.one_of("Relu", "Max", "Min", "Clip")
        if op == "Clip":
            x = clipped(s, x, s.maybe(limit), s.maybe(limit + 1))
        else:
            x = s.op(op, x) if op == "Relu" else combine(s, op, x, s.constant(s.one_of(limit, [limit]), x.dtype))


def offsets(s: Scope) -> None:
    """Sums and products with constants and negations."""
    x = s.pick((*FLOATS, *INDICES))
    for _ in range(s.one_of(2, 2, 3)):
        other = s.op("Neg", s.pick([x.dtype], x.has_shape)) if s.chance(0.25) else s.weight(x.dtype, s.one_of([], [1]))
        x = combine(s, s.one_of("Add", "Add", "Sub", "Mul", "Mul"), *s.random.sample([x, other], 2))


def filled(s: Scope) -> None:
    """An operand that is broadcast by hand."""
    x = s.pick((*FLOATS, *INDICES), lambda v: v.rank)
    dims = s.op("Shape", x, like=Value("", I64, fixed(x.rank), max(map(max, x.shape)), 0))
    like = replace(x, bound=2, grain=2)
    if s.chance():
        fill = s.result(s.node("ConstantOfShape", dims, value=numpy_helper.from_array(s.data(x.dtype, [1])))[0], like)
    else:
        fill = s.op("Expand", s.weight(x.dtype, []), dims, like=like)
    other = s.one_of(x, s.weight(x.dtype, []), s.pick([x.dtype], lambda v: v.shape == x.shape[-1:] or v is x))
    combine(s, s.one_of("Add", "Mul", "Sub"), *s.random.sample([fill, other], 2))


def written_mean(s: Scope) -> None:
    x = s.pick(FLOATS, lambda v: v.rank)
    axes = sorted(s.random.sample(range(x.rank), s.random.randint(1, x.rank)))
    terms, keep = max(size_of(tuple(x.shape[axis] for axis in axes))), s.one_of(0, 1)
    kept = [ONE if axis in axes else dim for axis, dim in enumerate(x.shape) if keep or axis not in axes]
    y = s.op("ReduceSum", x, like=shaped(rounded(x, x.bound * terms), kept), axes=axes, keepdims=keep)
    if keep and s.chance():
        dropped = [dim for axis, dim in enumerate(x.shape) if axis not in axes]
        y = s.op("Squeeze", y, like=shaped(y, dropped), axes=axes)
    elif s.chance():
        y = unsqueeze(s, y, axes if s.chance(0.7) else [0])
    s.op("Div", y, s.constant(terms, x.dtype), like=rounded(y, x.bound))


RECIPES: dict[Recipe, int] = {written_norm: 3, written_activation: 3, written_attention: 5, bounds: 2, offsets: 2}
RECIPES |= {filled: 2, written_mean: 2}
