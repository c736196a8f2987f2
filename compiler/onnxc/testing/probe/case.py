"""One small model, with its inputs and the results that it should give."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnxc.ir import Arity, Array, DType
from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.backends.reference import Reference
from onnxc.testing.probe.cases import Subject
from onnxc.testing.probe.draw import Draw, Operand, Traits

SUBJECT = "subject"
"""The name of the node under test."""


@dataclass
class Case:
    model: ModelProto
    feeds: dict[str, Array]

    @cached_property
    def key(self) -> str:
        """Equal for cases that put the same question to a toolchain."""
        parts = [self.model.SerializeToString(deterministic=True), *(data.tobytes() for data in self.feeds.values())]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


@dataclass
class Sample:
    case: Case
    expected: list[Array]


@dataclass
class Assembly:
    traits: Traits
    has_symbolic_batch: bool = False
    nodes: list[NodeProto] = field(default_factory=list)
    weights: list[TensorProto] = field(default_factory=list)
    feeds: dict[str, Array] = field(default_factory=dict)
    dims: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, name: str, operand: Operand) -> str:
        data, fed = operand.data, name
        if operand.is_constant:
            self.weights.append(numpy_helper.from_array(data, name))
            return name
        if (dtype := DType.from_numpy(data.dtype)) in self.traits.fed_as_floats:
            data, fed = data.astype(np.float32), f"{name}_fed"
            self.nodes.append(helper.make_node("Cast", [fed], [name], to=int(dtype)))
        elif operand.is_floored:
            self.nodes.append(helper.make_node("Floor", [fed := f"{name}_fed"], [name]))
        self.feeds[fed], self.dims[fed] = data, list(data.shape)
        if self.has_symbolic_batch and data.ndim and not operand.is_setting and len(self.feeds) == 1:
            self.dims[fed][0] = "batch"
        return name

    def sample(self, outputs: list[str]) -> Sample | None:
        """None if the model is not valid, or has nothing to compute."""
        case = Case(self._model(outputs), self.feeds)
        if not case.feeds or (expected := _expected(case)) is None or not all(each.size for each in expected):
            return None
        for info, data in zip(case.model.graph.output, expected):
            dims = [None] * data.ndim if self.has_symbolic_batch else data.shape
            info.CopyFrom(_declared(info.name, data, dims))
        return Sample(case, expected)

    def _model(self, outputs: list[str]) -> ModelProto:
        inputs = [_declared(name, data, self.dims[name]) for name, data in self.feeds.items()]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "probe", inputs, results, self.weights)
        imports = [helper.make_opsetid("", self.traits.opset)]
        return helper.make_model(graph, opset_imports=imports, ir_version=self.traits.ir_version)


def draw_sample(subject: Subject, draw: Draw) -> Sample | None:
    """None if these choices make no valid model at this opset, or none that has anything to compute."""
    op, parameters = draw.op, {name: given for name, given in subject.make(draw).items() if given is not None}
    defaults = {name: spec.default for name, spec in op.attrs.items() if spec.default is not None}
    if defaults and draw.sometimes():
        parameters = defaults | parameters
    assembly = Assembly(draw.traits, not draw.traits.static_shapes and draw.sometimes())
    outputs = [f"result_{index}" for index in range(parameters.pop("outputs", 1))]
    if parameters.pop("omits_first", False) and len(outputs) > 1:
        outputs[0] = ""
    inputs = []
    for param in op.inputs:
        if param.arity is Arity.VARIADIC:
            inputs += [assembly.add(f"part_{i}", each) for i, each in enumerate(parameters.pop(param.name))]
        else:
            inputs.append(assembly.add(param.name, parameters.pop(param.name)) if param.name in parameters else "")
    while inputs and not inputs[-1]:
        inputs.pop()
    attributes = {}
    for name, given in parameters.items():
        if name == "outer":
            assembly.add(name, given)
        elif name not in op.attrs or (isinstance(given, Operand) and not (given.is_constant and given.data.size)):
            return None
        else:
            attributes[name] = given.data.tolist() if isinstance(given, Operand) else given
    assembly.nodes.append(helper.make_node(op.name, inputs, outputs, SUBJECT, **attributes))
    return assembly.sample(list(filter(None, outputs)))


def _declared(name: str, data: Array, dims: Any) -> Any:
    return helper.make_tensor_value_info(name, int(DType.from_numpy(data.dtype)), dims)


def _expected(case: Case) -> list[Array] | None:
    """onnxruntime decides. Only where it lacks a kernel does onnx's reference, which is wrong more often."""
    try:
        try:
            return [np.asarray(result) for result in OnnxRuntime(threads=1).run(case.model, case.feeds)]
        except UnsupportedError:
            return [np.asarray(result) for result in Reference().run(case.model, case.feeds)]
    except RunError:
        return None
