"""Removes the nodes, weights, outputs and functions that no result depends on."""

from __future__ import annotations

from onnxc.analysis.effects import Effects
from onnxc.analysis.verifier.structure import callers_first
from onnxc.ir import Graph, Node
from onnxc.passes.simplify.editor import Editor


def remove_dead_code(editor: Editor, effects: Effects) -> None:
    _sweep(editor, effects, editor.root)


def remove_dead_functions(editor: Editor) -> None:
    model = editor.model
    if not model.functions or (model.origin and model.origin.proto.training_info):
        return  # a training graph may call any of them
    called = {model.callee(node) for node in model.graph.walk()}
    for function in callers_first(model):
        if function not in called and editor.claim("dead_function", function.body.sink):
            del model.functions[function.id]
        else:
            called.update(model.callee(node) for node in function.body.walk())


def _sweep(editor: Editor, effects: Effects, graph: Graph) -> None:
    """Backward, so that a node is judged after all of its users."""
    for node in reversed(list(graph)):
        is_live = any(value is not None and value.is_used for value in node.outputs)
        if not is_live and effects.is_pure(node) and editor.claim("dead_code", node):
            graph.erase(node)
        elif "spare_outputs" in node.op.traits:
            _drop_spare_outputs(editor, node)
        elif subgraphs := node.subgraphs():
            if is_live and node.op.known and node.op.key == "If":
                _drop_branch_outputs(editor, node)
            for subgraph in subgraphs:
                _sweep(editor, effects, subgraph)
    _drop_unused_weights(editor, graph)


def _drop_spare_outputs(editor: Editor, node: Node) -> None:
    spare = [value for value in node.outputs[1:] if value is not None]
    if spare and not any(value.is_used for value in spare) and editor.claim("dead_output", node):
        for value in spare:
            value.producer = None
        del node.outputs[1:]


def _drop_branch_outputs(editor: Editor, node: Node) -> None:
    kept = [index for index, value in enumerate(node.outputs) if value is not None and value.is_used]
    branches = node.subgraphs()
    if len(kept) == len(node.outputs) or [len(branch.outputs) for branch in branches] != [len(node.outputs)] * 2:
        return
    if editor.claim("dead_output", node):
        for value in node.results:
            if not value.is_used:
                value.producer = None
        node.outputs = [node.outputs[index] for index in kept]
        for branch in branches:
            outputs = branch.outputs
            branch.outputs = [outputs[index] for index in kept]


def _drop_unused_weights(editor: Editor, graph: Graph) -> None:
    """IR version 3 lists every weight as an input. From 4 on, one that is listed belongs to the interface."""
    inputs_are_weights = editor.model.ir_version < 4 and graph is editor.model.graph
    for value in list(graph.initializers):
        if not value.is_used and (inputs_are_weights or not value.is_input) and editor.claim("dead_code", value):
            graph.remove_initializer(value)
    if inputs_are_weights:
        graph.inputs = [value for value in graph.inputs if value.owner is graph]
