"""Walks over a ModelProto."""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence
from typing import Any

import onnx


def node_lists(model: onnx.ModelProto) -> Iterator[MutableSequence[onnx.NodeProto]]:
    """Those of the graph, the functions and all subgraphs, the innermost first."""

    def within(nodes: Any) -> Iterator[Any]:
        for attribute in (attribute for node in nodes for attribute in node.attribute if attribute.HasField("g")):
            yield from within(attribute.g.node)
        yield nodes

    for nodes in (model.graph.node, *(function.node for function in model.functions)):
        yield from within(nodes)
