"""Values, nodes and graphs, with def-use links that stay right as they are edited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from onnxc.ir.attributes import Attribute, AttrKind, AttrRef
from onnxc.ir.dims import Shape
from onnxc.ir.dtypes import DType
from onnxc.ir.ops import OpDef
from onnxc.ir.tensors import Array, SparseTensor, Tensor
from onnxc.ir.types import TensorType, Type

RETURN = OpDef("onnxc", "return", 0, known=False)
"""The op of a graph's sink, which makes being a graph output an ordinary use."""
_GRAPH_KINDS = frozenset({AttrKind.GRAPH, AttrKind.GRAPHS})


class Value:
    """A node's output, a graph's input, or an initializer.

    type      what analysis has shown; rules may rely on it
    declared  what the model records, which may be stale; lowering writes this
    tensor    an initializer's data; only a default if the value is an input too
    data      the elements, where analysis knows them at compile time
    uses      each (node, input slot) that reads it, in subgraphs too; a dict keeps their order
    pinned    an unmodelled field (training info, an annotation) refers to it by name
    optional  a function's input that some call leaves out
    """

    __slots__ = (
        "data", "declared", "is_input", "name", "optional", "owner", "pinned", "producer", "tensor", "type",
        "uses",
    )  # fmt: skip

    def __init__(self, name: str = "", type: Type | None = None, tensor: Tensor | SparseTensor | None = None) -> None:
        self.name = name
        self.type = type if tensor is None else tensor.type
        self.declared: Type | None = None
        self.tensor = tensor
        self.data: Array | None = None
        self.producer: Node | None = None
        self.owner: Graph | None = None
        self.uses: dict[tuple[Node, int], None] = {}
        self.is_input = False
        self.pinned = False
        self.optional = False

    def __repr__(self) -> str:
        return f"%{self.name}"

    @property
    def graph(self) -> Graph | None:
        """Where it is defined; None if it is undefined or only planned."""
        return self.producer.graph if self.producer else self.owner

    @property
    def dtype(self) -> DType | None:
        return self.type.dtype if isinstance(self.type, TensorType) else None

    @property
    def shape(self) -> Shape | None:
        return self.type.shape if isinstance(self.type, TensorType) else None

    @property
    def rank(self) -> int | None:
        return None if (shape := self.shape) is None else len(shape)

    @property
    def is_used(self) -> bool:
        return bool(self.uses) or self.pinned

    @property
    def is_output(self) -> bool:
        for node, _ in self.uses:  # noqa: SIM110 (a generator takes four times as long)
            if node.op is RETURN:
                return True
        return False

    def users(self) -> list[Node]:
        return list(dict.fromkeys(node for node, _ in self.uses))

    def replace_uses(self, new: Value) -> None:
        """Passes go through the Rewriter instead, which keeps the names of graph outputs."""
        for node, slot in list(self.uses):
            node.set_input(slot, new)


