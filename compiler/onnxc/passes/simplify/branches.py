"""Replaces an If whose condition is known by the branch that it takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Graph, Node, Value
from onnxc.ir.model import Names
from onnxc.passes.simplify.cleanup import Cleanup
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Plan


def inline_branches(cleanup: Cleanup, wanted: Callable[[Graph], bool] = lambda branch: True) -> None:
    if cleanup.root.holders:
        _Inliner(cleanup, wanted).sweep(cleanup.root)


def taken_branch(node: Node, constants: Constants) -> Graph | None:
    if node.op.key != "If" or not node.op.known or (condition := node.input(0)) is None:
        return None
    truth = constants.of(condition)
    if truth is None or truth.size != 1:
        return None
    branch = node.attr("then_branch" if truth.item() else "else_branch")
    fits = isinstance(branch, Graph) and not branch.inputs and len(branch.outputs) == len(node.outputs)
    return branch if fits else None


class _Inliner:
    def __init__(self, cleanup: Cleanup, wanted: Callable[[Graph], bool]) -> None:
        self.cleanup = cleanup
        self.wanted = wanted
        self.has_inlined = False

    def sweep(self, graph: Graph) -> None:
        pending = list(graph)[::-1]
        while pending:
            node = pending.pop()
            if node.graph is None:
                continue
            branch = taken_branch(node, self.cleanup.constants)
            if branch and self.wanted(branch) and self.cleanup.try_record("inline_branch", node):
                pending += self._inline(node, branch)[::-1]
            elif subgraphs := node.subgraphs():
                for subgraph in subgraphs:
                    self.sweep(subgraph)
            elif self.has_inlined and node.op.known:
                # One branch tells more about shapes than two did, and the next condition may depend on them.
                self.cleanup.target.inference.node(node)

    def _inline(self, node: Node, branch: Graph) -> list[Node]:
        rewriter = self.cleanup.rewriter
        self._rename(node, branch)
        results: list[Value | None] = [*branch.outputs]
        nodes = rewriter.dissolve(branch)
        names = [inner.name for inner in nodes]
        captured = node.captures()
        rewriter.replace(node, Plan(nodes, results), self.cleanup.target, retype=True)
        rewriter.erase_unused(captured)
        for inner, name in zip(nodes, names):
            rewriter.rename(inner, name or inner.name)
        self.has_inlined = True
        return nodes

    def _rename(self, node: Node, branch: Graph) -> None:
        """A branch's names are its own, so the graph around it may use them again."""
        model, rewriter = self.cleanup.model, self.cleanup.rewriter
        value_names, node_names = self._names
        for dropped in (graph for other in node.subgraphs() if other is not branch for graph in other.graphs()):
            value_names.subtract(value.name for value in dropped.values())
            node_names.subtract(inner.name for inner in dropped)
        _make_unique(branch.values(), value_names, model.value_names, rewriter)
        _make_unique(branch, node_names, model.node_names, rewriter)

    @cached_property
    def _names(self) -> tuple[Counter[str], Counter[str]]:
        root = self.cleanup.root
        values = Counter(value.name for graph in root.graphs() for value in graph.values())
        return values, Counter(node.name for node in root.walk())


def _make_unique(
    things: Iterable[Node] | Iterable[Value], counts: Counter[str], names: Names, rewriter: Rewriter
) -> None:
    for thing in things:
        if thing.name and counts[thing.name] > 1:
            counts[thing.name] -= 1
            rewriter.rename(thing, names.fresh(thing.name))
