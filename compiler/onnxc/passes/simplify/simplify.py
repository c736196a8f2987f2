"""simplify: fold constants, remove what does nothing, and fuse ops, until nothing changes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from onnxc.analysis.effects import Effects
from onnxc.ir import OpDef
from onnxc.ir.ops import split_key
from onnxc.passes.simplify.branches import inline_branches
from onnxc.passes.simplify.cleanup import Cleanup, cleanups, until_stable
from onnxc.passes.simplify.cse import merge_subexpressions
from onnxc.passes.simplify.dce import remove_dead_code, remove_dead_functions
from onnxc.passes.simplify.duplicate_weights import Fingerprints, merge_weights
from onnxc.passes.simplify.fold import Savings, fold_constants
from onnxc.passes.simplify.reshapes import fix_targets
from onnxc.passes.simplify.selections import hoist_selections
from onnxc.passes.simplify.share_weights import share_twins
from onnxc.passes.simplify.sizes import merge_sizes
from onnxc.passes.simplify.splits import join_slices
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.report import count_ops
from onnxc.rewrite.greedy import GreedyDriver
from onnxc.rewrite.legalizer import Legalizer

PHASES = ("simplify/reduce", "simplify/fuse", "simplify/absorb")
"""Fusions see a graph with no clutter, and come before the rules that would take their patterns apart."""
_UNIVERSAL_OPSET = 9
"""Every toolchain in use has the ops that simplify takes from this opset."""


@dataclass(frozen=True)
class Simplify(Pass):
    name = "simplify"

    def run(self, compilation: Compilation) -> None:
        before = count_ops(compilation.model)
        if any(goal.shares_weights for goal in compilation.ahead):
            share_twins(compilation)  # before a rule moves a scale into one of them
        until_stable(compilation, _Simplifier(compilation).round)
        if compilation.toolchain is None:
            _note_new_ops(compilation, count_ops(compilation.model).keys() - before.keys())


def simplify_with(compilation: Compilation, ops: Mapping[str, OpDef]) -> None:
    """As if these ops were legal. The caller must legalize the model afterwards."""
    until_stable(compilation, _Simplifier(compilation, ops).round)


def _note_new_ops(compilation: Compilation, keys: Iterable[str]) -> None:
    """A toolchain that ran the input may lack them."""
    versions = compilation.registry.versions
    if recent := sorted(key for key in keys if versions(*split_key(key))[0] > _UNIVERSAL_OPSET):
        remedy = f"if your toolchain lacks one, name it with --target, or give --without-ops={','.join(recent)}"
        compilation.note("new-ops", f"simplify has brought in {', '.join(recent)}", remedy=remedy)


class _Simplifier:
    def __init__(self, compilation: Compilation, tolerated: Mapping[str, OpDef] | None = None) -> None:
        self.compilation = compilation
        self.tolerated = tolerated or {}
        self.model = compilation.model
        self.savings = Savings(self.model)
        self.fingerprints = Fingerprints()
        self.phases = [compilation.builtin_rule_set(place) for place in PHASES]
        self.adapt_rules = compilation.builtin_rule_set("legalize/versions")

    def round(self) -> None:
        roots = cleanups(self.compilation, self.tolerated)
        effects = Effects(self.model)
        self.savings.measure_again()
        for cleanup in roots:
            self._simplify(cleanup, effects)
        remove_dead_functions(roots[0])

    def _simplify(self, cleanup: Cleanup, effects: Effects) -> None:
        remove_dead_code(cleanup, effects)
        inline_branches(cleanup)
        fix_targets(cleanup, before_folding=True)
        fold_constants(cleanup, self.savings)
        fix_targets(cleanup)
        merge_sizes(cleanup)
        self._merge(cleanup, effects)
        legalizer = Legalizer(cleanup.target, lambda: self.adapt_rules, decompose=False)
        for rules in self.phases:
            if GreedyDriver(rules, legalizer, cleanup.rewriter, screens=True).run(cleanup.root, settle=False).rewrites:
                fold_constants(cleanup, self.savings)
                self._merge(cleanup, effects)
        join_slices(cleanup)
        hoist_selections(cleanup)

    def _merge(self, cleanup: Cleanup, effects: Effects) -> None:
        merge_weights(cleanup, self.fingerprints)
        merge_subexpressions(cleanup, effects)
