"""A target's `illegal` rules, as a constraint."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from onnxc.ir import Node
from onnxc.rewrite.rule import RuleSet, Site
from onnxc.target.target import Cause, Constraint, Reason, Target


@dataclass(frozen=True)
class Conditions(Constraint):
    """A node may break them for a reason that is `tolerated`."""

    name: str
    rules: RuleSet
    tolerated: frozenset[Reason] = frozenset()

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        return next((reason for reason in self._reasons(node, target) if reason not in self.tolerated), None)

    def tolerating(self, nodes: Iterable[Node], target: Target) -> Conditions:
        """Only the faults that these nodes do not have already."""
        nodes = list(nodes)
        with_rules = {op for op in dict.fromkeys([node.op for node in nodes]) if self.rules.for_op(op)}
        found = (reason for node in nodes if node.op in with_rules for reason in self._reasons(node, target))
        return replace(self, tolerated=self.tolerated.union(found))

    def _reasons(self, node: Node, target: Target) -> list[Reason]:
        found = [rule.why_illegal(Site(node, target)) for rule in self.rules.for_op(node.op)]
        return [Reason(Cause.FORM, f"on {self.name}, {reason}") for reason in found if reason]
