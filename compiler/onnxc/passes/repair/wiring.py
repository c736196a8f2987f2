"""Mends the order of nodes, their names, and what subgraphs and functions return."""

from __future__ import annotations

from collections import Counter

import numpy as np

from onnxc.analysis.order import are_in_order, producers_first
from onnxc.analysis.verifier.problems import path_of
from onnxc.analysis.verifier.structure import borrowed_outputs, clashing_values
from onnxc.ir import Graph, Model, Node, Tensor, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind


def sort_nodes(rewriter: Rewriter) -> None:
    for graph in rewriter.model.graphs():
        if not are_in_order(graph):
            for node in producers_first(list(graph)):
                rewriter.move_to_end(node, graph)
            rewriter.record("sort_nodes", Kind.REPAIR, graph.path, "each node now follows those that it reads")


def mend_names(rewriter: Rewriter) -> None:
    """The lifter has tied each reader to its value, so renaming changes no result."""
    model = rewriter.model
    for graph in model.graphs():
        if not graph.name:
            rewriter.rename(graph, "main" if graph is model.graph else graph.path.rpartition("/")[2])
            rewriter.record("graph_name", Kind.REPAIR, graph.path, f"the graph is named '{graph.name}'")
        _merge_twins(graph, rewriter)
        _rename_nodes(graph, rewriter)
        for value in (*graph.inputs, *graph.initializers):
            if not value.name:  # so nothing can read it
                _rename(value, "unused", rewriter)
    for root, _ in model.roots():
        by_name: dict[str, list[Value]] = {}
        for value in clashing_values(root):
            by_name.setdefault(value.name, []).append(value)
        for name, namesakes in by_name.items():
            for value in _to_rename(namesakes, model):
                _rename(value, name, rewriter)


def own_outputs(compilation: Compilation) -> None:
    """Put an Identity where a subgraph or function returns what it may not return as it is."""
    rewriter = compilation.rewriter
    for root, opsets in compilation.model.roots():
        for graph in root.graphs():
            for slot in borrowed_outputs(graph, compilation.model):
                value, builder = graph.outputs[slot], Builder(compilation.target(opsets), checked=False)
                copy = builder.op("Identity", value)
                rewriter.insert_before(graph.sink, builder.nodes, value.name)
                rewriter.redirect([(graph.sink, slot)], copy)
                rewriter.record("own_outputs", Kind.REPAIR, graph.path, f"'{value.name}' is returned by an Identity")


def _merge_twins(graph: Graph, rewriter: Rewriter) -> None:
    """Drop the earlier of two initializers, or two of the model's inputs, that agree in name and content."""
    latest: dict[str, Value] = {}
    inputs = graph.inputs if graph is rewriter.model.graph else []  # all others are passed by position
    for value in dict.fromkeys([*inputs, *graph.initializers]):
        twin, latest[value.name] = latest.get(value.name), value
        if twin is None or not _is_repeat(twin, value):
            continue
        kept, dropped = (value, twin) if value.is_input == twin.is_input else (twin, value)
        latest[value.name] = kept
        rewriter.redirect(dropped.uses, kept)
        rewriter.remove_value(dropped)
        rewriter.record("listed_twice", Kind.REPAIR, graph.path, f"'{value.name}' is now listed once")


def _is_repeat(first: Value, second: Value) -> bool:
    if second.is_input:
        return first.declared == second.declared
    one, other = first.tensor, second.tensor
    if not (isinstance(one, Tensor) and isinstance(other, Tensor) and one.type == other.type):
        return False
    left, right = one.numpy(), other.numpy()
    return bool(np.array_equal(left, right)) if left.dtype == object else left.tobytes() == right.tobytes()


def _rename_nodes(graph: Graph, rewriter: Rewriter) -> None:
    taken = set()
    for node in graph:
        if node.name in taken:
            old = node.name
            rewriter.rename(node, rewriter.model.node_names.fresh(old))
            rewriter.record("unique_names", Kind.REPAIR, node.path, f"a second node '{old}' becomes '{node.name}'")
        elif node.name:
            taken.add(node.name)


def _to_rename(namesakes: list[Value], model: Model) -> list[Value]:
    """The values that give up the name: none, if it stands for two inputs or weights that differ."""
    given = Counter(value.owner for value in namesakes if value.producer is None)
    if any(count > 1 and any(v.is_used for v in namesakes if v.owner is graph) for graph, count in given.items()):
        return []

    def priority(value: Value) -> tuple[bool, ...]:
        is_main = value.graph is model.graph
        return is_main and value.is_input, is_main and value.is_output, is_main

    keeper = max(namesakes, key=priority)
    return [value for value in namesakes if value is not keeper]


def _rename(value: Value, hint: str, rewriter: Rewriter) -> None:
    old = value.name
    rewriter.rename(value, rewriter.model.value_names.fresh(hint))
    rewriter.record("unique_names", Kind.REPAIR, path_of(value), f"a value named '{old}' becomes '{value.name}'")


def complete_call(call: Node, rewriter: Rewriter) -> None:
    """A call must name every output of its function."""
    function = rewriter.model.callee(call)
    for result in function.body.outputs[len(call.outputs) :] if function else ():
        rewriter.add_output(call, f"unused_{result.name}")
        rewriter.record("call_outputs", Kind.REPAIR, call.path, f"the unused output '{result.name}' gets a name")
