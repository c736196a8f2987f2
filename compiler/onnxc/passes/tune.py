"""tune: fuse and rearrange nodes as the target's toolchain runs them fastest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.ir import Node
from onnxc.passes.simplify.simplify import simplify
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface import Pass
from onnxc.rewrite.greedy import GreedyDriver
from onnxc.rewrite.rule import Inapplicable, Kind, Rule, RuleSet, Site

_MOST_ROUNDS = 3
"""Simplifying what one round emitted can lay bare more to do."""


@dataclass(frozen=True)
class Tune(Pass):
    name = "tune"

    def run(self, compilation: Compilation) -> None:
        if (toolchain := next((goal.toolchain for goal in compilation.reached if goal.toolchain), None)) is None:
            remedy = "put fit-target before it, and give --target"
            raise UsageError(Diagnostic("missing-option", "tune has no target", remedy=remedy))
        phases, graph = toolchain.tuning, compilation.model.graph
        obstacles: dict[Node, str] = {}
        for rules in phases:
            rewrites = RuleSet((rule for rule in rules if rule.kind is Kind.REWRITE), compilation.registry)
            for _ in range(_MOST_ROUNDS):
                legalizer = compilation.legalizer(compilation.target().preferred(), decompose=False)
                outcome = GreedyDriver(rewrites, legalizer, compilation.rewriter).run(graph)
                obstacles |= {
                    node: str(why)
                    for node, reasons in outcome.declined.items()
                    for _, why in reversed(reasons)  # so that the first wins
                    if not isinstance(why, Inapplicable)
                }
                if not outcome.rewrites:
                    break
                compilation.refresh()
                simplify(compilation)
        _note_slow_forms(compilation, [rule for rules in phases for rule in rules], obstacles)


def _note_slow_forms(compilation: Compilation, rules: Sequence[Rule], obstacles: Mapping[Node, str]) -> None:
    """In a tuning file, an `illegal` rule describes what should have been rewritten."""
    slow = RuleSet((rule for rule in rules if rule.kind is Kind.ILLEGAL), compilation.registry)
    target = compilation.target()
    found: dict[str, list[Node]] = {}
    for node in compilation.model.walk():
        for rule in slow.for_op(node.op):
            if form := rule.why_illegal(Site(node, target)):
                found.setdefault(f"{form}: {obstacles[node]}" if node in obstacles else form, []).append(node)
    for message, (first, *others) in found.items():
        compilation.note("not-fused", message + f" ({len(others)} more like it)" * bool(others), first.path)
