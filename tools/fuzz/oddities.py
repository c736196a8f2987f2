"""Recipes for the attributes, sizes and numbers that few models have. Their operands are often constant, to be folded.

Most leave the shapes of their results to the runtime, so nothing else reads those.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tools.fuzz.movement import dim_of
from tools.fuzz.sample import Array
from tools.fuzz.scope import F16, F32, F64, I8, I32, I64, U8, Recipe, Scope, Value, need, rounded, runs, size

_LAST = 2**63 - 1


def _operand(s: Scope, dtype: int, sizes: Sequence[int]) -> Value:
    return s.weight(dtype, sizes) if s.in_function or s.chance(0.65) else s.input(dtype, sizes)


def _emit(s: Scope, op: str, x: Value, *others: Value | None, ranks: Sequence[int] = (), **params: Any) -> None:
    need(runs(op, s.opset, x.dtype))
    ranks = ranks or [x.rank]
    for name, rank in zip(s.node(op, x, *others, outputs=len(ranks), **params), ranks):
        s.loose_end(name, x.dtype, rank)


def _padding(s: Scope, kernel: Sequence[int]) -> dict[str, Any]:
    if s.chance(0.4):
        return {"auto_pad": s.one_of("SAME_UPPER", "SAME_LOWER", "VALID")}
    return {"pads": [s.random.randrange(k) for _ in range(2) for k in kernel]}


def odd_convolution(s: Scope) -> None:
    spatial, group = s.one_of(1, 1, 2), s.one_of(1, 2, 2)
    x = _operand(s, F32, [1, 2 * group, *(s.one_of(3, 4) if spatial == 1 else 3 for _ in range(spatial))])
    kernel, filters = [s.one_of(2, 2, 3) for _ in range(spatial)], s.one_of(1, 2)
    strides = [s.one_of(1, 2) for _ in kernel]
    bias, params = s.weight(F32, [filters * group]) if s.chance(0.7) else None, _padding(s, kernel)
    if s.chance():
        w = s.weight(F32, [filters * group, 2, *kernel])
        _emit(s, "Conv", x, w, bias, group=group, strides=strides, **params)
    else:
        w = s.weight(F32, [2 * group, filters, *kernel])
        if "pads" in params:
            params = {"pads": [s.one_of(0, 1) for _ in 2 * kernel], "dilations": s.maybe([2] * spatial)}
            params["output_padding"] = s.maybe([n - 1 for n in strides])
        _emit(s, "ConvTranspose", x, w, bias, group=group, strides=strides, **params)


def odd_pool(s: Scope) -> None:
    op, spatial = s.one_of("MaxPool", "AveragePool", "LpPool"), s.one_of(1, 2)
    x = _operand(s, F32, [1, s.one_of(1, 2), *(s.one_of(3, 4, 5) for _ in range(spatial))])
    kernel = [s.one_of(2, 3) for _ in range(spatial)]
    params = _padding(s, kernel) | {"strides": [s.one_of(1, 2) for _ in kernel]}
    params["count_include_pad"] = s.maybe(1) if op == "AveragePool" else None
    params["p"] = s.maybe(1, 3) if op == "LpPool" else None
    _emit(s, op, x, kernel_shape=kernel, **params)


def recurrent(s: Scope) -> None:
    op, gates = s.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, batch = s.maybe("reverse", "bidirectional"), s.one_of(1, 2)
    ways = 2 if direction == "bidirectional" else 1
    x = s.input(F32, [s.dim(3, 4), batch, 2]) if s.chance(0.3) else _operand(s, F32, [3, batch, 2])
    s.source.may_be_empty &= op != "GRU"  # onnxruntime aborts the process on a sequence of no steps
    w, r = (s.weight(F32, [ways, 2 * gates, 2], -1, 1) for _ in range(2))
    bias = s.weight(F32, [ways, 4 * gates], -1, 1) if s.chance() else None
    lengths = s.weight(I32, [batch], 1, min(x.shape[0])) if s.chance() else None
    states = [s.weight(F32, [ways, batch, 2], -1, 1) if s.chance(0.3) else None for _ in range(1 + (op == "LSTM"))]
    peepholes = [s.weight(F32, [ways, 6], -1, 1)] * (op == "LSTM" and s.chance(0.3))
    params: dict[str, Any] = {"direction": direction, "clip": s.one_of(None, None, 0.5), "hidden_size": 2}
    params["linear_before_reset"] = s.maybe(1) if op == "GRU" else None
    params["input_forget"] = s.one_of(None, None, 1) if op == "LSTM" else None
    if s.chance(0.2):
        params["activations"] = ["HardSigmoid", "Relu", "Softsign"][: max(gates - 1, 1)] * ways
    _emit(s, op, x, w, r, bias, lengths, *states, *peepholes, ranks=[4, 3][: s.one_of(1, 2)], **params)


def odd_op(s: Scope) -> None:
    x = _operand(s, s.one_of(F32, F32, F32, F64, F16), s.one_of([1, 3, 2, 2], [1, 4, 2, 3], [2, 2, 1, 3]))
    match op := s.one_of("LRN", "Slice", "Pad", "Resize", "GridSample", "MeanVarianceNormalization", "Shrink", "Selu"):
        case "LRN":
            _emit(s, op, x, size=s.one_of(1, 3), alpha=0.5, beta=s.maybe(0.5), bias=s.maybe(2.0))
        case "Slice":
            ends, start = [s.one_of(_LAST, -_LAST - 1, 2**31 - 1, -9, 9)], [s.one_of(-1, -9, 9, 0)]
            if ends[0] > 9:
                s.source.ledger.oldest_opset = 10
            _emit(s, op, x, starts=start, ends=ends, axes=[1], steps=[s.one_of(-1, -2, 2)])
        case "Pad":
            pads = [0, 0, 0, s.one_of(-1, 0, 1), 0, 0, s.one_of(0, 2), s.one_of(0, 1)]
            _emit(s, op, x, pads=pads, mode=s.maybe("edge", *["wrap"] * (s.opset >= 19)))
        case "Resize" if s.opset >= 13:
            scales = s.steady(s.constant([1, 1, s.one_of(1, 1.25, 2), s.one_of(0.6, 0.75, 1.5)], F32))
            mapping, mode = s.maybe("asymmetric", "pytorch_half_pixel"), s.maybe("linear", "cubic")
            options: dict[str, Any] = (
                {"exclude_outside": s.maybe(1), "cubic_coeff_a": s.maybe(-0.5)} if mode == "cubic" else {}
            )
            _emit(s, op, x, scales=scales, mode=mode, coordinate_transformation_mode=mapping, **options)
        case "GridSample" if x.dtype == F32:
            grid = s.steady(s.weight(F32, [size(x.shape[0]), 1, 3, 2], -1.5, 1.5))
            _emit(s, op, x, grid, align_corners=s.maybe(1), padding_mode=s.maybe("border", "reflection"))
        case "Shrink":
            _emit(s, op, x, bias=s.maybe(0.25), lambd=s.maybe(1.0))
        case "Selu":
            _emit(s, op, x, alpha=s.maybe(2.0), gamma=s.maybe(0.5))


def long_sum(s: Scope) -> None:
    """A float16 accumulator would stall."""
    op, rows = s.one_of("ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceL2", "ReduceL1"), s.one_of(1500, 3000)
    tile = s.weight(F16, [1, 2], 0.25, 1)
    tiled = s.op("Tile", tile, like=replace(tile, shape=((rows, rows), (2, 2))), repeats=[rows, 1])
    _emit(s, op, tiled, axes=[0])


def high_rank_constant(s: Scope) -> None:
    """One number, or one row, that adds dims to its partner."""
    x = s.pick((F32, F16, I64), lambda v: v.rank < 5)
    op, number = s.one_of(
        ("Add", 0), ("Mul", 1), ("Div", 1), ("Sub", 0), ("Mul", 2), ("Max", 0), ("Pow", 1), ("Pow", 2)
    )
    need(x.dtype != I64 or op != "Pow")
    rank = s.random.randint(x.rank + 1, 7)
    _emit(s, op, x, s.constant(np.full([1] * rank, number), x.dtype), ranks=[rank])


def scaled_half_weights(s: Scope) -> None:
    """A scale that one channel's float16 weights cannot take, though its results can."""
    channels, large = s.one_of(2, 32, 48), s.chance(0.8)
    scales = np.ones(channels)
    scales[s.random.randrange(channels)] = s.one_of(1e-4, 3e-4, 1e-3) if large else 1000
    is_conv = s.chance()

    def data(rng: np.random.Generator, shape: Sequence[int]) -> Array:
        return rng.uniform(1, 2, shape) * (2000 if large else 1e-3)

    x = s.input(F16, [1, 2, 3] if is_conv else [3, 2], data)
    weights = s.data(F32, [channels, 2], 0.5, 2) * (s.one_of(2e-4, 1e-3) if large else 100)
    like = rounded(x, math.inf)
    if is_conv:
        y = s.op("Conv", x, s.constant(weights[..., None], F16), like=like)
    else:
        y = s.op(s.one_of("MatMul", "Gemm") if s.opset >= 11 else "MatMul", x, s.constant(weights.T, F16), like=like)
    if s.chance(0.7):
        _emit(s, "Mul", y, s.constant(scales[:, None] if is_conv else scales, F16))
    else:
        _emit(s, "BatchNormalization", y, *(s.constant(v, F16) for v in (scales, 0 * scales, 0 * scales, scales**0)))


