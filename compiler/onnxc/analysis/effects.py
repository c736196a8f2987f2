"""Which nodes may be dropped or merged without anyone noticing."""

from __future__ import annotations

from collections.abc import Callable

from onnxc.analysis.order import callers_first
from onnxc.ir import Function, Model, Node

_STANDARD_DOMAINS = ("", "ai.onnx.ml")


class Effects:
    """A node counts with all that its subgraphs and its function hold."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._pure: set[Function] = set()
        self._repeatable: set[Function] = set()
        for function in reversed(callers_first(model)):
            if all(map(self.is_pure, function.body)):
                self._pure.add(function)
            if all(map(self.is_repeatable, function.body)):
                self._repeatable.add(function)

    def is_pure(self, node: Node) -> bool:
        """Whether it has no side effects. A custom op may have some."""
        itself = node.op.known or self._model.callee(node) in self._pure
        return itself and _holds_within(node, self.is_pure)

    def is_repeatable(self, node: Node) -> bool:
        """Whether the same inputs always give the same results."""
        op = node.op
        if op.known:
            itself = op.domain in _STANDARD_DOMAINS and "random" not in op.traits
        else:
            itself = self._model.callee(node) in self._repeatable
        return itself and _holds_within(node, self.is_repeatable)


def _holds_within(node: Node, test: Callable[[Node], bool]) -> bool:
    return not (node.attrs and (graphs := node.subgraphs())) or all(all(map(test, graph)) for graph in graphs)
