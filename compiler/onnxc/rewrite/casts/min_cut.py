"""Chooses the type of the units that may have either, so that the fewest casts are needed.

A value needs one cast if its producer and its readers do not all agree, however many of them differ. So the values
are the edges of a hypergraph over the units, and the best choice is a minimum cut between the two types.
"""

from __future__ import annotations

from collections.abc import Iterator, Set

from onnxc.analysis.dataflow import CASTS
from onnxc.analysis.flow import SINK, SOURCE, Network
from onnxc.rewrite.casts.units import Unit, Units

_MOVES, _STAYS = SOURCE, SINK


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
    network = Network(len(candidates) + 2)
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
