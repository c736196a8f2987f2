"""Chooses the type of the units that may have either, so that the fewest casts are needed.

A value needs one cast if its producer and its readers do not all agree, however many of them differ. So the values
are the edges of a hypergraph over the units, and the best choice is a minimum cut between the two types.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Set

from onnxc.analysis.dataflow import CASTS, reachable
from onnxc.rewrite.casts.units import Unit, Units

_MOVES, _STAYS = 0, 1
_UNLIMITED = 1 << 60


def fewest_casts(
    units: Units, moving: Set[Unit], free: Set[Unit], *, eager: bool = False, anywhere: bool = False
) -> set[Unit]:
    """The units that take the new type: all that are `moving`, and some that are `free`.

    Of choices that need equally few casts, this one moves the fewest units or, if `eager`, the most. A free unit
    stays unless other free units link it to a moving one or, if `anywhere`, to a cast that could go.
    """
    candidates = [unit for unit in units if unit in free and unit not in moving and not unit.obstacle]
    vertex: dict[Unit | None, int] = {unit: index for index, unit in enumerate(candidates, 2)}
    vertex |= dict.fromkeys(moving, _MOVES)
    network = _Network(len(candidates) + 2)
    for ends in _value_edges(units, vertex):
        network.add_hyperedge(ends)
    near = set(range(len(network.arcs))) if anywhere else network.linked_to(_MOVES, avoiding=_STAYS)
    for ends in _cast_edges(units, vertex):
        network.add_hyperedge(ends)
    network.saturate()
    if eager:
        chosen = near - network.distances(_STAYS, backward=True).keys()
    else:
        chosen = near & network.distances(_MOVES).keys()
    return {*moving, *(unit for unit in candidates if vertex[unit] in chosen)}


def _value_edges(units: Units, vertex: dict[Unit | None, int]) -> Iterator[list[int]]:
    for value in units.values:
        if units.stored(value) is None:
            ends = [units.of_value.get(value), *(units.of_use.get(use) for use in units.typed_uses(value))]
            yield [vertex.get(unit, _STAYS) for unit in ends]


def _cast_edges(units: Units, vertex: dict[Unit | None, int]) -> Iterator[list[int]]:
    """A cast between the two types goes away if its two sides come to agree."""
    for node in units.root.walk():
        if node.op.key in CASTS and node.op.known:
            sides = (node.operands[0], node.result)
            if {value.dtype for value in sides} == {units.old, units.new}:
                yield [vertex.get(units.of_value.get(v), _STAYS) if v.dtype is units.old else _MOVES for v in sides]


class _Network:
    """Maximum flow by Dinic's algorithm. Arc `a ^ 1` is the reverse of arc `a`."""

    def __init__(self, size: int) -> None:
        self.arcs: list[list[int]] = [[] for _ in range(size)]
        self.head: list[int] = []
        self.room: list[int] = []

    def add_hyperedge(self, ends: list[int]) -> None:
        ends = list(dict.fromkeys(ends))
        if len(ends) < 2 or (_MOVES in ends and _STAYS in ends):
            return  # no choice changes what it costs
        if len(ends) == 2:
            self._add_arc(ends[0], ends[1], 1, back=1)
            return
        gate = len(self.arcs)
        self.arcs += [[], []]
        self._add_arc(gate, gate + 1, 1)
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
        while _MOVES in (distance := self.distances(_STAYS, backward=True)):
            untried = [iter(arcs) for arcs in self.arcs]
            for first in self.arcs[_MOVES]:
                if self.room[first] and self.head[first] in distance:
                    self._augment([first], distance, untried)

    def _augment(self, path: list[int], distance: dict[int, int], untried: list[Iterator[int]]) -> None:
        """Send one unit along a path that nears the sink with each step, if there is one."""
        while path and (tail := self.head[path[-1]]) != _STAYS:
            nearer = distance[tail] - 1
            arcs = (a for a in untried[tail] if self.room[a] and distance.get(self.head[a]) == nearer)
            if (arc := next(arcs, None)) is None:
                path.pop()
            else:
                path.append(arc)
        for arc in path:
            self.room[arc] -= 1
            self.room[arc ^ 1] += 1
