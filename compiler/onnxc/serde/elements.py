"""A tensor's elements to and from the fields of its proto.

Before 1.19, onnx's own numpy_helper gives the bits of bfloat16 and the small types in place of their numbers.
"""

from __future__ import annotations

import math

import numpy as np
from onnx import TensorProto

from onnxc.ir import Array, DType
from onnxc.serde.fields import text

LIST_FIELDS = {
    "float_data": np.float32, "int32_data": np.int32, "string_data": object, "int64_data": np.int64,
    "double_data": np.float64, "uint64_data": np.uint64,
}  # fmt: skip
_FIELD_OF = {
    DType.f32: "float_data", DType.c64: "float_data", DType.f64: "double_data", DType.c128: "double_data",
    DType.i64: "int64_data", DType.u32: "uint64_data", DType.u64: "uint64_data", DType.string: "string_data",
}  # fmt: skip


def list_field(dtype: DType) -> str:
    """Where the elements are if they are not in raw_data."""
    return _FIELD_OF.get(dtype, "int32_data")


def is_packed_in_lists(dtype: DType) -> bool:
    return dtype.bits in (2, 4)


def from_proto(proto: TensorProto) -> Array:
    """Raises ValueError if the data does not fit the type."""
    dtype, shape = DType.from_code(proto.data_type), tuple(proto.dims[:])
    if dtype is None or proto.HasField("segment") or proto.data_location == TensorProto.EXTERNAL:
        raise ValueError("its type is unknown, or its data is elsewhere")
    if dtype is DType.string:
        return np.array([text(item) for item in proto.string_data], object).reshape(shape)
    if data := proto.raw_data:
        return from_bytes(data, dtype, shape)
    field = list_field(dtype)
    entries: Array = np.array(getattr(proto, field), LIST_FIELDS[field])
    if is_packed_in_lists(dtype):
        return from_bytes(entries.astype(np.uint8).tobytes(), dtype, shape)
    if dtype is DType.bool:
        return entries.astype(bool).reshape(shape)
    if entries.dtype.kind != "f":  # each entry holds the bits of one element
        entries = entries.astype(f"u{dtype.numpy.itemsize}", copy=False)
    return entries.view(dtype.numpy).reshape(shape)


def from_bytes(data: bytes, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype.bits >= 8:
        return np.frombuffer(data, dtype.numpy).reshape(shape)
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")[: math.prod(shape) * dtype.bits]
    return np.packbits(bits.reshape(-1, dtype.bits), axis=1, bitorder="little").view(dtype.numpy).reshape(shape)


def to_bytes(array: Array, dtype: DType) -> bytes:
    """Elements of under a byte are packed from the low bits up."""
    if dtype.bits >= 8:
        return array.tobytes()
    bits = np.unpackbits(array.reshape(-1, 1).view(np.uint8), axis=1, count=dtype.bits, bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()
