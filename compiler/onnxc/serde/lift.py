"""ModelProto to IR. Broken models are accepted, since mending them is the job; the verifier judges them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from onnxc.ir import (
    Attribute,
    AttrKind,
    AttrRef,
    Diagnostic,
    Function,
    Graph,
    Model,
    Node,
    OnnxcError,
    OpDef,
    Value,
    limits,
)
from onnxc.ir.model import FunctionId
from onnxc.ir.ops import canonical_domain, op_key
from onnxc.schema import Registry
from onnxc.schema.signature import form_of
from onnxc.serde.fields import text
from onnxc.serde.origins import GraphOrigin, ModelOrigin
from onnxc.serde.tensor_protos import TensorLifter
from onnxc.serde.type_protos import lift_type
from onnxc.serde.unmodelled import refuse_unmodelled_external_data, training_names
from onnxc.serde.versions import best_version

ATTRIBUTE_FIELDS = {
    AttrKind.FLOAT: "f",
    AttrKind.INT: "i",
    AttrKind.STRING: "s",
    AttrKind.TENSOR: "t",
    AttrKind.GRAPH: "g",
    AttrKind.SPARSE_TENSOR: "sparse_tensor",
    AttrKind.TYPE_PROTO: "tp",
    AttrKind.FLOATS: "floats",
    AttrKind.INTS: "ints",
    AttrKind.STRINGS: "strings",
    AttrKind.TENSORS: "tensors",
    AttrKind.GRAPHS: "graphs",
    AttrKind.SPARSE_TENSORS: "sparse_tensors",
    AttrKind.TYPE_PROTOS: "type_protos",
}
_KINDS = {int(kind): kind for kind in ATTRIBUTE_FIELDS}
_PLAIN_KINDS = frozenset[int]({AttrKind.INT, AttrKind.INTS, AttrKind.FLOAT, AttrKind.STRING})
_UNDECIDED = OpDef("", "?", 0, known=False)
_MOST_SHARED = 16
"""Equal tensor attributes of up to this many elements are lifted once."""


def lift(proto: ModelProto, registry: Registry, tensors: TensorLifter | None = None) -> Model:
    """The IR refers to `proto` for weights and unmodelled fields, and never changes it.

    Repeated fields are sliced first: protobuf's containers have no iterator, so a loop over one ends in an exception.
    """
    tensors = tensors or TensorLifter()
    opsets = _opsets(proto.opset_import, registry)
    local = frozenset(map(_function_id, proto.functions))
    model = Model(Lifter(registry, opsets, tensors, local).graph(proto.graph, None), opsets, proto.ir_version)
    lifters: dict[Hashable, Lifter] = {}
    for entry in proto.functions:
        imports = opsets | _opsets(entry.opset_import, registry)
        if (key := frozenset(imports.items())) not in lifters:
            lifters[key] = Lifter(registry, imports, tensors, local)
        function = lifters[key].function(entry)
        if model.functions.setdefault(function.id, function) is not function:
            message = f"function {op_key(function.domain, function.name)} is defined twice"
            raise OnnxcError(Diagnostic("duplicate-function", message, remedy="remove or rename one"))
    _pin(model.graph, training_names(proto))
    refuse_unmodelled_external_data(proto)
    model.origin = ModelOrigin(
        proto,
        list(dict.fromkeys(file.path for file in tensors.external.files.values())),
        tensors.external.has_checksums,
    )
    return model


@dataclass(slots=True)
class _Scope:
    outer: _Scope | None
    depth: int = 0
    latest: dict[str, Value] = field(default_factory=dict)
    """The last write of each name so far, which is what a graph that overwrites names means."""
    upcoming: dict[str, Value] = field(default_factory=dict)
    """The first write of each name, for unsorted nodes that read ahead."""

    def find(self, name: str) -> Value | None:
        if (value := self.latest.get(name)) is not None:
            return value
        chain = [self]
        while chain[-1].outer is not None:
            chain.append(chain[-1].outer)
        tables = [scope.latest for scope in chain] + [scope.upcoming for scope in chain]
        return next((table[name] for table in tables if name in table), None)

    def read(self, name: str) -> Value:
        """An undefined name gives a value that belongs to no graph."""
        return self.find(name) or self.upcoming.setdefault(name, Value(name))


@dataclass
class Lifter:
    """Lifts graphs that share their opsets. What repeats among their nodes is worked out once."""

    registry: Registry
    opsets: dict[str, int]
    tensors: TensorLifter = field(default_factory=TensorLifter)
    local_functions: frozenset[FunctionId] = frozenset()
    _versions: dict[Hashable, OpDef] = field(default_factory=dict)
    _ops: dict[Hashable, OpDef] = field(default_factory=dict)
    _attributes: dict[bytes, tuple[str, Attribute]] = field(default_factory=dict)

    def graph(self, proto: GraphProto, outer: _Scope | None) -> Graph:
        graph, scope = Graph(text(proto.name)), _Scope(outer, outer.depth + 1 if outer else 0)
        if scope.depth > limits.GRAPH_NESTING:
            raise limits.past_limit("the nesting of subgraphs", limits.GRAPH_NESTING, graph.name)
        origin = graph.origin = GraphOrigin(proto)
        for info in proto.input:
            value = graph.add_input(Value(text(info.name), lift_type(info.type)))
            value.declared = origin.declared[value] = value.type
            scope.latest[value.name], origin.inputs[value] = value, info
        initializers = proto.initializer[:]
        stored: list[tuple[str, Any]] = [(text(t.name), self.tensors.dense(t)) for t in initializers]
        stored += [(text(t.values.name), self.tensors.sparse(t)) for t in proto.sparse_initializer]
        for name, tensor in stored:
            default_of = scope.latest.get(name)
            if default_of is not None and default_of.tensor is None:
                default_of.tensor = tensor
                graph.add_initializer(default_of)
            else:
                scope.latest[name] = graph.add_initializer(Value(name, tensor=tensor))
        origin.tensors = dict(zip(graph.initializers, initializers))
        self._nodes(proto.node[:], graph, scope)
        origin.outputs = [(scope.read(text(info.name)), info) for info in proto.output]
        graph.outputs = [value for value, _ in origin.outputs]
        for value, info in origin.outputs:
            _declare(graph, value, info)
        _lift_value_info(proto.value_info, graph, scope)
        notes = proto.quantization_annotation
        _pin(graph, {text(entry.value) for note in notes for entry in note.quant_parameter_tensor_names})
        return graph

    def function(self, proto: FunctionProto) -> Function:
        domain, name, overload = _function_id(proto)
        body, scope = Graph(op_key(domain, name)), _Scope(None)
        body.origin = GraphOrigin()
        for parameter in map(text, proto.input[:]):
            scope.latest[parameter] = body.add_input(Value(parameter))
        self._nodes(proto.node[:], body, scope)
        body.outputs = [scope.read(text(result)) for result in proto.output[:]]
        _lift_value_info(proto.value_info[:], body, scope)
        attrs: dict[str, Attribute | None] = dict.fromkeys(map(text, proto.attribute[:]))
        attrs |= {text(entry.name): self._attribute(entry, _Scope(None)) for entry in proto.attribute_proto[:]}
        return Function(domain, name, overload, body, _opsets(proto.opset_import, self.registry), attrs, proto)

    def _nodes(self, protos: list[NodeProto], graph: Graph, scope: _Scope) -> None:
        written: list[list[Value | None]] = []
        upcoming, latest = scope.upcoming, scope.latest
        for proto in protos:
            written.append(outputs := [])
            for name in proto.output[:]:
                outputs.append(value := Value(text(name)) if name else None)
                if value is not None:
                    upcoming.setdefault(value.name, value)
        for proto, outputs in zip(protos, written):
            graph.insert_before(graph.sink, self._node(proto, outputs, scope))
            for value in outputs:
                if value is not None:
                    latest[value.name] = value

    def _node(self, proto: NodeProto, outputs: list[Value | None], scope: _Scope) -> Node:
        inputs = []
        for name in proto.input[:]:
            inputs.append(scope.latest.get(name) or (scope.read(text(name)) if name else None))
        entries, attrs = proto.attribute[:], {}
        key: list[Hashable] = [proto.op_type, proto.domain, proto.overload, len(inputs), len(outputs)]
        is_plain = all(inputs) and all(outputs)
        for entry in entries:
            if shared := self._shared_attribute(entry, scope):
                name, attrs[name] = shared
                key.append(id(shared))
            else:
                attrs[text(entry.name)], is_plain = self._attribute(entry, scope), False
        op = self._ops.get(tuple(key)) if is_plain else None
        node = Node(op or _UNDECIDED, inputs, attrs, outputs, text(proto.name))
        node.origin = proto
        if op is None:
            self._choose_op(node, proto)
            if is_plain and node.op.known and not node.overload:
                self._ops[tuple(key)] = node.op
        if len(attrs) != len(entries):
            remedy = "remove one; which was meant cannot be told"
            raise OnnxcError(Diagnostic("duplicate-attribute", "an attribute is given twice", node.path, remedy))
        return node

    def _choose_op(self, node: Node, proto: NodeProto) -> None:
        domain, name, node.overload = canonical_domain(text(proto.domain)), text(proto.op_type), text(proto.overload)
        opset = self.opsets.get(domain)
        op = self.registry.select(domain, name, opset) if opset else None
        is_call = (domain, name, node.overload) in self.local_functions and (op is None or domain != "")
        node.op = OpDef(domain, name, opset or 1, known=False) if op is None or is_call else op
        if not is_call:
            node.op = self._version(node, opset)

    def _shared_attribute(self, proto: AttributeProto, scope: _Scope) -> tuple[str, Attribute] | None:
        """One name and object for all small attributes that are equal, so that analyses can know them by identity."""
        kind: int = proto.type
        if kind not in _PLAIN_KINDS and not (kind == AttrKind.TENSOR and _is_small(proto.t)):
            return None
        if (found := self._attributes.get(content := proto.SerializeToString())) is None:
            found = self._attributes[content] = text(proto.name), self._attribute(proto, scope)
        return found

    def _version(self, node: Node, opset: int | None) -> OpDef:
        if not node.op.known:  # each has a definition of its own, so no form would recur
            return best_version(node, opset, self.registry)
        form = form_of(node)
        if form not in self._versions:
            self._versions[form] = best_version(node, opset, self.registry)
        return self._versions[form]

    def _attribute(self, proto: AttributeProto, scope: _Scope) -> Attribute:
        kind = _KINDS.get(proto.type) or _kind_by_content(proto)
        if proto.ref_attr_name:
            return Attribute(kind, AttrRef(text(proto.ref_attr_name)), proto)
        if kind is AttrKind.UNDEFINED:
            return Attribute(kind, None, proto)
        if (held := self.tensors.placeholders) is not None and held.lists and proto.s in held.lists:
            return Attribute(kind, held.lists[proto.s])
        content = getattr(proto, ATTRIBUTE_FIELDS[kind])
        if kind is AttrKind.INT or kind is AttrKind.FLOAT:
            return Attribute(kind, content, proto)
        if kind is AttrKind.INTS or kind is AttrKind.FLOATS:
            return Attribute(kind, content[:], proto)
        if kind is AttrKind.TENSOR:
            return Attribute(kind, self.tensors.dense(content), proto)
        lifters: dict[AttrKind, Callable[[Any], Any]] = {
            AttrKind.STRING: text,
            AttrKind.TENSOR: self.tensors.dense,
            AttrKind.SPARSE_TENSOR: self.tensors.sparse,
            AttrKind.TYPE_PROTO: lift_type,
            AttrKind.GRAPH: lambda graph: self.graph(graph, scope),
        }
        if kind.element:
            return Attribute(kind, list(map(lifters[kind.element], content)), proto)
        return Attribute(kind, lifters[kind](content), proto)


def _is_small(tensor: TensorProto) -> bool:
    return math.prod(tensor.dims[:]) <= _MOST_SHARED and not tensor.data_location


def _kind_by_content(proto: AttributeProto) -> AttrKind:
    """The oldest models leave `type` out."""
    present = {descriptor.name for descriptor, _ in proto.ListFields()}
    return next((kind for kind, name in ATTRIBUTE_FIELDS.items() if name in present), AttrKind.UNDEFINED)


def _function_id(proto: FunctionProto) -> FunctionId:
    return canonical_domain(text(proto.domain)), text(proto.name), text(proto.overload)


def _opsets(imports: Sequence[Any], registry: Registry) -> dict[str, int]:
    opsets: dict[str, int] = {}
    for entry in imports[:]:
        domain = canonical_domain(text(entry.domain))
        if opsets.setdefault(domain, entry.version) != entry.version:
            message = f"'{domain or 'ai.onnx'}' is imported at both {opsets[domain]} and {entry.version}"
            remedy = "remove the import that the nodes were not written for"
            raise OnnxcError(Diagnostic("conflicting-imports", message, remedy=remedy))
        if entry.version > (newest := registry.newest_opset(domain) or entry.version):
            message = f"the model imports {domain or 'ai.onnx'} opset {entry.version}; the newest known is {newest}"
            raise OnnxcError(Diagnostic("opset-too-new", message, remedy="upgrade onnx and onnxc"))
    return opsets


def _declare(graph: Graph, value: Value, info: Any) -> None:
    if value.declared is None and value.graph is graph:
        value.declared = lift_type(info.type)
    graph.origin.declared[value] = value.declared


def _lift_value_info(infos: Iterable[Any], graph: Graph, scope: _Scope) -> None:
    for info in infos:
        value = scope.find(text(info.name))
        graph.origin.infos.append((value, info))
        if value is not None:
            _declare(graph, value, info)


def _pin(graph: Graph, names: set[str]) -> None:
    if names:
        for value in graph.values():
            value.pinned |= value.name in names
