"""The limits that a probe inferred from samples. They may be wider than the fault, so a run can overrule them.

What was written by hand is never waived, since it may concern inputs that no run has.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnxc.analysis.weights import weight_bytes
from onnxc.ir import Model, Node
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Declined, RuleSet, Site
from onnxc.target.lessons import Lessons
from onnxc.target.workaround import Workaround

_COSTLY_NODES, _COSTLY_BYTES = 24, 1 << 16
"""A replacement for one node that has more of either is a costly detour."""


def waivers(compilation: Compilation, nodes: Iterable[Node]) -> Lessons:
    """What would let these nodes stay as they are."""
    toolchain, target = compilation.toolchain, compilation.target()
    assert toolchain is not None
    description = toolchain.description
    conditions = RuleSet(toolchain.learned_conditions, target.registry)
    rules: dict[str, None] = {}
    ops: dict[str, None] = {}
    for node in nodes:
        rules |= {rule.name: None for rule in conditions.for_op(node.op) if rule.why_illegal(Site(node, target))}
        op, opset = node.op, description.opset_for(node.op.domain, node.op.version)
        is_unlisted = op.key not in description.ops and not description.has_op(op.key)
        if is_unlisted and toolchain.learned_conditions and target.registry.select(op.domain, op.name, opset):
            ops[op.key] = None
    return Lessons(disabled_rules=tuple(rules), ops=tuple(ops))


def size_of(model: Model) -> float:
    """In costly detours."""
    return sum(1 for _ in model.walk()) / _COSTLY_NODES + weight_bytes(model) / _COSTLY_BYTES


def with_costly_detours(compilation: Compilation, opsets: Mapping[str, int]) -> list[Node]:
    """Of a model that is yet to be fitted to its target."""
    target = compilation.target(opsets)
    legalizer, found = compilation.legalizer(target), []
    for node in {Workaround.at(node): node for node in compilation.model.walk()}.values():
        if target.violation(node) and waivers(compilation, [node]):
            try:
                plan = legalizer.plan(node)
            except Declined:
                continue
            weights = {value.tensor for new in plan.nodes for value in new.operands if value.graph is None}
            size = sum(getattr(tensor, "nbytes", 0) for tensor in weights)
            found += [node] * (len(plan.nodes) > _COSTLY_NODES or size > _COSTLY_BYTES)
            plan.discard()
    return found
