"""Builds a rule's left side, rewrites it, runs both and compares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from onnxc.analysis.onnx_ops import has_reference
from onnxc.analysis.verifier import ir_version_needed, verify
from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Value
from onnxc.ir.ops import split_key
from onnxc.pat.library import builtin_rules
from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Arm, Call, Check, Literal
from onnxc.pat.testing.domains import SYMBOL_SIZES, Case, cases_of, describe
from onnxc.pat.testing.left_side import LeftSide
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.precision import compute_in
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Mark, Refused, RuleSet, Site, Target
from onnxc.runtime.compare import mismatch
from onnxc.runtime.execute import RunError, UnsupportedError, run_onnxruntime, run_reference
from onnxc.schema import Registry
from onnxc.serde import lower

USUAL_OPSET = 21
"""Where bare ops are tested, unless they or what the rule emits came later."""
OLDEST_TARGET = 7


@dataclass
class Verdict:
    """How one rule fared. A case is declined if the rule does not apply, and skipped if it cannot be run."""

    rule: str
    passed: int = 0
    declined: int = 0
    skipped: int = 0
    failures: list[Diagnostic] = field(default_factory=list)


class _Skipped(Exception):
    """The case cannot be judged."""


class _Failed(Exception):
    """The rule is wrong on the case."""


def run_checks(rules: Sequence[PatRule], registry: Registry) -> Iterator[Verdict]:
    """The user's adapt rules among `rules` also help to legalize what the others emit."""
    adapt = [rule for rule in rules if rule.kind is Kind.ADAPT and not rule.builtin]
    helpers = RuleSet([*adapt, *builtin_rules("adapt"), *builtin_rules("decompose")], registry)
    for _, members in groupby(rules, lambda rule: rule.scope.block):
        yield _Tester(list(members), helpers, registry).run()


