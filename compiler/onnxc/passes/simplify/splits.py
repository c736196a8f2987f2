"""Replaces Slices that share out an axis among them by one Split."""

from __future__ import annotations

from typing import NamedTuple

from onnxc.ir import Graph, Node, Value
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, OpRef


class _Part(NamedTuple):
    start: int
    stop: int
    node: Node


def join_slices(cleanup: Cleanup) -> None:
    for graph in cleanup.root.graphs():
        for (x, axis), parts in _parts(cleanup, graph).items():
            first = parts[0].node
            parts.sort(key=lambda part: part[:2])
            bounds = [0, *(part.stop for part in parts)]
            is_partition = bounds == [*(part.start for part in parts), (x.shape or ())[axis]]
            if is_partition and len(parts) > 1 and x.graph is not None:
                _split(cleanup, x, axis, parts, first)


def _parts(cleanup: Cleanup, graph: Graph) -> dict[tuple[Value, int], list[_Part]]:
    found: dict[tuple[Value, int], list[_Part]] = {}
    for node in graph:
        if node.op.key != "Slice" or not node.op.known or node.depends_on_caller or not node.operands:
            continue
        x = node.operands[0]
        if len(x.uses) < 2 or not x.shape or (cut := single_cut(cleanup, node)) is None:
            continue
        start, stop, axis = cut
        if isinstance(size := x.shape[axis], int) and (taken := range(size)[start:stop]):
            found.setdefault((x, axis), []).append(_Part(taken.start, taken.stop, node))
    return found


def single_cut(cleanup: Cleanup, node: Node) -> tuple[int, int, int] | None:
    """The start, the stop and the axis of a Slice that takes one constant range along one axis."""
    start, stop = _number(cleanup, node, "starts"), _number(cleanup, node, "ends")
    axis, step, rank = _number(cleanup, node, "axes", 0), _number(cleanup, node, "steps", 1), node.operands[0].rank or 0
    if start is None or stop is None or axis is None or step != 1 or not -rank <= axis < rank:
        return None
    return start, stop, axis % rank


def _number(cleanup: Cleanup, node: Node, name: str, default: int | None = None) -> int | None:
    """A parameter that is a constant list of one integer."""
    given = node.param(name)
    if given is None:
        return default
    items = cleanup.target.inference.elements(given) if isinstance(given, Value) else given
    return items[0] if items is not None and len(items) == 1 and isinstance(items[0], int) else None


def _split(cleanup: Cleanup, x: Value, axis: int, parts: list[_Part], first: Node) -> None:
    build = Builder(cleanup.target)
    params = {"axis": axis, "split": [part.stop - part.start for part in parts]}
    try:
        split = build.node(OpRef("Split"), [x], params, len(parts))
    except Declined:
        return
    if cleanup.target.is_legal(split) and cleanup.try_record("join_slices", first):
        cleanup.rewriter.merge([part.node for part in parts], first, split)