class Node:
    """An op applied to values. An absent input or output is None.

    A node counts as a user of its inputs only while it is in a graph, so planning one changes nothing.
    """

    __slots__ = ("attrs", "graph", "inputs", "name", "next", "op", "origin", "outputs", "overload", "prev")

    def __init__(
        self,
        op: OpDef,
        inputs: Iterable[Value | None] = (),
        attrs: dict[str, Attribute] | None = None,
        outputs: Iterable[Value | None] = (),
        name: str = "",
    ) -> None:
        self.op = op
        self.inputs = list(inputs)
        self.attrs = attrs if attrs is not None else {}
        self.outputs = list(outputs)
        self.name = name
        self.overload = ""
        self.origin: Any = None
        self.graph: Graph | None = None
        self.prev = self.next = self
        for value in self.outputs:
            if value is not None:
                value.producer = self

    def __repr__(self) -> str:
        return f"<{self.op} {self.label}>"

    @property
    def label(self) -> str:
        """Its name or, failing that, its first result's."""
        return self.name or next((f"%{value.name}" for value in self.results), "?")

    @property
    def path(self) -> str:
        """Where to find it: "main/loop_1/body/%y (Add@14)"."""
        return f"{self.graph.path + '/' if self.graph else ''}{self.label} ({self.op})"

    @property
    def operands(self) -> list[Value]:
        return [*filter(None, self.inputs)]

    @property
    def results(self) -> list[Value]:
        return [*filter(None, self.outputs)]

    @property
    def result(self) -> Value:
        return self.results[0]

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def output(self, index: int) -> Value | None:
        return self.outputs[index] if index < len(self.outputs) else None

    def attr(self, name: str, fallback: Any = None) -> Any:
        """The attribute's value, else this version's default, else `fallback`."""
        if (attribute := self.attrs.get(name)) is not None:
            return attribute.value
        spec = self.op.attrs.get(name)
        return fallback if spec is None or spec.default is None else spec.default

    @property
    def written_attrs(self) -> list[str]:
        """The attributes that the node itself gives."""
        return list(self.attrs)

    @property
    def default_attrs(self) -> dict[str, Any]:
        return {name: spec.default for name, spec in self.op.attrs.items() if spec.default is not None}

    def param(self, name: str) -> Any:
        """The input or attribute of that schema name, whichever this version makes it."""
        index = self.op.input_index.get(name)
        return self.attr(name) if index is None else self.input(index)

    @property
    def has_attr_refs(self) -> bool:
        for attribute in self.attrs.values():  # noqa: SIM110
            if type(attribute.value) is AttrRef:
                return True
        return False

    @property
    def depends_on_caller(self) -> bool:
        """Whether its attributes, or which inputs it has, vary between the calls of its function."""
        for value in self.inputs:
            if value is not None and value.optional:
                return True
        return self.has_attr_refs if self.attrs else False

    def regions(self) -> list[tuple[str, Graph]]:
        """Its subgraphs, each with the attribute that holds it."""
        found: list[tuple[str, Graph]] = []
        for name, (kind, value, _) in self.attrs.items():
            if kind is AttrKind.GRAPH and isinstance(value, Graph):
                found.append((name, value))
            elif kind is AttrKind.GRAPHS and isinstance(value, list):
                found += [(name, graph) for graph in value]
        return found

    def subgraphs(self) -> list[Graph]:
        for attribute in self.attrs.values():
            if attribute.kind in _GRAPH_KINDS:
                return [graph for _, graph in self.regions()]
        return []

    def captures(self) -> list[Value]:
        """The outer values that its subgraphs read."""
        if not (regions := self.subgraphs()):
            return []
        inside = dict.fromkeys(graph for region in regions for graph in region.graphs())
        read = (value for graph in inside for node in (*graph, graph.sink) for value in node.operands)
        return list(dict.fromkeys(value for value in read if value.graph not in inside))

    def set_input(self, slot: int, value: Value | None) -> None:
        if self.graph is not None:
            if (old := self.inputs[slot]) is not None:
                del old.uses[self, slot]
            if value is not None:
                value.uses[self, slot] = None
        self.inputs[slot] = value

    def set_inputs(self, values: Iterable[Value | None]) -> None:
        values = list(values)
        for slot in range(len(self.inputs)):
            self.set_input(slot, None)
        self.inputs = [None] * len(values)
        for slot, value in enumerate(values):
            self.set_input(slot, value)

    def set_output(self, slot: int, value: Value | None) -> None:
        self.outputs[slot] = value
        if value is not None:
            value.producer = self