class _Tester:
    def __init__(self, members: list[PatRule], helpers: RuleSet, registry: Registry) -> None:
        self.members = members
        self.helpers = helpers
        self.registry = registry
        self.block = members[0].scope.block
        self.verdict = Verdict(members[0].name)
        self.fired: list[Arm] = []
        self.last_excuse = ""

    def run(self) -> Verdict:
        block, verdict = self.block, self.verdict
        if not block.checks:
            verdict.failures.append(block.name.at.diagnostic("no-check", f"{verdict.rule} has no `check`", "add one"))
            return verdict
        try:
            for rule in self.members:
                before = verdict.passed
                for check in block.checks:
                    for case in cases_of(check):
                        self._case(rule, check, case)
                if verdict.passed == before and not verdict.failures:
                    message = f"no case tests {verdict.rule} on {rule.roots[0]}: {self.last_excuse}"
                    verdict.failures.append(block.checks[0].at.diagnostic("untested-rule", message))
        except OnnxcError as error:
            verdict.failures += error.diagnostics
        for arm in block.arms:
            if arm not in self.fired and not verdict.failures:
                message = f"no case that runs takes this arm of {verdict.rule}"
                verdict.failures.append(arm.at.diagnostic("untested-arm", message, "widen the `check`"))
        return verdict

    def _case(self, rule: PatRule, check: Check, case: Case) -> None:
        choices: list[int] | None = []
        while choices is not None:
            for size in SYMBOL_SIZES:
                left = LeftSide(rule.scope, case, self._opsets(rule, case), self.registry, choices, size)
                problem = self._attempt(rule, left)
                # A broken left side cannot show which sizes suit it, so there the right side decides.
                retry = isinstance(problem, _Skipped) or (isinstance(problem, _Failed) and rule.kind is Kind.REPAIR)
                if not (retry and left.tensors.has_symbols):
                    break
            self._count(problem, rule, check, case)
            choices = left.next_choices()

    def _count(self, problem: Exception | None, rule: PatRule, check: Check, case: Case) -> None:
        verdict = self.verdict
        if problem is None:
            verdict.passed += 1
        elif isinstance(problem, _Failed):
            message = f"{rule.name} is wrong on {rule.roots[0]} with {describe(case)}: {problem}"
            verdict.failures.append(check.at.diagnostic("wrong-rule", message, "mend or guard the rule"))
        else:
            self.last_excuse = str(problem)
            verdict.skipped += isinstance(problem, _Skipped)
            verdict.declined += isinstance(problem, Declined)

    def _attempt(self, rule: PatRule, left: LeftSide) -> Exception | None:
        try:
            self.fired.append(self._judge(rule, left))
        except (Declined, _Skipped, _Failed) as problem:
            return problem
        return None

    def _judge(self, rule: PatRule, left: LeftSide) -> Arm:
        try:
            root = left.build()
        except Declined as error:
            raise _Skipped(f"the pattern cannot be built: {error}") from None
        expected = self._expected(rule, left)
        goal = Target(left.target.inference, left.model.opsets | self._goal(rule, left, root))
        site = Site(root, goal)
        if (fired := rule.fire(site)) is None:
            reason = site.reasons[-1][1] if site.reasons else Declined("the pattern does not match its own case")
            raise reason
        arm, outcome = fired
        if isinstance(outcome, Refused):
            if expected is not None and rule.kind is Kind.REPAIR:
                raise _Failed(f"it refuses a model that runs: {outcome}")
            return arm
        self._rewrite(left.model, root, outcome, goal, rule)
        try:
            actual = self._run(left)
        except UnsupportedError as error:
            raise _Skipped(f"nothing can run the result: {error}") from None
        except RunError as error:
            raise _Failed(f"the result does not run: {error}") from None
        if expected is not None and (difference := mismatch(actual, expected, left.setting("tolerance"))):
            raise _Failed(difference)
        return arm

    def _expected(self, rule: PatRule, left: LeftSide) -> list[Any] | None:
        """None where the left side is broken, as a repair's may be."""
        if "expect" in left.case:
            given = left.setting("expect")
            outputs = given if len(left.model.graph.outputs) > 1 else [given]
            return [item.tensor.numpy() if isinstance(item, Value) and item.tensor else item for item in outputs]
        try:
            if problems := self._errors(left.model):
                raise RunError(problems)
            return self._run(left)
        except RunError as error:
            if rule.kind is Kind.REPAIR and not isinstance(error, UnsupportedError):
                return None
            raise _Skipped(f"the left side does not run: {error}") from None

    def _rewrite(self, model: Model, root: Node, outcome: Any, goal: Target, rule: PatRule) -> None:
        rewriter, legalizer = Rewriter(model), Legalizer(goal, lambda: self.helpers)
        if isinstance(outcome, Mark):
            nodes = [node for node in model.graph if node in outcome.nodes]
            narrow = next(value.dtype for node in nodes for value in node.operands if value.dtype)
            compute_in(nodes, narrow, outcome.dtype, rewriter, goal)
        else:
            rewriter.replace(root, outcome, goal, retype=rule.kind is Kind.REPAIR)
        if blockers := legalizer.run(model.graph, rewriter):
            raise Declined(f"the result is not legal at the target: {blockers[0].reason}")
        model.opsets.update(goal.opsets)
        goal.inference.run()
        if problems := self._errors(model):
            raise _Failed(f"the result is invalid: {problems}")

    def _errors(self, model: Model) -> str:
        found = verify(model, self.registry)
        return "; ".join(
            p.message for p in found if p.is_error and p.code not in ("deprecated-op", "untyped-interface")
        )

    def _run(self, left: LeftSide) -> list[Any]:
        model = left.model
        model.ir_version = max(ir_version_needed(model, self.registry), 4)
        proto, feeds = lower(model), left.tensors.named_feeds()
        try:
            return run_onnxruntime(proto, feeds)
        except UnsupportedError:
            if all(has_reference(node.op, self.registry) for node in model.walk()):
                return run_reference(proto, feeds)
            raise

    def _opsets(self, rule: PatRule, case: Case) -> dict[str, int]:
        """The opsets of the left side: the lowest that select its root, within what runtimes load."""
        block, scope = self.block, rule.scope
        terms = [m.pattern for m in block.matches]
        if rule.kind is not Kind.ADAPT:
            terms += [
                *(let.value for let in block.lets),
                *(term for arm in block.arms for term in arm.results),
            ]
        refs = [ref for term in terms for t in term.walk() if isinstance(t, Call) and (ref := scope.op_ref(t))]
        opsets = {"": USUAL_OPSET}
        for ref in (*refs, *rule.roots):
            domain, name = split_key(ref.key)
            versions = self.registry.bare_versions(domain, name)
            opsets[domain] = max(opsets.get(domain, 1), versions[-1 if domain else 0])
        domain, name = split_key(rule.roots[0].key)
        if version := rule.roots[0].version:
            opsets[domain] = self._opset_of(domain, name, version)
        if isinstance(chosen := case.get("opset"), Literal):
            opsets[domain if version else ""] = chosen.value
        return opsets

    def _goal(self, rule: PatRule, left: LeftSide, root: Node) -> dict[str, int]:
        domain, name = root.op.domain, root.op.name
        opset = left.setting("target") or (rule.toward and self._opset_of(domain, name, rule.toward))
        opset = opset or left.model.opsets[domain]
        return {domain: opset if domain or rule.kind is not Kind.ADAPT else max(opset, OLDEST_TARGET)}

    def _opset_of(self, domain: str, name: str, version: int) -> int:
        later = [v for v in self.registry.versions(domain, name) if v > version]
        return version if domain else max(version, min(OLDEST_TARGET, min(later, default=99) - 1))
