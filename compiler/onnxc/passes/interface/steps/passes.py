"""preprocess and postprocess: put the steps into the model. An input or output keeps its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from onnxc.analysis.shapes.lattice import dims_of
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Graph, TensorType, Type, Value, dims
from onnxc.passes.interface.lookup import portable_dim, value_named
from onnxc.passes.interface.steps.building import BuiltStep, build_step, interface_type
from onnxc.passes.interface.steps.running import StepsAfter, StepsBefore
from onnxc.passes.legalize.adapt_opset import AdaptOpset
from onnxc.passes.legalize.whole_model import COMPANION_OPSET
from onnxc.pipeline.agenda import Agenda
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.pass_base import EditingPass, Pass
from onnxc.pipeline.step_syntax import Step
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind

_AMPLE_OPSET = 13
"""From here on, each op of the built-in steps needs no detour."""


@dataclass(frozen=True)
class _RaiseOpset(AdaptOpset):
    def goal(self, compilation: Compilation) -> Goal:
        return replace(super().goal(compilation), constraints=())


@dataclass(frozen=True)
class _AddSteps(EditingPass):
    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """Steps are written at the model's opset, so one that is to rise does so first."""
        own, final = compilation.model.opsets.get(""), compilation.opsets_ahead.get("")
        if own is None:
            return _RaiseOpset(final or COMPANION_OPSET)
        return _RaiseOpset(final) if final and own < min(final, _AMPLE_OPSET) else None


@dataclass(frozen=True)
class Preprocess(_AddSteps):
    name = "preprocess"

    preprocess: Mapping[str, Sequence[Step]] = field(default_factory=dict)

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        compilation.infer()
        inputs = {value.name: value for value in graph.inputs if value.tensor is None}
        chains = {name: _chain_before(compilation, name, steps, inputs) for name, steps in self.preprocess.items()}
        readers = {name: list(inputs[name].uses) for name in chains}
        for name, chain in chains.items():
            value = inputs[name]
            if (taken := chain[0].takes).type != value.type:
                declared = _declared(taken, value, graph, keeps_symbols=True)
                rewriter.make_input(value, declared)
                compilation.note("interface-changed", f"input '{name}' is now {declared}")
            compilation.input_ranges.pop(name, None)  # it speaks of what the steps give
        for name, chain in chains.items():
            build = Builder(compilation.target())
            result, _ = _inlined(compilation.rewriter, build, chain, inputs[name], inputs)
            rewriter.insert_before(graph.sink.next, build.nodes, name)
            rewriter.redirect(readers[name], result)
            _record(compilation, self.name, name, chain)
        rewriter.degrade_types(Types.STALE)
        return InterfaceEdit(before=StepsBefore(compilation, chains))


@dataclass(frozen=True)
class Postprocess(_AddSteps):
    name = "postprocess"

    postprocess: Mapping[str, Sequence[Step]] = field(default_factory=dict)

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """A step that ranks or picks waits for a narrower precision, whose error must be measured before it.

        After it, two close scores that trade places would count as a gross error, and any other error as none.
        """
        if (first := super().prerequisite(compilation, agenda)) or not agenda.can_postpone():
            return first
        compilation.infer()
        early, late = dict[str, Sequence[Step]](), dict(self.postprocess)
        types = _interface_types(compilation.model.graph)
        for name, steps in self.postprocess.items():
            chain = _chain_after(compilation, name, steps, types)
            count = next((index for index, built in enumerate(chain) if built.picks()), len(steps))
            early, late = early | ({name: steps[:count]} if count else {}), late | {name: steps[count:]}
            if late[name]:
                now = replace(self, postprocess=early) if early else None
                return agenda.postpone(replace(self, postprocess=late), now, settled=types.keys() - late.keys())
            del late[name]
            types[name] = chain[-1].gives.type
        return None

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        chains, further = {}, {}
        for name, steps in self.postprocess.items():
            compilation.infer()
            chains[name] = _chain_after(compilation, name, steps, _interface_types(compilation.model.graph))
            further[name] = _append(compilation, name, chains[name])
            _record(compilation, self.name, name, chains[name])
        return InterfaceEdit(after=StepsAfter(compilation, chains, further))


