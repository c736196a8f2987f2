"""Routes around faults of toolchains that have nothing to do with what an op computes."""

from __future__ import annotations

import math

import numpy as np

from onnxc.analysis.fold.constants import static_shape
from onnxc.ir import Attribute, DType, Node, Value
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.evaluation import evaluated
from onnxc.rewrite.rule import Plan
from onnxc.rewrite.tensors import Emitter
from onnxc.target import Cause, Reason, Target


def restated(node: Node, target: Target) -> Plan | None:
    """The same node with its defaults spelled out, or left out. None unless that alone makes it legal.

    Some toolchains have defaults of their own, and others reject an attribute that they do not know.
    """
    if node.subgraphs() or (reason := target.why_illegal(node)) is None or reason.cause is not Cause.FORM:
        return None
    for attrs in (with_defaults(node), without_defaults(node)):
        twin = Node(node.op, node.inputs, attrs, [value and Value(type=value.type) for value in node.outputs])
        if len(attrs) != len(node.attrs) and target.is_legal(twin):
            return Plan([twin], list(twin.outputs))
    return None


def with_defaults(node: Node) -> dict[str, Attribute]:
    usual = node.default_attrs
    return {name: literals.to_attribute(node.op.attrs[name].kind, value) for name, value in usual.items()} | node.attrs


def without_defaults(node: Node) -> dict[str, Attribute]:
    usual = node.default_attrs
    return {name: each for name, each in node.attrs.items() if name not in usual or each.value != usual[name]}


def with_all_outputs(node: Node, target: Target) -> Plan | None:
    """The same node with a name for each output that it omits before another. None unless that makes it legal."""
    if None not in node.outputs or node.subgraphs():
        return None
    twin = Node(node.op, node.inputs, node.attrs, [Value(type=v.type if v else None) for v in node.outputs])
    results = [old and new for old, new in zip(node.outputs, twin.outputs)]
    return Plan([twin], results) if target.is_legal(twin) else None


def computed_output(node: Node, target: Target) -> Plan | None:
    """Some toolchains reject a constant as a graph output, so it is computed from an input."""
    if node.op.key != "Constant" or not node.result.is_output:
        return None
    emit = Emitter(Builder(target))
    return emit.build.plan([result]) if (result := _computed(emit, node.result, target)) else None


def is_futile(node: Node, plan: Plan, target: Target) -> bool:
    """Whether the plan looks legal only because it is not in the graph yet."""
    return _keeps_fault(node, plan, target) or _needs_illegal_copy(node, plan, target)


def _keeps_fault(node: Node, plan: Plan, target: Target) -> bool:
    """A fault may lie in what reads a node, and a planned one has no users until it gets those of `node`."""
    new = plan.nodes[-1] if plan.nodes and node.graph is not None else None
    if new is None or new.op is not node.op or new.outputs != plan.results or len(new.outputs) != len(node.outputs):
        return False
    if (fault := target.violation(node)) is None or target.violation(new) is not None:
        return False
    return _fault_in_place(new, node, target) == fault


def _needs_illegal_copy(node: Node, plan: Plan, target: Target) -> bool:
    """Whether a node that only names an output would give way to an Identity that is illegal too."""
    if plan.nodes or node.op.key not in ("Constant", "Identity") or not node.result.is_output:
        return False
    copy = Node(target.select("", "Identity") or node.op, plan.results)
    return not any(value and value.producer for value in plan.results) and bool(_fault_in_place(copy, node, target))


def _fault_in_place(new: Node, old: Node, target: Target) -> Reason | None:
    """What would be wrong with a planned node if it gave the results of `old`."""
    stand_in = Node(new.op, new.inputs, new.attrs, old.outputs)
    stand_in.graph = old.graph
    try:
        return target.why_illegal(stand_in)
    finally:
        for value in old.results:
            value.producer = old


def computed_operand(node: Node, target: Target) -> Plan | None:
    """Some toolchains need an operand that is no constant, and a node is not folded where runtimes may disagree."""
    if not node.operands or node.subgraphs() or (reason := target.why_illegal(node)) is None:
        return None
    emit = Emitter(Builder(target))
    if reason.cause is not Cause.FORM or not all(map(emit.build.is_stored, node.operands)) or evaluated(node, target):
        return None
    if node.inputs[0] is None or (first := _computed(emit, node.inputs[0], target)) is None:
        return None
    outputs = [value and Value(type=value.type) for value in node.outputs]
    emit.build.nodes.append(Node(node.op, [first, *node.inputs[1:]], node.attrs, outputs))
    return emit.build.plan(outputs)


def _computed(emit: Emitter, constant: Value, target: Target) -> Value | None:
    """The constant as a sum with a 0 that comes from an input."""
    fed = [value for value in target.inference.model.graph.inputs if value.tensor is None and _has_elements(value)]
    if not fed or not _has_elements(constant):
        return None
    data = emit.build.data(constant)
    with np.errstate(all="ignore"):
        floats = data.astype(np.float32)
        if not np.array_equal(floats.astype(data.dtype), data):
            return None
    x = emit.term(fed[0]).cast(DType.f32)
    first = emit.op("Slice", x.reshape([1, math.prod(size.known for size in x.dims())]), [0], [1], [1])
    zero = (first < first).cast(DType.f32)  # even for a NaN
    return emit.op("Add", zero, floats.reshape(1, -1)).cast(DType.from_numpy(data.dtype)).reshape(data.shape).value


def _has_elements(value: Value) -> bool:
    """Whether it is a tensor of numbers that is never empty."""
    is_sized = (shape := static_shape(value)) is not None and all(size > 0 for size in shape)
    return is_sized and value.dtype not in (None, DType.string, DType.c64, DType.c128)
