"""Asks onnx about one node at a time: the types of its results, or their values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.ir import Array, ArrayTensor, Node, OpDef, TensorType, Type, Value
from onnxc.schema import Registry, Step
from onnxc.serde.lower import Lowerer
from onnxc.serde.tensor_protos import lower_tensor
from onnxc.serde.type_protos import lift_type, lower_type


def infer_with_onnx(node: Node, data: Sequence[Array | None]) -> list[Type | None] | None:
    """The result types by onnx's per-op inference, or None where it objects. `data` is for each input."""
    types, tensors = {}, {}
    imports = [onnx.helper.make_opsetid(node.op.domain, node.op.version)]
    try:
        proto = _standalone(node)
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


def has_reference(op: OpDef, registry: Registry) -> bool:
    """onnx.reference gives most old versions the newest meaning, so trust it only where the two agree."""
    if op.schema is None:
        return False
    newest = registry.versions(op.domain, op.name)[-1]
    return {Step.MEANING, None}.isdisjoint(registry.steps_between(op.domain, op.name, op.version, newest))


def evaluate_with_onnx(node: Node, data: Sequence[Array | None]) -> list[Array] | None:
    from onnx.reference import ReferenceEvaluator

    proto = _standalone(node)
    feeds = {name: array for name, array in zip(proto.input, data) if name}
    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(proto, opsets={node.op.domain: node.op.version}).run(None, feeds)
    except Exception:  # it fails in every way on what it does not implement
        return None
    if not all(isinstance(result, np.ndarray | np.generic) for result in results):
        return None
    return [_as_typed(np.asarray(result), value) for result, value in zip(results, node.outputs)]


def _as_typed(array: Array, value: Value | None) -> Array:
    if value is not None and isinstance(value.type, TensorType) and value.type.dtype:
        return array.astype(value.type.dtype.numpy, copy=False)
    return array


def _standalone(node: Node) -> onnx.NodeProto:
    inputs = [value and Value(f"x{i}") for i, value in enumerate(node.inputs)]
    outputs = [value and Value(f"y{i}") for i, value in enumerate(node.outputs)]
    return Lowerer().node(Node(node.op, inputs, node.attrs, outputs), onnx.NodeProto())
