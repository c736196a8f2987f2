"""Follows the size of the batch through what a model computes from shapes.

The graph keeps the old size there. Each value that would differ with another has a twin outside the graph, which is
inferred with a symbol for the batch.
"""

from __future__ import annotations

from collections.abc import Iterable

from onnxc.ir import Dim, Expr, Node, TensorType, Value
from onnxc.ir.dims import symbol
from onnxc.passes.interface.dims.placement import Mover, Place
from onnxc.passes.interface.dims.reach import MEASURING, downstream, is_random, upstream
from onnxc.passes.interface.dims.refit import Refit

_BATCH = symbol("samples", fresh=True)
_SIZING = ("ConstantOfShape", "Expand", "Reshape", "Resize", "Tile")
"""Ops that give their data the shape that another operand names."""


class BatchSizes:
    def __init__(self, refit: Refit, inputs: Iterable[Value], old: int) -> None:
        self._refit, self._mover = refit, Mover(refit, old, _BATCH)
        self._twins: dict[Value, Value] = {}
        graph = refit.graph
        per_sample = downstream(graph, inputs, through_sizes=False)
        ends = [value for inner in graph.graphs() for value in inner.outputs]
        for node in graph.walk():
            ends += node.operands if node.subgraphs() or is_random(node, refit.inference) else ()
        self._exposed = upstream(ends, lambda n: n.op.key not in MEASURING and per_sample.isdisjoint(n.results))
        """The values that come to an output, a subgraph or a random op before they meet a sample."""

    def reaches(self, value: Value) -> bool:
        """Whether the value would differ with another batch."""
        return value in self._twins

    def pass_to(self, value: Value) -> None:
        """The value would differ, and nothing tells how."""
        self._twins[value] = Value(value.name, TensorType(value.dtype))

    def measure(self, node: Node, place: Place) -> None:
        """Follow a Shape or a Size, whose operand has the batch in that place."""
        x = node.operands[0]
        shape = self._mover.new_shape(self._refit.old_shape(x), place)
        self._infer(node, [Value(x.name, TensorType(x.dtype, shape))])

    def follow(self, node: Node) -> int | None:
        """Gives the axis, if the node makes a tensor with an entry for each sample and no sample comes to repeat it."""
        if self._twins.keys().isdisjoint(node.operands):
            return None
        self._infer(node, [value and self._twins.get(value, value) for value in node.inputs])
        result, data = node.result, [] if node.op.key == "ConstantOfShape" else node.operands[:1]
        if node.op.key not in _SIZING or not self.reaches(result) or any(map(self.reaches, data)):
            return None
        if (shape := self._twins[result].shape) is None:
            return None
        axis = next((axis for axis, size in enumerate(shape) if _may_vary(size)), None)
        if axis is not None and not (result in self._exposed and self._has_each_sample(result, axis)):
            return None
        del self._twins[result]
        return axis

    def _has_each_sample(self, value: Value, axis: int) -> bool:
        return self._twins[value].shape == self._mover.new_shape(self._refit.old_shape(value), Place(axis))

    def _infer(self, node: Node, operands: list[Value | None]) -> None:
        twin = Node(node.op, operands, node.attrs, [value and Value(value.name) for value in node.outputs])
        self._refit.inference.node(twin)
        for value, other in zip(node.results, twin.results):
            elements = self._refit.inference.contents.array(other)
            if elements is None or any(map(_may_vary, elements.ravel().tolist())):
                self._twins[value] = other


def _may_vary(size: Dim) -> bool:
    return size is None or (isinstance(size, Expr) and not size.symbols.isdisjoint(_BATCH.symbols))
