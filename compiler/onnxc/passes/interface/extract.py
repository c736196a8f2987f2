"""extract: cut the model between named values, or add inner values to its outputs."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.dataflow import needed_for
from onnxc.analysis.shapes.lattice import map_dims
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Graph, OnnxcError, TensorType, Type, Value
from onnxc.ir.types import kind_of
from onnxc.passes.interface.branch_values import InlineBranches, is_always_computed, main_value, nested_values
from onnxc.passes.interface.lookup import input_names, portable_dim
from onnxc.passes.simplify.cleanup import cleanups
from onnxc.passes.simplify.dce import remove_dead_functions
from onnxc.pipeline.agenda import Agenda
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.pass_base import EditingPass, Pass
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class Extract(EditingPass):
    name = "extract"

    extract_from: tuple[str, ...] = ()
    extract_to: tuple[str, ...] = ()
    expose: tuple[str, ...] = ()

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        if nested := nested_values(compilation.model.graph, self.names()):
            return self._for_branches(compilation, agenda, nested)
        return self._for_what_goes(compilation.model.graph, agenda)

    def _for_branches(self, compilation: Compilation, agenda: Agenda, nested: list[Value]) -> Pass | None:
        """Fixed inputs and shapes may decide the Ifs that hold the values."""
        names = dict.fromkeys(value.name for value in nested)
        if names.keys() == {value.name for value in nested if is_always_computed(compilation, value)}:
            return InlineBranches(tuple(names))
        given = input_names(compilation.model.graph.inputs)
        deciding = [*agenda.later("fix-inputs"), *agenda.later("set-shapes")]
        return next(filter(None, (agenda.take(step, given) for step in deciding)), None)

    def _for_what_goes(self, graph: Graph, agenda: Agenda) -> Pass | None:
        """An edit of an input or output that the part lacks comes first. Shapes then reach the new inputs."""
        if not (self.extract_from or self.extract_to) or not (later := agenda.later()):
            return None
        starts, ends = self._values(graph, self.extract_from), self._values(graph, self.extract_to) or graph.outputs
        kept = {*starts, *needed_for([*ends, *self._values(graph, self.expose)], starts)}
        given = input_names(graph.inputs)
        gone = given - input_names(value for value in kept if value.is_input)
        gone |= {value.name for value in graph.outputs if value not in kept}
        for step in later:
            if not gone.isdisjoint(step.names()):
                return agenda.take(step, given if step.name == "set-shapes" else gone)
        return None

    @staticmethod
    def _values(graph: Graph, names: tuple[str, ...]) -> list[Value]:
        return [main_value(graph, name) for name in dict.fromkeys(names)]

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        compilation.infer()
        starts, ends = self._values(graph, self.extract_from), self._values(graph, self.extract_to)
        exposed = self._values(graph, self.expose)
        outputs = list(dict.fromkeys([*(ends or graph.outputs), *exposed]))
        types = {value: _interface_type(value, graph) for value in (*starts, *outputs)}
        for value in starts:
            rewriter.make_input(value, types[value])
        for value in outputs:
            if not value.is_output and not value.is_input:
                rewriter.record_type(value, types[value])
        rewriter.set_graph_outputs(graph, outputs)
        if starts or ends:
            _drop_the_rest(compilation, starts)
        rewriter.record("extract", Kind.ADAPT, graph.path, f"the outputs are {', '.join(v.name for v in outputs)}")
        return InterfaceEdit()


def _interface_type(value: Value, graph: Graph) -> Type:
    if value.is_input or value.is_output:
        found = value.declared or value.type
    else:
        found = map_dims(value.type, lambda dim: portable_dim(dim, graph))
        if kind_of(found) is None or (isinstance(found, TensorType) and found.shape is None):
            found = value.declared or found
    if found is None or kind_of(found) is None:
        remedy = "choose another value, or give its op a shape rule with --dialect"
        raise OnnxcError(Diagnostic("cannot-edit", f"the type of '{value.name}' is not known", graph.path, remedy))
    return found


def _drop_the_rest(compilation: Compilation, starts: list[Value]) -> None:
    """Custom ops go too: the user has asked for this part alone."""
    graph, rewriter = compilation.model.graph, compilation.rewriter
    needed = {value.producer for value in needed_for(graph.outputs, starts)}
    for node in graph:
        if node not in needed:
            rewriter.erase(node)
    if idle := [value.name for value in starts if not value.is_used]:
        message = f"no output depends on {', '.join(idle)}"
        raise UsageError(Diagnostic("cannot-edit", message, remedy="leave it out of --extract-from"))
    for value in dict.fromkeys([*graph.inputs, *graph.initializers]):
        if not value.is_used:
            rewriter.remove_value(value)
    if starts and (others := [value.name for value in graph.inputs if value not in starts and value.tensor is None]):
        compilation.note("inputs-kept", f"the part also needs these inputs: {', '.join(others)}")
    remove_dead_functions(cleanups(compilation)[0])
