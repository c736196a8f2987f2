"""Tensors to and from TensorProto, without touching their elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from onnx import SparseTensorProto, TensorProto

from onnxc.ir import Array, ArrayTensor, Diagnostic, DType, OnnxcError, SparseTensor, Tensor
from onnxc.serde import elements
from onnxc.serde.external import ExternalData
from onnxc.serde.fields import copy_fields, raw, set_text, text
from onnxc.serde.origins import REBUILT, TENSOR_CONTENT
from onnxc.serde.storage import LAZY_BYTES, FileRange, Placeholders

StoreBytes: TypeAlias = Callable[[TensorProto, FileRange | bytes, bool], None]
"""Puts a payload into a proto, or refers to it. The flag says that it was external data."""


class ProtoTensor(Tensor):
    """A lifted tensor, whose elements are in its proto or, given `payload`, in a file."""

    __slots__ = ("_small", "payload", "proto")

    def __init__(self, proto: TensorProto, payload: FileRange | None = None) -> None:
        super().__init__(DType.from_code(proto.data_type), tuple(proto.dims[:]))
        self.proto = proto
        self.payload = payload
        self._small: Array | None = None

    @property
    def is_external(self) -> bool:
        return self.proto.data_location == TensorProto.EXTERNAL

    def numpy(self) -> Array:
        if self._small is not None:
            return self._small
        try:
            array = self._decode()
        except (ValueError, TypeError, KeyError) as error:
            raise bad_tensor(self, f"cannot be decoded ({error})") from None
        if array.nbytes < LAZY_BYTES:
            self._small = array
        return array

    def _decode(self) -> Array:
        if self.payload is None or self.dtype is None or self.dtype is DType.string:
            return elements.from_proto(self.proto)
        return elements.from_bytes(self.payload.read(), self.dtype, self.shape)


class TensorLifter:
    """Finds where each tensor's bytes are."""

    def __init__(
        self, folder: Path | None = None, placeholders: Placeholders | None = None, data_dirs: Sequence[Path] = ()
    ) -> None:
        self.external = ExternalData(folder, data_dirs)
        self.placeholders = placeholders

    def dense(self, proto: TensorProto) -> Tensor:
        tensor = ProtoTensor(proto)
        if min(tensor.shape, default=0) < 0:
            raise bad_tensor(tensor, "has a negative dim")
        if tensor.is_external:
            tensor.payload = self.external.locate(proto, tensor.nbytes)
        elif self.placeholders and isinstance(held := self.placeholders.lookup(proto.raw_data), FileRange):
            tensor.payload = held
        if tensor.payload is not None and tensor.dtype and len(tensor.payload) != tensor.nbytes:
            raise bad_tensor(tensor, f"needs {tensor.nbytes} bytes but has {len(tensor.payload)}")
        return tensor

    def sparse(self, proto: SparseTensorProto) -> SparseTensor:
        return SparseTensor(self.dense(proto.values), self.dense(proto.indices), tuple(proto.dims), proto)


def bad_tensor(tensor: ProtoTensor, fault: str) -> OnnxcError:
    message = f"tensor '{text(tensor.proto.name)}' of type {tensor.type} {fault}"
    return OnnxcError(Diagnostic("bad-tensor", message, remedy="the file is damaged; export the model again"))


def store_inline(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
    proto.raw_data = payload if isinstance(payload, bytes) else payload.read()


def lower_tensor(tensor: Tensor, proto: TensorProto, store: StoreBytes = store_inline) -> TensorProto:
    if isinstance(tensor, ProtoTensor):
        if tensor.payload is None:
            proto.CopyFrom(tensor.proto)
        else:
            copy_fields(tensor.proto, proto, REBUILT["TensorProto"] if tensor.is_external else {"raw_data"})
            store(proto, tensor.payload, tensor.is_external)
        return proto
    assert tensor.dtype is not None
    proto.data_type = tensor.dtype
    proto.dims.extend(tensor.shape)
    array = tensor.numpy()
    if tensor.dtype is DType.string:
        proto.string_data.extend(item if isinstance(item, bytes) else raw(item) for item in array.flat)
    else:
        store(proto, elements.to_bytes(array, tensor.dtype), False)
    return proto


def lower_apart(tensor: Tensor, proto: TensorProto, store: StoreBytes) -> TensorProto:
    """The same, but a large tensor whose elements are in its proto goes to `store` too."""
    if isinstance(tensor, ProtoTensor) and tensor.payload is None and tensor.nbytes >= LAZY_BYTES:
        copy_fields(tensor.proto, proto, TENSOR_CONTENT)
        tensor = ArrayTensor(tensor.numpy())
    return lower_tensor(tensor, proto, store)


def lower_sparse(tensor: SparseTensor, proto: SparseTensorProto, name: str | None = None) -> None:
    if tensor.origin is not None:
        copy_fields(tensor.origin, proto, {"values", "indices", "dims"})
    proto.dims.extend(tensor.shape)
    lower_tensor(tensor.values, proto.values)
    if tensor.origin is None or tensor.origin.HasField("indices"):
        lower_tensor(tensor.indices, proto.indices)
    if name is not None:
        set_text(proto.values, "name", name)
