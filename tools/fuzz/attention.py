"""Recipes for attention with masks and caches, written out and as one op, and for rotary embeddings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from onnx import helper, numpy_helper

from tools.fuzz.movement import dim_of
from tools.fuzz.sample import Array
from tools.fuzz.scope import BOOL, F16, F32, I64, Recipe, Scope, Value, each, need, rounded, shaped, with_dim


def padding(rng: np.random.Generator, shape: Sequence[int]) -> Array:
    """Each row is padded on the left, on the right, on both sides or throughout, or not at all."""
    steps, rows = np.arange(shape[-1]), [*shape[:-1], 1]
    left, right = (rng.integers(0, shape[-1] + 1, rows) * rng.integers(0, 2, rows) for _ in range(2))
    return np.asarray((steps >= left) & (steps < shape[-1] - right))


def _flags(rng: np.random.Generator, shape: Sequence[int]) -> Array:
    """Which keys are seen. A good share of the rows see none."""
    if rng.random() < 0.5:
        return padding(rng, shape)
    return np.asarray((rng.random(shape) < 0.7) & (rng.random([*shape[:-1], 1]) < 0.7))


def _fills(dtype: int) -> list[float]:
    lowest = float(np.finfo(helper.tensor_dtype_to_np_dtype(dtype)).min)
    return [lowest, lowest, -math.inf, -1e4, *([-1e9] if dtype == F32 else [])]


def _mask(s: Scope, dtype: int, dims: Sequence[int | str], fills: Sequence[float]) -> Value:
    """An additive mask, in one of the ways that exporters write."""
    number, zero = s.steady(s.constant(s.one_of(*fills), dtype)), s.constant(0, dtype)
    match s.one_of("Where", "Where", "Mul", "Mul", "Twice", "Biased", "Given", "Cancelled"):
        case "Mul" if math.isfinite(number.bound):
            flags = s.input(I64, dims, _flags)
            s.vary(flags, lambda data: data * 2 - 1, "binary-masks")
            hidden = s.steady_op(
                "Sub", s.constant(1, dtype), replace(s.steady_op("Cast", flags, to=dtype), dtype=dtype)
            )
            return s.steady_op("Mul", hidden, number)
        case "Cancelled" if number.bound <= 1e9:
            kept = s.steady_op("Cast", s.input(BOOL, dims, _flags), to=dtype)
            return s.steady_op("Add", s.steady_op("Mul", kept, s.steady(s.constant(number.bound, dtype))), number)
        case "Given":
            return s.steady(s.input(dtype, dims, lambda rng, shape: _given(rng, shape, fills)))
        case kind:
            mask = s.steady_op("Where", s.input(BOOL, dims, _flags), zero, number)
            if kind == "Twice":
                return s.steady_op("Add", mask, s.steady_op("Where", s.input(BOOL, dims, _flags), zero, number))
            return s.steady_op("Add", s.weight(dtype, [1]), mask) if kind == "Biased" else mask


def _given(rng: np.random.Generator, shape: Sequence[int], fills: Sequence[float]) -> Array:
    return np.where(_flags(rng, shape), 0, rng.choice(rng.choice(fills, 2), shape))


def _causal(s: Scope, q: Value, k: Value, fills: Sequence[float]) -> Value:
    dims = s.steady_op("Concat", dim_of(s, q, 2), dim_of(s, k, 2), axis=0)
    fill = numpy_helper.from_array(np.array([s.one_of(*fills)], helper.tensor_dtype_to_np_dtype(q.dtype)))
    filled = replace(s.steady_op("ConstantOfShape", dims, value=fill), dtype=q.dtype)
    return s.steady_op("Trilu", filled, k=s.one_of(1, 1, 0))


def _unit_keys(s: Scope, dims: Sequence[int | str]) -> Value:
    """A key of zeros has no direction, and becomes NaN."""
    k = s.input(F32, dims, lambda rng, shape: rng.integers(1, 9, shape) / 4)
    s.vary(k, lambda data: data * (np.arange(data.shape[2])[:, None] > 0), "finite-scores")
    return s.op("Div", k, s.op("ReduceL2", k, axes=[3]))


def masked_attention(s: Scope) -> None:
    need(s.opset in (23, 24) or (s.opset >= 14 and s.chance(0.25)))
    dtype, batch, queries, keys = s.one_of(F32, F32, F32, F16), s.dim(), s.dim(), s.dim()
    q, k, v = (s.input(dtype, [batch, 2, length, 4]) for length in (queries, keys, keys))
    if dtype == F32 and s.chance(0.15):
        k = _unit_keys(s, [batch, 2, keys, 4])
    flipped = s.op("Transpose", k, like=shaped(k, [*k.shape[:2], k.shape[3], k.shape[2]]), perm=[0, 1, 3, 2])
    like = Value("", dtype, (*q.shape[:3], k.shape[2]), math.inf, None)
    scores = s.op("Mul", s.op("MatMul", q, flipped, like=like), s.constant(s.one_of(0.5, 0.125), dtype))
    # In float16, whether a fill swallows the scores depends on where the runtime rounds.
    fills = [*_fills(F32), -1e30, -2e35] if dtype == F32 else [-math.inf, -8.0]
    if s.chance(0.2):
        fill = s.steady(s.constant(s.one_of(*fills), dtype))
        scores = s.steady_op(
            "Where", s.input(BOOL, s.one_of([queries, keys], [batch, 1, 1, keys]), _flags), scores, fill
        )
    if s.chance(0.85):
        dims = s.one_of([batch, 1, 1, keys], [batch, 1, queries, keys], [queries, keys], [keys])
        mask = _causal(s, q, k, fills) if s.chance(0.15) else _mask(s, dtype, dims, fills)
        scores = s.steady_op("Add", mask, scores)
    weights = s.op("Softmax", scores, like=like, axis=-1)
    if s.chance(0.4):
        weights = s.op(
            "Where", replace(s.steady_op("IsNaN", weights), dtype=BOOL), s.constant(0, dtype), weights, like=like
        )
        s.source.may_be_missing = False  # this guard need not hide a NaN that came from an input
    s.loose_ends.append(s.op("MatMul", weights, v, like=shaped(like, q.shape)))


def attention_op(s: Scope) -> None:
    need(s.opset in (23, 24) or (s.opset > 24 and s.chance(0.3)))
    dtype, batch, queries, keys = s.one_of(F32, F32, F32, F16), s.dim(), s.dim(), s.dim()
    heads, shared, is_flat = *s.one_of((2, 2), (4, 2), (2, 1)), s.chance(0.4)
    kind = s.one_of("mask", "mask", "flags", "past", "lengths", "plain")
    keys = queries if kind == "past" else keys  # or onnxruntime would mask the future unlike the standard
    q, k, v = (
        s.input(dtype, [batch, length, 4 * count] if is_flat else [batch, count, length, 4])
        for length, count in ((queries, heads), (keys, shared), (keys, shared))
    )
    mask, past, lengths = None, list[Value | None]([None, None]), None
    match kind:
        case "mask":
            dims = s.one_of([queries, keys], [batch, 1, queries, keys])
            fills = _fills(F32) if dtype == F32 else [-math.inf, *[-65504.0] * (s.opset < 25)]
            mask = s.steady(s.input(dtype, dims, lambda rng, shape: _given(rng, shape, fills)))
        case "flags":
            mask = s.input(BOOL, [queries, keys], _flags)
        case "past":
            past = [s.input(dtype, [batch, shared, "past", 4]) for _ in range(2)]
        case "lengths" if s.opset >= 24 and min(k.shape[-2]) > 1:
            lengths = s.input(I64, [batch], lambda rng, shape: rng.integers(0, 2, shape))
            if s.opset == 24:
                s.vary(k, lambda data: np.where(np.arange(data.shape[-2])[:, None] < 1, data, np.nan))
    options = {"is_causal": s.maybe(1), "scale": s.maybe(0.25), "softcap": s.one_of(None, None, 2.0)}
    options |= {"q_num_heads": heads, "kv_num_heads": shared} if is_flat else {}
    operands = [q, k, v, mask, *past, *[lengths] * (lengths is not None)]
    first, *caches = s.node("Attention", *operands, outputs=3 if past[0] else 1, **options)
    s.loose_end(first, dtype, q.rank)
    for name in caches:
        s.loose_end(name, dtype, 4)


def rotary_op(s: Scope) -> None:
    need(s.opset >= 23)
    dtype, batch, length, is_flat = s.one_of(F32, F32, F16), s.dim(), s.dim(), s.chance(0.4)
    x = s.input(dtype, [batch, length, 12] if is_flat else [batch, 2, length, 6])
    width = s.maybe(4, 6)
    positions = s.input(I64, [batch, length], lambda rng, shape: rng.integers(0, 400, shape)) if s.chance() else None
    half = (width or 6) // 2
    tables = (s.weight(dtype, [400, half], -1, 1) if positions else s.input(dtype, [batch, length, half]) for _ in "cs")
    options = {"interleaved": s.maybe(1), "num_heads": 2 if is_flat else None, "rotary_embedding_dim": width}
    s.op("RotaryEmbedding", x, *tables, positions, like=rounded(x, 8), **options)


def cache(s: Scope) -> None:
    """New tokens after old ones. onnxruntime lets an empty cache have any batch."""
    batch, length = s.dim(), s.dim()
    x = s.input(F32, [batch, length, 2])
    past = s.input(F32, s.one_of([batch, "past", 2], [1, "nothing", 2]))
    if past.shape[1] != (0, 0) and isinstance(batch, str):
        s.vary(past, lambda data: data[:1, :0])
    like = shaped(x, with_dim(x.shape, 1, each(lambda a, b: a + b, x.shape[1], past.shape[1])))
    s.focus = s.op("Concat", past, x, like=like, axis=1)
    target = s.steady_op("Concat", dim_of(s, s.focus, 0), s.constant([-1]), axis=0)
    s.loose_end(s.node("Reshape", s.focus, target)[0], F32, 2)


RECIPES: dict[Recipe, int] = {masked_attention: 12, attention_op: 12, rotary_op: 3, cache: 1}
