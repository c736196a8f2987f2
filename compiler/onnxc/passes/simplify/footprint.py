"""Estimates of the room that things take in the file. They err low, so that no saving is overstated."""

from __future__ import annotations

from onnxc.analysis.weights import stored_bytes
from onnxc.ir import Model, Node, SparseTensor, Tensor, Value

_FIELD = 2
"""A protobuf field's tag and length."""


def model_bytes(model: Model) -> int:
    return sum(
        sum(map(node_bytes, graph)) + sum(map(initializer_bytes, graph.initializers)) for graph in model.graphs()
    )


def node_bytes(node: Node) -> int:
    """Without its subgraphs."""
    total = len(node.op.name) + len(node.name) + 2 * _FIELD
    for value in (*node.inputs, *node.outputs):
        if value is not None:
            total += len(value.name) + _FIELD
    for name, attribute in node.attrs.items():
        total += len(name) + 4 * _FIELD
        if isinstance(attribute.value, Tensor | SparseTensor):
            total += stored_bytes(attribute.value)
    return total


def initializer_bytes(value: Value) -> int:
    return 0 if value.tensor is None else header_bytes(value) + stored_bytes(value.tensor)


def header_bytes(value: Value) -> int:
    """What an initializer takes besides its elements."""
    return len(value.name) + (4 + (value.rank or 0)) * _FIELD
