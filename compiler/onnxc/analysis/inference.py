"""Gives every value the type that can be shown for it."""

from __future__ import annotations

from functools import reduce

from onnxc.analysis.constants import Constants, literal_of
from onnxc.analysis.onnx_ops import infer_with_onnx
from onnxc.analysis.structure import callers_first
from onnxc.ir import Array, Diagnostic, Graph, Model, Node, TensorType, Type, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.schema import Registry

_SMALL = 64


class Inference:
    """Sets `Value.type`. Declared types count only for graph inputs and where nothing else can be known."""

    def __init__(self, model: Model, registry: Registry) -> None:
        self.model = model
        self.registry = registry
        self.constants = Constants(model, registry)
        self.problems: list[Diagnostic] = []

    def run(self) -> None:
        """Infer the whole model afresh. A function's body ends with what holds for all of its calls."""
        self.constants = Constants(self.model, self.registry)
        self._graph(self.model.graph)
        calls = [node for node in self.model.walk() if self.model.callee(node)]
        for function in callers_first(self.model):
            mine = [call for call in calls if self.model.callee(call) is function]
            for index, value in enumerate(function.body.inputs):
                given = [call.input(index) for call in mine]
                types = [argument.type for argument in given if argument]
                value.type = reduce(join, types) if types else None
                value.optional = any(argument is None or argument.optional for argument in given)
            self._graph(function.body)

    def node(self, node: Node) -> None:
        """Infer one node, in a graph or only planned, from the types that its inputs have now."""
        for value in node.results:
            value.data = None
        types = self._results(node)
        for index, output in enumerate(node.outputs):
            if output is not None:
                inferred = types[index] if index < len(types) else None
                output.type = inferred or _without_shape(output.declared)

    def _graph(self, graph: Graph) -> None:
        for node in graph:
            self.node(node)

    def _results(self, node: Node) -> list[Type | None]:
        if literal := literal_of(node):
            return [literal.type]
        if function := self.model.callee(node):
            for index, value in enumerate(function.body.inputs):
                value.type = argument.type if (argument := node.input(index)) else None
            self._graph(function.body)
            return [value.type for value in function.body.outputs]
        if subgraphs := node.subgraphs():
            for graph in subgraphs:
                for value in graph.inputs:
                    value.type = _without_shape(value.declared)
                self._graph(graph)
            return []
        if node.op.schema is None or node.has_attr_refs or any(v.type is None for v in node.operands):
            return []
        return infer_with_onnx(node, [self._small_data(value) if value else None for value in node.inputs]) or []

    def _small_data(self, value: Value) -> Array | None:
        shape = value.shape
        if shape is None or len(shape) > 1 or not all(isinstance(d, int) and d <= _SMALL for d in shape):
            return None
        if value.dtype in INTEGERS or self.constants.stored(value):
            return self.constants.of(value)
        return None


def join(one: Type | None, other: Type | None) -> Type | None:
    """What holds for a value that has either type."""
    if not (isinstance(one, TensorType) and isinstance(other, TensorType)):
        return one if one == other else None
    dtype = one.dtype if one.dtype is other.dtype else None
    if one.shape is None or other.shape is None or len(one.shape) != len(other.shape):
        return TensorType(dtype)
    return TensorType(dtype, tuple(a if a == b else None for a, b in zip(one.shape, other.shape)))


def _without_shape(type_: Type | None) -> Type | None:
    return TensorType(type_.dtype) if isinstance(type_, TensorType) else type_
