"""A copy of a model that compiles to the same bytes, since it keeps the names and all that lifting remembered."""

from __future__ import annotations

from dataclasses import replace

from onnxc.ir import Graph, Model, Node, Value
from onnxc.ir.clone import Cloner
from onnxc.serde.origins import GraphOrigin


def duplicate(model: Model) -> Model:
    """The weights are shared."""
    copy = replace(model, graph=Graph(), opsets=dict(model.opsets), functions={})
    cloner = _Duplicator(model, {})
    copy.graph = cloner.graph(model.graph)
    for key, function in model.functions.items():
        copy.functions[key] = replace(function, body=cloner.graph(function.body), opsets=dict(function.opsets))
    for value in cloner.values:
        cloner.twin(value).uses = {(cloner.twins[n], slot): None for n, slot in value.uses if n in cloner.twins}
    return copy


class _Duplicator(Cloner):
    def __init__(self, model: Model, values: dict[Value, Value | None]) -> None:
        super().__init__(model, values)
        self.twins: dict[Node, Node] = {}

    def twin(self, value: Value) -> Value:
        return self.values.get(value) or value

    def lookup(self, value: Value | None) -> Value | None:
        return value and (self.values.get(value) or self.define(value))

    def define(self, value: Value) -> Value:
        if (copy := self.values.get(value)) is None:
            copy = self.values[value] = Value(value.name, tensor=value.tensor)
            copy.type, copy.declared = value.type, value.declared
            copy.pinned, copy.optional = value.pinned, value.optional
        return copy

    def graph(self, graph: Graph) -> Graph:
        copy = super().graph(graph)
        self.twins[graph.sink] = copy.sink
        if origin := graph.origin:
            copy.origin = GraphOrigin(
                origin.proto,
                {self.twin(value): info for value, info in origin.inputs.items()},
                [(self.twin(value), info) for value, info in origin.outputs],
                [(value and self.twin(value), info) for value, info in origin.infos],
                {self.twin(value): proto for value, proto in origin.tensors.items()},
                {self.twin(value): type_ for value, type_ in origin.declared.items()},
            )
        return copy

    def _node(self, node: Node) -> Node:
        attrs = {name: self._attribute(old) or old for name, old in node.attrs.items()}
        copy = Node(node.op, map(self.lookup, node.inputs), attrs, map(self.lookup, node.outputs), node.name)
        copy.overload, copy.origin, self.twins[node] = node.overload, node.origin, copy
        return copy
