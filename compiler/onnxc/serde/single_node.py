"""Lowers one node without its graph, to ask onnx about it."""

from __future__ import annotations

import onnx

from onnxc.ir import Node, Value
from onnxc.serde.lower import Lowerer


def lower_alone(node: Node) -> onnx.NodeProto:
    """Its values are named by position, since their own names may be missing or repeated."""
    inputs = [value and Value(f"x{i}") for i, value in enumerate(node.inputs)]
    outputs = [value and Value(f"y{i}") for i, value in enumerate(node.outputs)]
    return Lowerer().node(Node(node.op, inputs, node.attrs, outputs), onnx.NodeProto())
