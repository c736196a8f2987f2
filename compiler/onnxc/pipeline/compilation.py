"""What a pass works with: the model, the settings, the analyses and the drivers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from onnx import ModelProto

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Diagnostic, Model, Node, OnnxcError, Severity
from onnxc.pipeline.options import Options
from onnxc.pipeline.report import Report
from onnxc.rewrite.greedy import GreedyDriver, Outcome
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, LazyRuleSet, Refused, Rule, RuleSet
from onnxc.schema import Registry
from onnxc.target import Target


class Compilation:
    def __init__(
        self,
        model: Model,
        registry: Registry,
        options: Options,
        user_rules: Sequence[Rule] = (),
        libraries: Mapping[str, ModelProto] | None = None,
    ) -> None:
        self.model = model
        self.registry = registry
        self.options = options
        self.user_rules = user_rules
        self.libraries = libraries or {}
        """The user's decompositions, by op."""
        self.report = Report()
        self.rewriter = Rewriter(model, options.max_rewrites)
        self.progress: Callable[[str], None] = lambda text: None
        """Tell a waiting user what a long pass is doing."""
        self._inference = Inference(model, registry)
        self._is_inferred = False
        self.types_survive = False
        """A pass sets this if its changes leave every type as it was inferred."""

    def infer(self) -> Inference:
        """Make sure that every value has its type."""
        if not self._is_inferred:
            self._inference.run()
            self._is_inferred = True
        return self._inference

    def invalidate(self) -> None:
        """Call this after an edit that may change types. The manager does between passes."""
        self._is_inferred = False

    def target(self, opsets: Mapping[str, int] | None = None) -> Target:
        return Target(self.infer(), self.model.opsets if opsets is None else opsets)

    def builtin_rules(self, *places: str) -> list[Rule]:
        """The rules in folders or files under patterns/."""
        from onnxc.pat.library import builtin_rules  # many runs need no rule

        return [rule for place in places for rule in builtin_rules(place)]

    def builtin_rule_set(self, *places: str) -> RuleSet:
        """The same rules, of which only the files for the ops at hand are parsed."""

        def fetch(key: str) -> list[Rule]:
            from onnxc.pat.library import builtin_rules_for

            return [rule for place in places for rule in builtin_rules_for(place, key)]

        return LazyRuleSet(fetch, self.registry)

    @cached_property
    def _adapt_rules(self) -> RuleSet:
        return self.builtin_rule_set("adapt", "decompose")

    def legalizer(
        self,
        opsets: Mapping[str, int] | None = None,
        *,
        is_banned: Callable[[Node], bool] = lambda node: False,
        decompose: bool = True,
    ) -> Legalizer:
        mine = RuleSet((rule for rule in self.user_rules if rule.kind is Kind.ADAPT), self.registry)
        target = self.target(opsets)
        return Legalizer(target, lambda: self._adapt_rules, user_rules=mine, is_banned=is_banned, decompose=decompose)

    def apply(self, rules: Iterable[Rule]) -> Outcome:
        """Run rules to a fixed point, in the main graph and in every function. A `refuse` is an error."""
        rule_set, total = RuleSet(rules, self.registry), Outcome()
        for root, opsets in self.model.roots():
            outcome = GreedyDriver(rule_set, self.legalizer(opsets, decompose=False), self.rewriter).run(root)
            total.rewrites += outcome.rewrites
            total.marks += outcome.marks
            total.declined |= outcome.declined
        refusals = [
            Diagnostic(
                rule.name.replace("_", "-"), str(reason), node.path, "correct the node, or export the model again"
            )
            for node, reasons in total.declined.items()
            for rule, reason in reasons
            if isinstance(reason, Refused)
        ]
        if refusals:
            raise OnnxcError(*dict.fromkeys(refusals))
        return total

    def note(self, code: str, message: str, path: str = "", remedy: str = "") -> None:
        self.report.diagnostics.append(Diagnostic(code, message, path, remedy, Severity.NOTE))

    def warn(self, code: str, message: str, path: str = "", remedy: str = "") -> None:
        self.report.diagnostics.append(Diagnostic(code, message, path, remedy, Severity.WARNING))
