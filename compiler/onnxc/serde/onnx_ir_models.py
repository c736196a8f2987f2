"""Takes and returns onnx_ir.Model, which torch.onnx.export gives, without copying its weights."""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Callable
from typing import Any

import onnx_ir
from onnx import TensorProto

from onnxc.ir import Array, DType, Model, Tensor
from onnxc.schema import Registry
from onnxc.serde.lift import lift
from onnxc.serde.lower import Lowerer
from onnxc.serde.storage import LAZY_BYTES
from onnxc.serde.tensor_protos import TensorLifter


class BorrowedTensor(Tensor):
    __slots__ = ("foreign",)

    def __init__(self, foreign: Any) -> None:
        super().__init__(DType.from_code(foreign.dtype), tuple(foreign.shape.numpy()))
        self.foreign = foreign

    def numpy(self) -> Array:
        array: Array = self.foreign.numpy()
        return array


class Bridge:
    """Converts through a proto in which random tokens replace the weights, so that none is copied."""

    def __init__(self) -> None:
        self._tokens = (secrets.token_bytes(16) + b"%d" % number for number in itertools.count())
        self.borrowed: dict[bytes, BorrowedTensor] = {}

    def lift(self, model: onnx_ir.Model, registry: Registry) -> Model:
        skeleton = model.clone()
        _map_tensors(skeleton, self._borrow)
        return lift(onnx_ir.to_proto(skeleton), registry, _BorrowingLifter(self))

    def lower(self, model: Model) -> onnx_ir.Model:
        result = onnx_ir.serde.deserialize_model(_BorrowingLowerer(self).model(model))
        _map_tensors(result, self._give_back)
        return result

    def lend(self, tensor: BorrowedTensor) -> bytes:
        """A new token for the tensor."""
        self.borrowed[token := next(self._tokens)] = tensor
        return token

    def _borrow(self, tensor: Any) -> Any:
        if tensor.dtype == onnx_ir.DataType.STRING or (
            not isinstance(tensor, onnx_ir.ExternalTensor) and tensor.nbytes < LAZY_BYTES
        ):
            return onnx_ir.TensorProtoTensor(onnx_ir.serde.serialize_tensor(tensor))  # serializing would rename it
        # When it serializes some types, onnx_ir checks the length of their data, so the token is typed as bytes.
        token = self.lend(BorrowedTensor(tensor))
        stub = TensorProto(name=tensor.name, data_type=TensorProto.UINT8, dims=[len(token)], raw_data=token)
        return onnx_ir.TensorProtoTensor(stub)

    def _give_back(self, tensor: Any) -> Any:
        found = self.borrowed.get(tensor.raw.raw_data) if isinstance(tensor, onnx_ir.TensorProtoTensor) else None
        if found is None:
            return tensor
        foreign = found.foreign
        if (foreign.name or None) == (tensor.name or None):
            return foreign
        # onnx_ir renames a tensor after its value, which must not happen to the caller's.
        return onnx_ir.LazyTensor(lambda: foreign, foreign.dtype, foreign.shape, name=tensor.name)


class _BorrowingLifter(TensorLifter):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.bridge = bridge

    def dense(self, proto: TensorProto) -> Tensor:
        return self.bridge.borrowed.get(proto.raw_data) or super().dense(proto)


class _BorrowingLowerer(Lowerer):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.bridge = bridge

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        if isinstance(tensor, BorrowedTensor):
            proto.name = tensor.foreign.name or ""
            proto.data_type, proto.raw_data = tensor.dtype or 0, self.bridge.lend(tensor)
            proto.dims.extend(tensor.shape)
            return proto
        return super().tensor(tensor, proto)


def _map_tensors(model: onnx_ir.Model, change: Callable[[Any], Any]) -> None:
    for root in (model.graph, *(function.graph for function in model.functions.values())):
        for graph in (root, *root.subgraphs()):
            for value in graph.initializers.values():
                if value.const_value is not None:
                    value.const_value = change(value.const_value)
            for node in graph:
                for name, attribute in list(node.attributes.items()):
                    if attribute.type == onnx_ir.AttributeType.TENSOR and not attribute.is_ref():
                        tensor = change(attribute.value)
                        node.attributes[name] = onnx_ir.AttrTensor(name, tensor, doc_string=attribute.doc_string)
