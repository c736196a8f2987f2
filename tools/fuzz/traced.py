"""Networks as a tracer exports them, with the batch and the length baked in.

No choice depends on those sizes, so a seed gives the same network at any others. That is the truth for a freed dim.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from tools.fuzz.attention import padding
from tools.fuzz.sample import Run, Sample
from tools.fuzz.scope import BOOL, F32, I64, Scope, Source, Value, describe, fixed

_WIDTH = 4


def trace(seed: int, batch: int | None = None, length: int | None = None) -> Sample:
    """The sizes by default are unlike any other in the network, but for a batch of 1."""
    chooser = random.Random(f"traced {seed}")
    usual = chooser.choice([1, 1, 5]), chooser.choice([7, 11])
    source = Source(chooser, chooser.choice([14, 17, 18, 20]), {}, is_static=True)
    t = _Tracer(Scope(source), batch or usual[0], length or usual[1])
    x = t.s.input(F32, t.sizes, lambda rng, shape: rng.integers(-8, 9, shape) / 4)
    for _ in range(t.s.one_of(1, 2, 2, 3)):
        x = t.s.one_of(*_LAYERS, _masked, _branch)(t, x)
        source.ledger.cuts.append(x.name)
    results = [head(t, x) for head in chooser.sample(_HEADS, t.s.one_of(1, 1, 2))]
    outputs = [describe(value, _sizes(value)) for value in results]
    graph = helper.make_graph(t.s.nodes, "main", [each.info for each in source.inputs], outputs, t.s.initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", source.opset)], ir_version=9)
    runs = [Run("tame", {each.info.name: each.data[run] for each in source.inputs}) for run in range(2)]
    return Sample(model, runs, source.ledger, partial(trace, seed))


class _Tracer:
    def __init__(self, s: Scope, batch: int, length: int) -> None:
        self.s, self.batch, self.length = s, batch, length
        self.sizes = [batch, length, _WIDTH]

    def op(self, op: str, x: Value, *others: Value | None, to_shape: Sequence[int] = (), **params: Any) -> Value:
        like = Value("", F32, fixed(*to_shape) or x.shape, math.inf, None)
        return self.s.result(self.s.node(op, x, *others, **params)[0], like)

    def reshaped(self, x: Value, *sizes: int) -> Value:
        left_out = self.s.maybe(*range(len(sizes)))
        target = [-1 if axis == left_out else size for axis, size in enumerate(sizes)]
        return self.op("Reshape", x, to_shape=sizes, shape=target)

    def permuted(self, x: Value, *perm: int) -> Value:
        return self.op("Transpose", x, to_shape=[_sizes(x)[axis] for axis in perm], perm=list(perm))

    def steps(self, x: Value, start: int, end: int) -> Value:
        return self.op("Slice", x, to_shape=[self.batch, end - start, _WIDTH], starts=[start], ends=[end], axes=[1])

    def for_each_sample(self, *sizes: int) -> Value:
        """A weight that the exporter has expanded, and perhaps folded."""
        data = self.s.data(F32, [1, *sizes], -1, 1)
        if self.s.chance():
            return self.s.constant(data.repeat(self.batch, 0), F32)
        return self.op("Expand", self.s.constant(data, F32), to_shape=[self.batch, *sizes], shape=[self.batch, *sizes])


def _sizes(x: Value) -> list[int]:
    return [dim[0] for dim in x.shape]


def _dense(t: _Tracer, x: Value) -> Value:
    rows = t.reshaped(x, t.batch * t.length, _WIDTH)
    return t.reshaped(t.op("Tanh", t.op("MatMul", rows, t.s.weight(F32, [_WIDTH, _WIDTH], -1, 1))), *t.sizes)


def _shuffle(t: _Tracer, x: Value) -> Value:
    return t.reshaped(t.permuted(t.reshaped(x, t.batch, t.length, 2, 2), 0, 1, 3, 2), *t.sizes)


def _convolution(t: _Tracer, x: Value) -> Value:
    weights, pads = t.s.weight(F32, [_WIDTH, _WIDTH, 3], -0.5, 0.5), t.s.one_of([1, 1], [2, 0])
    return t.permuted(t.op("Conv", t.permuted(x, 0, 2, 1), weights, pads=pads), 0, 2, 1)


def _attention(t: _Tracer, x: Value) -> Value:
    heads = t.permuted(t.reshaped(x, t.batch, t.length, 2, 2), 0, 2, 1, 3)
    stacked = t.reshaped(heads, 2 * t.batch, t.length, 2)
    scores = t.op("MatMul", stacked, t.permuted(stacked, 0, 2, 1))
    match t.s.one_of("folded", "computed", "none"):
        case "folded":
            scores = t.op("Add", scores, t.s.steady(t.s.constant(np.triu(np.full([t.length] * 2, -1e4), 1), F32)))
        case "computed":
            fill = numpy_helper.from_array(np.array([-1e4], np.float32))
            filled = t.s.steady_op("ConstantOfShape", t.s.steady_op("Shape", scores), value=fill)
            scores = t.op("Add", scores, t.s.steady_op("Trilu", filled, k=1))
    mixed = t.reshaped(t.op("MatMul", t.op("Softmax", scores, axis=-1), stacked), t.batch, 2, t.length, 2)
    return t.reshaped(t.permuted(mixed, 0, 2, 1, 3), *t.sizes)


def _positions(t: _Tracer, x: Value) -> Value:
    count = np.arange(t.length)
    ramp = t.s.one_of(count, count, count + 1, count + 1 - t.length, count[::-1])
    if t.s.chance():
        return t.op("Add", x, t.op("Gather", t.s.weight(F32, [32, _WIDTH]), indices=ramp))
    return t.op("Add", x, t.op("Mul", t.s.constant(ramp[:, None], F32), t.s.constant(0.25, F32)))


def _over_time(t: _Tracer, x: Value) -> Value:
    """Of the shape [batch, 1, width]."""
    pooled = [t.batch, 1, _WIDTH]
    match op := t.s.one_of("ReduceMean", "ReduceMax", "Div", "Mul", "MaxPool", "AveragePool"):
        case "Div" | "Mul":
            number = t.s.constant(t.length if op == "Div" else 1 / t.length, F32)
            return t.op(op, t.op("ReduceSum", x, to_shape=pooled, axes=[1]), number)
        case "MaxPool" | "AveragePool":
            image = t.op(op, t.op("Unsqueeze", x, axes=[1]), kernel_shape=[t.length, 1], strides=[t.length, 1])
            return t.op("Squeeze", image, to_shape=pooled, axes=[1])
    return t.op(op, x, to_shape=pooled, axes=[1])


def _centred(t: _Tracer, x: Value) -> Value:
    return t.op("Sub", x, _over_time(t, x))


def _shifted(t: _Tracer, x: Value) -> Value:
    token = t.for_each_sample(1, _WIDTH)
    if t.s.chance():
        return t.op("Concat", token, t.steps(x, 0, t.length - 1), to_shape=t.sizes, axis=1)
    return t.steps(t.op("Concat", token, x, axis=1), 0, t.length)


def _guided(t: _Tracer, x: Value) -> Value:
    """A product with a table that all samples share."""
    table = t.reshaped(t.for_each_sample(2, 2, _WIDTH), t.batch, _WIDTH, _WIDTH)
    return t.op("MatMul", x, table)


def _recurrent(t: _Tracer, x: Value) -> Value:
    w, r = (t.s.weight(F32, [1, 3 * _WIDTH, _WIDTH], -0.5, 0.5) for _ in range(2))
    state = t.s.constant(np.zeros([1, t.batch, _WIDTH]), F32)
    states = t.op("GRU", t.permuted(x, 1, 0, 2), w, r, None, None, state, hidden_size=_WIDTH)
    return t.permuted(t.op("Squeeze", states, axes=[1]), 1, 0, 2)


def _masked(t: _Tracer, x: Value) -> Value:
    mask = t.op("Cast", t.s.input(I64, t.sizes[:2], padding), to=F32)
    return t.op("Mul", x, t.reshaped(mask, t.batch, t.length, 1))


def _branch(t: _Tracer, x: Value) -> Value:
    flag, graphs = t.s.input(BOOL, [], lambda rng, shape: np.asarray(rng.random(shape) < 0.5)), []
    for _ in range(2):
        inner = _Tracer(Scope(t.s.source, t.s), t.batch, t.length)
        result = describe(t.s.one_of(*_LAYERS)(inner, x), t.s.maybe(t.sizes))
        graphs.append(helper.make_graph(inner.s.nodes, t.s.name("g"), [], [result], inner.s.initializers))
    return t.op("If", flag, to_shape=t.sizes, then_branch=graphs[0], else_branch=graphs[1])


def _last_step(t: _Tracer, x: Value) -> Value:
    if t.s.chance(0.3):
        return t.steps(x, t.length - 1, t.length)
    return t.op("Gather", x, to_shape=[t.batch, _WIDTH], indices=t.s.one_of(-1, t.length - 1), axis=1)


def _ones_like(t: _Tracer, x: Value) -> Value:
    one = numpy_helper.from_array(np.ones(1, np.float32))
    return t.op("ConstantOfShape", t.s.steady_op("Shape", x), to_shape=t.sizes, value=one)


def _flattened(t: _Tracer, x: Value) -> Value:
    return t.reshaped(x, t.batch, t.length * _WIDTH)


def _whole(t: _Tracer, x: Value) -> Value:
    return t.op("Tanh", x)


_Step = Callable[[_Tracer, Value], Value]
_LAYERS: list[_Step] = [_dense, _shuffle, _convolution, _attention, _positions, _centred, _shifted, _guided, _recurrent]
_HEADS: list[_Step] = [_whole, _whole, _whole, _over_time, _last_step, _ones_like, _flattened]
