"""For a toolchain whose lookups clamp an id, and so read row 0 where ONNX counts a negative id from the end.

It has no integer arithmetic, so no form is exact. But its Abs clears the sign bit, which makes a negative id huge, and
the lookup then reads the last row. So a second table, with NaN in a last row that no true magnitude reaches, tells
the two apart. The NaN is added to the outputs, since a Clip or a maximum on the way could drop it.
"""

from __future__ import annotations

import shlex

import numpy as np

from onnxc.ir import DType, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind
from onnxc.rewrite.tensors import Emitter, Term
from onnxc.target.description import Description

_NONNEGATIVE = "nonnegative-ids"


def expose_negative_ids(compilation: Compilation, description: Description) -> None:
    graph, rewriter, target = compilation.model.graph, compilation.rewriter, compilation.target()
    for ids in graph.inputs:
        if ids.dtype not in description.id_types or not (rows := _rows(ids)) or target.bounds.of(ids).low >= 0:
            continue
        if _NONNEGATIVE in target.assumptions:
            rewriter.assumptions.setdefault(_NONNEGATIVE, []).append(graph.path)
            continue
        emit = Emitter(Builder(target))
        flag = _nan_if_negative(emit.term(ids), rows)
        rewriter.insert_before(graph.sink, emit.build.nodes, ids.name)
        for output in dict.fromkeys(graph.outputs):
            if output.producer is not None and output.dtype is DType.f32:
                emit = Emitter(Builder(target))
                flagged = emit.op("Add", output, emit.term(flag.value).reshape([1] * emit.term(output).rank))
                rewriter.give_instead(output, flagged.value, emit.build.nodes, output.declared)
        rewriter.record("expose_negative_ids", Kind.ADAPT, graph.path)
        message = f"{description.name} cannot look up a negative id, so one in '{ids.name}' makes its outputs NaN"
        bounded = shlex.quote(f"--input-range={ids.name}:0,{min(rows - 1, int(target.bounds.of(ids).high))}")
        remedy = f"count ids from the front of the table; {bounded} or --assume={_NONNEGATIVE} then removes the test"
        compilation.note("negative-ids", message, remedy=remedy)


def _rows(ids: Value) -> int:
    """The length of the shortest table in which they are looked up, or 0."""
    tables = (user.operands[0] for user in ids.users() if "indexes_an_axis" in user.op.traits)
    return min((table.shape[0] for table in tables if table.shape and isinstance(table.shape[0], int)), default=0)


def _nan_if_negative(ids: Term, rows: int) -> Term:
    """One number, which is always 0 by the standard."""
    table = np.zeros((rows + 2, 1), np.float32)
    table[-1] = np.nan
    flags = ids.emit.op("Gather", ids.emit.term(table), abs(ids))
    return ids.emit.op("ReduceMean", flags.reshape([1, -1]), axes=[1], keepdims=1)
