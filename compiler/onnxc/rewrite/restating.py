"""The same node with its defaults spelled out, or left out.

Some toolchains have defaults of their own, and others reject an attribute that they do not know.
"""

from __future__ import annotations

from onnxc.ir import Node, Value
from onnxc.rewrite import literals
from onnxc.rewrite.rule import Plan
from onnxc.target import Cause, Target


def restated(node: Node, target: Target) -> Plan | None:
    """None unless that alone makes the node legal."""
    if node.subgraphs() or (reason := target.why_illegal(node)) is None or reason.cause is not Cause.FORM:
        return None
    specs = {name: spec for name, spec in node.op.attrs.items() if spec.default is not None}
    defaults = {name: literals.to_attribute(spec.kind, spec.default) for name, spec in specs.items()}
    telling = {
        name: each for name, each in node.attrs.items() if name not in specs or each.value != specs[name].default
    }
    for attrs in (defaults | node.attrs, telling):
        twin = Node(node.op, node.inputs, attrs, [value and Value(type=value.type) for value in node.outputs])
        if len(attrs) != len(node.attrs) and target.is_legal(twin):
            return Plan([twin], list(twin.outputs))
    return None
