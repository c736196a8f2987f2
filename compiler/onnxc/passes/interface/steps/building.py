"""Builds one step as a small model of its own, which can be run apart and be put into the user's model."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onnxc.analysis.dataflow import data_operands, holds_floats
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Graph, Model, OnnxcError, TensorType, Type, Value
from onnxc.pat.steps import apply_step, argument_value, builtin_steps, steps_of
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.step_syntax import Step
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined

_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True, eq=False)
class BuiltStep:
    """The model's inputs are the value and then the `arguments`, which are names in the user's model."""

    step: Step
    model: Model
    arguments: list[str]
    words: list[str]
    """What the step calls each of its results."""

    @property
    def takes(self) -> Value:
        return self.model.graph.inputs[0]

    @property
    def gives(self) -> Value:
        return self.model.graph.outputs[0]

    def picks(self) -> bool:
        """Whether it ranks or picks by floats, so that the least change in those may change its results altogether."""
        moving = {value for value in self.model.graph.inputs if holds_floats(value)}
        for node in self.model.graph.walk():
            if not moving.isdisjoint(data_operands(node)) and "ignores_elements" not in node.op.traits:
                if "gives_indices" in node.op.traits or not all(map(holds_floats, node.results)):
                    return True
                moving.update(node.results)
        return False


def build_step(
    compilation: Compilation, step: Step, name: str, type_: Type | None, values: Mapping[str, Type | None]
) -> BuiltStep:
    """For the input or output of that name, which has this type at that point. An argument may name one of `values`."""
    known = builtin_steps() | steps_of(compilation.user_modules)
    if (defined := known.get(step.name)) is None:
        remedy = did_you_mean(step.name, known) or f"the steps are {', '.join(sorted(known))}; --patterns adds others"
        raise UsageError(Diagnostic("unknown-step", f"there is no step '{step.name}'", remedy=remedy))
    usage = f"it takes {step.name}{defined.block.signature(1)}"
    if not defined.block.takes(1 + len(step.args), [key for key, _ in step.named]):
        raise UsageError(Diagnostic("bad-step", f"{step} has the wrong arguments", remedy=usage))
    build, stand_ins = Builder(compilation.target()), dict[str, Value]()
    given = Value(re.sub(r"\W", "_", name), type_)

    def argument(text: str) -> Any:
        if (other := text.strip('"')) in values and not _NUMBER.fullmatch(text):
            return stand_ins.setdefault(other, Value(type=values[other]))
        try:
            return argument_value(text, build)
        except (OnnxcError, Declined):
            remedy = did_you_mean(other, values) or f"give a number, a list, or one of {', '.join(values)}"
            raise UsageError(Diagnostic("bad-step", f"in {step}, {text} means nothing", remedy=remedy)) from None

    args, named = [argument(text) for text in step.args], {key: argument(text) for key, text in step.named}
    try:
        results = apply_step(defined, given, args, named, build)
    except Declined as why:
        message = f"{step} does not suit '{name}', which is {type_} there: {why}"
        raise UsageError(Diagnostic("bad-step", message, remedy=usage)) from None
    except OnnxcError as error:
        raise UsageError(
            Diagnostic("bad-step", f"{step} fails on '{name}'", remedy=usage), *error.diagnostics
        ) from None
    model = _as_model(compilation, step, [given, *stand_ins.values()], build, list(results.values()))
    return BuiltStep(step, model, list(stand_ins), list(results))


def interface_type(value: Value) -> Type | None:
    """What the model declares serves where inference shows no rank, as after a custom op."""
    return value.declared if value.shape is None and value.declared else value.type


def _as_model(compilation: Compilation, step: Step, inputs: list[Value], build: Builder, outputs: list[Value]) -> Model:
    """At the opsets of the user's model."""
    model = Model(graph := Graph(step.name), dict(compilation.model.opsets), compilation.model.ir_version)
    for index, value in enumerate(inputs):
        graph.add_input(value).name = f"input_{index}"
    rewriter = Rewriter(model)
    rewriter.insert_before(graph.sink, build.nodes, step.name)
    graph.outputs = outputs
    for blocker in compilation.legalizer(build.target.relaxed()).run(graph, rewriter):
        message = f"{step} needs {blocker.node.op.key}, and {blocker.illegality}"
        raise OnnxcError(Diagnostic("bad-step", message, remedy="give a newer --opset"))
    for value in (*graph.inputs, *graph.outputs):
        if not isinstance(value.type, TensorType) or value.dtype is None:
            message = f"{step} would take or give {value.type or 'a value of unknown type'}, and not a tensor"
            raise UsageError(Diagnostic("bad-step", message))
        value.declared = TensorType(value.dtype, None)
    for name in sorted(build.assumed | rewriter.assumptions.keys()):
        compilation.rewriter.assumptions.setdefault(name, []).append(str(step))
    model.ir_version = max(model.ir_version, 4)  # older ones list their weights as inputs
    return model
