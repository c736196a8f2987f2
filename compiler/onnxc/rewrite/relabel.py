"""Moves a node across a version step that needs no rule."""

from __future__ import annotations

from collections.abc import Callable

from onnxc.ir import Attribute, AttrRef, Node, OpDef, Value
from onnxc.rewrite.rule import Declined
from onnxc.schema import OpFacts
from onnxc.schema.signature import misfits


def relabel(node: Node, op: OpDef, facts: OpFacts, is_wanted: Callable[[Value], bool]) -> Node:
    """A detached twin at version `op`, less the parameters that `op` lacks and the node does not use."""
    inputs, outputs = list(node.inputs), list(node.outputs)
    while inputs and inputs[-1] is None and op.input_param(len(inputs) - 1) is None:
        inputs.pop()
    while op.output_param(len(outputs) - 1) is None and not (outputs[-1] and is_wanted(outputs[-1])):
        outputs.pop()
    attrs = {}
    for name, attribute in node.attrs.items():
        if name in op.attrs or name not in node.op.attrs:
            attrs[name] = _in_range(node, name, attribute, op, facts)
        elif name not in facts.droppable and not _is_default(attribute.value, node.op.attrs[name].default):
            raise Declined(f"{op} has no attribute '{name}'")
    twin = Node(op, inputs, attrs, [value and Value(type=value.type) for value in outputs])
    for misfit in misfits(twin, op, facts):
        raise Declined(misfit.message)
    return twin


def _is_default(value: object, default: object) -> bool:
    return default is not None and value == default


def _in_range(node: Node, name: str, attribute: Attribute, op: OpDef, facts: OpFacts) -> Attribute:
    """Count axes from the front where the older version needs that."""
    kind, value, _ = attribute
    axis = facts.axes.get(name)
    loses_negatives = axis is not None and op.version < axis.negative_since <= node.op.version
    if isinstance(value, AttrRef):
        if loses_negatives or (name in facts.values and op.version < node.op.version):
            raise Declined(f"'{name}' is given by the function's caller")
        return attribute
    items = value if isinstance(value, list) else [value]
    if axis is None or not loses_negatives or all(item >= 0 for item in items):
        return attribute
    counted = node.result if axis.of_output else node.operands[0]
    if (rank := counted.rank) is None:
        if value == op.attrs[name].default:
            return attribute
        raise Declined(f"{op} takes no negative '{name}', and the rank is not known")
    items = [item + rank if item < 0 else item for item in items]
    return Attribute(kind, items if isinstance(value, list) else items[0])
