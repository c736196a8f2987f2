"""apply-patterns: run the user's rewrite and repair rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.marks import apply_marks
from onnxc.pipeline.pass_base import Effect, Pass
from onnxc.rewrite.greedy import Outcome
from onnxc.rewrite.rule import Rule


@dataclass(frozen=True)
class ApplyPatterns(Pass):
    name = "apply-patterns"
    effect = Effect.REPAIRS
    runs_user_rules = True

    def run(self, compilation: Compilation) -> None:
        rules = [rule for rule in compilation.user_rules if rule.kind in GREEDY_KINDS]
        if not rules:
            compilation.warn(
                "no-rules", "apply-patterns has no rewrite or repair rule", remedy="give some with --patterns"
            )
        earlier = len(compilation.rewriter.changes)
        outcome = compilation.apply(rules)
        fired = {change.rule for change in compilation.rewriter.changes[earlier:]}
        fired |= {*compilation.options.disabled_rules, *(rule.name for rule, _ in outcome.marks)}
        _note_idle(compilation, rules, fired, outcome)
        apply_marks(compilation, outcome.marks)


def _note_idle(compilation: Compilation, rules: Sequence[Rule], fired: set[str], outcome: Outcome) -> None:
    reasons: dict[str, str] = {}
    for node, declined in outcome.declined.items():
        for rule, why in declined:
            reasons.setdefault(rule.name, f"; it matches {node.label}, but {why}")
    for name, place in {rule.name: rule.place for rule in rules if rule.name not in fired}.items():
        remedy = f"`onnxc pat explain {name} MODEL --patterns FILE` shows why" if place else ""
        compilation.note("never-fired", f"{name} never fired{reasons.get(name, '')}", place, remedy)