class Graph:
    """Nodes in order, in a ring through `sink`, so that inserting and removing take constant time.

    `holders` are the nodes with subgraphs. Most graphs have none, and a walk then need not look at each node.
    """

    __slots__ = ("_order", "holders", "initializers", "inputs", "name", "origin", "parent", "sink")

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.inputs: list[Value] = []
        self.initializers: dict[Value, None] = {}
        self.parent: Node | None = None
        self.origin: Any = None
        self.sink = Node(RETURN)
        self.sink.graph = self
        self.holders: set[Node] = set()
        self._order: list[Node] | None = None

    def __iter__(self) -> Iterator[Node]:
        """The nodes as they are now; the graph may be edited meanwhile."""
        if (nodes := self._order) is None:
            nodes = self._order = []
            node = self.sink.next
            while node is not self.sink:
                nodes.append(node)
                node = node.next
        return iter(nodes)

    @property
    def outputs(self) -> list[Value]:
        return self.sink.operands

    @outputs.setter
    def outputs(self, values: Sequence[Value]) -> None:
        self.sink.set_inputs(values)

    @property
    def outer(self) -> Graph | None:
        return self.parent.graph if self.parent else None

    @property
    def root(self) -> Graph:
        """The main graph or function body that holds it."""
        graph = self
        while (outer := graph.outer) is not None:
            graph = outer
        return graph

    @property
    def path(self) -> str:
        if self.parent is None or self.outer is None:
            return self.name
        attribute = next((name for name, graph in self.parent.regions() if graph is self), self.name)
        return f"{self.outer.path}/{self.parent.label}/{attribute}"

    def graphs(self) -> Iterator[Graph]:
        """This graph and all within it, outer ones first."""
        yield self
        for node in self if self.holders else ():
            for subgraph in node.subgraphs():
                yield from subgraph.graphs()

    def walk(self) -> Iterator[Node]:
        """All nodes in order, each followed by those of its subgraphs."""
        return self._walk_nested() if self.holders else iter(self)

    def _walk_nested(self) -> Iterator[Node]:
        for node in self:
            yield node
            for subgraph in node.subgraphs():
                yield from subgraph.walk()

    def values(self) -> Iterator[Value]:
        """The values that this graph itself defines."""
        yield from self.inputs
        yield from [value for value in self.initializers if not value.is_input]
        yield from [value for node in self for value in node.outputs if value is not None]

    def add_input(self, value: Value) -> Value:
        value.owner, value.is_input = self, True
        self.inputs.append(value)
        return value

    def add_initializer(self, value: Value) -> Value:
        value.owner = self
        self.initializers[value] = None
        return value

    def remove_initializer(self, value: Value) -> None:
        del self.initializers[value]
        value.owner = None

    def append(self, node: Node) -> Node:
        return self.insert_before(self.sink, node)

    def insert_before(self, anchor: Node, node: Node) -> Node:
        node.prev, node.next, node.graph = anchor.prev, anchor, self
        anchor.prev.next = node
        anchor.prev = node
        self._order = None
        for slot, value in enumerate(node.inputs):
            if value is not None:
                value.uses[node, slot] = None
        if node.attrs:
            self.adopt_subgraphs(node)
        return node

    def adopt_subgraphs(self, node: Node) -> None:
        """For a node of this graph that is new, or has been given a subgraph."""
        for subgraph in node.subgraphs():
            subgraph.parent = node
            self.holders.add(node)

    def unlink(self, node: Node) -> None:
        """Take a node out whole, to insert it elsewhere."""
        node.prev.next, node.next.prev = node.next, node.prev
        node.prev = node.next = node
        node.graph = self._order = None
        self.holders.discard(node)
        for slot, value in enumerate(node.inputs):
            if value is not None:
                del value.uses[node, slot]

    def erase(self, node: Node) -> None:
        """Remove a node for good, with the subgraphs that no other node has taken over."""
        subgraphs = node.subgraphs() if node in self.holders else ()
        self.unlink(node)
        for subgraph in subgraphs:
            if subgraph.parent is node:
                subgraph.clear()

    def clear(self) -> None:
        """Empty it, so that it no longer counts as a user of outer values."""
        self.outputs = []
        for node in self:
            self.erase(node)
