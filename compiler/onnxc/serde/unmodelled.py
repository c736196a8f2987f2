"""Inspects the proto fields that the IR copies without modelling them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, TensorProto

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.serde.fields import text


def training_names(proto: ModelProto) -> set[str]:
    """The names in the main graph that training info may read or update."""

    def reads(graph: GraphProto) -> Iterator[str]:
        yield from (info.name for info in graph.output)
        for node in graph.node:
            yield from node.input
            for attribute in node.attribute:
                for inner in (attribute.g, *attribute.graphs):
                    yield from reads(inner)

    names: list[str] = []
    for training in proto.training_info:
        names += [binding.key for binding in (*training.initialization_binding, *training.update_binding)]
        names += [*reads(training.algorithm), *reads(training.initialization)]
    return set(map(text, names))


def refuse_unmodelled_external_data(proto: ModelProto) -> None:
    """These fields are copied as they are, so their data would be left behind."""
    copied = [*proto.training_info, *(default for entry in proto.functions for default in entry.attribute_proto)]
    if any(map(_has_external_data, copied)):
        message = "the model keeps training info or a function's default attribute in an external file"
        raise OnnxcError(Diagnostic("bad-external-data", message, remedy="save those tensors inside the model"))


def _has_external_data(message: Any) -> bool:
    if isinstance(message, TensorProto):
        return message.data_location == TensorProto.EXTERNAL
    parts = (content for descriptor, content in message.ListFields() if descriptor.message_type)
    return any(_has_external_data(item) for part in parts for item in ([part] if isinstance(part, Message) else part))
