"""tune: fuse and rearrange nodes as the target's toolchain runs them fastest."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.ir import Node
from onnxc.passes.simplify.simplify import Simplify
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import CompoundPass, Repeat
from onnxc.rewrite.greedy import GreedyDriver
from onnxc.rewrite.rule import Inapplicable, Kind, RuleSet, Site

_MOST_ROUNDS = 3
"""Simplifying what one round emitted can expose further matches."""


class _Tuning:
    def __init__(self, compilation: Compilation) -> None:
        if (toolchain := next((goal.toolchain for goal in compilation.reached if goal.toolchain), None)) is None:
            remedy = "put fit-target before it, and give --target"
            raise UsageError(Diagnostic("missing-option", "tune has no target", remedy=remedy))
        self._compilation, self._files = compilation, toolchain.tuning
        self._rounds = [rules for rules in self._files for _ in range(_MOST_ROUNDS)]
        self._obstacles: dict[Node, str] = {}

    def apply_next_tuning_file(self) -> None:
        """Goes on to the first file that changes anything."""
        compilation = self._compilation
        while self._rounds:
            rules = self._rounds.pop(0)
            rewrites = RuleSet((rule for rule in rules if rule.kind is Kind.REWRITE), compilation.registry)
            legalizer = compilation.legalizer(compilation.target().preferred(), decompose=False)
            outcome = GreedyDriver(rewrites, legalizer, compilation.rewriter).run(compilation.model.graph)
            for node, reasons in outcome.declined.items():
                if said := [str(reason) for _, reason in reasons if not isinstance(reason, Inapplicable)]:
                    self._obstacles[node] = said[0]
            if outcome.rewrites:
                return
            self._rounds = [later for later in self._rounds if later is not rules]

    def note_slow_forms(self) -> None:
        """In a tuning file, an `illegal` rule describes what should have been rewritten."""
        compilation, obstacles, target = self._compilation, self._obstacles, self._compilation.target()
        slow = RuleSet((r for rules in self._files for r in rules if r.kind is Kind.ILLEGAL), compilation.registry)
        found: dict[str, list[Node]] = {}
        for node in compilation.model.walk():
            for rule in slow.for_op(node.op):
                if form := rule.why_illegal(Site(node, target)):
                    found.setdefault(f"{form}: {obstacles[node]}" if node in obstacles else form, []).append(node)
        for message, (first, *others) in found.items():
            compilation.note("not-fused", message + f" ({len(others)} more like it)" * bool(others), first.path)


@dataclass(frozen=True)
class Tune(CompoundPass):
    name = "tune"
    steps = (Repeat(_Tuning.apply_next_tuning_file, Simplify(), sys.maxsize), _Tuning.note_slow_forms)

    def start(self, compilation: Compilation) -> object:
        return _Tuning(compilation)
