"""Writes removed ops, and those that exporters leave behind, in standard ones."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from onnxc.analysis.verifier.leftovers import ATEN, leftover_op
from onnxc.ir import Node, OpDef
from onnxc.passes.legalize.whole_model import COMPANION_OPSET
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.edits import Types
from onnxc.rewrite.inliner import drop_unused_imports
from onnxc.rewrite.rule import Declined, Kind, OpRef, Plan
from onnxc.target import Target, WithoutOps

_NAMING_THE_OPERATOR = ("operator", "overload_name")


def replace_leftovers(
    compilation: Compilation, opsets: Mapping[str, int], kind: Kind, domains: Collection[str] | None = None
) -> None:
    """The new nodes are written for `opsets`. A node stays if it cannot be, or if a rule of the user's is for it."""
    model, rewriter, emptied = compilation.model, compilation.rewriter, set[str]()
    claimed = {root.key for rule in compilation.user_rules for root in rule.roots}

    def meaning(node: Node) -> OpDef | None:
        is_ours = node.op.key not in claimed and (domains is None or node.op.domain in domains)
        op = leftover_op(node, compilation.registry) if is_ours else None
        return None if op is None or model.callee(node) or node.depends_on_caller else op

    for root, imports in model.roots():
        if not any(map(meaning, root.walk())):
            continue
        goal = {"": COMPANION_OPSET, **model.opsets, **imports, **opsets}
        target = compilation.target(goal)
        for node in list(root.walk()):
            if node.graph is None:
                continue
            if (op := meaning(node)) and (plan := _planned(node, op, compilation, target)):
                names = ", ".join(dict.fromkeys(new.op.key for new in plan.nodes)) or "nothing"
                rewriter.record("leftover_op", kind, node.path, f"{op.name} becomes {names}")
                rewriter.replace(node, plan, target, retype=True)
                emptied.add(node.op.domain)
                for table in (imports, model.opsets):
                    table.setdefault("", goal[""])
            elif emptied:  # the types of its inputs may be new
                target.inference.node(node)
    if emptied:
        drop_unused_imports(model, emptied)
        rewriter.degrade_types(Types.STALE)


def _planned(node: Node, op: OpDef, compilation: Compilation, target: Target) -> Plan | None:
    builder = Builder(target)
    legalizer = compilation.legalizer(target.constrained(WithoutOps({op.key}, target.registry)))
    try:
        inputs, params = _arguments(node, op)
        twin = builder.node(OpRef(op.key, op.version), inputs, params, len(node.outputs))
        return legalizer.complete(node, builder.plan(twin.outputs))
    except Declined:
        return None


def _arguments(node: Node, op: OpDef) -> tuple[list[Any], dict[str, Any]]:
    params = {name: attribute.value for name, attribute in node.attrs.items() if name not in _NAMING_THE_OPERATOR}
    if op.domain != ATEN:
        return list(node.inputs), params
    unnamed = [param.name for param in op.inputs if param.name not in params]
    if any(node.inputs[len(unnamed) :]):
        raise Declined(f"{op} has fewer arguments")
    return [], params | dict(zip(unnamed, node.inputs))
