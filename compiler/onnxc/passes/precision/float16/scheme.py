"""Float16 as a scheme of the search. Each unit is a site, and its one alternative is the narrow type."""

from __future__ import annotations

import math
from collections.abc import Collection, Set
from dataclasses import dataclass

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Model, Node, Value
from onnxc.ir.clone import Twins
from onnxc.passes.precision.float16.launches import worth_their_casts
from onnxc.rewrite.casts import Unit, Units, fewest_casts, retype
from onnxc.rewrite.casts.conversion import converted_constant
from onnxc.rewrite.casts.units import with_element
from onnxc.rewrite.rewriter import Rewriter
from onnxc.schema import Registry
from onnxc.search.experiment import Scheme
from onnxc.target import Target

_LIGHT = 0.1
"""The cost of keeping a unit wide that gains nothing from being narrow."""


@dataclass
class Retyping(Scheme[Unit]):
    """The units in `barred` keep their type."""

    units: Units
    registry: Registry
    barred: Collection[Unit] = ()
    is_launch_bound: bool = False

    def choose(self, rejected: Set[Unit]) -> list[Unit]:
        """Heavy ops and large weights are narrow, and the rest is wherever it needs the fewest casts.

        On a tie, arithmetic stays wide, which is more exact, and what only copies is narrow, which moves fewer bytes.
        On a GPU all is narrow on a tie, so that no cast separates ops that could be fused.
        """
        units = self.units
        free = {unit for unit in units if unit not in self.barred and unit not in rejected}
        has_gains = any(map(units.gains, units))
        anchors = {u for u in free if u.is_interface or (units.gains(u) if has_gains else not u.only_copies)}
        moving = fewest_casts(units, anchors, free)
        if self.is_launch_bound:
            moving = worth_their_casts(units, fewest_casts(units, moving, free, eager=True))
        else:
            moving = fewest_casts(units, moving, {unit for unit in free if unit.only_copies}, eager=True)
        return [unit for unit in units if unit in moving]

    def site(self, choice: Unit) -> Unit:
        return choice

    def nodes(self, choice: Unit) -> list[Node]:
        return choice.places

    def cost(self, choice: Unit) -> float:
        return math.inf if choice.is_interface else 1 if self.units.gains(choice) else _LIGHT

    def apply(self, choices: Collection[Unit], copy: Model, twins: Twins) -> None:
        inference = Inference(copy, self.registry)
        interface = {twins[value] for value in self.units.interface if value in twins}
        own = Units(copy.graph, self.units.old, self.units.new, inference.constants, interface)
        chosen = {own.of_value[twins[value]] for unit in choices for value in unit.defines}
        chosen |= {own.of_node[twins[value].producer] for u in choices for node in u.nodes for value in node.results}
        outputs = (slot for unit in choices for node, slot in unit.reads if node is self.units.root.sink)
        chosen |= {own.of_use[copy.graph.sink, slot] for slot in outputs}
        retype(own, chosen, Rewriter(copy), Target(inference, copy.opsets))


def unsupported_units(units: Units, target: Target) -> dict[Unit, str]:
    """Those that a toolchain would not run in the new type, and why."""
    reasons = ((unit, target.violation(_narrowed(node, units, target))) for unit in units for node in unit.nodes)
    return {unit: str(reason) for unit, reason in reasons if reason}


def _narrowed(node: Node, units: Units, target: Target) -> Node:
    """A detached copy of the node, as it would be if its unit moved."""

    def moved(value: Value) -> Value:
        return Value(type=with_element(value.type, units.new), tensor=converted_constant(value, units.new, target))

    inputs = [moved(v) if v and (node, slot) in units.of_use else v for slot, v in enumerate(node.inputs)]
    outputs = [v and (moved(v) if v in units.of_value else Value(type=v.type)) for v in node.outputs]
    return Node(node.op, inputs, node.attrs, outputs)
