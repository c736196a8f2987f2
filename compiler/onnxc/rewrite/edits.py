"""The primitive edits of a model. Each records what it does to the inferred types."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum

from onnxc.ir import Attribute, Function, Graph, Model, Node, OpDef, Tensor, Type, Value


class Types(IntEnum):
    """How the types on a model's values relate to what inference would give now."""

    CURRENT = 0
    COARSE = 1
    """All are true, but inference may find more."""
    STALE = 2
    """Some may be wrong or missing."""


class Edits:
    """Passes change a model only through these methods and the Rewriter's, so no analysis outlives its facts."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.types = Types.STALE
        self.is_edited = True
        """Whether anything has changed since inference last ran."""

    def degrade_types(self, types: Types) -> None:
        self.is_edited = True
        if types > self.types:
            self.types = types

    # Edits that keep what each value holds.

    def relabel(self, node: Node, op: OpDef) -> None:
        """Move a node to a version at which it means the same."""
        node.op, self.is_edited = op, True

    def respell(self, node: Node, attrs: dict[str, Attribute]) -> None:
        """Give a node attributes that mean the same, such as its own in another order."""
        node.attrs, self.is_edited = attrs, True

    def rename(self, thing: Node | Value | Graph, name: str) -> None:
        thing.name = name
        self.degrade_types(Types.COARSE)  # symbols are named after values

    def move_to_end(self, node: Node, graph: Graph) -> None:
        assert node.graph is not None
        node.graph.unlink(node)
        graph.append(node)
        self.degrade_types(Types.STALE)  # a reader that came first was inferred without it

    def redirect(self, uses: Iterable[tuple[Node, int]], value: Value) -> None:
        """Make these uses read an equal value, or one whose new type the caller propagates."""
        for node, slot in list(uses):
            node.set_input(slot, value)
        self.degrade_types(Types.COARSE)

    def erase(self, node: Node) -> None:
        assert node.graph is not None
        node.graph.erase(node)
        self.degrade_types(Types.COARSE)

    def keep_outputs(self, node: Node, slots: Sequence[int]) -> None:
        """Drop the node's other outputs, which nothing reads."""
        for slot, value in enumerate(node.outputs):
            if value is not None and slot not in slots:
                value.producer = None
        node.outputs = [node.outputs[slot] for slot in slots]

    def keep_graph_outputs(self, graph: Graph, slots: Sequence[int]) -> None:
        outputs = graph.outputs
        graph.outputs = [outputs[slot] for slot in slots]

    def add_constant(self, graph: Graph, hint: str, tensor: Tensor) -> Value:
        return graph.add_initializer(Value(self.model.value_names.fresh(hint), tensor=tensor))

    def remove_value(self, value: Value) -> None:
        """Drop an initializer or an input that nothing reads."""
        graph = value.owner
        assert graph is not None
        if value in graph.initializers:
            graph.remove_initializer(value)
        if value.is_input:
            graph.inputs.remove(value)

    def remove_function(self, function: Function) -> None:
        del self.model.functions[function.id]
        self.degrade_types(Types.COARSE)

    def dissolve(self, subgraph: Graph) -> list[Node]:
        """Hand its weights to the graph around it, and return its nodes, detached."""
        outer, nodes = subgraph.outer, list(subgraph)
        assert outer is not None
        subgraph.outputs = []
        for weight in list(subgraph.initializers):
            subgraph.remove_initializer(weight)
            outer.add_initializer(weight)
        for node in nodes:
            subgraph.unlink(node)
        return nodes

    def record_type(self, value: Value, type_: Type | None) -> None:
        """Write down what inference has shown."""
        value.declared = type_

    def sort_attributes(self) -> None:
        """By name, as onnx's own helpers write them. Some toolchains misread a node that has another order."""
        for node in list(self.model.walk()):
            if len(node.attrs) > 1:
                node.attrs = dict(sorted(node.attrs.items()))

    # Edits that may change what values hold.

    def set_op(self, node: Node, op: OpDef, overload: str | None = None) -> None:
        node.op, node.overload = op, node.overload if overload is None else overload
        self.degrade_types(Types.STALE)

    def set_attribute(self, node: Node, name: str, attribute: Attribute | None) -> None:
        if attribute is None:
            del node.attrs[name]
        else:
            node.attrs[name] = attribute
            if node.graph is not None:
                node.graph.adopt_subgraphs(node)
        self.degrade_types(Types.STALE)

    def set_tensor(self, initializer: Value, tensor: Tensor) -> None:
        initializer.tensor, initializer.data = tensor, None
        self.degrade_types(Types.STALE)

    def set_inputs(self, node: Node, values: Iterable[Value | None]) -> None:
        node.set_inputs(values)
        self.degrade_types(Types.STALE)

    def add_output(self, node: Node, hint: str) -> None:
        node.outputs.append(None)
        node.set_output(len(node.outputs) - 1, Value(self.model.value_names.fresh(hint)))
        self.degrade_types(Types.STALE)

    def declare(self, value: Value, type_: Type | None) -> None:
        """Correct what the model records. An input with a default has the type that it declares."""
        value.declared = type_
        if value.is_input and value.tensor:
            value.type = type_
        self.degrade_types(Types.STALE)

    def assume_type(self, value: Value, type_: Type | None) -> None:
        """Give a graph's input the type that inference starts from."""
        value.type = type_
        self.degrade_types(Types.COARSE)

    def add_input(self, graph: Graph, planned: Value, name: str) -> None:
        graph.add_input(planned).name = name

    def list_as_input(self, weight: Value) -> None:
        assert weight.owner is not None
        weight.owner.add_input(weight).declared = weight.declared or weight.type

    def unlist_initializers(self, graph: Graph) -> list[Value]:
        """Take the initializers out of the inputs, and return those that were there."""
        listed = [value for value in graph.inputs if value.tensor is not None]
        for value in listed:
            assert value.tensor is not None
            value.is_input, value.type = False, value.tensor.type
            if not value.is_output:
                value.declared = None
            self.degrade_types(Types.COARSE)
        graph.inputs = [value for value in graph.inputs if value.is_input]
        return listed

    def make_input(self, value: Value, type_: Type) -> None:
        """Cut a value off from what defines it. That node may be left without a use."""
        graph, node = value.graph, value.producer
        assert graph is not None
        if node is not None:
            node.set_output(node.outputs.index(value), Value(self.model.value_names.fresh(f"{value.name}_unused")))
        elif value in graph.initializers:
            graph.remove_initializer(value)
        value.producer, value.tensor, value.data, value.type, value.declared = None, None, None, type_, type_
        if not value.is_input:
            graph.add_input(value)
        self.degrade_types(Types.STALE)

    def make_constant(self, value: Value, tensor: Tensor) -> None:
        """Turn a graph's input into an initializer."""
        graph = value.owner
        assert graph is not None
        graph.inputs.remove(value)
        value.is_input, value.tensor, value.type = False, tensor, tensor.type
        value.declared = tensor.type if value.is_output else None
        graph.add_initializer(value)
        self.degrade_types(Types.STALE)

    def set_graph_outputs(self, graph: Graph, values: Sequence[Value]) -> None:
        graph.outputs = values
        self.degrade_types(Types.COARSE)

    def add_function(self, function: Function) -> None:
        self.model.functions[function.id] = function
        self.degrade_types(Types.STALE)
