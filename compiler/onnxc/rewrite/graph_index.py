"""Lookups that keep matching of several roots linear: the order of nodes, and the readers of a value by op."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction

from onnxc.ir import Node, Value

_INDEXED_FAN_OUT = 32


class GraphIndex:
    """Filled on demand. It stays valid while nodes are inserted and erased; move nodes only through it."""

    def __init__(self) -> None:
        self._positions: dict[Node, Fraction] = {}
        self._readers: dict[tuple[Value, str], tuple[list[Node], dict[Node, int]]] = {}

    def position(self, node: Node) -> Fraction:
        """A number that orders the nodes of one graph."""
        if node not in self._positions:
            self._number_around(node)
        return self._positions[node]

    def move_before(self, anchor: Node, node: Node) -> None:
        graph = node.graph
        assert graph is not None
        graph.unlink(node)
        graph.insert_before(anchor, node)
        self._positions.pop(node, None)

    def readers(self, value: Value, key: str, matched: Iterable[Node]) -> Iterator[Node]:
        """The nodes of one op that read `value`, in a circle that starts after the first `matched` one.

        For a wide fan-out the list is kept, so readers that are added later are left to the next index.
        """
        if (entry := self._readers.get((value, key))) is None:
            nodes = [node for node in value.users() if node.op.key == key]
            entry = nodes, {node: place for place, node in enumerate(nodes)}
            if len(value.uses) > _INDEXED_FAN_OUT:
                self._readers[value, key] = entry
        nodes, places = entry
        start = next((places[node] + 1 for node in matched if node in places), 0)
        circle = (nodes[(start + step) % len(nodes)] for step in range(len(nodes)))
        return (node for node in circle if node.graph is not None)

    def _number_around(self, node: Node) -> None:
        """Spread the run of unnumbered nodes that holds `node` between its numbered neighbours."""
        assert node.graph is not None
        sink, positions = node.graph.sink, self._positions
        while node.prev is not sink and node.prev not in positions:
            node = node.prev
        low, run = positions.get(node.prev, Fraction(0)), []
        while node is not sink and node not in positions:
            run.append(node)
            node = node.next
        step = 1 if node is sink else (positions[node] - low) / (len(run) + 1)
        positions.update((each, low + step * count) for count, each in enumerate(run, 1))
