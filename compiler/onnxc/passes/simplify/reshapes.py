"""Turns the computed target of a Reshape or an Expand into a constant that is right for all sizes."""

from __future__ import annotations

from functools import partial

from onnxc.ir import Expr, Node, Value
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.shapes import copying_target, expand_target, reshape_target, unit_axes


def fix_targets(cleanup: Cleanup, *, before_folding: bool = False) -> None:
    """Exporters spend much of a graph on targets. Those that will not fold go first, to spare all later steps."""
    is_settled = partial(_will_fold, cleanup) if before_folding else cleanup.constants.stored
    for node in cleanup.root.walk():
        if node.op.key not in ("Reshape", "Expand") or not node.op.known or node.graph is None:
            continue
        if len(node.operands) == 2 and not node.depends_on_caller and not is_settled(node.operands[1]):
            cleanup.rebuild("fix_target", node, _reshaped if node.op.key == "Reshape" else _expanded)


def _will_fold(cleanup: Cleanup, target: Value) -> bool:
    """A symbolic size among its elements settles that without a walk."""
    elements = cleanup.target.inference.elements(target) or ()
    return not any(isinstance(element, Expr) for element in elements) and cleanup.constants.is_constant(target)


def _reshaped(build: Builder, node: Node) -> Value | None:
    (x, computed), result = node.operands, node.result.shape
    target = reshape_target(x.shape, result)
    if target is None and (given := build.target.inference.elements(computed)) is not None:
        target = None if 0 in given and node.attr("allowzero") else copying_target(x.shape, given)  # keeps its -1
    if target is not None:
        return build.op("Reshape", x, target)
    if added := unit_axes(x.shape, result):
        return build.op("Unsqueeze", x, axes=added)
    if removed := unit_axes(result, x.shape):
        return build.op("Squeeze", x, axes=removed)
    return None


def _expanded(build: Builder, node: Node) -> Value | None:
    x, result = node.operands[0], node.result.shape
    if x.shape is None or result is None:
        return None
    target = expand_target(x.shape, result)
    return build.op("Expand", x, target) if all(isinstance(dim, int) for dim in target) else None
