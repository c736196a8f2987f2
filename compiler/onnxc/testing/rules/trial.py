"""One case of one rule: build the left side, rewrite it, run both and compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from onnxc.ir import Value
from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Arm
from onnxc.rewrite.rule import Declined, Kind, Plan, Refused, Rule, RuleSet, Site
from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.judge.elementwise import forgiven, mismatch
from onnxc.target import Target, WithoutOps
from onnxc.testing.rules.hunt.example import Example
from onnxc.testing.rules.hunt.exemptions import Exemptions
from onnxc.testing.rules.left_side import LeftSide
from onnxc.testing.rules.opsets import target_opsets
from onnxc.testing.rules.program import Program, errors_in
from onnxc.testing.rules.right_side import Failed, RightSide
from onnxc.testing.rules.variants import Variant, vary


class Skipped(Exception):
    """The case cannot be judged."""


@dataclass
class Passed:
    arm: Arm | None
    expected: list[Any] | None
    shadowed_by: Rule | None
    example: Example | None = None
    """The left side, if it is a plain case that runs."""


@dataclass
class Trial:
    """`helpers` legalize what the rule emits. `rivals` are the rules that a driver would try first."""

    rule: PatRule
    left: LeftSide
    helpers: RuleSet
    exemptions: Exemptions
    rivals: Sequence[Rule] = ()
    ignores_prefer: bool = False

    def example(self, allows: bool) -> Passed:
        """A case of an `illegal` rule. Raises Skipped or Failed."""
        try:
            passed = self.run()
        except Declined as why:
            if allows:
                return Passed(None, None, None)
            raise Failed(f"it lets the example pass: {why.detail}") from None
        if allows:
            raise Failed("it refuses the example")
        return passed

    def run(self, variant: Variant = Variant.PLAIN, plain: Passed | None = None) -> Passed:
        """Raises Declined, Skipped or Failed. A variant takes its expected results from the `plain` case."""
        rule, left, registry = self.rule, self.left, self.helpers.registry
        try:
            root = left.build()
        except Declined as error:
            raise Skipped(f"the pattern cannot be built: {error.detail}") from None
        expected = plain.expected if plain else self._expected()
        roots = vary(left.model, root, variant, left.target)
        if variant is not Variant.PLAIN:
            left.target.inference.run()
            if expected is not None and "expect" not in left.case and (problems := errors_in(left.model, registry)):
                raise Skipped(f"the left side is invalid in this variant: {problems}")
        goal = Target(left.target.inference, target_opsets(rule, left.case, root.op, left.model.opsets, registry))
        goal = replace(goal, ignores_prefer=self.ignores_prefer, is_measured=bool(left.setting("measured")))
        if assumption := left.setting("assume"):
            goal = replace(goal, assumptions=goal.assumptions | set(assumption.split(",")))
        if unwanted := left.setting("without"):
            goal = replace(goal, preferences=(WithoutOps({unwanted}, registry),))
        shadowed_by = next((rival for rival in self.rivals if _fires(rival, Site(root, goal))), None)
        is_start = plain is None and expected is not None
        example = Example.of(root, left.tensors.feeds, left.model.opsets, goal) if is_start else None
        oracle = Program(left.model, self.helpers) if is_start and "expect" not in left.case else None
        right = RightSide(rule, left.model, goal, self.helpers)
        for node in roots:
            arm, outcome = right.fire(node)
            if not isinstance(outcome, Refused):
                right.commit(node, outcome)
            elif expected is not None and rule.kind is Kind.REPAIR:
                raise Failed(f"it refuses a model that runs: {outcome}")
            else:
                return Passed(arm, expected, shadowed_by)
        right.legalize()
        self._compare(expected, oracle, right.error)
        return Passed(arm, expected, shadowed_by, example)

    def _expected(self) -> list[Any] | None:
        """None where the left side is broken, as a repair's may be."""
        left = self.left
        if "expect" in left.case:
            given = left.setting("expect")
            outputs = given if len(left.model.graph.outputs) > 1 and given is not None else [given]
            return [item.tensor.numpy() if isinstance(item, Value) and item.tensor else item for item in outputs]
        try:
            if problems := errors_in(left.model, self.helpers.registry):
                raise RunError(problems)
            return self._outputs()
        except RunError as error:
            if self.rule.kind is Kind.REPAIR and not isinstance(error, UnsupportedError):
                return None
            raise Skipped(f"the left side does not run: {error}") from None

    def _compare(self, expected: list[Any] | None, oracle: Program | None, error_share: float) -> None:
        """`oracle` is the left side, if that has given the expected results."""
        try:
            actual = self._outputs()
        except UnsupportedError as error:
            raise Skipped(f"nothing can run the result: {error}") from None
        except RunError as error:
            raise Failed(f"the result does not run: {error}") from None
        if expected is None:
            return
        if difference := mismatch(forgiven(actual, expected, error_share), expected, self.left.setting("tolerance")):
            if oracle and (fault := self.exemptions.runtime_fault(oracle, self.left.tensors.named_feeds())):
                raise Skipped(f"the left side is no oracle: {fault}")
            raise Failed(difference)

    def _outputs(self) -> list[Any]:
        program, feeds = Program(self.left.model, self.helpers), [self.left.tensors.named_feeds()]
        (outcome,) = program.run(feeds)
        if isinstance(outcome, RunError) and self.rule.kind is Kind.ILLEGAL:  # the rule may be about onnxruntime
            (outcome,) = program.run_on_reference(feeds)
        if isinstance(outcome, RunError):
            raise outcome
        return outcome


def _fires(rule: Rule, site: Site) -> bool:
    if isinstance(outcome := rule.apply(site), Plan):
        outcome.discard()
    return isinstance(outcome, Plan)
