"""A model of how onnxruntime's CUDA provider masks attention, to run on the CPU.

Its Attention gives zeros for a query whose keys are all masked at or below -1e30. The CPU's does so for -inf.
"""

from __future__ import annotations

import math

import onnx
import onnx.inliner
from onnx import TensorProto, helper

from tools.fuzz.graphs import node_lists

_THRESHOLD = -1e30


def with_cuda_masking(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """None if the two providers cannot differ on this model."""
    has_kernel = any(not entry.domain and entry.version in (23, 24) for entry in model.opset_import)
    if not has_kernel or not any(_is_masked_attention(node) for nodes in node_lists(model) for node in nodes):
        return None
    if any(node.op_type == "Attention" or node.domain for function in model.functions for node in function.node):
        model = onnx.inliner.inline_local_functions(model)  # only then, since it drops the defaults of attributes
    model = onnx.shape_inference.infer_shapes(model)
    subgraphs = [attribute.g for nodes in node_lists(model) for node in nodes for attribute in node.attribute]
    singles = {name for graph in (model.graph, *subgraphs) for name in _float32_names(graph)}
    for nodes in list(node_lists(model)):
        for index, node in reversed(list(enumerate(nodes))):
            if _is_masked_attention(node) and (mask := node.input[3]) in singles:
                limit, fill, hidden, node.input[3] = (f"{node.output[0]}.cuda{part}" for part in range(4))
                nodes.insert(index, helper.make_node("Where", [hidden, fill, mask], [node.input[3]]))
                nodes.insert(index, helper.make_node("LessOrEqual", [mask, limit], [hidden]))
                nodes.insert(index, helper.make_node("Constant", [], [fill], value_float=-math.inf))
                nodes.insert(index, helper.make_node("Constant", [], [limit], value_float=_THRESHOLD))
    return model


def _is_masked_attention(node: onnx.NodeProto) -> bool:
    return node.op_type == "Attention" and not node.domain and len(node.input) > 3 and bool(node.input[3])


def _float32_names(graph: onnx.GraphProto) -> list[str]:
    infos = (*graph.input, *graph.value_info, *graph.output)
    described = [info.name for info in infos if info.type.tensor_type.elem_type == TensorProto.FLOAT]
    return described + [tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT]
