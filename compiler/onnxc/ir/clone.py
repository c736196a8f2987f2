"""Copies of nodes and graphs under new names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from onnxc.ir.attributes import Attribute, AttrRef
from onnxc.ir.graph import Graph, Node, Value
from onnxc.ir.model import Model

Twins: TypeAlias = Mapping[Value, Any]
"""What each value of a model became in a copy."""


def clone_model(model: Model) -> tuple[Model, Twins]:
    """The weights are shared. The main graph's values keep their names; those in other scopes may not."""
    copy = Model(Graph(), dict(model.opsets), model.ir_version)
    cloner = Cloner(copy, {})
    copy.graph = cloner.graph(model.graph)
    for key, function in model.functions.items():
        copy.functions[key] = replace(function, body=cloner.graph(function.body), opsets=dict(function.opsets))
    twins: Twins = cloner.values
    for value, twin in twins.items():
        twin.pinned = value.pinned
    return copy, twins


class Cloner:
    """Copies nodes, reading each input through `values`. An input that is not there stays as it is.

    Given `arguments`, attribute references are resolved, and those with no argument are dropped.
    """

    def __init__(
        self,
        model: Model,
        values: dict[Value, Value | None],
        prefix: str = "",
        arguments: Mapping[str, Attribute] | None = None,
    ) -> None:
        self.model = model
        self.values = values
        self.prefix = prefix
        self.arguments = arguments

    def lookup(self, value: Value | None) -> Value | None:
        return value if value is None else self.values.get(value, value)

    def define(self, value: Value) -> Value:
        copy = Value(self.model.value_names.fresh(self.prefix + value.name), value.type, value.tensor)
        copy.declared = value.declared
        self.values[value] = copy
        return copy

    def nodes(self, graph: Graph | Sequence[Node]) -> list[Node]:
        """Detached copies of the graph's nodes. Results come first, since the nodes may be unsorted."""
        for node in graph:
            for value in node.results:
                self.define(value)
        return [self._node(node) for node in graph]

    def graph(self, graph: Graph) -> Graph:
        copy = Graph(graph.name)
        for value in graph.inputs:
            copy.add_input(self.define(value))
        for value in graph.initializers:
            copy.add_initializer((value.is_input and self.lookup(value)) or self.define(value))
        for node in self.nodes(graph):
            copy.append(node)
        copy.outputs = [self.lookup(value) or value for value in graph.outputs]
        return copy

    def _node(self, node: Node) -> Node:
        attrs = {name: new for name, old in node.attrs.items() if (new := self._attribute(old))}
        name = node.name and self.model.node_names.fresh(self.prefix + node.name)
        copy = Node(node.op, map(self.lookup, node.inputs), attrs, map(self.lookup, node.outputs), name)
        copy.overload, copy.origin = node.overload, node.origin
        return copy

    def _attribute(self, attribute: Attribute) -> Attribute | None:
        if isinstance(attribute.value, AttrRef) and self.arguments is not None:
            argument = self.arguments.get(attribute.value.name)
            # A graph that the caller passes is in the caller's scope, and may be used more than once.
            return argument and Cloner(self.model, {})._attribute(Attribute(argument.kind, argument.value))
        match attribute.value:
            case Graph() as graph:
                return attribute._replace(value=self.graph(graph))
            case [Graph(), *_] as graphs:
                return attribute._replace(value=[self.graph(graph) for graph in graphs])
        return attribute