def quantized(s: Scope) -> None:
    """Quantized weights and activations around a product."""
    need(s.opset >= 10)
    x = s.pick([F32], lambda v: v.rank and v.is_exact and v.bound <= 8)
    width, code = size(x.shape[-1]), s.one_of(I8, U8)
    scale, zero = s.constant(s.one_of(0.5, 0.25, 1 / 64), F32), s.constant(s.one_of(0, 3, 100), code)
    codes = s.op("QuantizeLinear", x, scale, zero, like=Value("", code, x.shape, math.inf, 0))
    x = s.op("DequantizeLinear", codes, scale, zero, like=replace(x, bound=x.bound + 1, grain=6))
    per_channel = s.opset >= 13 and s.chance()
    sizes = [3] if per_channel else []
    stored, like = s.weight(code, [width, 3], -100, 100), Value("", F32, (), math.inf, None)
    parameters = s.constant(s.data(F32, sizes, 0.25, 2) / 64, F32), s.weight(code, sizes, 0, 5)
    w = s.op("DequantizeLinear", stored, *parameters, like=like, axis=s.one_of(1, -1) if per_channel else None)
    _emit(s, "MatMul", x, s.op("Mul", w, s.constant(2, F32)) if s.chance(0.3) else w)


def resampled_length(s: Scope) -> None:
    """One size computed in floats and in integers, for a signal so long that they differ."""
    need(s.opset >= 9)
    top, bottom = s.one_of((441, 160), (160, 441), (147, 160), (3, 2), (1, 1), (1, 2))
    signal = s.input(U8, ["samples"], lambda rng, shape: np.zeros(shape))
    lengths = np.arange(1000) + (2**24 if top < 100 else 480_000)
    differs = np.floor(lengths.astype(np.float32) * np.float32(top) / np.float32(bottom)) != lengths * top // bottom
    s.vary(signal, lambda data: np.zeros(lengths[differs.argmax()], np.uint8))
    n = dim_of(s, signal, 0)

    def step(op: str, x: Value, *others: Value, **params: int) -> Value:
        return s.steady(replace(x, name=s.node(op, x, *others, **params)[0]))

    inexact = step("Div", step("Mul", step("Cast", n, to=F32), s.constant(top, F32)), s.constant(bottom, F32))
    s.loose_end(step("Cast", step("Floor", inexact), to=I64).name, I64, 1)
    s.loose_end(step("Div", step("Mul", n, s.constant(top)), s.constant(bottom)).name, I64, 1)


def two_lengths(s: Scope) -> None:
    """Inputs that name a dim alike, and that no op ties together, each averaged over its own length."""
    need(s.opset >= 9)
    for x in [s.input(F32, ["seq", 2]) for _ in range(2)]:
        total = s.op("ReduceSum", x, like=Value("", F32, ((1, 1), (2, 2)), 12, 2), axes=[0])
        length = s.result(s.node("Cast", dim_of(s, x, 0), to=F32)[0], Value("", F32, ((1, 1),), 6, 0))
        s.op("Div", total, length, like=rounded(total, 2))


RECIPES: dict[Recipe, int] = {odd_convolution: 3, odd_pool: 2, recurrent: 2, odd_op: 4, long_sum: 1}
RECIPES |= {high_rank_constant: 2, scaled_half_weights: 1, quantized: 2, resampled_length: 1, two_lengths: 1}
