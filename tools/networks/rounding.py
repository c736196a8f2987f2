"""Rounds each float16 value for real, which onnxruntime on CPU does not. It shares no code with onnxc's emulation."""

from __future__ import annotations

import onnx
from onnx import TensorProto, helper, numpy_helper

from tools.networks.network import graphs, inlined


def with_true_rounding(model: onnx.ModelProto) -> tuple[onnx.ModelProto, set[str]]:
    """A float32 model that rounds where this one would, and the names of the values that are float16."""
    model = inlined(model)
    for graph in graphs(model.graph):
        del graph.value_info[:]
    model = onnx.shape_inference.infer_shapes(model)
    half = {
        info.name
        for graph in graphs(model.graph)
        for info in (*graph.value_info, *graph.output)
        if info.type.tensor_type.elem_type == TensorProto.FLOAT16
    }

    def widen(tensor: TensorProto) -> None:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f"), tensor.name))

    for graph in reversed(list(graphs(model.graph))):
        del graph.value_info[:]
        for tensor in graph.initializer:
            widen(tensor)
        for info in (*graph.input, *graph.output):
            if info.type.tensor_type.elem_type == TensorProto.FLOAT16:
                info.type.tensor_type.elem_type = TensorProto.FLOAT
        rebuilt = onnx.GraphProto()
        for node in graph.node:
            for attribute in node.attribute:
                widen(attribute.t)
                if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT16:
                    attribute.i = TensorProto.FLOAT
            rounded = [name for name in node.output if name in half]
            node.output[:] = [f"{name}:wide" if name in half else name for name in node.output]
            rebuilt.node.append(node)
            for name in rounded:  # the Identity stops the runtime from cancelling the two Casts
                rebuilt.node.extend([
                    helper.make_node("Cast", [f"{name}:wide"], [f"{name}:half"], to=TensorProto.FLOAT16),
                    helper.make_node("Identity", [f"{name}:half"], [f"{name}:kept"]),
                    helper.make_node("Cast", [f"{name}:kept"], [name], to=TensorProto.FLOAT),
                ])  # fmt: skip
        del graph.node[:]
        graph.node.extend(rebuilt.node)
    return model, half
