"""The values that are known at compile time. Expressions are evaluated when asked for, not before."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from onnxc.analysis.fold.evaluate import evaluate, has_evaluator
from onnxc.analysis.fold.evaluators import Call
from onnxc.ir import Array, ArrayTensor, AttrKind, AttrRef, Model, Node, OpDef, SparseTensor, Tensor, Value
from onnxc.schema import Registry

MOST_GROWTH = 1 << 20
"""How many elements more than its inputs an evaluated node may produce."""

_NEVER_FOLDED = ("random", "quantizing")
"""Runtimes fuse quantizing ops with their users, so folding one would undo the quantization."""

_LITERAL_TYPES = {
    AttrKind.INT: np.int64,
    AttrKind.INTS: np.int64,
    AttrKind.FLOAT: np.float32,
    AttrKind.FLOATS: np.float32,
    AttrKind.STRING: object,
    AttrKind.STRINGS: object,
}


def literal_of(node: Node) -> Tensor | SparseTensor | None:
    """What a Constant node holds, however it is spelt."""
    if node.op.key != "Constant" or not node.op.known or len(node.attrs) != 1:
        return None
    ((kind, value, _),) = node.attrs.values()
    if isinstance(value, (Tensor, SparseTensor)):
        return value
    if kind in _LITERAL_TYPES and not isinstance(value, AttrRef):
        return ArrayTensor(np.array(value, _LITERAL_TYPES[kind]))
    return None


class Constants:
    """`infer` gives types to the results of a node that is in no graph."""

    def __init__(self, model: Model, registry: Registry, infer: Callable[[Node], None]) -> None:
        self._infer = infer
        self.model = model
        self.registry = registry
        self._varying: set[Value] = set()
        self._evaluable: dict[OpDef, bool] = {}

    def forget(self, value: Value) -> None:
        """Drop what was found out about a value whose inputs may have changed."""
        value.data = None
        self._varying.discard(value)

    def stored(self, value: Value) -> Tensor | SparseTensor | None:
        """The tensor of an initializer or a Constant node, unread."""
        if value.producer is not None:
            return literal_of(value.producer) if value.producer.op.key == "Constant" else None
        # From IR version 4, an initializer that is also an input is only a default.
        if value.pinned or (value.is_input and self.model.ir_version >= 4):
            return None
        return value.tensor

    def is_constant(self, value: Value) -> bool:
        """Reads no weight that is simply stored."""
        if value.data is not None or isinstance(tensor := self.stored(value), Tensor):
            return True
        return (tensor is not None or value not in self._varying) and self.of(value) is not None

    def of(self, value: Value) -> Array | None:
        if (array := self._at_hand(value)) is not None or value in self._varying:
            return array
        if value.producer is not None and not self._varying.isdisjoint(value.producer.inputs):
            self._varying.add(value)
            return None
        nodes = self._expression(value)
        for done, node in enumerate(nodes):
            if not self.evaluate(node):
                self._give_up(nodes[done:])
                break
        return value.data

    def can_evaluate(self, node: Node) -> bool:
        op = node.op
        if op not in self._evaluable:
            self._evaluable[op] = op.traits.isdisjoint(_NEVER_FOLDED) and has_evaluator(op, self.registry)
        return self._evaluable[op] and not (node.depends_on_caller or node.subgraphs())

    def evaluate(self, node: Node, most_growth: float = MOST_GROWTH) -> bool:
        """Set `data` on the results of a node whose inputs are at hand."""
        data = [None if value is None else self._at_hand(value) for value in node.inputs]
        if any(value is not None and array is None for value, array in zip(node.inputs, data)):
            return False
        if (shapes := self._result_shapes(node, data)) is None:
            return False
        if sum(map(math.prod, shapes)) - sum(array.size for array in data if array is not None) > most_growth:
            return False
        if (results := evaluate(Call(node, data, shapes), self.registry)) is None:
            return False
        for value, array in zip(node.results, results):
            value.data = array
        return True

    def _result_shapes(self, node: Node, data: list[Array | None]) -> list[tuple[int, ...]] | None:
        """None where a size is disputed: inference leaves it open, though it knows every element of every input."""
        if not node.results or not all(value.dtype for value in node.results):
            return None
        if "sized_by_data" in node.op.traits:
            return []
        shapes = [static_shape(value) for value in node.results]
        if None in shapes:
            inputs = [None if array is None else Value(tensor=ArrayTensor(array)) for array in data]
            twin = Node(node.op, inputs, node.attrs, [value and Value(value.name) for value in node.outputs])
            self._infer(twin)
            shapes = [static_shape(value) for value in twin.results]
        return None if None in shapes else [shape for shape in shapes if shape is not None]

    def _give_up(self, nodes: list[Node]) -> None:
        """Mark the first node's results, and all that depends on them, as not constant, so that none is tried twice."""
        self._varying.update(nodes[0].results)
        for node in nodes[1:]:
            if not self._varying.isdisjoint(node.operands):
                self._varying.update(node.results)

    def _at_hand(self, value: Value) -> Array | None:
        if value.data is not None:
            return value.data
        tensor = self.stored(value)
        if tensor is None or tensor.type.dtype is None:
            return None
        if isinstance(tensor, SparseTensor) and math.prod(tensor.shape) > MOST_GROWTH:
            return None
        return tensor.numpy()

    def _expression(self, root: Value) -> list[Node]:
        """The nodes to evaluate for `root`, inputs first; none if it depends on anything at run time."""
        order: dict[Node, None] = {}
        trail: dict[Value, None] = {}
        stack = [root]
        while stack:
            value = stack[-1]
            node = value.producer
            if value.data is not None or node in order or self.stored(value) is not None:
                stack.pop()
            elif node is None or value in self._varying or not self.can_evaluate(node):
                self._varying.update(trail, [value])
                return []
            elif value in trail:
                order[node] = None
                del trail[stack.pop()]
            else:
                trail[value] = None
                stack += node.operands
        return list(order)


def static_shape(value: Value | None) -> tuple[int, ...] | None:
    """The shape, if it is all numbers."""
    shape: Any = value and value.shape
    for dim in shape or ():
        if type(dim) is not int:
            return None
    return shape  # type: ignore[no-any-return]
