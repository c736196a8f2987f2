"""Mends what a node is given: the ranks of scalars and vectors, and whatever a built-in rule is for."""

from __future__ import annotations

from onnxc.analysis.verifier.ranks import misranked, misranked_attributes
from onnxc.ir import ArrayTensor, Attribute, AttrKind, Node, Tensor, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.edits import Types
from onnxc.rewrite.evaluation import folded
from onnxc.rewrite.greedy import difference
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, Plan, RuleSet, Site
from onnxc.target import Target


def mend_ranks(node: Node, rewriter: Rewriter, target: Target) -> None:
    for slot, _, rank in list(misranked(node, target.registry.facts_of(node.op))):
        set_rank(node, slot, rank, rewriter, target)
    for name, tensor in list(misranked_attributes(node)):
        rewriter.set_attribute(node, name, Attribute(AttrKind.TENSOR, ArrayTensor(tensor.numpy().reshape(1))))
        rewriter.record(
            "operand_rank", Kind.REPAIR, node.path, f"'{name}', which is {tensor.type}, is read as a vector"
        )


def set_rank(node: Node, slot: int, rank: int, rewriter: Rewriter, target: Target) -> None:
    value = node.inputs[slot]
    if value and not value.optional and (reshaped := _reshaped(value, rank, node, rewriter, target)):
        detail = f"'{value.name}', which is {value.type}, is read as a {'vector' if rank else 'scalar'}"
        rewriter.record("operand_rank", Kind.REPAIR, node.path, detail)
        rewriter.redirect([(node, slot)], reshaped)
        rewriter.erase_unused([value])
        rewriter.degrade_types(Types.STALE)


def apply_rules(node: Node, rules: RuleSet, rewriter: Rewriter, target: Target) -> bool:
    """Whether a rule has replaced the node. What it emits keeps its own version, and is adapted with the rest."""
    for rule in rules.for_op(node.op):
        if isinstance(plan := rule.apply(Site(node, target)), Plan):
            plan = folded(plan, node, target)
            rewriter.record(rule.name, Kind.REPAIR, node.path, difference(node, plan))
            rewriter.replace(node, plan, target, retype=True)
            rewriter.degrade_types(Types.STALE)
            return True
    return False


def _reshaped(value: Value, rank: int, reader: Node, rewriter: Rewriter, target: Target) -> Value | None:
    dims, stored = [-1] * rank, target.inference.constants.stored(value)
    if isinstance(stored, Tensor) and reader.graph is not None:
        return rewriter.add_constant(reader.graph, value.name, ArrayTensor(stored.numpy().reshape(dims)))
    builder = Builder(target, checked=False)
    if value.rank == 0:
        result = builder.op("Unsqueeze@1" if builder.opset < 11 else "Unsqueeze", value, axes=[0])
    else:
        result = builder.op("Reshape", value, dims)
    rewriter.insert_before(reader, builder.nodes, value.name)
    return result
