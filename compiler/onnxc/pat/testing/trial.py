"""One case of one rule: build the left side, rewrite it, run both and compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onnxc.analysis.fold.reference import has_reference
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.verifier import ir_version_needed, verify
from onnxc.ir import Model, Node, Value
from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Arm
from onnxc.pat.testing.left_side import LeftSide
from onnxc.pat.testing.opsets import target_opsets
from onnxc.pat.testing.variants import Variant, vary
from onnxc.rewrite.casts import compute_in
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Mark, Plan, Refused, Rule, RuleSet, Site
from onnxc.runtime.compare import mismatch
from onnxc.runtime.execute import RunError, UnsupportedError, run_onnxruntime, run_reference
from onnxc.serde import lift, lower
from onnxc.target import Target

_NOT_THE_RULES_FAULT = ("deprecated-op", "untyped-interface", "unranked-interface")


class Skipped(Exception):
    """The case cannot be judged."""


class Failed(Exception):
    """The rule is wrong on the case."""


@dataclass
class Passed:
    arm: Arm
    expected: list[Any] | None
    shadowed_by: Rule | None


@dataclass
class Trial:
    """`helpers` legalize what the rule emits. `rivals` are the rules that a driver would try first."""

    rule: PatRule
    left: LeftSide
    helpers: RuleSet
    rivals: Sequence[Rule] = ()

    def run(self, variant: Variant = Variant.PLAIN, plain: Passed | None = None) -> Passed:
        """Raises Declined, Skipped or Failed. A variant takes its expected results from the `plain` case."""
        rule, left, registry = self.rule, self.left, self.helpers.registry
        try:
            root = left.build()
        except Declined as error:
            raise Skipped(f"the pattern cannot be built: {error}") from None
        expected = plain.expected if plain else self._expected()
        roots = vary(left.model, root, variant, left.target)
        if variant is not Variant.PLAIN:
            left.target.inference.run()
        goal = Target(left.target.inference, target_opsets(rule, left.case, root.op, left.model.opsets, registry))
        shadowed_by = next((rival for rival in self.rivals if _fires(rival, Site(root, goal))), None)
        rewriter = Rewriter(left.model)
        for node in roots:
            site = Site(node, goal)
            if (fired := rule.fire(site)) is None:
                raise site.reasons[-1][1] if site.reasons else Declined("the pattern does not match its own case")
            arm, outcome = fired
            if not isinstance(outcome, Refused):
                self._commit(node, outcome, goal, rewriter)
            elif expected is not None and rule.kind is Kind.REPAIR:
                raise Failed(f"it refuses a model that runs: {outcome}")
            else:
                return Passed(arm, expected, shadowed_by)
        self._legalize(goal, rewriter)
        self._compare(expected)
        return Passed(arm, expected, shadowed_by)

    def _expected(self) -> list[Any] | None:
        """None where the left side is broken, as a repair's may be."""
        left = self.left
        if "expect" in left.case:
            given = left.setting("expect")
            outputs = given if len(left.model.graph.outputs) > 1 else [given]
            return [item.tensor.numpy() if isinstance(item, Value) and item.tensor else item for item in outputs]
        try:
            if problems := self._errors():
                raise RunError(problems)
            return self._outputs()
        except RunError as error:
            if self.rule.kind is Kind.REPAIR and not isinstance(error, UnsupportedError):
                return None
            raise Skipped(f"the left side does not run: {error}") from None

    def _commit(self, root: Node, outcome: Plan | Mark, goal: Target, rewriter: Rewriter) -> None:
        if isinstance(outcome, Mark):
            nodes = [node for node in self.left.model.walk() if node in outcome.nodes]
            narrow = next(value.dtype for node in nodes for value in node.operands if value.dtype)
            compute_in(nodes, narrow, outcome.dtype, rewriter, goal)
        else:
            rewriter.replace(root, outcome, goal, retype=self.rule.kind is Kind.REPAIR)

    def _legalize(self, goal: Target, rewriter: Rewriter) -> None:
        model = self.left.model
        if blockers := Legalizer(goal, lambda: self.helpers).run(model.graph, rewriter):
            raise Declined(f"the result is not legal at the target: {blockers[0].reason}")
        model.opsets.update(goal.opsets)
        goal.inference.run()
        if problems := self._errors():
            raise Failed(f"the result is invalid: {problems}")

    def _compare(self, expected: list[Any] | None) -> None:
        try:
            actual = self._outputs()
        except UnsupportedError as error:
            raise Skipped(f"nothing can run the result: {error}") from None
        except RunError as error:
            raise Failed(f"the result does not run: {error}") from None
        if expected is not None and (difference := mismatch(actual, expected, self.left.setting("tolerance"))):
            raise Failed(difference)

    def _errors(self) -> str:
        model, registry = self.left.model, self.helpers.registry
        model.ir_version = max(ir_version_needed(model, registry), 4)
        found = verify(model, registry)
        return "; ".join(p.message for p in found if p.is_error and p.code not in _NOT_THE_RULES_FAULT)

    def _outputs(self) -> list[Any]:
        model, registry = self._runnable(), self.helpers.registry
        proto, feeds = lower(model), self.left.tensors.named_feeds()
        try:
            return run_onnxruntime(proto, feeds)
        except UnsupportedError:
            if all(has_reference(node.op, registry) for node in model.walk()):
                return run_reference(proto, feeds)
            raise

    def _runnable(self) -> Model:
        """No runtime knows a custom op, so a copy of the model runs with the op's decomposition in its place."""
        model, registry = self.left.model, self.helpers.registry
        model.ir_version = max(ir_version_needed(model, registry), 4)

        def is_custom(node: Node) -> bool:
            return node.op.version in registry.facts_of(node.op).definitions

        if not any(map(is_custom, model.walk())):
            return model
        copy = lift(lower(model), registry)
        inference = Inference(copy, registry)
        inference.run()
        legalizer = Legalizer(Target(inference, copy.opsets), lambda: self.helpers, is_banned=is_custom)
        if blockers := legalizer.run(copy.graph, Rewriter(copy)):
            raise UnsupportedError(f"{blockers[0].node.op} is a custom op; give it an adapt rule that decomposes it")
        return copy


def _fires(rule: Rule, site: Site) -> bool:
    if isinstance(outcome := rule.apply(site), Plan):
        outcome.discard()
    return isinstance(outcome, Plan)
