"""Walks over a ModelProto."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSequence
from typing import Any

import onnx


def node_lists(model: onnx.ModelProto) -> Iterator[MutableSequence[onnx.NodeProto]]:
    """Those of the graph, the functions and all subgraphs, the innermost first."""
    for nodes in (model.graph.node, *(function.node for function in model.functions)):
        yield from _within(nodes)


def declared_dims(info: onnx.ValueInfoProto) -> list[Any]:
    """Each is a size, a name or None."""
    dims = info.type.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in dims]


def inputs_behind(graph: onnx.GraphProto, names: Iterable[str]) -> set[str]:
    """The inputs from which those values are computed."""
    needed = set(names)
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            needed.update(name for nodes in _within([node]) for inner in nodes for name in inner.input)
    return {info.name for info in graph.input} & needed


def _within(nodes: Any) -> Iterator[Any]:
    for attribute in (attribute for node in nodes for attribute in node.attribute if attribute.HasField("g")):
        yield from _within(attribute.g.node)
    yield nodes
