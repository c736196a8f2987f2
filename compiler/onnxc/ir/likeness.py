"""Large graphs repeat a few kinds of node, and what is found for one holds for all that are like it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from onnxc.ir.graph import Node

Answer = TypeVar("Answer")


class PerKind(Generic[Answer]):
    """Calls a function once for the nodes that have one op, and the very same attributes and types.

    Lifting and inference share equal objects, and comparing identities costs far less than comparing contents.
    """

    def __init__(self, function: Callable[[Node], Answer]) -> None:
        self._function = function
        self._answers: dict[Hashable, Answer] = {}
        self._alive: list[object] = []  # an id is unique only while its object lives

    def __call__(self, node: Node, detail: Hashable = None) -> Answer:
        """`detail` is whatever else the answer depends on."""
        parts = [node.op, detail, len(node.inputs)]
        if attrs := node.attrs:
            parts += attrs
            parts += map(id, attrs.values())
        for value in node.inputs + node.outputs:
            parts.append(value and id(value.type))
        try:
            return self._answers[key := tuple(parts)]
        except KeyError:
            self._alive += [*attrs.values(), *[value.type for value in node.operands + node.results]]
        answer = self._answers[key] = self._function(node)
        return answer
