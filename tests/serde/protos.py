"""Random models that use every field of every message, found through the protobuf descriptors."""

import random

import numpy as np
import onnx
from onnx import AttributeProto, ModelProto, TensorProto, helper, numpy_helper

from onnxc.ir import DType
from onnxc.serde import wire

_IS_RECENT = onnx.defs.onnx_opset_version() >= 28  # an older onnx cannot write all of the small types
_DTYPES = [dtype for dtype in DType if _IS_RECENT or dtype < DType.bf16]
_UNKNOWN_FIELDS = (
    wire.tag(900, wire.VARINT) + wire.varint(2**40),
    wire.delimited(901, b"\xff future"),
    wire.tag(902, wire.FIXED32) + b"1234",
    wire.tag(903, wire.FIXED64) + b"12345678",
    wire.tag(904, wire.START_GROUP) + wire.delimited(1, b"in") + wire.tag(904, wire.END_GROUP),
)
# What the generator sets itself, since random content there would not be a model. All else is filled blindly.
_STRUCTURAL = {
    "ModelProto": {"ir_version", "opset_import", "graph", "functions"},
    "OperatorSetIdProto": {"domain", "version"},
    "GraphProto": {"node", "initializer", "sparse_initializer", "input", "output", "value_info"},
    "FunctionProto": {"name", "domain", "input", "output", "node", "opset_import", "value_info", "attribute_proto"},
    "NodeProto": {"input", "output", "op_type", "domain", "attribute"},
    "AttributeProto": {f.name for f in AttributeProto.DESCRIPTOR.fields} - {"doc_string"},
    "TensorProto": {f.name for f in TensorProto.DESCRIPTOR.fields} - {"doc_string", "metadata_props", "segment"},
    "SparseTensorProto": {"values", "indices", "dims"},
    "ValueInfoProto": {"name"},
}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def model(self):
        imports = [("ai.onnx" if self.chance() else "", 18), ("custom", 3), ("local", 1)]
        model = ModelProto(ir_version=10, opset_import=[self.fill(helper.make_opsetid(*i)) for i in imports])
        model.graph.CopyFrom(self.graph([], depth=0))
        model.functions.extend(self.function(f"F{i}") for i in range(self.random.randrange(3)))
        return self.fill(model)

    def chance(self):
        return self.random.random() < 0.5

    def name(self):
        self.count += 1
        return self.random.choice(["v", "größe/", "值:"]) + str(self.count)

    def fill(self, message, depth=0):
        """Give random content to the fields that do not decide the structure, and add unknown ones."""
        for field in message.DESCRIPTOR.fields:
            if field.name not in _STRUCTURAL.get(message.DESCRIPTOR.name, ()) and self.chance() and depth < 7:
                for _ in range(self.random.randint(1, 2) if _is_repeated(field) else 1):
                    self._set(message, field, depth)
        if self.chance():
            message.MergeFromString(self.random.choice(_UNKNOWN_FIELDS))
        return message

    def _set(self, message, field, depth):
        holder = getattr(message, field.name)
        if field.message_type:
            inner = holder.add() if _is_repeated(field) else holder
            inner.SetInParent()
            self.fill(inner, depth + 1)
        elif field.type == field.TYPE_STRING:
            text = self.random.choice([b"", b"\xfe\xff", self.name().encode()])
            message.MergeFromString(wire.delimited(field.number, text))
        elif _is_repeated(field):
            holder.append(self.random.randint(-1, 30))
        else:
            setattr(message, field.name, self.random.randint(-1, 30))

    def info(self, name):
        return self.fill(onnx.ValueInfoProto(name=name))

    def tensor(self, name):
        dtype, shape = self.random.choice(_DTYPES), self.random.choice([(), (0, 2), (3,), (50, 44)])
        if dtype is DType.string:
            return self.fill(helper.make_tensor(name, dtype, [2], [b"a", b"\xff"]))
        array = np.random.default_rng(self.count).integers(0, 2, shape).astype(dtype.numpy)
        if dtype.bits >= 16 and self.chance():
            return self.fill(helper.make_tensor(name, dtype, shape, array.reshape(-1)))
        return self.fill(numpy_helper.from_array(array, name))

    def sparse(self, name):
        values, indices = helper.make_tensor(name, 1, [1], [2.5]), helper.make_tensor("", 7, [1], [3])
        return self.fill(helper.make_sparse_tensor(self.fill(values), indices, [2, 2]))

    def attribute(self, name, visible, depth, in_function):
        makers = [
            lambda: 7,
            lambda: 0.1,
            lambda: b"\xff\x00",
            lambda: self.tensor("t"),
            lambda: self.sparse("s"),
            lambda: self.fill(onnx.TypeProto()),
            *[lambda: self.graph(visible, depth + 1)] * (depth < 2),
        ]
        if in_function and self.chance():
            return self.fill(AttributeProto(name=name, type=AttributeProto.INTS, ref_attr_name="given"))
        make = self.random.choice(makers)
        return self.fill(helper.make_attribute(name, [make(), make()] if self.chance() else make()))

    def nodes(self, visible, depth, in_function=False):
        for _ in range(self.random.randint(1, 3)):
            inputs = self.random.choices([*visible, ""], k=self.random.randrange(4))
            node = onnx.NodeProto(input=inputs, output=[self.name(), *[""] * self.chance()])
            node.op_type, node.domain = self.random.choice([("Add", ""), ("Relu", "ai.onnx"), ("Identity", "custom")])
            for index in range(self.random.randrange(3)):
                node.attribute.append(self.attribute(f"a{index}", visible, depth, in_function))
            visible.append(node.output[0])
            yield self.fill(node)

    def graph(self, outer, depth):
        graph = onnx.GraphProto(input=[self.info(self.name())], initializer=[self.tensor(self.name())])
        graph.sparse_initializer.append(self.sparse(self.name()))
        if self.chance():
            graph.input.append(self.info(graph.initializer[0].name))
        visible = [*outer, graph.input[0].name, graph.initializer[0].name, graph.sparse_initializer[0].values.name]
        graph.node.extend(self.nodes(visible, depth))
        graph.output.extend(self.info(name) for name in self.random.choices(visible[len(outer) :], k=2))
        graph.value_info.extend(self.info(name) for name in self.random.choices([*visible, "nothing"], k=3))
        return self.fill(graph)

    def function(self, name):
        visible = ["x"]
        function = onnx.FunctionProto(name=name, domain="local", input=visible)
        function.node.extend(self.nodes(visible, 1, in_function=True))
        function.output.append(visible[-1])
        function.opset_import.append(helper.make_opsetid("", 17))
        function.value_info.append(self.info(self.random.choice(visible)))
        function.attribute_proto.append(self.attribute("given", [], 2, False))
        return self.fill(function)


def _is_repeated(field):
    return field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED  # protobuf < 6
