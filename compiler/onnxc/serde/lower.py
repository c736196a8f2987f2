"""IR to ModelProto."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from onnxc.ir import Attribute, AttrKind, AttrRef, Function, Graph, Model, Node, SparseTensor, Tensor, Value
from onnxc.ir.ops import canonical_domain
from onnxc.serde.fields import copy_fields, raw, set_text, set_texts, text
from onnxc.serde.lift import ATTRIBUTE_FIELDS
from onnxc.serde.origins import REBUILT, TENSOR_CONTENT, GraphOrigin
from onnxc.serde.tensor_protos import ProtoTensor, StoreBytes, lower_sparse, lower_tensor, store_inline
from onnxc.serde.type_protos import lower_type

_HOLDS_MESSAGES = frozenset({
    AttrKind.TENSOR, AttrKind.TENSORS, AttrKind.GRAPH, AttrKind.GRAPHS, AttrKind.SPARSE_TENSOR, AttrKind.SPARSE_TENSORS,
})  # fmt: skip
_TINY = 16
"""No lowerer stores a tensor of this many elements elsewhere, or leaves it out."""


def lower(model: Model, store: StoreBytes = store_inline) -> ModelProto:
    """The model as it stands. The pass manager verifies it first, op versions included."""
    return Lowerer(store).model(model)


class Lowerer:
    def __init__(self, store: StoreBytes = store_inline) -> None:
        self.store = store
        self._is_untouched = True

    def model(self, model: Model) -> ModelProto:
        proto, source = ModelProto(), model.origin.proto if model.origin else ModelProto()
        self._is_untouched = model.is_untouched
        copy_fields(source, proto, REBUILT["ModelProto"])
        if proto.ir_version != model.ir_version:
            proto.ir_version = model.ir_version
        self._imports(model.opsets, source.opset_import, proto.opset_import)
        self.graph(model.graph, proto.graph)
        for function in model.functions.values():
            self.function(function, proto.functions.add())
        return proto

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        return lower_tensor(tensor, proto, self.store)

    def graph(self, graph: Graph, proto: GraphProto) -> None:
        origin: GraphOrigin = graph.origin or GraphOrigin()
        proto.SetInParent()
        if origin.proto is not None:
            copy_fields(origin.proto, proto, REBUILT["GraphProto"])
        set_text(proto, "name", graph.name)
        for value in graph.inputs:
            _describe(value, origin.inputs.get(value), proto.input.add())
        for value in graph.initializers:
            if isinstance(value.tensor, SparseTensor):
                lower_sparse(value.tensor, proto.sparse_initializer.add(), value.name)
            elif value.tensor is not None:
                stored = proto.initializer.add()
                if not isinstance(value.tensor, ProtoTensor) and value in origin.tensors:
                    copy_fields(origin.tensors[value], stored, TENSOR_CONTENT)
                set_text(self.tensor(value.tensor, stored), "name", value.name)
        add_node = proto.node.add
        for node in graph:
            self.node(node, add_node())
        described = dict(origin.outputs)
        for index, value in enumerate(graph.outputs):
            same_place = index < len(origin.outputs) and origin.outputs[index][0] is value
            source = origin.outputs[index][1] if same_place else described.get(value)
            _describe(value, source, proto.output.add())
        self._value_info(graph, origin, {*graph.inputs, *graph.outputs}, proto.value_info)

    def function(self, function: Function, proto: FunctionProto) -> None:
        body, source = function.body, function.origin or FunctionProto()
        copy_fields(source, proto, REBUILT["FunctionProto"])
        self._domain(proto, function.domain)
        set_text(proto, "name", function.name)
        set_text(proto, "overload", function.overload)
        self._imports(function.opsets, source.opset_import, proto.opset_import)
        set_texts(proto, "input", [value.name for value in body.inputs])
        set_texts(proto, "output", [value.name for value in body.outputs])
        for value in body.initializers:  # a function has none, so they become Constant nodes
            constant = proto.node.add(op_type="Constant")
            set_texts(constant, "output", [value.name])
            self._attribute("value", Attribute(AttrKind.TENSOR, value.tensor), constant.attribute.add())
        for node in body:
            self.node(node, proto.node.add())
        self._value_info(body, body.origin or GraphOrigin(), set(), proto.value_info)

    def node(self, node: Node, proto: NodeProto) -> NodeProto:
        source = node.origin
        is_copied = source is not None and self._keeps_attributes(node, source)
        if is_copied:
            proto.CopyFrom(source)
        elif source is not None:
            copy_fields(source, proto, REBUILT["NodeProto"])
        op = node.op
        if (proto.op_type, proto.name, proto.overload, proto.domain) != (op.name, node.name, node.overload, op.domain):
            set_text(proto, "op_type", op.name)
            set_text(proto, "name", node.name)
            set_text(proto, "overload", node.overload)
            self._domain(proto, op.domain)
        set_texts(proto, "input", [value.name if value else "" for value in node.inputs])
        set_texts(proto, "output", [value.name if value else "" for value in node.outputs])
        for name, attribute in () if is_copied else node.attrs.items():
            self._attribute(name, attribute, proto.attribute.add())
        return proto

    def _keeps_attributes(self, node: Node, source: NodeProto) -> bool:
        """Whether each is as it was lifted, and holds nothing that has to be lowered."""
        sources = source.attribute
        if len(sources) != len(node.attrs):
            return False
        for index, (name, (kind, value, origin)) in enumerate(node.attrs.items()):
            if kind in _HOLDS_MESSAGES and not _is_tiny(value, origin):
                return False
            if origin is None or name != origin.name:
                return False
            if origin is not sources[index] and origin.SerializeToString() != sources[index].SerializeToString():
                return False  # equal attributes are lifted once, so the origin may be another node's
        return True

    def _attribute(self, name: str, attribute: Attribute, proto: AttributeProto) -> None:
        kind, value, source = attribute
        is_reference = isinstance(value, AttrRef)
        if source is None:
            proto.type = int(kind)  # type: ignore[assignment]
            if is_reference:
                set_text(proto, "ref_attr_name", value.name)
            else:
                self._content(kind, value, proto)
        elif not is_reference and kind in _HOLDS_MESSAGES:
            copy_fields(source, proto, {ATTRIBUTE_FIELDS[kind], *REBUILT["AttributeProto"]})
            self._content(kind, value, proto)
        else:
            proto.CopyFrom(source)
        set_text(proto, "name", name)

    def _content(self, kind: AttrKind, value: Any, proto: AttributeProto) -> None:
        field = ATTRIBUTE_FIELDS[kind]
        match kind:
            case AttrKind.INT | AttrKind.FLOAT | AttrKind.STRING:
                setattr(proto, field, raw(value) if kind is AttrKind.STRING else value)
            case AttrKind.INTS | AttrKind.FLOATS | AttrKind.STRINGS:
                getattr(proto, field).extend(map(raw, value) if kind is AttrKind.STRINGS else value)
            case _ if kind.element:
                for item in value:
                    self._message(kind.element, item, getattr(proto, field).add())
            case _:
                self._message(kind, value, getattr(proto, field))

    def _message(self, kind: AttrKind, value: Any, proto: Any) -> None:
        if kind is AttrKind.TENSOR:
            self.tensor(value, proto)
        elif kind is AttrKind.GRAPH:
            self.graph(value, proto)
        elif kind is AttrKind.SPARSE_TENSOR:
            lower_sparse(value, proto)
        else:
            lower_type(value, proto)

    def _domain(self, proto: Any, domain: str) -> None:
        """onnx's checker rejects "ai.onnx" on a node, so only an untouched model keeps that spelling."""
        if proto.domain != domain and not (self._is_untouched and canonical_domain(text(proto.domain)) == domain):
            set_text(proto, "domain", domain)

    def _imports(self, opsets: Mapping[str, int], sources: Any, protos: Any) -> None:
        missing = dict(opsets)
        for source in sources:
            domain = canonical_domain(text(source.domain))
            if domain in (opsets if self._is_untouched else missing):
                protos.append(source)
                self._domain(protos[-1], domain)
                if source.version != opsets[domain]:
                    protos[-1].version = opsets[domain]
                missing.pop(domain, None)
        for domain, version in missing.items():
            set_text(protos.add(domain="", version=version), "domain", domain)

    def _value_info(self, graph: Graph, origin: GraphOrigin, described: set[Value], protos: Any) -> None:
        """Once a pass has run, entries for other graphs' values go, and repeated ones follow the first."""
        for value, source in origin.infos:
            if self._is_untouched and (value is None or value.graph is not graph):
                protos.append(source)
            elif value is not None and value.graph is graph and (value.declared or _is_as_lifted(value)):
                _describe(value, source, protos.add(), restate=value in described and not self._is_untouched)
                described.add(value)
        for value in graph.values():
            if value.declared is not None and value not in described:
                _describe(value, None, protos.add())


def _is_tiny(value: Any, source: AttributeProto | None) -> bool:
    """Whether it is a small tensor that its attribute's proto still holds."""
    is_small = type(value) is ProtoTensor and value.payload is None and value.size <= _TINY
    return is_small and source is not None and value.proto is source.t


def _is_as_lifted(value: Value) -> bool:
    origin = value.graph.origin if value.graph else None
    return value.declared is (origin.declared.get(value) if origin else None)


def _describe(value: Value, source: ValueInfoProto | None, proto: ValueInfoProto, restate: bool = False) -> None:
    if source is not None:
        proto.CopyFrom(source)
    set_text(proto, "name", value.name)
    if source is None or restate or not _is_as_lifted(value):
        lower_type(value.declared or value.type, proto.type)
