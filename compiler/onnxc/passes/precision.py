"""Carries out what rules ask for with `computed_in`."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.ir import DType
from onnxc.passes.compilation import Compilation
from onnxc.rewrite.precision import compute_in
from onnxc.rewrite.rule import Mark, Rule


def apply_marks(compilation: Compilation, marks: Sequence[tuple[Rule, Mark]]) -> None:
    """Regions that overlap or touch are widened as one."""
    for rule, mark in marks:
        detail = f"{', '.join(node.op.key for node in reversed(mark.nodes))} computed in {mark.dtype}"
        compilation.rewriter.record(rule.name, rule.kind, mark.nodes[0].path, detail)
    for dtype in dict.fromkeys(mark.dtype for _, mark in marks):
        chosen = {node for _, mark in marks if mark.dtype is dtype for node in mark.nodes}
        for root, opsets in compilation.model.roots():
            nodes = [node for node in root.walk() if node in chosen]
            compute_in(nodes, DType.f16, dtype, compilation.rewriter, compilation.target(opsets))
