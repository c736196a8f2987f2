"""Turns a rule's left side into its right side, as a driver would."""

from __future__ import annotations

from onnxc.ir import Model, Node
from onnxc.pat.rule import PatRule
from onnxc.pat.runtime_faults import runtime_faults
from onnxc.pat.syntax import Arm
from onnxc.rewrite.casts import compute_in
from onnxc.rewrite.commit import commit
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.results import WrongRule
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Mark, Plan, Refused, RuleSet, Site
from onnxc.target import Target
from onnxc.testing.rules.program import errors_in


class Failed(Exception):
    """The rule is wrong on the case."""


class RightSide:
    """Edits the model in place. `helpers` legalize what the rule emits."""

    def __init__(self, rule: PatRule, model: Model, goal: Target, helpers: RuleSet) -> None:
        self.rule = rule
        self.model = model
        self.goal = goal
        self.helpers = helpers
        self.error = 0.0
        """The share by which what was committed says that it approximates."""
        self._rewriter = Rewriter(model)

    def fire(self, root: Node) -> tuple[Arm, Plan | Mark | Refused]:
        """Changes nothing yet. Raises Declined or Failed."""
        site = Site(root, self.goal)
        try:
            fired = self.rule.fire(site)
        except WrongRule as error:
            raise Failed(error.diagnostics[0].message) from None
        if fired is None:
            raise site.reasons[-1][1] if site.reasons else Declined("the pattern does not match its own case")
        return fired

    def commit(self, root: Node, outcome: Plan | Mark) -> None:
        if isinstance(outcome, Mark):
            nodes = [node for node in self.model.walk() if node in outcome.nodes]
            narrow = next(value.dtype for node in nodes for value in node.operands if value.dtype)
            if narrow.is_float and narrow.bits >= outcome.dtype.bits:
                raise Declined(f"the nodes compute in {narrow} already")
            compute_in(nodes, narrow, outcome.dtype, self._rewriter, self.goal)
        else:
            self.error = outcome.error
            commit(Site(root, self.goal), outcome, self._rewriter, retype=self.rule.kind is Kind.REPAIR)

    def legalize(self) -> None:
        """Raises Declined or Failed."""
        model, goal = self.model, self.goal
        if blockers := Legalizer(goal, lambda: self.helpers).run(model.graph, self._rewriter):
            raise Declined(f"the result is not legal at the target: {blockers[0].reason}")
        model.opsets.update(goal.opsets)
        goal.inference.run()
        if problems := errors_in(model, self.helpers.registry):
            raise Failed(f"the result is invalid: {problems}")
        self._work_around_faults()

    def _work_around_faults(self) -> None:
        """As the passes do. A node that has no other form stays, and is judged as the runtime computes it."""
        faults, goal = runtime_faults(self.helpers.registry), self.goal
        if any(faults.why_illegal(node, goal) for node in self.model.walk()):
            Legalizer(goal.constrained(faults), lambda: self.helpers).run(self.model.graph, self._rewriter)
            goal.inference.run()
