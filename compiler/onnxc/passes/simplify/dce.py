"""dce: remove the nodes, weights, outputs and functions that no result depends on."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.effects import Effects
from onnxc.analysis.order import callers_first
from onnxc.ir import Function, Graph, Model, Node
from onnxc.passes.simplify.cleanup import Cleanup, cleanups
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass


@dataclass(frozen=True)
class Dce(Pass):
    name = "dce"

    def run(self, compilation: Compilation) -> None:
        roots, effects = cleanups(compilation), Effects(compilation.model)
        for cleanup in roots:
            remove_dead_code(cleanup, effects)
        remove_dead_functions(roots[0])


def remove_dead_code(cleanup: Cleanup, effects: Effects) -> None:
    _sweep(cleanup, effects, cleanup.root)


def remove_dead_functions(cleanup: Cleanup) -> None:
    model = cleanup.model
    if not model.functions or (model.origin and model.origin.proto.training_info):
        return  # a training graph may call any of them
    called = _callees(model, model.graph)
    for function in callers_first(model):
        if function not in called and cleanup.try_record("dead_function", function.body.sink):
            cleanup.rewriter.remove_function(function)
        else:
            called |= _callees(model, function.body)


def _callees(model: Model, graph: Graph) -> set[Function | None]:
    return {model.callee(node) for node in graph.walk() if not node.op.known}


def _sweep(cleanup: Cleanup, effects: Effects, graph: Graph) -> None:
    """Backward, so that a node is judged after all of its users."""
    for node in reversed(list(graph)):
        is_live = False
        for value in node.outputs:
            is_live = is_live or (value is not None and value.is_used)
        if not is_live and effects.is_pure(node) and cleanup.try_record("dead_code", node):
            cleanup.rewriter.erase(node)
        elif "spare_outputs" in node.op.traits:
            _drop_spare_outputs(cleanup, node)
        elif node in graph.holders:
            if is_live and node.op.known and node.op.key == "If":
                _drop_branch_outputs(cleanup, node)
            for subgraph in node.subgraphs():
                _sweep(cleanup, effects, subgraph)
    _drop_unused_weights(cleanup, graph)


def _drop_spare_outputs(cleanup: Cleanup, node: Node) -> None:
    spare = [value for value in node.outputs[1:] if value is not None]
    if spare and not any(value.is_used for value in spare) and cleanup.try_record("dead_output", node):
        cleanup.rewriter.keep_outputs(node, [0])


def _drop_branch_outputs(cleanup: Cleanup, node: Node) -> None:
    kept = [index for index, value in enumerate(node.outputs) if value is not None and value.is_used]
    branches = node.subgraphs()
    if len(kept) == len(node.outputs) or [len(branch.outputs) for branch in branches] != [len(node.outputs)] * 2:
        return
    if cleanup.try_record("dead_output", node):
        cleanup.rewriter.keep_outputs(node, kept)
        for branch in branches:
            cleanup.rewriter.keep_graph_outputs(branch, kept)


def _drop_unused_weights(cleanup: Cleanup, graph: Graph) -> None:
    """IR version 3 lists every weight as an input. From 4 on, one that is listed belongs to the interface."""
    inputs_are_weights = cleanup.model.ir_version < 4 and graph is cleanup.model.graph
    for value in list(graph.initializers):
        if not value.is_used and (inputs_are_weights or not value.is_input) and cleanup.try_record("dead_code", value):
            cleanup.rewriter.remove_value(value)
