"""simplify: fold constants, remove what does nothing, and fuse ops, until nothing changes."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.effects import Effects
from onnxc.ir import OpDef
from onnxc.passes.simplify.branches import inline_branches
from onnxc.passes.simplify.cse import merge_subexpressions
from onnxc.passes.simplify.dce import remove_dead_code, remove_dead_functions
from onnxc.passes.simplify.duplicate_weights import Fingerprints, merge_weights
from onnxc.passes.simplify.editor import Editor
from onnxc.passes.simplify.fold import Savings, fold_constants
from onnxc.passes.simplify.reshapes import fix_targets
from onnxc.passes.simplify.sizes import merge_sizes
from onnxc.passes.simplify.splits import join_slices
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.greedy import GreedyDriver
from onnxc.rewrite.legalizer import Legalizer
from onnxc.target import Target

PHASES = ("simplify/reduce", "simplify/fuse", "simplify/absorb")
"""Fusions see a graph with no clutter, and come before the rules that would take their patterns apart."""


def run(compilation: Compilation) -> None:
    simplifier = _Simplifier(compilation)
    changes = compilation.rewriter.changes
    while True:
        before = len(changes)
        simplifier.round()
        if len(changes) == before:
            return
        compilation.invalidate()  # fresh inference may know more, and a second run would start from it


@dataclass(frozen=True, slots=True)
class _LastingTarget(Target):
    """Offers no op that the opset to be adapted to lacks, since it would only be taken apart again."""

    final_opset: int | None = None

    def select(self, domain: str, name: str) -> OpDef | None:
        if self.final_opset and not domain and self.registry.select(domain, name, self.final_opset) is None:
            return None
        return Target.select(self, domain, name)


class _Simplifier:
    def __init__(self, compilation: Compilation) -> None:
        self.compilation = compilation
        self.model = compilation.model
        self.savings = Savings(self.model)
        self.fingerprints = Fingerprints()
        self.phases = [compilation.builtin_rule_set(place) for place in PHASES]
        self.adapt_rules = compilation.builtin_rule_set("adapt")

    def round(self) -> None:
        inference, final_opset = self.compilation.infer(), self.compilation.options.opset
        editors = [
            Editor(root, self.compilation.rewriter, _LastingTarget(inference, opsets, final_opset=final_opset))
            for root, opsets in self.model.roots()
        ]
        effects = Effects(self.model)
        self.savings.measure_again()
        for editor in editors:
            self._simplify(editor, effects)
        remove_dead_functions(editors[0])

    def _simplify(self, editor: Editor, effects: Effects) -> None:
        remove_dead_code(editor, effects)
        inline_branches(editor)
        fold_constants(editor, self.savings)
        fix_targets(editor)
        merge_sizes(editor)
        self._merge(editor, effects)
        legalizer = Legalizer(editor.target, lambda: self.adapt_rules, decompose=False)
        for rules in self.phases:
            if GreedyDriver(rules, legalizer, editor.rewriter).run(editor.root, settle=False).rewrites:
                fold_constants(editor, self.savings)
                self._merge(editor, effects)
        join_slices(editor)

    def _merge(self, editor: Editor, effects: Effects) -> None:
        merge_weights(editor, self.fingerprints)
        merge_subexpressions(editor, effects)
