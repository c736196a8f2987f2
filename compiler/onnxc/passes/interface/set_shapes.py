"""set-shapes: pin, change or free the dims of the model's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from onnxc.analysis.shapes.namesakes import rejoin
from onnxc.analysis.shapes.site import Sizes
from onnxc.analysis.shapes.symbols import name_open_dims
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Expr, Graph, TensorType, Value
from onnxc.ir.dims import Size, symbol
from onnxc.passes.interface.dims.changes import apply_changes, find_changes
from onnxc.passes.interface.lookup import input_names, settled_inputs, value_named
from onnxc.passes.interface.pinning import pin_dims, restate_outputs
from onnxc.pipeline.agenda import Agenda
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.pass_base import EditingPass, Pass
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class SetShapes(EditingPass):
    name = "set-shapes"

    input_shapes: Mapping[str, Sequence[int | str]] = field(default_factory=dict)
    pins: Mapping[str, int] = field(default_factory=dict)

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """Inputs that keep their shape are fixed first, since only a constant can be rebuilt for a new size."""
        settled = settled_inputs(compilation.model.graph.inputs, self.names())
        for step in agenda.later("fix-inputs"):
            if not settled.isdisjoint(step.names()) and self.will_edit(compilation):
                return agenda.take(step, settled)
        given = input_names(compilation.model.graph.inputs)
        if agenda.later("preprocess") and not given.issuperset(self.pins):  # a step may bring the other dims
            return agenda.take(self, {*given, *self.input_shapes}) or agenda.take_next()
        return None

    def will_edit(self, compilation: Compilation) -> bool:
        return bool(find_changes(compilation, self._wanted(compilation.model.graph), self.pins))

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        wanted = self._wanted(graph)
        before = {value: value.type for value in graph.inputs}
        changes = find_changes(compilation, wanted, self.pins)
        baked = {change.name: change.old for change in changes if change.name}
        pin_dims(rewriter, _agreed_sizes(wanted) | dict(self.pins) | baked)
        for value, shape in wanted.items():
            olds = {change.axis: change.old for change in changes if change.value is value}
            type_ = TensorType(value.dtype, tuple(olds.get(axis, size) for axis, size in enumerate(shape)))
            rewriter.declare(value, type_)
            rewriter.assume_type(value, type_)
        batch, resized = apply_changes(compilation, changes) if changes else (None, [])
        for value, old in before.items():
            if value.type != old:
                rewriter.record("set_shape", Kind.ADAPT, graph.path, f"'{value.name}' was {old}, and is {value.type}")
        restate_outputs(compilation)
        return InterfaceEdit(sizes=baked, batch=batch, is_comparable=not any(isinstance(c.new, int) for c in resized))

    def _wanted(self, graph: Graph) -> dict[Value, Sizes]:
        name_open_dims(graph.inputs)
        rejoin(graph.inputs)
        return {
            _input(graph.inputs, name, len(dims)): tuple(symbol(dim) if isinstance(dim, str) else dim for dim in dims)
            for name, dims in self.input_shapes.items()
        }


def _input(inputs: Sequence[Value], name: str, rank: int) -> Value:
    value = value_named(name, inputs, "input")
    if not isinstance(value.type, TensorType) or value.rank not in (None, rank):
        message = f"input '{name}' is {value.type}, so it cannot have {rank} dims"
        raise UsageError(Diagnostic("bad-shape", message, remedy="give one size for each dim of a tensor"))
    return value


def _agreed_sizes(wanted: Mapping[Value, Sizes]) -> dict[str, int]:
    """A name that these inputs give one size has it in the other inputs too."""
    sizes: dict[str, set[Size]] = {}
    for name, size in _named_dims(wanted):
        sizes.setdefault(name, set()).add(size)
    return {name: size for name, (size, *others) in sizes.items() if isinstance(size, int) and not others}


def _named_dims(wanted: Mapping[Value, Sizes]) -> Iterator[tuple[str, Size]]:
    for value, dims in wanted.items():
        for old, new in zip(value.shape or (), dims):
            if isinstance(old, Expr) and str(old) in old.symbols:
                yield str(old), new
