"""What a pass works with: the model, the settings, the analyses and the drivers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from onnx import ModelProto

from onnxc import assumptions
from onnxc.analysis.bounds import Bounds, BoundsAnalysis
from onnxc.analysis.emptiness import InputAxis, nonempty_axes
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Diagnostic, DType, Function, Graph, Model, Node, OnnxcError, Severity, Tensor, Value
from onnxc.ir.clone import clone_model
from onnxc.pat.runtime_faults import runtime_faults
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.options import Options
from onnxc.pipeline.report import Report
from onnxc.pipeline.toolchain import Toolchain
from onnxc.rewrite.conditions import Conditions
from onnxc.rewrite.edits import Types
from onnxc.rewrite.greedy import GreedyDriver, Outcome
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, LazyRuleSet, Refused, Rule, RuleSet
from onnxc.run_files import RunFiles
from onnxc.schema import Registry
from onnxc.target import Constraint, OpsOfOpsets, Target

if TYPE_CHECKING:
    from onnxc.pat.modules import Module
    from onnxc.runtime.backends.base import Feeds

GREEDY_KINDS = (Kind.REWRITE, Kind.REPAIR)
"""The rules that the greedy driver runs."""


@dataclass(frozen=True)
class Goal:
    """What a pass makes true of the model: its opsets, and constraints that all later passes must keep."""

    opsets: Mapping[str, int] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    assumptions: frozenset[str] = frozenset()
    toolchain: Toolchain | None = None
    shares_weights: bool = False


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
        self.user_modules: Sequence[Module] = ()
        """The user's .pat files, whose definitions may serve as steps."""
        self.input_ranges = dict(options.input_ranges)
        """Those that still speak of the model's inputs."""
        self.report = Report()
        self.files = RunFiles()
        self.rewriter = Rewriter(model, options.max_rewrites)
        self.progress: Callable[[str], None] = lambda text: None
        """Tell a waiting user what a long pass is doing."""
        self.watcher: Callable[[Rule, Node, Target], None] | None = None
        self.reached: list[Goal] = []
        """The goals of the passes so far, the running one included."""
        self.ahead: list[Goal] = []
        self.earlier_weights: Sequence[Tensor] = ()
        """Those of the models that will share a data file with this one, and have been compiled."""
        self.last_edit = InterfaceEdit()
        self.quantized_against: tuple[Sequence[Feeds], Sequence[Feeds]] | None = None
        """The samples by which `quantize` judged its result, and what the float model gives for them."""
        self.substituted_outputs: dict[str, DType] = {}
        """The true types of the outputs that a toolchain gives in another."""
        self.nonempty_axes: frozenset[InputAxis] = frozenset()
        self._searched_in = -1
        self.established: dict[Value, Bounds] = {}
        """Bounds that were proved before a rewrite. They still hold, but the new nodes may not show them."""
        self._inference = Inference(model, registry)
        self._weight_bounds: dict[Tensor, Bounds] = {}

    def fork(self, model: Model | None = None, options: Options | None = None) -> Compilation:
        """A compilation of `model`, or of a copy of this one's, with the same rules and a report of its own.

        It works toward the same goals, unless it is given other options.
        """
        model = model or clone_model(self.model)[0]
        fork = Compilation(model, self.registry, options or self.options, self.user_rules, self.libraries)
        fork.user_modules = self.user_modules
        fork.earlier_weights = self.earlier_weights
        if options is None:
            fork.input_ranges = dict(self.input_ranges)
            fork.reached, fork.ahead = list(self.reached), list(self.ahead)
        return fork

    def infer(self) -> Inference:
        """Make sure that every value has its type. This runs inference only if an edit has made the types stale."""
        if self.rewriter.types is Types.STALE:
            self._inference.run()
            self.rewriter.types, self.rewriter.is_edited = Types.CURRENT, False
        return self._inference

    def refresh(self) -> None:
        """Have the next `infer` find all that the edits so far allow. The manager does this between passes."""
        # A function's types, and the contradictions that were found, depend on more than each node's own.
        has_changed = self.rewriter.changes and self.rewriter.is_edited
        is_fragile = has_changed and (self.model.functions or self._inference.problems)
        if self.rewriter.types is Types.COARSE or is_fragile:
            self.rewriter.degrade_types(Types.STALE)

    @property
    def opsets_ahead(self) -> dict[str, int]:
        """The opsets that later passes will bring the model to."""
        return {domain: opset for goal in self.ahead for domain, opset in goal.opsets.items()}

    @property
    def toolchain(self) -> Toolchain | None:
        """The one that the model is compiled for."""
        return next((goal.toolchain for goal in (*self.reached, *self.ahead) if goal.toolchain), None)

    @property
    def disabled_rules(self) -> list[str]:
        of_target = toolchain.description.disabled_rules if (toolchain := self.toolchain) else ()
        return [*self.options.disabled_rules, *of_target]

    def rule_names(self) -> list[str]:
        """Of the user's rules, the toolchain's and the built-in ones."""
        from onnxc.pat.library import builtin_rule_names  # many runs need no rule

        chain = self.toolchain
        files = [*chain.tuning, *chain.before_quantizing, *chain.after_quantizing] if chain else []
        groups = [self.user_rules, *([chain.rules, chain.conditions] if chain else []), *files]
        return [*(rule.name for rules in groups for rule in rules), *builtin_rule_names()]

    def target(self, opsets: Mapping[str, int] | None = None) -> Target:
        """What is legal now, with the goals of later passes as preferences."""
        opsets, final = self.model.opsets if opsets is None else opsets, self.opsets_ahead
        is_final = all(opsets.get(domain) == opset for domain, opset in final.items())
        if self.toolchain and (custom := self.toolchain.custom_opsets(self.registry)).keys() - opsets.keys():
            opsets = {**custom, **opsets}
        later = (c for goal in self.ahead for c in goal.constraints if is_final or not c.depends_on_versions)
        device = [toolchain.device] if (toolchain := self.toolchain) and toolchain.device else []
        of_goals = (name for goal in (*self.reached, *self.ahead) for name in goal.assumptions)
        return Target(
            self.infer(),
            opsets,
            constraints=tuple(constraint for goal in self.reached for constraint in goal.constraints),
            preferences=(*later, *device, *([] if is_final else [OpsOfOpsets(final, self.registry)])),
            assumptions=assumptions.allowed(self.options.assume, of_goals),
            nonempty_axes=self._nonempty(),
            disabled_rules=frozenset(self.disabled_rules),
            watcher=self.watcher,
            bounds=BoundsAnalysis(
                self._inference, self.input_ranges, self._weight_bounds, established=self.established
            ),
            has_doubles=toolchain is None or toolchain.description.has_doubles,
            computes_in=toolchain.description.computes_in if toolchain else DType.f32,
        )

    def targets(self) -> Iterator[tuple[Graph, Target]]:
        """The main graph and each function body, with what is legal in it."""
        return ((root, self.target(opsets)) for root, opsets in self.model.roots())

    def inline(self, chosen: Callable[[Function], bool] = lambda function: True) -> None:
        if self.model.functions:
            inline_functions(self.rewriter, self.target(), chosen)

    def _nonempty(self) -> frozenset[InputAxis]:
        """The input axes proved nonempty. They accumulate, since simplifying removes the nodes that prove it."""
        if self._searched_in != len(self.reached):
            self.nonempty_axes |= nonempty_axes(self.infer())
            self._searched_in = len(self.reached)
        return self.nonempty_axes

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
    def runtime_faults(self) -> Conditions:
        """Those of the installed onnxruntime. Without a target, no pass should bring one into a model."""
        return runtime_faults(self.registry)

    @cached_property
    def _adapt_rules(self) -> RuleSet:
        for_target = ["legalize/workarounds", "legalize/whole_graph/broadcasts.pat"] if self.toolchain else []
        return self.builtin_rule_set("legalize/versions", "legalize/decompose", "legalize/attributes", *for_target)

    def legalizer(self, target: Target, *, decompose: bool = True, first: Sequence[Rule] = ()) -> Legalizer:
        """The user's rules are tried first, then a toolchain's, then `first`, and then the built-in ones."""
        rules = [*self.user_rules, *(rule for goal in self.reached if goal.toolchain for rule in goal.toolchain.rules)]
        mine = RuleSet((rule for rule in (*rules, *first) if rule.kind is Kind.ADAPT), self.registry)
        return Legalizer(target, lambda: self._adapt_rules, user_rules=mine, decompose=decompose)

    def rewrite(self, rules: Iterable[Rule], *, is_legalized_later: bool = False, is_measured: bool = False) -> Outcome:
        """Run rules to a fixed point, in the main graph and in every function.

        If the caller legalizes the model afterwards, the rules may emit what the target's constraints rule out.
        If it measures the error of the result, they may approximate.
        """
        rule_set, total = RuleSet(rules, self.registry), Outcome()
        for root, target in self.targets():
            target = replace(target, is_measured=True) if is_measured else target
            legalizer = self.legalizer(target.relaxed() if is_legalized_later else target, decompose=False)
            outcome = GreedyDriver(rule_set, legalizer, self.rewriter).run(root)
            total.rewrites += outcome.rewrites
            total.marks += outcome.marks
            total.declined |= outcome.declined
        return total

    def apply(self, rules: Iterable[Rule], *, is_legalized_later: bool = False) -> Outcome:
        """The same, but a `refuse` is an error."""
        total = self.rewrite(rules, is_legalized_later=is_legalized_later)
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
