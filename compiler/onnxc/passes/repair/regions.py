"""Mends subgraphs that list what they capture, and removes branches that are faulty but never run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnxc.analysis.verifier.problems import Problem
from onnxc.analysis.verifier.regions import inputs_passed
from onnxc.ir import Graph, Node, Value
from onnxc.passes.simplify.branches import inline_branches, taken_branch
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind
from onnxc.serde.fields import text


def capture_extra_inputs(node: Node, rewriter: Rewriter) -> None:
    """An input that the node does not pass, and that has the name of an outer value, stands for that value."""
    if (passed := inputs_passed(node)) is None:
        return
    for graph in node.subgraphs():
        extra = [value for value in graph.inputs[passed:] if value.tensor is None]
        visible = {_written_name(value): value for value in _visible_at(node)} if extra else {}
        if all(_written_name(value) in visible for value in extra):
            for value in extra:
                outer = visible[_written_name(value)]
                rewriter.record("captured_input", Kind.REPAIR, graph.path, f"'{outer.name}' is captured, not an input")
                rewriter.redirect(value.uses, outer)
                rewriter.remove_value(value)
                rewriter.degrade_types(Types.STALE)


def drop_dead_branches(compilation: Compilation, problems: Iterable[Problem]) -> None:
    """Exporters write branches for other ranks and sizes than the model ever has."""
    constants, dead = compilation.infer().constants, dict[Graph, None]()
    for problem in problems:
        graph = problem.about.graph if problem.is_error and isinstance(problem.about, Node) else None
        while graph is not None and graph.parent is not None:
            if taken_branch(graph.parent, constants) not in (None, graph):
                dead[graph] = None
            graph = graph.outer
    homes = {graph.root for graph in dead}
    paths = {graph.parent: graph.path for graph in dead if graph.parent}
    for root, opsets in compilation.model.roots():
        if root in homes:
            inline_branches(Cleanup(root, compilation.rewriter, compilation.target(opsets)))
            compilation.rewriter.degrade_types(Types.STALE)
    for node, path in paths.items():
        if node.graph is None:
            compilation.rewriter.record(
                "dead_branch", Kind.REPAIR, path, "the faulty branch never runs, and is removed"
            )


def _visible_at(node: Node) -> Iterator[Value]:
    """The values that are computed by the time the node runs, the innermost and latest last."""
    graph = node.graph
    assert graph is not None
    if graph.parent is not None:
        yield from _visible_at(graph.parent)
    yield from (*graph.inputs, *graph.initializers)
    for earlier in graph:
        if earlier is node:
            return
        yield from earlier.results


def _written_name(value: Value) -> str:
    """An input that hid an outer name has been renamed since."""
    origin = value.graph.origin if value.graph else None
    return text(origin.inputs[value].name) if origin and value in origin.inputs else value.name
