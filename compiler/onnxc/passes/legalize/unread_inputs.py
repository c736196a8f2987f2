"""For a toolchain that drops an input which nothing reads, and then rejects its data or gives it to the next input."""

from __future__ import annotations

import math
from collections.abc import Iterator

from onnxc.analysis.bounds import Bounds
from onnxc.analysis.fold.constants import static_shape
from onnxc.ir import Diagnostic, DType, Graph, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind
from onnxc.rewrite.tensors import Emitter, Term


def tie_unread_inputs(compilation: Compilation) -> None:
    """An output gets a 0 subtracted that is computed from the input. That changes no bit, nor the sign of a zero."""
    graph, rewriter = compilation.model.graph, compilation.rewriter
    for value in _unread(graph):
        emit = Emitter(Builder(compilation.target()))
        outputs = [
            each for each in graph.outputs if each.producer and _has_numbers(each) and 0 not in (each.shape or ())
        ]
        if not outputs or not (_has_numbers(value) or value.dtype is DType.bool):
            continue
        output = min(outputs, key=_cost)
        term = emit.term(output)
        tied = emit.op("Sub", term, _zero(emit.term(value)).cast(term.dtype).reshape([1] * term.rank))
        rewriter.give_instead(output, tied.value, emit.build.nodes, output.declared)
        rewriter.record("tie_unread_input", Kind.ADAPT, graph.path)
        if value.dtype and value.dtype.is_int:  # no element counts, so a narrower type loses nothing
            compilation.established[value] = Bounds.between(0, 1)


def dropped_inputs(graph: Graph, toolchain: str) -> Iterator[Diagnostic]:
    for value in _unread(graph):
        message = f"{toolchain} drops '{value.name}', which nothing reads, and it cannot be tied to an output"
        yield Diagnostic("target-blocker", message, graph.path, "remove that input from the model")


def _unread(graph: Graph) -> list[Value]:
    return [value for value in graph.inputs if not value.is_used and value.tensor is None]


def _zero(x: Term) -> Term:
    """Also of an empty tensor, and of a NaN."""
    row = x.cast(DType.f32).reshape([1, -1])
    return (row < row).cast(DType.f32).sum(1, keep=True)


def _has_numbers(value: Value) -> bool:
    return value.dtype is not None and value.rank is not None and (value.dtype.is_float or value.dtype.is_int)


def _cost(output: Value) -> tuple[bool, float]:
    """Every toolchain computes in float32, and a small output adds the least work."""
    shape = static_shape(output)
    return output.dtype is not DType.f32, math.inf if shape is None else math.prod(shape)
