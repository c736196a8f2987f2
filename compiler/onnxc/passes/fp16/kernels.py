"""Finds what a toolchain would not run in a narrow type."""

from __future__ import annotations

from onnxc.ir import Node, Value
from onnxc.rewrite.casts import Unit, Units
from onnxc.rewrite.casts.conversion import converted_constant
from onnxc.rewrite.casts.units import with_element
from onnxc.target import Target


def without_kernel(units: Units, target: Target) -> dict[Unit, str]:
    reasons = ((unit, target.violation(_narrowed(node, units, target))) for unit in units for node in unit.nodes)
    return {unit: str(reason) for unit, reason in reasons if reason}


def _narrowed(node: Node, units: Units, target: Target) -> Node:
    """A detached copy of the node, as it would be if its unit moved."""

    def moved(value: Value) -> Value:
        return Value(type=with_element(value.type, units.new), tensor=converted_constant(value, units.new, target))

    inputs = [moved(v) if v and (node, slot) in units.of_use else v for slot, v in enumerate(node.inputs)]
    outputs = [v and (moved(v) if v in units.of_value else Value(type=v.type)) for v in node.outputs]
    return Node(node.op, inputs, node.attrs, outputs)
