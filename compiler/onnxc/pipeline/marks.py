"""Does what rules ask for with `computed_in`."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.ir import DType
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.casts import compute_in
from onnxc.rewrite.rule import Mark, Rule

_FLOATS = (DType.f16, DType.bf16, DType.f32, DType.f64)


def apply_marks(compilation: Compilation, marks: Sequence[tuple[Rule, Mark]]) -> None:
    """Regions that overlap or touch change as one, with no casts between them."""
    if not marks:
        return
    paths = [mark.nodes[0].path for _, mark in marks]
    changed = set()
    for new in dict.fromkeys(mark.dtype for _, mark in marks):
        nodes = dict.fromkeys(node for _, mark in marks if mark.dtype is new for node in mark.nodes)
        present = {value.dtype for node in nodes for value in (*node.operands, *node.results)}
        for root, opsets in compilation.model.roots():
            for old in (dtype for dtype in _FLOATS if dtype in present and dtype is not new):
                here = [node for node in nodes if node.graph and node.graph.root is root]
                changed.update(compute_in(here, old, new, compilation.rewriter, compilation.target(opsets)))
    for (rule, mark), path in zip(marks, paths):
        if done := [node.op.key for node in reversed(dict.fromkeys(mark.nodes)) if node in changed]:
            compilation.rewriter.record(rule.name, rule.kind, path, f"{', '.join(done)} computed in {mark.dtype}")
        elif not any(value.dtype is mark.dtype for value in (*mark.nodes[0].operands, *mark.nodes[0].results)):
            message = f"{rule.name} asks for {mark.dtype}, in which none of the nodes that it matches can compute"
            compilation.warn("type-unavailable", message, path, "guard the rule, or choose another type")
