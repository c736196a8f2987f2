"""A left side as plain data, so that it is cheap to change and can be built many times."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain, count
from typing import Any

from onnxc.ir import ArrayTensor, Attribute, DType, Graph, Model, Node, OpDef, Param, TensorType, Type, Value
from onnxc.ir.clone import Cloner
from onnxc.ir.dims import symbol
from onnxc.target import Target


class Role(Enum):
    DATA = auto()
    INDEX = auto()
    """Small integers that select elements."""
    SETTING = auto()
    """It decides a shape, as axes and scales do."""
    OPAQUE = auto()
    """Not a tensor. It is left as it is."""


@dataclass(frozen=True, slots=True)
class Leaf:
    """A constant or an input. `symbols` names the axes whose size is known only at run time."""

    data: Any
    is_const: bool
    symbols: tuple[tuple[int, str], ...] = ()
    is_ranked: bool = True
    role: Role = Role.DATA
    opaque_type: Type | None = None

    @property
    def dtype(self) -> DType | None:
        return None if self.role is Role.OPAQUE else DType.from_numpy(self.data.dtype)

    @property
    def type(self) -> Type | None:
        if self.role is Role.OPAQUE:
            return self.opaque_type
        names = dict(self.symbols)
        shape = tuple(symbol(names[axis]) if axis in names else size for axis, size in enumerate(self.data.shape))
        return TensorType(self.dtype, shape if self.is_ranked else None)

    def as_static(self, data: Any) -> Leaf:
        return replace(self, data=data, symbols=(), is_ranked=True)


@dataclass(frozen=True, slots=True)
class Step:
    """A node that refers to values by name."""

    op: OpDef
    inputs: tuple[str | None, ...]
    attrs: Mapping[str, Attribute]
    outputs: tuple[str | None, ...]

    def attribute(self, name: str) -> Any:
        """The attribute's value, or its default."""
        return self.attrs[name].value if name in self.attrs else self.op.attrs[name].default

    def with_input(self, slot: int, name: str | None) -> Step:
        inputs = [*self.inputs, *[None] * (slot + 1 - len(self.inputs))]
        inputs[slot] = name
        while inputs and inputs[-1] is None:
            inputs.pop()
        return replace(self, inputs=tuple(inputs))


@dataclass(frozen=True, slots=True)
class Example:
    """`root` is the place of the step that the rule is tried on, and `goal` the target that it rewrites for."""

    leaves: Mapping[str, Leaf]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    root: int
    opsets: Mapping[str, int]
    goal: Target

    @staticmethod
    def of(root: Node, feeds: Mapping[Value, Any], opsets: Mapping[str, int], goal: Target) -> Example:
        graph = root.graph
        assert graph is not None
        leaves = {value.name: _input_leaf(value, data) for value, data in feeds.items()}
        leaves |= {v.name: Leaf(v.tensor.numpy(), is_const=True) for v in graph.initializers if v.tensor is not None}
        steps = tuple(Step(n.op, _names(n.inputs), _copied(n.attrs), _names(n.outputs)) for n in graph)
        outputs = tuple(value.name for value in graph.outputs)
        return Example(leaves, steps, outputs, list(graph).index(root), dict(opsets), goal).pruned()

    def build(self) -> tuple[Model, Node]:
        """A new model and its root, with no types inferred."""
        graph, values = Graph("example"), {}
        for name, leaf in self.leaves.items():
            if leaf.is_const:
                values[name] = graph.add_initializer(Value(name, tensor=ArrayTensor(leaf.data)))
            else:
                value = values[name] = graph.add_input(Value(name, leaf.type))
                value.declared = value.type
        for step in self.steps:
            values |= {name: Value(name) for name in step.outputs if name}
            inputs, outputs = ([values[n] if n else None for n in names] for names in (step.inputs, step.outputs))
            graph.append(Node(step.op, inputs, _copied(step.attrs), outputs))
        graph.outputs = [values[name] for name in self.outputs]
        return Model(graph, dict(self.opsets), 4), list(graph)[self.root]

    @property
    def feeds(self) -> dict[str, Any]:
        return {name: leaf.data for name, leaf in self.leaves.items() if not leaf.is_const}

    def having(self, *roles: Role) -> dict[str, Leaf]:
        return {name: leaf for name, leaf in self.leaves.items() if leaf.role in roles}

    def params_of(self, name: str) -> Iterator[Param]:
        """The formal inputs that a value is given for."""
        for step in self.steps:
            yield from (
                p for slot, given in enumerate(step.inputs) if given == name and (p := step.op.input_param(slot))
            )

    def with_leaves(self, leaves: Mapping[str, Leaf]) -> Example:
        return replace(self, leaves={**self.leaves, **leaves})

    def with_data(self, data: Mapping[str, Any]) -> Example:
        return self.with_leaves({name: replace(self.leaves[name], data=array) for name, array in data.items()})

    def with_steps(self, steps: Mapping[int, Step]) -> Example:
        return replace(self, steps=tuple(steps.get(place, step) for place, step in enumerate(self.steps)))

    def with_constants(self, names: Collection[str]) -> Example:
        """Those tensors become constants, and the others inputs of a fixed shape."""
        tensors = self.having(Role.DATA, Role.INDEX, Role.SETTING)
        return self.with_leaves({n: replace(v.as_static(v.data), is_const=n in names) for n, v in tensors.items()})

    def pruned(self) -> Example:
        read = {name for step in self.steps for name in step.inputs}
        return replace(self, leaves={name: leaf for name, leaf in self.leaves.items() if name in read})

    def fresh_name(self, hint: str) -> str:
        taken = {*self.leaves, *(name for step in self.steps for name in step.outputs)}
        return next(name for name in chain([hint], (f"{hint}{number}" for number in count(2))) if name not in taken)


def _names(values: list[Value | None]) -> tuple[str | None, ...]:
    return tuple(value.name if value else None for value in values)


def _input_leaf(value: Value, data: Any) -> Leaf:
    if not isinstance(value.type, TensorType):
        return Leaf(data, is_const=False, role=Role.OPAQUE, opaque_type=value.type)
    dims = value.shape if value.shape is not None else [f"{value.name}{axis}" for axis in range(data.ndim)]
    symbols = tuple((axis, str(dim)) for axis, dim in enumerate(dims) if not isinstance(dim, int))
    return Leaf(data, False, symbols, is_ranked=value.shape is not None)


def _copied(attrs: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """A rule may take a subgraph apart, so each model needs its own."""

    def copy(graph: Graph) -> Graph:
        return Cloner(Model(Graph(), {}, 4), {}).graph(graph)

    return {name: Attribute(a.kind, copy(a.value)) if isinstance(a.value, Graph) else a for name, a in attrs.items()}
