"""Copies consecutive nodes of a main graph into a model of their own."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.analysis.dataflow import all_operands
from onnxc.analysis.fold.constants import literal_of
from onnxc.analysis.shapes.lattice import map_dims, without_shapes
from onnxc.ir import Graph, Model, Node, Tensor, Value
from onnxc.ir.clone import Cloner


class Excerpt:
    """It shares the weights that the nodes read. All else that they read is an input, by default of any size.

    twins            what each value of the original became
    inputs, outputs  for values of the original, their names in the excerpt's interface
    """

    def __init__(self, original: Model, nodes: Sequence[Node], *, keeps_shapes: bool = False) -> None:
        self.model = Model(Graph("excerpt"), dict(original.opsets), max(original.ir_version, 4))
        cloner, inside = Cloner(self.model, {}), set(nodes)
        self.twins = cloner.values
        read = dict.fromkeys(value for node in nodes for value in all_operands(node) if value.producer not in inside)
        self.inputs = {value: twin.name for value in read if (twin := _bring_in(value, cloner, keeps_shapes)).is_input}
        for node in cloner.nodes(nodes):
            self.model.graph.append(node)
        results = (value for node in nodes for value in node.results)
        leaving = [
            value for value in results if any(inside.isdisjoint((user, outermost(user))) for user, _ in value.uses)
        ]
        self.model.graph.outputs = twins = [cloner.lookup(value) or value for value in leaving]
        for twin in twins:
            twin.declared = without_shapes(twin.type)
        self.outputs = {value: twin.name for value, twin in zip(leaving, twins)}


def _bring_in(value: Value, cloner: Cloner, keeps_shape: bool) -> Value:
    graph, twin = cloner.model.graph, cloner.define(value)
    twin.tensor, twin.declared = value.tensor or (dense_literal(value.producer) if value.producer else None), None
    if twin.tensor is not None:
        graph.add_initializer(twin)
    if twin.tensor is None or value.is_input:
        twin.type = twin.declared = value.type if keeps_shape else map_dims(value.type, lambda dim: None)
        graph.add_input(twin)
    return twin


def dense_literal(node: Node) -> Tensor | None:
    return tensor if isinstance(tensor := literal_of(node), Tensor) else None


def outermost(node: Node) -> Node:
    """The node itself, or the one in the main graph that holds it."""
    while node.graph is not None and node.graph.parent is not None:
        node = node.graph.parent
    return node
