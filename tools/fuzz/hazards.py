"""Recipes that are easy to rewrite wrongly, since they meet what real inputs hold: NaN, -1, a hash, a batch of 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tools.fuzz.arithmetic import combine
from tools.fuzz.attention import padding
from tools.fuzz.layers import product
from tools.fuzz.movement import dim_of
from tools.fuzz.sample import Array, with_missing
from tools.fuzz.scope import BOOL, F32, F64, I32, I64, Recipe, Scope, Value, fixed, need, rounded, shaped, with_dim

_ROWS, _WIDTH = 7, 4


def _quarters(rng: np.random.Generator, shape: Sequence[int]) -> Array:
    return rng.integers(-8, 9, shape) / 4


def _dense(s: Scope, x: Value) -> Value:
    w = s.weight(F32, [_WIDTH, _WIDTH], -1, 1)
    return s.op("MatMul", x, w, like=product(x, w, _WIDTH, x.shape))


def _normalized(s: Scope, x: Value) -> Value:
    scale, bias = (s.weight(F32, [_WIDTH], 0.5, 2) for _ in range(2))
    return s.op("LayerNormalization", x, scale, bias, like=rounded(x, 8), epsilon=0.01)


def fallback(s: Scope) -> None:
    """A default in place of whatever a missing value has made NaN."""
    need(s.opset >= 11)
    x = y = s.input(F32, [s.dim(), _WIDTH], _quarters)
    s.vary(x, with_missing, "finite-scores")
    y = _dense(s, y) if s.chance(0.7) else y
    y = s.op(s.one_of("Softmax", "Softmax", "Sigmoid", "Tanh", "Neg"), y, like=rounded(y, math.inf))
    default, flags = s.constant(s.one_of(0, 0, 0.25), F32), replace(y, dtype=BOOL, bound=math.inf)
    match s.one_of("IsNaN", "IsNaN", "Equal", "Less"):
        case "IsNaN":
            operands = [s.op("IsNaN", y, like=flags), default, y]
        case "Equal":
            operands = [s.steady_op("Equal", x, x), y, default]
        case _:
            operands = [s.steady_op("Not", s.steady_op("Less", x, s.constant(9, F32))), default, y]
    y = s.op("Where", *operands, like=y)
    s.loose_ends.append(_dense(s, y) if s.chance() else y)


def guarded(s: Scope) -> None:
    """A choice whose other side is infinite or NaN."""
    need(s.opset >= 9)
    x = s.pick([F32], lambda v: v.is_exact and v.rank)
    op, zero = s.one_of("Div", "Div", "Log", "Sqrt", "Reciprocal"), s.constant(0, F32)
    is_safe = s.op("Greater", x, zero, like=replace(x, dtype=BOOL, bound=1))
    risky = s.steady_op(op, *[s.one_of(x, s.constant(3, F32))] * (op == "Div"), x)
    s.op("Where", is_safe, risky, s.one_of(zero, x), like=rounded(x, math.inf))
    s.loose_end(s.nodes[-1].output[0], F32, x.rank)


def _row_numbers(s: Scope, dims: Sequence[int | str], dtype: int, kind: str) -> Value:
    if kind == "positions":  # -1 on left padding
        counts = s.steady_op("CumSum", s.input(dtype, dims, padding), axis=1)
        return s.steady_op("Sub", counts, s.constant(1, dtype))
    ids = s.input(dtype, dims, lambda rng, shape: rng.integers(0, _ROWS, shape))
    s.vary(ids, lambda data: np.where(data % 2, data, -1))
    if kind == "plain":
        return ids
    for bits in (30, *[61] * (dtype == I64)):
        s.vary(ids, lambda data, bits=bits: (data + 1) * (2**bits // 11) + 1)  # type: ignore[misc]
    return s.steady_op("Mod", ids, s.constant(_ROWS, dtype))


def embeddings(s: Scope) -> None:
    """The sum of some lookups, by ids, hashes or positions."""
    need(s.opset >= 11)
    dims, dtype = [s.dim(1, 2), s.dim(3, 4)], s.one_of(I64, I64, I32)
    kinds = s.one_of(["hash"], ["hash"], ["plain"], ["plain", "positions"], ["plain", "positions", "plain"])
    total = None
    for ids in [_row_numbers(s, dims, dtype, kind) for kind in kinds]:
        like = Value("", F32, (*ids.shape, *fixed(_WIDTH)), 2, 2)
        rows = s.op("Gather", s.weight(F32, [_ROWS, _WIDTH]), ids, like=like)
        total = combine(s, "Add", total, rows) if total else rows
    if total and s.opset >= 17 and s.chance(0.7):
        _normalized(s, total)


def labels(s: Scope) -> None:
    """An input whose name suggests zeros and ones."""
    x = s.input(s.one_of(I64, I32), [s.dim(1), _WIDTH], padding, name=s.one_of("mask", "attention_mask"))
    s.vary(x, lambda data: data * (1 + np.arange(_WIDTH, dtype=data.dtype)), "binary-masks")
    weights = s.result(s.node("Cast", x, to=F32)[0], Value("", F32, x.shape, _WIDTH, 0))
    combine(s, "Mul", weights, s.weight(F32, [_WIDTH]))


def namesakes(s: Scope) -> None:
    """Two inputs that name a dim alike and broadcast, so one may have a size of 1. Then what needs the true size."""
    need(s.opset >= 9 and not s.source.is_static)
    dims: list[int | str] = ["n", *s.one_of([], [s.dim()]), _WIDTH]
    one, other = (s.input(F32, dims) for _ in range(2))
    s.vary(s.one_of(one, other), lambda data: data[:1])
    both = combine(s, s.one_of("Add", "Add", "Mul"), one, other)
    match s.one_of("Expand", "size", "norm"):
        case "Expand":
            sizes = s.op("Shape", both, like=Value("", I64, fixed(both.rank), 6, 0))
            s.op("Expand", s.one_of(one, other), sizes)
        case "size":
            dim_of(s, both, 0)
        case _:
            _normalized(s, both)


def fixed_length(s: Scope) -> None:
    """Any length becomes a fixed one, and the output is declared with the input's names all the same."""
    need(s.opset >= 13 and not s.source.is_static)
    x = s.input(F32, ["n", 2, "seq"])
    if s.chance():
        sizes = s.steady_op("Concat", dim_of(s, x, 0), s.constant([2, 8]), axis=0)
        y = s.op("Resize", x, like=shaped(rounded(x, 2), with_dim(x.shape, 2, (8, 8))), sizes=sizes, mode="linear")
    else:
        kept = (min(x.shape[2][0], 3), min(x.shape[2][1], 3))
        y = s.op("Slice", x, like=shaped(x, with_dim(x.shape, 2, kept)), starts=[0], ends=[3], axes=[2])
    y = s.op("Neg", y) if s.chance() else y
    s.source.declared[y.name] = ["n", 2, "seq"]


