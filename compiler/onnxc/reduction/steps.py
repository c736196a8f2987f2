"""The ways to make a model smaller. Each lists the places where it applies, and edits any number of them at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from onnxc.analysis.dataflow import reachable
from onnxc.analysis.fold.constants import literal_of
from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.ir import Graph, Model, Node, Tensor, TensorType, Type, Value
from onnxc.ir.types import kind_of
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.inliner import drop_unused_imports, inline_functions
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined
from onnxc.target import Target

_LARGEST_SETTING = 1024
"""A tensor with more elements is a weight, whose values seldom decide whether a toolchain takes the model."""


class Step(NamedTuple):
    """`apply` raises Declined if the result would not be a whole model."""

    name: str
    places: Callable[[Model], Sequence[Any]]
    apply: Callable[[Rewriter, Target, Sequence[Any]], None]


def _remove_nodes(rewriter: Rewriter, target: Target, nodes: Sequence[Node]) -> None:
    """What they computed becomes an input, and what only they read becomes an output."""
    graph, removed = rewriter.model.graph, set(nodes)
    rewriter.set_graph_outputs(graph, [value for value in graph.outputs if value.producer not in removed])
    for node in nodes:
        rewriter.erase(node)
    for value in (value for node in nodes for value in node.results if value.uses):
        type_ = _interface_type(value, graph)
        value.producer = None
        graph.add_input(value).type = value.declared = type_
    ends = [node for node in _computing(rewriter.model) if not any(value.uses for value in node.results)]
    for value in (exposed := [value for node in ends for value in node.results[:1]]):
        rewriter.record_type(value, _interface_type(value, graph))
    rewriter.set_graph_outputs(graph, [*graph.outputs, *exposed])


def _drop_outputs(rewriter: Rewriter, target: Target, values: Sequence[Value]) -> None:
    graph = rewriter.model.graph
    rewriter.set_graph_outputs(graph, [value for value in graph.outputs if value not in values])


def _bypass(rewriter: Rewriter, target: Target, nodes: Sequence[Node]) -> None:
    for node in nodes:
        if node.graph is not None and (twin := _operand_like_result(node)):
            build = Builder(target)
            stand_in = build.op("Identity", twin) if node.result.is_output else twin
            rewriter.replace(node, build.plan([stand_in]), target)


def _take_branches(rewriter: Rewriter, target: Target, branches: Sequence[Graph]) -> None:
    for branch in branches:
        if (node := branch.parent) and node.graph is not None and node.graph.root is rewriter.model.graph:
            build = Builder(target)
            rewriter.replace(node, build.plan(build.inline(branch, [])), target)


def _free_weights(rewriter: Rewriter, target: Target, weights: Sequence[Value]) -> None:
    for value in weights:
        rewriter.make_input(value, _interface_type(value, rewriter.model.graph))


def prune(rewriter: Rewriter) -> None:
    """Remove all that no output needs, custom ops included."""
    model = rewriter.model
    if not model.graph.outputs:
        raise Declined("no output is left")
    for graph in reversed(list(model.graph.graphs())):
        for node in reversed(list(graph)):
            if not any(value.is_used for value in node.results):
                rewriter.erase(node)
        for value in dict.fromkeys([*graph.initializers, *graph.inputs]):
            if not value.is_used and (graph is model.graph or not value.is_input):
                rewriter.remove_value(value)
    called = reachable([model.graph], lambda graph: (f.body for f in map(model.callee, graph.walk()) if f))
    for function in [function for function in model.functions.values() if function.body not in called]:
        rewriter.remove_function(function)
    drop_unused_imports(model, set(model.opsets))


def _interface_type(value: Value, graph: Graph) -> Type:
    """A formula would mean nothing to a toolchain, so such a dim is left open."""
    named = {dim for each in graph.inputs for dim in dims_of(each.declared)}
    for type_ in (value.type, value.declared):
        if type_ and kind_of(type_) and not (isinstance(type_, TensorType) and type_.shape is None):
            return map_dims(type_, lambda dim: dim if isinstance(dim, int) or dim in named else None) or type_
    raise Declined(f"the type of '{value.name}' is not known")


def _computing(model: Model) -> list[Node]:
    """A Constant is not cut off, and goes with its last reader."""
    return [node for node in model.graph if not literal_of(node)]


def _operand_like_result(node: Node) -> Value | None:
    if len(node.outputs) != 1 or not node.results or node.result.pinned:
        return None
    if node.op.key == "Identity" and node.result.is_output:
        return None
    alike = [value for value in node.operands if value.shape is not None and value.type == node.result.type]
    return min(alike, key=lambda value: value.producer is None, default=None)


def _weights(model: Model) -> list[Value]:
    stored = ((v, literal_of(v.producer) if v.producer else v.tensor) for v in model.graph.values())
    return [value for value, tensor in stored if isinstance(tensor, Tensor) and tensor.size > _LARGEST_SETTING]


def _branches(model: Model) -> list[Graph]:
    return [branch for node in model.graph if "branches" in node.op.traits for branch in node.subgraphs()]


STEPS = (
    Step("removing nodes", lambda model: _computing(model)[::-1], _remove_nodes),
    Step("dropping outputs", lambda model: model.graph.outputs, _drop_outputs),
    Step(
        "inlining functions",
        lambda model: list(model.functions.values()),
        lambda rewriter, target, functions: inline_functions(rewriter, target, functions.__contains__),
    ),
    Step("taking branches", _branches, _take_branches),
    Step("bypassing nodes", lambda model: list(filter(_operand_like_result, model.graph.walk())), _bypass),
    Step("making weights inputs", _weights, _free_weights),
)
