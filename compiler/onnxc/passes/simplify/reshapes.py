"""Turns the computed target of a Reshape or an Expand into a constant that is right for all sizes."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.ir import Dim, Node, Shape, Value
from onnxc.passes.simplify.editor import Editor
from onnxc.rewrite.builder import Builder


def fix_targets(editor: Editor) -> None:
    for node in editor.root.walk():
        if node.op.key not in ("Reshape", "Expand") or not node.op.known or node.graph is None:
            continue
        if len(node.operands) == 2 and not node.depends_on_caller and not editor.constants.stored(node.operands[1]):
            editor.rebuild("fix_target", node, _reshaped if node.op.key == "Reshape" else _expanded)


def reshape_target(source: Shape | None, result: Shape | None) -> list[int] | None:
    """A target that gives `result` with `allowzero` off.

    0 copies a dim. -1 is used only beside plain numbers: beside a dim that may be 0, it would have no solution.
    """
    if result is None or 0 in result:
        return None
    if (target := _copying(source, result)) is not None:
        return target
    target = [dim if isinstance(dim, int) else -1 for dim in result]
    return target if target.count(-1) == 1 else None


def unit_axes(short: Shape | None, long: Shape | None) -> list[int] | None:
    """The axes of size 1 that `long` has beyond the dims of `short`, if that is the whole difference."""
    if short is None or long is None or None in long:
        return None
    axes, matched = [], 0
    for axis, dim in enumerate(long):
        if short[matched : matched + 1] == (dim,):
            matched += 1
        elif dim == 1:
            axes.append(axis)
        else:
            return None
    return axes if matched == len(short) else None


def _reshaped(build: Builder, node: Node) -> Value | None:
    (x, computed), result = node.operands, node.result.shape
    target = reshape_target(x.shape, result)
    if target is None and (given := build.target.inference.elements(computed)) is not None:
        target = None if 0 in given and node.attr("allowzero") else _copying(x.shape, given)  # keeps its -1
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
    source = (1,) * (len(result) - len(x.shape)) + x.shape
    target = [1 if dim is not None and dim == given else dim for dim, given in zip(result, source)]
    return build.op("Expand", x, target) if all(isinstance(dim, int) for dim in target) else None


def _copying(source: Shape | None, dims: Sequence[Dim]) -> list[int] | None:
    """The dims with 0 for each symbolic one, if the source has those in the same places."""
    for axis, dim in enumerate(dims):
        if not isinstance(dim, int) and (dim is None or (source or ())[axis : axis + 1] != (dim,)):
            return None
    return [dim if isinstance(dim, int) else 0 for dim in dims]
