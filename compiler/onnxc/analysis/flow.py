"""Minimum cuts of hypergraphs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from onnxc.analysis.dataflow import reachable

SOURCE, SINK = 0, 1
_UNLIMITED = 1 << 120


class Network:
    """Maximum flow by Dinic's algorithm. Arc `a ^ 1` is the reverse of arc `a`."""

    def __init__(self, size: int) -> None:
        self.arcs: list[list[int]] = [[] for _ in range(size)]
        self.head: list[int] = []
        self.room: list[int] = []

    def add_hyperedge(self, ends: list[int], cost: int = 1) -> None:
        """A cut pays `cost` once if the ends are not all on one side."""
        ends = list(dict.fromkeys(ends))
        if len(ends) < 2 or (SOURCE in ends and SINK in ends):
            return  # no choice changes what it costs
        if len(ends) == 2:
            self._add_arc(ends[0], ends[1], cost, back=cost)
            return
        gate = len(self.arcs)
        self.arcs += [[], []]
        self._add_arc(gate, gate + 1, cost)
        for end in ends:
            self._add_arc(end, gate, _UNLIMITED)
            self._add_arc(gate + 1, end, _UNLIMITED)

    def _add_arc(self, tail: int, head: int, room: int, back: int = 0) -> None:
        self.arcs[tail].append(len(self.head))
        self.arcs[head].append(len(self.head) + 1)
        self.head += [head, tail]
        self.room += [room, back]

    def linked_to(self, start: int, avoiding: int) -> set[int]:
        return set(reachable([start], lambda tail: {self.head[arc] for arc in self.arcs[tail]} - {avoiding}))

    def distances(self, start: int, *, backward: bool = False) -> dict[int, int]:
        """Over the arcs that have room left."""
        found, pending = {start: 0}, deque([start])
        while pending:
            tail = pending.popleft()
            for arc in self.arcs[tail]:
                if self.room[arc ^ backward] and (head := self.head[arc]) not in found:
                    found[head] = found[tail] + 1
                    pending.append(head)
        return found

    def saturate(self) -> None:
        # Steering by the distance to the sink lets paths of all lengths fill in one round.
        while SOURCE in (distance := self.distances(SINK, backward=True)):
            untried = [iter(arcs) for arcs in self.arcs]
            for first in self.arcs[SOURCE]:
                if self.room[first] and self.head[first] in distance:
                    self._augment([first], distance, untried)

    def _augment(self, path: list[int], distance: dict[int, int], untried: list[Iterator[int]]) -> None:
        """Send all that fits along a path that nears the sink with each step, if there is one."""
        while path and (tail := self.head[path[-1]]) != SINK:
            nearer = distance[tail] - 1
            arcs = (a for a in untried[tail] if self.room[a] and distance.get(self.head[a]) == nearer)
            if (arc := next(arcs, None)) is None:
                path.pop()
            else:
                path.append(arc)
        flow = min((self.room[arc] for arc in path), default=0)
        for arc in path:
            self.room[arc] -= flow
            self.room[arc ^ 1] += flow
