"""Runs every case of a rule's `check` lines, and sums them up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, product

from onnxc.ir import Diagnostic, DType, OnnxcError, Severity
from onnxc.ir.dtypes import FLOATS
from onnxc.pat.advice import advice
from onnxc.pat.library import builtin_rules
from onnxc.pat.rule import PatRule, by_block
from onnxc.pat.syntax import Check
from onnxc.rewrite.rule import Declined, Kind, RuleSet
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.schema import Registry
from onnxc.testing.rules.domains import SYMBOL_SIZES, Case, cases_of, describe
from onnxc.testing.rules.hunt.exemptions import Exemptions
from onnxc.testing.rules.hunt.experiment import Tally
from onnxc.testing.rules.hunt.search import TRIES, Search, Start
from onnxc.testing.rules.hunt.text import describe_example
from onnxc.testing.rules.left_side import LeftSide
from onnxc.testing.rules.opsets import source_opsets
from onnxc.testing.rules.right_side import Failed
from onnxc.testing.rules.trial import Passed, Skipped, Trial
from onnxc.testing.rules.variants import Variant


@dataclass
class RuleReport:
    """How one rule fared. A case is declined if the rule does not apply, and skipped if it cannot be run."""

    rule: str
    passed: int = 0
    declined: int = 0
    skipped: int = 0
    variants: Counter[Variant] = field(default_factory=Counter)
    """How many of the cases that passed did so in each variant too."""
    hunted: Tally = field(default_factory=Tally)
    failures: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """An `illegal` rule may lack examples. It then neither passes nor fails."""
        return "FAIL" if self.failures else "ok" if self.passed else "none"

    def __str__(self) -> str:
        if self.verdict == "none":
            return f"none  {self.rule}: it has no examples, so nothing tests it"
        also = f"{self.variants[Variant.SYMBOLIC]} with symbolic dims, {self.variants[Variant.NESTED]} in a subgraph"
        counts = f"{self.passed} cases pass ({also}), {self.declined} declined, {self.skipped} skipped"
        counts += f"; the hunt compared {self.hunted.models} models on {self.hunted.inputs} inputs"
        exempt = [f"{count} inputs not judged: {reason}" for reason, count in self.hunted.exempt.most_common()]
        return "\n      ".join([f"{self.verdict:6}{self.rule}: {counts}", *exempt])


def run_checks(
    rules: Sequence[PatRule],
    registry: Registry,
    vary_every: int = 1,
    tries: int = TRIES,
    seed: int = 0,
    only: Collection[str] | None = None,
) -> Iterator[RuleReport]:
    """Every `vary_every`th case that passes is also run in each variant. The hunt builds up to `tries` more models."""
    adapt = [rule for rule in rules if rule.kind is Kind.ADAPT and not rule.builtin]
    builtin = (builtin_rules(f"legalize/{folder}") for folder in ("versions", "decompose", "attributes"))
    helpers = RuleSet(chain(adapt, *builtin), registry)
    exemptions = Exemptions(helpers)
    earlier: list[PatRule] = []
    for members in by_block(rules):
        if only is None or members[0].name in only:
            tester = _Tester(members, exemptions, earlier, vary_every)
            if not tester.run().failures:
                tester.hunt(Search(members[0].name, helpers, exemptions, seed), tries)
            yield tester.report
        earlier += members


class _Tester:
    def __init__(self, members: list[PatRule], exemptions: Exemptions, earlier: list[PatRule], vary_every: int) -> None:
        self.members = members
        self.exemptions = exemptions
        self.helpers = exemptions.helpers
        self.earlier = earlier
        self.vary_every = vary_every
        self.block = members[0].scope.block
        self.report = RuleReport(members[0].name)
        self.passes: list[Passed] = []
        self.starts: list[Start] = []
        self.excuse = ""

    def run(self) -> RuleReport:
        block, report = self.block, self.report
        report.warnings += advice(self.members[0].scope, self.helpers.registry)
        if not block.checks:
            if block.kind is not Kind.ILLEGAL:
                message, remedy = "has no `check`, so nothing tests it", "add a line such as `check x: f32[2,3]`"
                report.failures.append(block.name.at.diagnostic("no-check", f"{report.rule} {message}", remedy))
            return report
        try:
            for rule in self.members:
                self._member(rule)
        except OnnxcError as error:
            report.failures += error.diagnostics
        for arm in block.arms:
            if not report.failures and not any(passed.arm is arm for passed in self.passes):
                message = f"no case that runs takes this arm of {report.rule}"
                report.failures.append(arm.at.diagnostic("untested-arm", message, "widen the `check`"))
        rivals = [passed.shadowed_by for passed in self.passes]
        if rivals and all(rivals) and rivals[0]:
            message = f"{report.rule} is shadowed: {rivals[0].name} comes first, and fires on all of its cases"
            remedy = "put the narrower rule first"
            report.warnings.append(block.name.at.diagnostic("shadowed-rule", message, remedy, Severity.WARNING))
        return report

    def hunt(self, search: Search, tries: int) -> None:
        report = self.report
        report.hunted = search.tally
        self._note_tolerance()
        if found := search.run(self.starts, tries):
            example, difference = found
            message = f"{report.rule} is wrong on {describe_example(example)}: {difference}"
            remedy = "mend or guard the rule; it fires on more than its `check` lists"
            report.failures.append(self.block.name.at.diagnostic("wrong-rule", message, remedy))

    def _note_tolerance(self) -> None:
        """It holds for the hunt too, so it must not pass unseen."""
        loose = [start.tolerance for start in self.starts if start.tolerance and start.tolerance > _loosest(start)]
        if loose and self.block.kind is not Kind.REPAIR:
            message = f"{self.report.rule} is only tested to a relative error of {max(loose):g}"
            remedy = "if it changes results, make it a `repair`"
            self.report.warnings.append(
                self.block.name.at.diagnostic("loose-tolerance", message, remedy, Severity.NOTE)
            )

    def _member(self, rule: PatRule) -> None:
        report, before = self.report, self.report.passed
        # Correctness may not rest on `prefer`. But heeding it may lead to other arms, so both ways are tested.
        prefers = any(each.keyword == "prefer" for scope in rule.scope.reached() for each in scope.block.requires)
        for check, ignores_prefer in product(self.block.checks, [False, True] if prefers else [False]):
            for case in cases_of(check, rule.scope):
                choices: list[int] | None = []
                while choices is not None:
                    choices = self._case(rule, check, case, choices, ignores_prefer)
        if report.passed == before and not report.failures:
            message = f"no case tests {report.rule} on {rule.roots[0]}: {self.excuse}"
            report.failures.append(self.block.checks[0].at.diagnostic("untested-rule", message))

    def _case(
        self, rule: PatRule, check: Check, case: Case, choices: list[int], ignores_prefer: bool
    ) -> list[int] | None:
        """Returns the next choices among the pattern's alternatives."""
        registry, report = self.helpers.registry, self.report
        opsets = source_opsets(rule, case, registry)
        rivals = [other for other in self.earlier if _compete(other, rule)]

        def attempt(size: int, variant: Variant, plain: Passed | None) -> tuple[LeftSide, Passed | Exception]:
            left = LeftSide(rule.scope, case, opsets, registry, choices, size)
            trial = Trial(rule, left, self.helpers, self.exemptions, () if plain else rivals, ignores_prefer)
            try:
                if rule.kind is Kind.ILLEGAL and plain is None:
                    return left, trial.example(check.allows)
                return left, trial.run(variant, plain)
            except (Declined, Skipped, Failed) as problem:
                return left, problem

        for size in SYMBOL_SIZES:
            left, result = attempt(size, Variant.PLAIN, None)
            # A broken left side cannot show which sizes suit it, so there the right side decides.
            retry = isinstance(result, Skipped) or (isinstance(result, Failed) and rule.kind is Kind.REPAIR)
            if not (retry and left.tensors.has_symbols):
                break
        results = {Variant.PLAIN: result}
        if isinstance(result, Passed):
            if report.passed % self.vary_every == 0 and not check.allows:
                results |= {v: attempt(size, v, result)[1] for v in Variant if v is not Variant.PLAIN}
            report.passed += 1
            self.passes.append(result)
            if result.example:
                path = rule, check, result.arm, tuple(left.choices), ignores_prefer
                tolerance = left.setting("tolerance")
                self.starts.append(Start(rule, result.example, frozenset(case), path, tolerance, "expect" in case))
        elif not isinstance(result, Failed):
            self.excuse = result.detail if isinstance(result, Declined) else str(result)
            report.skipped += isinstance(result, Skipped)
            report.declined += isinstance(result, Declined)
        for variant, outcome in results.items():
            report.variants[variant] += isinstance(outcome, Passed)
            if isinstance(outcome, Failed):
                message = f"{rule.name} is wrong on {rule.roots[0]} with {describe(case)}{variant}: {outcome}"
                message += ", if `prefer` is ignored" * ignores_prefer
                report.failures.append(check.at.diagnostic("wrong-rule", message, "mend or guard the rule"))
        return left.next_choices()


def _loosest(start: Start) -> float:
    """The usual tolerance of the case's types."""
    dtypes = [leaf.dtype for leaf in start.example.leaves.values() if leaf.dtype and leaf.dtype in FLOATS]
    return max(tolerances(dtype).rule for dtype in dtypes or [DType.f32])


def _compete(first: PatRule, second: PatRule) -> bool:
    """Whether one driver may try both on one node."""
    if (first.kind is Kind.ADAPT) != (second.kind is Kind.ADAPT) or first.toward != second.toward:
        return False
    return not first.builtin and any(a.key == b.key for a in first.roots for b in second.roots)
