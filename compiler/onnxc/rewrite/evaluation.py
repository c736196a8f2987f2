"""Replaces nodes whose results are known at compile time, so that the target need not have their ops."""

from __future__ import annotations

import math

from onnxc.ir import Node, Tensor, Value
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Plan, Target

_SMALL = 1 << 14


def is_small(node: Node) -> bool:
    """Whether evaluating it would cost neither time nor space."""
    return all(map(_is_small, (*node.operands, *node.results)))


def evaluated(node: Node, target: Target) -> Plan | None:
    constants = target.inference.constants
    if node.subgraphs() or not all(map(constants.is_constant, node.operands)):
        return None
    results: list[Value | None] = []
    for value in node.outputs:
        if value is None:
            results.append(None)
        elif isinstance(stored := constants.stored(value), Tensor):
            results.append(literals.constant(stored))
        elif (data := constants.of(value)) is not None:
            results.append(literals.constant(data))
        else:
            return None
    return Plan([], results)


def folded(plan: Plan, replaced: Node, target: Target) -> Plan:
    """Evaluates the small constant parts of a plan, so that a rule needs only one route for static and dynamic data.

    The replaced op itself is kept: to a backend, DequantizeLinear of a weight is more than a constant.
    """
    known: dict[Value | None, Value | None] = {}
    for node in plan.nodes:
        node.inputs = [known.get(value, value) for value in node.inputs]
        if node.op.key != replaced.op.key and is_small(node) and (constant := evaluated(node, target)):
            known.update(zip(node.outputs, constant.results))
    if not known:
        return plan
    builder = Builder(target)
    builder.nodes = plan.nodes
    return builder.plan([known.get(value, value) for value in plan.results])


def _is_small(value: Value) -> bool:
    shape = value.shape
    return shape is not None and math.prod(dim if isinstance(dim, int) else _SMALL + 1 for dim in shape) <= _SMALL
