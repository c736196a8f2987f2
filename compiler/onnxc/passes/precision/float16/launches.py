"""On a GPU a Cast is a launch, and at a small batch that costs as much as a matrix product."""

from __future__ import annotations

from collections.abc import Set

from onnxc.analysis.dataflow import connected_groups, read
from onnxc.ir import Value
from onnxc.rewrite.casts import Unit, Units


def worth_their_casts(units: Units, moving: Set[Unit]) -> set[Unit]:
    """Drops each connected region that has more casts than heavy ops, except the one with the most weights."""

    def weights(region: set[Unit]) -> int:
        return sum(tensor.size for unit in region for use in unit.reads if (tensor := units.stored(read(use))))

    def pays(region: set[Unit]) -> bool:
        edges = {value for unit in region for value in _values(units, unit) if not region >= _ends(units, value)}
        return any(unit.is_interface for unit in region) or sum(map(units.gains, region)) >= len(edges)

    def neighbours(unit: Unit) -> list[Unit | None]:
        return [end for value in _values(units, unit) for end in _ends(units, value)]

    groups = connected_groups((unit for unit in units if unit in moving), neighbours)
    regions = sorted(map(set, groups), key=weights, reverse=True)
    return set().union(*regions[:1], *filter(pays, regions[1:]))


def _values(units: Units, unit: Unit) -> list[Value]:
    return [value for value in (*map(read, unit.reads), *unit.defines) if units.stored(value) is None]


def _ends(units: Units, value: Value) -> set[Unit | None]:
    return {units.of_value.get(value), *(units.of_use.get(use) for use in units.typed_uses(value))}
