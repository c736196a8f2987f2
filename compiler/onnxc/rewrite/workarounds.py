"""Routes around faults of toolchains that have nothing to do with what an op computes."""

from __future__ import annotations

import math

import numpy as np

from onnxc.ir import DType, Node, Value
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Plan
from onnxc.rewrite.tensors import Emitter
from onnxc.target import Cause, Target


def restated(node: Node, target: Target) -> Plan | None:
    """The same node with its defaults spelled out, or left out. None unless that alone makes it legal.

    Some toolchains have defaults of their own, and others reject an attribute that they do not know.
    """
    if node.subgraphs() or (reason := target.why_illegal(node)) is None or reason.cause is not Cause.FORM:
        return None
    specs = {name: spec for name, spec in node.op.attrs.items() if spec.default is not None}
    defaults = {name: literals.to_attribute(spec.kind, spec.default) for name, spec in specs.items()}
    telling = {
        name: each for name, each in node.attrs.items() if name not in specs or each.value != specs[name].default
    }
    for attrs in (defaults | node.attrs, telling):
        twin = Node(node.op, node.inputs, attrs, [value and Value(type=value.type) for value in node.outputs])
        if len(attrs) != len(node.attrs) and target.is_legal(twin):
            return Plan([twin], list(twin.outputs))
    return None


def computed_output(node: Node, target: Target) -> Plan | None:
    """A constant output as a sum with a 0 that comes from an input. Some toolchains give only what they compute."""
    fed = [value for value in target.inference.model.graph.inputs if value.tensor is None and _has_elements(value)]
    if node.op.key != "Constant" or not node.result.is_output or not fed or not _has_elements(node.result):
        return None
    emit = Emitter(Builder(target))
    data = emit.build.data(node.result)
    with np.errstate(all="ignore"):
        floats = data.astype(np.float32)
        if not np.array_equal(floats.astype(data.dtype), data):
            return None
    x = emit.term(fed[0]).cast(DType.f32)
    first = emit.op("Slice", x.reshape([1, math.prod(size.known for size in x.dims())]), [0], [1], [1])
    zero = (first < first).cast(DType.f32)  # even for a NaN
    result = emit.op("Add", zero, floats.reshape(1, -1)).cast(DType.from_numpy(data.dtype)).reshape(data.shape)
    return emit.build.plan([result.value])


def _has_elements(value: Value) -> bool:
    """Whether it is a tensor of numbers that is never empty."""
    is_sized = value.shape is not None and all(isinstance(size, int) and size > 0 for size in value.shape)
    return is_sized and value.dtype not in (None, DType.string, DType.c64, DType.c128)
