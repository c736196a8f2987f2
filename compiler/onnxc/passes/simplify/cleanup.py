"""What the clean-ups share: the model, its analyses, and the count of their edits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Graph, Model, Node, OpDef, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.conditions import Conditions
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Plan
from onnxc.target import Target


@dataclass(frozen=True)
class Cleanup:
    """Edits the main graph or one function body, with all subgraphs in it."""

    root: Graph
    rewriter: Rewriter
    target: Target

    @property
    def model(self) -> Model:
        return self.rewriter.model

    @property
    def constants(self) -> Constants:
        return self.target.inference.constants

    def try_record(self, rule: str, place: Node | Value) -> bool:
        """Record an edit that is about to be made. False once the user's limit is reached."""
        if self.rewriter.limit == 0:
            return False
        if self.rewriter.limit is not None:
            self.rewriter.limit -= 1
        path = place.path if isinstance(place, Node) else f"{(place.graph or self.root).path}/%{place.name}"
        self.rewriter.record(rule, Kind.REWRITE, path)
        return True

    def replace(self, rule: str, node: Node, plan: Plan) -> bool:
        if is_allowed := self.try_record(rule, node):
            self.rewriter.replace(node, plan, self.target)
        return is_allowed

    def rebuild(self, rule: str, node: Node, make: Callable[[Builder, Node], Value | None]) -> None:
        """Replace a node that has one result by what `make` builds, if it builds anything that is legal here."""
        build = Builder(self.target)
        try:
            result = make(build, node)
        except Declined:
            return
        if result is not None and all(
            self.target.is_legal(new) or self.target.shares_fault(new, node) for new in build.nodes
        ):
            self.replace(rule, node, build.plan([result]))


def cleanups(compilation: Compilation, tolerated: Mapping[str, OpDef] | None = None) -> list[Cleanup]:
    """One for the main graph, and one for each function."""
    limits = [Conditions("onnxruntime", compilation.builtin_rule_set("targets/portable.pat"))]
    if compilation.toolchain is None:
        limits += [compilation.runtime_faults, _fragile_forms(compilation)]
    targets = ((root, replace(target, tolerated=tolerated or {})) for root, target in compilation.targets())
    return [Cleanup(root, compilation.rewriter, target.preferred().constrained(*limits)) for root, target in targets]


def _fragile_forms(compilation: Compilation) -> Conditions:
    """Those that the model lacks. Whoever consumes it must already cope with the others."""
    has_chosen_opset = any("" in goal.opsets for goal in (*compilation.reached, *compilation.ahead))
    place = "targets/fragile/forms.pat" if has_chosen_opset else "targets/fragile"
    forms = Conditions("some toolchains", compilation.builtin_rule_set(place))
    for root, target in compilation.targets():
        forms = forms.tolerating(root.walk(), target)
    return forms


def until_stable(compilation: Compilation, step: Callable[[], None]) -> None:
    """Each round starts from fresh inference, as a second run of the pass would."""
    changes = compilation.rewriter.changes
    while True:
        before = len(changes)
        step()
        if len(changes) == before:
            return
        compilation.refresh()


def is_named_outside(value: Value) -> bool:
    """Whether its name is part of an interface."""
    return value.pinned or value.is_output