def computed_zero(s: Scope) -> None:
    """A size for Reshape that may come to 0, which copies the dim."""
    need(s.opset >= 10)
    x = s.input(F32, [s.dim(2, 4), 6])
    rest = s.steady_op("Mod", dim_of(s, x, 0), s.constant([s.one_of(2, 3, 4)]))
    y = s.steady_op("Reshape", x, s.steady_op("Concat", rest, s.constant([-1]), axis=0))
    s.loose_end(s.node("Shape", y)[0], I64, 1)


def wide_phase(s: Scope) -> None:
    """A number that needs float64, between an input and an output that do not."""
    need(s.opset >= 10)
    x = s.input(F32, [s.dim(1), _WIDTH], _quarters)
    start = s.constant(s.one_of(1.7e9, 4e7) + 0.3, F64)
    time = s.steady_op("Add", replace(s.steady_op("Cast", x, to=F64), dtype=F64), start)
    phase = s.steady_op("Sub", time, s.steady_op("Floor", time)) if s.chance() else s.steady_op("Sin", time)
    s.loose_end(s.node("Cast", s.steady_op("Add", phase, s.constant(2, F64)), to=F32)[0], F32, 2)


def standardized(s: Scope) -> None:
    """Features that vary little about a large mean, as coordinates do."""
    means, spread = s.data(F32, [_WIDTH], 40, 200), s.one_of(1 / 64, 1 / 16)
    x = s.input(F32, [s.dim(), _WIDTH], lambda rng, shape: means + spread * _quarters(rng, shape))
    centred = s.steady_op("Sub", x, s.constant(means, F32))
    scaled = s.op("Div", centred, s.constant([spread] * _WIDTH, F32), like=rounded(x, math.inf))
    # Folding the offset into the weights rounds at the offset's size, which float32 may do.
    s.source.ledger.wide.add(centred.name)
    s.source.ledger.steady.remove(centred.name)
    s.source.ledger.dtypes[centred.name] = F32
    s.loose_ends.append(_dense(s, scaled))


def large_convolution(s: Scope) -> None:
    """One that is worth a faster algorithm, on an input with holes."""
    need(s.chance(0.2))

    def holed(rng: np.random.Generator, shape: Sequence[int]) -> Array:
        return rng.integers(1, 9, shape) * (np.arange(shape[-1]) % 11 > 3)

    x = s.input(F32, [s.dim(1), 128, 200], holed)
    weights = np.random.default_rng(s.random.getrandbits(32)).integers(1, 5, [128, 128, 3]) / 256
    s.loose_ends.append(s.op("Conv", x, s.constant(weights, F32), pads=[1, 1]))


RECIPES: dict[Recipe, int] = {fallback: 3, guarded: 2, embeddings: 4, labels: 1, namesakes: 3, fixed_length: 2}
RECIPES |= {computed_zero: 1, wide_phase: 1, standardized: 1, large_convolution: 1}
