"""A disposable copy of a model, to which rounding and probes are added."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import map_dims
from onnxc.ir import Array, ArrayTensor, Attribute, Model, Node, TensorType, Value
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.rewriter import Rewriter
from onnxc.runtime.backends.base import RunError
from onnxc.schema import Registry
from onnxc.target import Target

OLDEST_OPSET = 9  # the first with Where and IsNaN


class Instrumented:
    """Takes over `model`: inlines its functions, since each call may have other types, and infers those types.

    Nodes are added unchecked and untyped. There are several for each value, and onnxruntime checks them anyway.
    """

    def __init__(self, model: Model, registry: Registry) -> None:
        self.model = model
        self.registry = registry
        if model.functions:
            inline_functions(Rewriter(model), Target(Inference(model, registry), model.opsets))
        self.inference = Inference(model, registry)
        self.inference.run()
        model.opsets.setdefault("", OLDEST_OPSET)
        if model.ir_version < 4:  # where each initializer would have to be an input
            model.ir_version = 4
            for value in model.graph.initializers:
                value.is_input = False
            model.graph.inputs = [value for value in model.graph.inputs if value.is_input]
        for graph in model.graphs():
            graph.origin = None
            for node in graph:
                for value in node.results:
                    value.declared = None

    def emit(
        self, anchor: Node, name: str, inputs: Sequence[Value], result: Value | None = None, **attrs: Any
    ) -> Value:
        """Add a node before `anchor`. An attribute that this opset takes as an input must come as one."""
        op = self.registry.select("", name, self.model.opsets[""])
        if op is None:
            raise RunError(f"measuring a model needs {name}, which opset {self.model.opsets['']} lacks")
        assert anchor.graph is not None
        result = result or self.value()
        attributes = {key: Attribute(op.attrs[key].kind, value) for key, value in attrs.items()}
        anchor.graph.insert_before(anchor, Node(op, inputs, attributes, [result]))
        return result

    def value(self) -> Value:
        return Value(self.model.value_names.fresh("onnxc"))

    def constant(self, array: Array) -> Value:
        return self.model.graph.add_initializer(Value(self.value().name, tensor=ArrayTensor(array)))

    def compute_only(self, values: Sequence[Value]) -> None:
        """Make these the model's outputs, and remove the nodes that they do not need."""
        graph = self.model.graph
        graph.outputs = values
        for node in reversed(list(graph)):
            if not any(result.uses for result in node.results):
                graph.erase(node)

    def finished(self) -> Model:
        """onnxruntime plans memory by the shapes that outputs claim and by the names of dims, so both go."""
        for value in self.model.graph.inputs:
            value.declared = map_dims(value.declared or value.type, lambda dim: dim if isinstance(dim, int) else None)
        for graph in self.model.graphs():
            for value in graph.outputs:
                if value.producer is not None and isinstance(value.type, TensorType):
                    value.type = replace(value.type, shape=None)
        return self.model
