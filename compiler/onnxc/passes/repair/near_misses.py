"""Mends a node that onnx's inference rejects, if that takes it once scalars are vectors or int32 is int64.

A schema states such needs in its inference function only, as Concat does that its operands have one rank.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from onnxc.analysis.verifier.nodes import NodeChecker
from onnxc.ir import ArrayTensor, Attribute, AttrKind, DType, Node, Tensor, TensorType, Value
from onnxc.passes.repair.casts import convert_inputs
from onnxc.passes.repair.operands import set_rank
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind
from onnxc.target import Target


class _Change(NamedTuple):
    """The input slots that become vectors, those that become int64, and the attributes that do."""

    vectors: tuple[int, ...] = ()
    widened: tuple[int, ...] = ()
    attributes: tuple[str, ...] = ()


def mend_near_miss(node: Node, rewriter: Rewriter, target: Target) -> None:
    """Only if just one of the smallest changes works, and gives the results that the model records."""
    if not (groups := [group for group in _candidates(node) if group]):
        return
    checker = NodeChecker(target.inference.constants)
    if all(misfit.code != "shape-mismatch" for misfit in checker.judge(node).misfits):
        return
    for group in groups:
        if working := [change for change in group if _works(node, change, checker)]:
            if len(working) == 1:
                _apply(node, working[0], rewriter, target)
            return


def _candidates(node: Node) -> Iterator[list[_Change]]:
    """The smaller changes first. The rank of a lone operand decides the result's, and so is no near miss."""
    given = [(slot, value) for slot, value in enumerate(node.inputs) if value and not value.optional]
    is_alone = len(node.op.inputs) == 1 and not node.op.input_param(1)
    scalars = tuple(slot for slot, value in given if value.rank == 0 and not is_alone)
    results = {param.type_var for param in node.op.outputs}
    narrow = tuple(
        slot
        for slot, value in given
        if value.dtype is DType.i32 and (param := node.op.input_param(slot)) and param.type_var not in results
    )
    names = tuple(
        name for name, (_, held, _) in node.attrs.items() if isinstance(held, Tensor) and held.dtype is DType.i32
    )
    yield [
        *(_Change(vectors=(slot,)) for slot in scalars),
        *(_Change(widened=(slot,)) for slot in narrow),
        *(_Change(attributes=(name,)) for name in names),
    ]
    yield [change for change in (_Change(scalars), _Change((), narrow, names)) if len([*chain(*change)]) > 1]
    yield [_Change(scalars, narrow, names)] if scalars and (narrow or names) else []


def _works(node: Node, change: _Change, checker: NodeChecker) -> bool:
    def changed(slot: int, value: Value) -> Value:
        dtype = DType.i64 if slot in change.widened else value.dtype
        shape = (1,) if slot in change.vectors else value.shape
        if (dtype, shape) == (value.dtype, value.shape):
            return value
        if dtype and isinstance(stored := checker.constants.stored(value), Tensor):
            data = stored.numpy().astype(dtype.numpy)
            return Value(tensor=ArrayTensor(data.reshape(1) if slot in change.vectors else data))
        return Value(type=TensorType(dtype, shape))

    inputs = [value and changed(slot, value) for slot, value in enumerate(node.inputs)]
    attrs = node.attrs | {name: _in_int64(node.attr(name)) for name in change.attributes}
    verdict = checker.judge(
        Node(node.op, inputs, attrs, [value and Value(type=value.declared) for value in node.outputs])
    )
    return not (verdict.misfits or verdict.is_disputed)


def _apply(node: Node, change: _Change, rewriter: Rewriter, target: Target) -> None:
    for slot in change.vectors:
        set_rank(node, slot, 1, rewriter, target)
    convert_inputs(node, change.widened, DType.i64, rewriter, target)
    for name in change.attributes:
        rewriter.set_attribute(node, name, _in_int64(node.attr(name)))
        rewriter.record("attribute_spelling", Kind.REPAIR, node.path, f"'{name}' is converted from i32 to i64")


def _in_int64(tensor: Tensor) -> Attribute:
    return Attribute(AttrKind.TENSOR, ArrayTensor(tensor.numpy().astype(np.int64)))
