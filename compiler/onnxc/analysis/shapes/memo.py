"""Infers each kind of node once. A model of many layers has few kinds."""

from __future__ import annotations

from collections.abc import Hashable

from onnxc.analysis.shapes.contents import Facts
from onnxc.analysis.shapes.state import State
from onnxc.ir import Node, Type


class Memo:
    """What rules have found, by the identity of all that they may read: the op, its attributes and its inputs' facts.

    A rule that reads or changes anything else raises `State.side_effects`, and its results are not kept.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self._results: dict[Hashable, list[Facts]] = {}
        self._types: dict[Type | None, Type | None] = {}
        self._alive: list[object] = []  # an id is unique only while its object lives

    def key(self, node: Node) -> Hashable:
        state = self.state
        table = state.contents.table
        parts = [node.op, len(node.outputs), state.is_certain, node.graph is state.model.graph, state.symbols.lessons]
        if attrs := node.attrs:
            parts += attrs
            parts += map(id, attrs.values())
        for value in node.inputs:
            parts += (None,) if value is None else (id(value.type), id(value.data), id(table.get(value)))
        return tuple(parts)

    def replay(self, key: Hashable, node: Node) -> bool:
        """Give the node the results of an earlier one, if there was one."""
        if (results := self._results.get(key)) is None:
            return False
        self.state.contents.restore(node.outputs, results)
        return True

    def share_types(self, node: Node) -> None:
        """Make equal types one object, so that the keys of later nodes recur."""
        for value in node.results:
            if value not in self.state.contents.table:
                value.type = self._types.setdefault(value.type, value.type)

    def keep(self, key: Hashable, node: Node) -> None:
        facts = self.state.contents.facts
        self._results[key] = [*map(facts, node.results)]
        self._alive += [*node.attrs.values(), *map(facts, node.operands)]
