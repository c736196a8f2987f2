"""apply-patterns: run the user's rewrite and repair rules."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.pipeline.compilation import GREEDY_KINDS, Compilation
from onnxc.pipeline.interface import Pass
from onnxc.pipeline.marks import apply_marks


@dataclass(frozen=True)
class ApplyPatterns(Pass):
    name = "apply-patterns"

    def run(self, compilation: Compilation) -> None:
        rules = [rule for rule in compilation.user_rules if rule.kind in GREEDY_KINDS]
        if not rules:
            compilation.warn(
                "no-rules", "apply-patterns has no rewrite or repair rule", remedy="give some with --patterns"
            )
        apply_marks(compilation, compilation.apply(rules).marks)
