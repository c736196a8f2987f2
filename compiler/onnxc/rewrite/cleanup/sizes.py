"""Computes each run-time size once, however many tensors it is read from and whichever way."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from onnxc.ir import Dim, DType, Graph, Node, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.cleanup.editor import Editor
from onnxc.rewrite.rule import Plan

_DIRECT = ("Concat", "Gather", "Shape", "Slice")
"""A list of sizes from one of these is not worth putting together afresh."""

_Seen = ChainMap[Hashable, Value]


def merge_sizes(editor: Editor) -> None:
    _sweep(editor, editor.root, ChainMap())


def _sweep(editor: Editor, graph: Graph, seen: _Seen) -> None:
    for node in graph:
        if subgraphs := node.subgraphs():
            for subgraph in subgraphs:
                _sweep(editor, subgraph, seen.new_child())
        elif node.graph is not None and (elements := _sizes(editor, node)):
            value = node.result
            key = value.dtype, value.shape, elements
            if twin := _alive(seen.get(key)):
                editor.replace("merge_sizes", node, Plan([], [twin]))
                continue
            seen[key] = value
            if value.rank == 1 and len(elements) > 1 and node.op.key not in _DIRECT:
                editor.rebuild("gather_sizes", node, partial(_listed, elements, seen))


def _sizes(editor: Editor, node: Node) -> tuple[Dim, ...] | None:
    """The elements of its one result, if all are known and some are symbolic."""
    value = node.outputs[0] if len(node.outputs) == 1 else None
    if value is None or value.dtype not in (DType.i64, DType.i32) or value.data is not None:
        return None
    if not node.op.known or node.op.key in ("Constant", "Identity"):
        return None
    elements = editor.target.inference.elements(value)
    return None if elements is None or None in elements or value.data is not None else elements


def _listed(elements: Sequence[Dim], seen: _Seen, build: Builder, node: Node) -> Value | None:
    """One Concat of constants and of sizes that are at hand, in place of the shuffles that made the list."""
    parts: list[Any] = []
    for is_constant, run in groupby(elements, lambda element: isinstance(element, int)):
        if is_constant:
            parts.append(list(run))
        else:
            parts += [_alive(seen.get((node.result.dtype, (1,), (size,)))) for size in run]
    return None if None in parts else build.op("Concat", *parts, axis=0)


def _alive(value: Value | None) -> Value | None:
    return value if value is not None and value.graph is not None else None
