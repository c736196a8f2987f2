"""Brings values of an If's branch into the main graph, once the branch is known to be taken."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Graph, Value
from onnxc.passes.interface.lookup import value_named
from onnxc.passes.simplify.branches import inline_branches, taken_branch
from onnxc.passes.simplify.cleanup import cleanups
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass


@dataclass(frozen=True)
class InlineBranches(Pass):
    """A pass of its own, so that --verify finds the values in the model before the edit."""

    name = "inline-branches"

    values: tuple[str, ...]

    def run(self, compilation: Compilation) -> None:
        def holds_one(branch: Graph) -> bool:
            return any(value.name in self.values for graph in branch.graphs() for value in graph.values())

        inline_branches(cleanups(compilation)[0], holds_one)
        for name in self.values:
            main_value(compilation.model.graph, name)


def nested_values(graph: Graph, names: Collection[str]) -> list[Value]:
    """The values of subgraphs that have one of these names, where the main graph has none."""
    missing = set(names) - {value.name for value in graph.values()}
    return [value for inner in graph.graphs() for value in inner.values() if value.name in missing]


def is_always_computed(compilation: Compilation, value: Value) -> bool:
    graph, constants = value.graph, compilation.infer().constants
    while graph and graph.parent:
        if taken_branch(graph.parent, constants) is not graph:
            return False
        graph = graph.outer
    return True


def main_value(graph: Graph, name: str) -> Value:
    for value in nested_values(graph, [name]):
        message = f"'{name}' is in a subgraph, which may run any number of times"
        remedy = "for a branch of an If, have it taken by --fix-input or --input-shape"
        raise UsageError(Diagnostic("unknown-value", message, (value.graph or graph).path, remedy))
    return value_named(name, graph.values(), "value in its main graph named")
