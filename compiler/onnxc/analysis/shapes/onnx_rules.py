"""onnx's own inference, for an op that has no shape rule here."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.ir import Array, ArrayTensor, Node, Type
from onnxc.serde.single_node import lower_alone
from onnxc.serde.tensor_protos import lower_tensor
from onnxc.serde.type_protos import lift_type, lower_type


def infer_with_onnx(node: Node, data: Sequence[Array | None]) -> list[Type | None] | None:
    """The result types by onnx's per-op inference, or None where it objects. `data` is for each input."""
    types, tensors = {}, {}
    imports = [onnx.helper.make_opsetid(node.op.domain, node.op.version)]
    try:
        proto = lower_alone(node)
        for name, value, array in zip(proto.input, node.inputs, data):
            if value is not None:
                types[name] = lower_type(value.type, onnx.TypeProto())
                if array is not None:
                    tensors[name] = lower_tensor(ArrayTensor(array), onnx.TensorProto())
        found = onnx.shape_inference.infer_node_outputs(node.op.schema, proto, types, tensors, None, imports)
    except Exception:  # onnx raises several unrelated classes
        return None
    # onnx knows a symbolic dim only by its text.
    given = {str(dim): dim for value in node.operands for dim in dims_of(value.type)}
    lifted = [lift_type(found[name]) if name in found else None for name in proto.output]
    return [map_dims(type_, lambda dim: dim if isinstance(dim, int) else given.get(str(dim))) for type_ in lifted]
