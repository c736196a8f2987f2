"""Builds one step as a small model of its own, which can be run apart and be put into the user's model."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from onnxc.analysis.dataflow import data_operands, holds_floats
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Graph, Model, OnnxcError, TensorType, Type, Value
from onnxc.pat.modules import Defined
from onnxc.pat.steps import apply_step, argument_value, builtin_steps, steps_of
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.step_syntax import Step
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined
from onnxc.target import Target

_PLAIN_OPSET, _PLAIN_IR_VERSION = 18, 8
_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True, eq=False)
class BuiltStep:
    """The model's inputs are the value and then the `arguments`, which are names in the user's model."""

    step: Step
    model: Model
    arguments: list[str]
    words: list[str]
    """What the step calls each of its results."""
    assumed: frozenset[str]
    plainly: Callable[[], BuiltStep]
    """The same step for a recent opset and no target. It takes none of this one's detours, so it can judge them."""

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
            if not moving.isdisjoint(data_operands(node)):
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
    return _Call(compilation, step, defined, name, type_, values).built(compilation.target())


@dataclass(frozen=True)
class _Call:
    compilation: Compilation
    step: Step
    defined: Defined
    name: str
    type: Type | None
    values: Mapping[str, Type | None]

    def built(self, target: Target) -> BuiltStep:
        step, build, stand_ins = self.step, Builder(target), dict[str, Value]()
        if not self.defined.block.takes(1 + len(step.args), [key for key, _ in step.named]):
            raise self._misuse(f"{step} has the wrong arguments")
        given = Value(re.sub(r"\W", "_", self.name), self.type)
        args = [self._argument(text, stand_ins, build) for text in step.args]
        named = {key: self._argument(text, stand_ins, build) for key, text in step.named}
        try:
            results = apply_step(self.defined, given, args, named, build)
        except Declined as why:
            raise self._misuse(f"{step} does not suit '{self.name}', which is {self.type} there: {why}") from None
        except OnnxcError as error:
            raise self._misuse(f"{step} fails on '{self.name}'", *error.diagnostics) from None
        model = self._as_model([given, *stand_ins.values()], build, list(results.values()))
        return BuiltStep(step, model, list(stand_ins), list(results), frozenset(build.assumed), cache(self._plainly))

    def _plainly(self) -> BuiltStep:
        target = self.compilation.target()
        opsets = {**target.opsets, "": max(target.opsets[""], _PLAIN_OPSET)}
        return self.built(replace(target, opsets=opsets, constraints=(), preferences=()))

    def _argument(self, text: str, stand_ins: dict[str, Value], build: Builder) -> Any:
        if (name := text.strip('"')) in self.values and not _NUMBER.fullmatch(text):
            return stand_ins.setdefault(name, Value(type=self.values[name]))
        try:
            return argument_value(text, build)
        except (OnnxcError, Declined):
            remedy = did_you_mean(name, self.values) or f"give a number, a list, or one of {', '.join(self.values)}"
            raise UsageError(Diagnostic("bad-step", f"in {self.step}, {text} means nothing", remedy=remedy)) from None

    def _as_model(self, inputs: list[Value], build: Builder, outputs: list[Value]) -> Model:
        step, graph = self.step, Graph(self.step.name)
        model = Model(graph, dict(build.target.opsets), max(self.compilation.model.ir_version, _PLAIN_IR_VERSION))
        rewriter = Rewriter(model)
        for index, value in enumerate(inputs):
            rewriter.add_input(graph, value, f"input_{index}")
        rewriter.insert_before(graph.sink, build.nodes, step.name)
        rewriter.set_graph_outputs(graph, outputs)
        for blocker in self.compilation.legalizer(build.target.relaxed()).run(graph, rewriter):
            message = f"{step} needs {blocker.node.op.key}, and {blocker.illegality}"
            raise OnnxcError(Diagnostic("bad-step", message, remedy="give a newer --opset"))
        build.assumed.update(rewriter.assumptions)
        for value in (*graph.inputs, *graph.outputs):
            if value.dtype is None:
                raise self._misuse(f"{step} would take or give {value.type or 'a value of unknown type'}, not a tensor")
            rewriter.record_type(value, TensorType(value.dtype, None))
        return model

    def _misuse(self, message: str, *causes: Diagnostic) -> UsageError:
        usage = f"it takes {self.step.name}{self.defined.block.signature(1)}"
        return UsageError(Diagnostic("bad-step", message, remedy=usage), *causes)


def interface_type(value: Value) -> Type | None:
    """What the model declares serves where inference shows no rank, as after a custom op."""
    return value.declared if value.shape is None and value.declared else value.type
