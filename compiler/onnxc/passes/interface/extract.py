"""extract: cut the model between named values, or add inner values to its outputs."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.shapes.lattice import map_dims
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Graph, Node, OnnxcError, TensorType, Type, Value
from onnxc.ir.types import kind_of
from onnxc.passes.interface.lookup import portable_dim, value_named
from onnxc.passes.simplify.cleanup import cleanups
from onnxc.passes.simplify.dce import remove_dead_functions
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface import EditingPass, trigger
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class Extract(EditingPass):
    name = "extract"

    extract_from: tuple[str, ...] = trigger(())
    extract_to: tuple[str, ...] = trigger(())
    expose: tuple[str, ...] = trigger(())

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        compilation.infer()
        starts, ends, exposed = (
            [value_named(name, graph.values(), "value in its main graph named") for name in dict.fromkeys(names)]
            for names in (self.extract_from, self.extract_to, self.expose)
        )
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
    needed: set[Node] = set()
    pending = list(graph.outputs)
    while pending:
        if (node := pending.pop().producer) and node not in needed:
            needed.add(node)
            pending += [*node.operands, *node.captures()]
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
