"""Types to and from TypeProto."""

from __future__ import annotations

from typing import Any

from onnx import TypeProto

from onnxc.ir import Dim, DType, MapType, OpaqueType, OptionalType, SequenceType, SparseType, TensorType, Type
from onnxc.ir.dims import symbol
from onnxc.serde.fields import set_text, text


def lift_type(proto: TypeProto) -> Type | None:
    match proto.WhichOneof("value"):
        case "tensor_type":
            return _lift_tensor(proto.tensor_type)
        case "sparse_tensor_type":
            return SparseType(_lift_tensor(proto.sparse_tensor_type))
        case "sequence_type":
            return SequenceType(lift_type(proto.sequence_type.elem_type))
        case "optional_type":
            return OptionalType(lift_type(proto.optional_type.elem_type))
        case "map_type":
            return MapType(DType.from_code(proto.map_type.key_type), lift_type(proto.map_type.value_type))
        case "opaque_type":
            return OpaqueType(text(proto.opaque_type.domain), text(proto.opaque_type.name))
    return None


def lower_type(type_: Type | None, proto: TypeProto) -> TypeProto:
    """Write the type over `proto`, whose denotations stay wherever they still apply."""
    match type_:
        case TensorType():
            _lower_tensor(type_, proto.tensor_type)
        case SparseType(dense):
            _lower_tensor(dense, proto.sparse_tensor_type)
        case SequenceType(element):
            proto.sequence_type.SetInParent()
            lower_type(element, proto.sequence_type.elem_type)
        case OptionalType(element):
            proto.optional_type.SetInParent()
            lower_type(element, proto.optional_type.elem_type)
        case MapType(key, value):
            proto.map_type.key_type = key or 0
            lower_type(value, proto.map_type.value_type)
        case OpaqueType(domain, name):
            proto.opaque_type.SetInParent()
            set_text(proto.opaque_type, "domain", domain)
            set_text(proto.opaque_type, "name", name)
        case None if proto.WhichOneof("value"):
            proto.ClearField("value")
    return proto


def _lift_tensor(proto: Any) -> TensorType:
    shape = tuple(map(_lift_dim, proto.shape.dim)) if proto.HasField("shape") else None
    return TensorType(DType.from_code(proto.elem_type), shape)


def _lift_dim(proto: Any) -> Dim:
    if proto.HasField("dim_value"):
        return int(proto.dim_value) if proto.dim_value >= 0 else None  # exporters write -1 for "unknown"
    name = text(proto.dim_param)
    return symbol(name) if name not in ("", "?", "*", "-1", "None") else None


def _lower_tensor(type_: TensorType, proto: Any) -> None:
    proto.SetInParent()
    if type_.dtype:
        proto.elem_type = type_.dtype
    if type_.shape is None:
        proto.ClearField("shape")
        return
    proto.shape.SetInParent()
    dims = proto.shape.dim
    if len(dims) != len(type_.shape):
        del dims[:]
    for axis, dim in enumerate(type_.shape):
        entry = dims[axis] if axis < len(dims) else dims.add()
        if isinstance(dim, int):
            entry.dim_value = dim
        elif dim is not None:
            set_text(entry, "dim_param", str(dim))
        elif _lift_dim(entry) is not None or entry.dim_value < 0:
            entry.ClearField("value")