def _append(compilation: Compilation, name: str, chain: Sequence[BuiltStep]) -> list[str]:
    """Returns the names of the outputs that the steps add."""
    graph, rewriter, names = compilation.model.graph, compilation.rewriter, compilation.model.value_names
    values, build = {value.name: value for value in (*graph.inputs, *graph.outputs)}, Builder(compilation.target())
    old = values[name]
    result, further = _inlined(compilation.rewriter, build, chain, old, values)
    rewriter.rename(result, names.fresh(f"{name}_before_steps"))  # the two trade their names
    rewriter.give_instead(old, result, build.nodes, _declared(chain[-1].gives, old, graph))
    typed = (value for built in chain for value in built.model.graph.outputs[1:])
    for (word, value), like in zip(further, typed):
        rewriter.rename(value, names.fresh(f"{name}_{word}"))
        rewriter.record_type(value, _declared(like, old, graph))
    added = [value for _, value in further]
    rewriter.set_graph_outputs(graph, [*graph.outputs, *added])
    for value in (result, *added):
        if value is not result or value.declared != old.declared:
            compilation.note("interface-changed", f"output '{value.name}' is now {value.declared}")
    return [value.name for value in added]


def _interface_types(graph: Graph) -> dict[str, Type | None]:
    return {value.name: interface_type(value) for value in (*graph.inputs, *graph.outputs)}


def _chain_before(
    compilation: Compilation, name: str, steps: Sequence[Step], inputs: Mapping[str, Value]
) -> list[BuiltStep]:
    """Built from the last step back, since each must give what the next one takes."""
    wanted = interface_type(_editable(value_named(name, inputs.values(), "input")))
    chain: list[BuiltStep] = []
    for step in reversed(steps):
        built = build_step(compilation, step, name, wanted, {key: interface_type(v) for key, v in inputs.items()})
        assert isinstance(wanted, TensorType)
        if len(built.words) > 1 or not _fits(built.gives, wanted):
            given = " and ".join(str(value.type) for value in built.model.graph.outputs)
            message = f"{step} gives {given}, but {wanted} is needed for '{name}'"
            remedy = "a step before the model keeps the type, or says with taken_as what it takes"
            raise UsageError(Diagnostic("bad-step", message, remedy=remedy))
        chain.insert(0, built)
        wanted = built.takes.type
    return chain


def _chain_after(
    compilation: Compilation, name: str, steps: Sequence[Step], types: Mapping[str, Type | None]
) -> list[BuiltStep]:
    type_ = interface_type(_editable(value_named(name, compilation.model.graph.outputs, "output")))
    chain: list[BuiltStep] = []
    for step in steps:
        chain.append(built := build_step(compilation, step, name, type_, types))
        type_ = built.gives.type
    return chain


def _editable(value: Value) -> Value:
    if (value.is_input and value.is_output) or value.pinned:
        why = "training info or an annotation refers to it" if value.pinned else "it is an input and an output"
        raise UsageError(Diagnostic("cannot-edit", f"'{value.name}' cannot have steps, since {why}"))
    if not isinstance(type_ := interface_type(value), TensorType):
        raise UsageError(Diagnostic("cannot-edit", f"'{value.name}' is {type_}, and only a tensor can have steps"))
    return value


def _fits(value: Value, wanted: TensorType) -> bool:
    if value.shape is None or wanted.shape is None:
        return value.dtype is wanted.dtype
    pairs = [(one, other) for one, other in zip(value.shape, wanted.shape) if one is not None and other is not None]
    is_same_rank = len(value.shape) == len(wanted.shape)
    return value.dtype is wanted.dtype and is_same_rank and not any(dims.differ(*pair) for pair in pairs)


def _inlined(
    rewriter: Rewriter, build: Builder, chain: Sequence[BuiltStep], value: Value, values: Mapping[str, Value]
) -> tuple[Value, list[tuple[str, Value]]]:
    """The last step's first result; and the further results of all steps, each with the step's word for it."""
    further: list[tuple[str, Value]] = []
    for built in chain:
        value, *others = build.inline(built.model.graph, [value, *(values[name] for name in built.arguments)])
        further += zip(built.words[1:], others)
        rewriter.record_type(value, None)
    return value, further


def _declared(new: Value, old: Value, graph: Graph, *, keeps_symbols: bool = False) -> TensorType:
    """The type of `new`, with the names that the model has for the dims of `old`."""
    names = dict(zip(old.shape or (), dims_of(old.declared)))

    def named(dim: dims.Dim) -> dims.Dim:
        if isinstance(dim, int):
            return dim
        return names.get(dim, dim) if keeps_symbols else portable_dim(dim, graph) or names.get(dim)

    return TensorType(new.dtype, None if new.shape is None else tuple(map(named, new.shape)))


def _record(compilation: Compilation, rule: str, name: str, chain: Sequence[BuiltStep]) -> None:
    detail = f"'{name}' goes through {', '.join(str(built.step) for built in chain)}"
    compilation.rewriter.record(rule, Kind.ADAPT, compilation.model.graph.path, detail)
    for built in chain:
        for assumption in sorted(built.assumed):
            compilation.rewriter.assumptions.setdefault(assumption, []).append(str(built.step))
        for domain, version in built.model.opsets.items():
            compilation.model.opsets.setdefault(domain, version)
