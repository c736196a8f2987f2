"""apply-patterns: run the user's rewrite and repair rules."""

from __future__ import annotations

from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.marks import apply_marks
from onnxc.rewrite.rule import Kind


def run(compilation: Compilation) -> None:
    rules = [rule for rule in compilation.user_rules if rule.kind is not Kind.ADAPT]
    if not rules:
        compilation.warn("no-rules", "apply-patterns has no rewrite or repair rule", remedy="give some with --patterns")
    apply_marks(compilation, compilation.apply(rules).marks)
