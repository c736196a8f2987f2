"""What the clean-ups share: the model, its analyses, and the count of their edits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Graph, Model, Node, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind, Plan
from onnxc.target import Target


@dataclass(frozen=True)
class Editor:
    """Edits the main graph or one function body, with all subgraphs in it."""

    root: Graph
    rewriter: Rewriter
    target: Target

    @property
    def model(self) -> Model:
        return self.rewriter.model

    @property
    def constants(self) -> Constants:
        return self.target.inference.constants

    def claim(self, rule: str, place: Node | Value) -> bool:
        """Record an edit that is about to be made. False once the user's limit is reached."""
        if self.rewriter.limit == 0:
            return False
        if self.rewriter.limit is not None:
            self.rewriter.limit -= 1
        path = place.path if isinstance(place, Node) else f"{(place.graph or self.root).path}/%{place.name}"
        self.rewriter.record(rule, Kind.REWRITE, path)
        return True

    def replace(self, rule: str, node: Node, plan: Plan) -> bool:
        if claimed := self.claim(rule, node):
            self.rewriter.replace(node, plan, self.target)
        return claimed

    def rebuild(self, rule: str, node: Node, make: Callable[[Builder, Node], Value | None]) -> None:
        """Replace a node that has one result by what `make` builds, if it builds anything that is legal here."""
        build = Builder(self.target)
        try:
            result = make(build, node)
        except Declined:
            return
        if result is not None and all(map(self.is_legal, build.nodes)):
            self.replace(rule, node, Plan(build.nodes, [result]))

    def is_legal(self, node: Node) -> bool:
        return self.target.select(node.op.domain, node.op.name) is node.op


def is_named_outside(value: Value) -> bool:
    """Whether its name is part of an interface."""
    return value.pinned or value.is_output
