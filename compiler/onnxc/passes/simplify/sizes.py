"""Computes each run-time size once, however many tensors it is read from and whichever way."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from onnxc.ir import Dim, DType, Graph, Node, Value
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Plan

_DIRECT = ("Concat", "Gather", "Shape", "Slice")
"""A list of sizes from one of these is not worth putting together afresh."""
_INDICES = (DType.i64, DType.i32)

_Seen = ChainMap[Hashable, Value]
_Sources = dict[Dim, tuple[Value, int]]
"""For each dim, the first input that has it, and at which axis."""


def merge_sizes(cleanup: Cleanup) -> None:
    sources: _Sources = {}
    for value in cleanup.root.inputs:
        for axis, dim in enumerate(() if value.optional else value.shape or ()):
            sources.setdefault(dim, (value, axis))
    _sweep(cleanup, cleanup.root, ChainMap(), sources)


def _sweep(cleanup: Cleanup, graph: Graph, seen: _Seen, sources: _Sources) -> None:
    for node in graph:
        if node in graph.holders:
            for subgraph in node.subgraphs():
                _sweep(cleanup, subgraph, seen.new_child(), sources)
        elif node.graph is not None and (elements := _sizes(cleanup, node)):
            value = node.result
            key = value.dtype, value.shape, elements
            if twin := _alive(seen.get(key)):
                cleanup.replace("merge_sizes", node, Plan([], [twin]))
                continue
            seen[key] = value
            if node.op.key == "Shape" and node.operands[0].producer is not None:
                cleanup.rebuild("size_from_input", node, partial(_from_input, elements, sources))
            elif value.rank == 1 and len(elements) > 1 and node.op.key not in _DIRECT:
                cleanup.rebuild("gather_sizes", node, partial(_listed, elements, seen))


def _sizes(cleanup: Cleanup, node: Node) -> tuple[Dim, ...] | None:
    """The elements of its one result, if all are known and some are symbolic."""
    value = node.outputs[0] if len(node.outputs) == 1 else None
    if value is None or value.dtype not in _INDICES or value.data is not None:
        return None
    if not node.op.known or node.op.key in ("Constant", "Identity", "Range"):  # a Range is on the device, sizes on CPU
        return None
    elements = cleanup.target.inference.elements(value)
    return None if elements is None or None in elements or value.data is not None else elements


def _from_input(elements: tuple[Dim, ...], sources: _Sources, build: Builder, node: Node) -> Value | None:
    """The same dims, read from an input. The tensor that was measured may then be fused away, or not be needed."""
    offset = next(index for index, dim in enumerate(elements) if not isinstance(dim, int))
    source, axis = sources.get(elements[offset], (None, 0))
    start, end = axis - offset, axis - offset + len(elements)
    if source is None or start < 0 or (source.shape or ())[start:end] != elements:
        return None
    return build.op("Shape", source, start=start or None, end=None if end == source.rank else end)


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
