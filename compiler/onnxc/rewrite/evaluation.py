"""Replaces nodes whose results are known at compile time, so that the target need not have their ops."""

from __future__ import annotations

import math

from onnxc.ir import Array, Node, Tensor, Value
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Plan
from onnxc.target import Target

_SMALL = 1 << 14
_MOST_UNPACKING = 8
"""No format holds more elements in a byte."""


def is_small(node: Node) -> bool:
    """Whether evaluating it would cost neither time nor space."""
    if all(value.data is not None and value.data.size <= _SMALL for value in node.results):
        return True
    return all(_size(value) <= _SMALL for value in (*node.operands, *node.results))


def evaluated(node: Node, target: Target) -> Plan | None:
    constants = target.inference.constants
    is_inferred = all(value.data is not None for value in node.results)  # as the Shape of a static tensor is
    if node.subgraphs() or not (is_inferred or all(map(constants.is_constant, node.operands))):
        return None
    results: list[Value | None] = []
    for value in node.outputs:
        if value is None:
            results.append(None)
        elif isinstance(stored := constants.stored(value), Tensor):
            results.append(literals.constant(stored))
        elif (data := constants.of(value)) is not None or (data := _unpacked(node, target)) is not None:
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
    builder.nodes, builder.assumed = plan.nodes, set(plan.assumptions)
    return builder.plan([known.get(value, value) for value in plan.results])


def _unpacked(node: Node, target: Target) -> Array | None:
    """A packed weight grows by more than analysis allows itself, but only in proportion."""
    constants = target.inference.constants
    if len(node.outputs) != 1 or _size(node.result) > _MOST_UNPACKING * sum(map(_size, node.operands)):
        return None
    is_evaluated = constants.can_evaluate(node) and constants.evaluate(node, most_growth=math.inf)
    return node.result.data if is_evaluated else None


def _size(value: Value) -> float:
    if value.shape is None:
        return math.inf
    return math.prod(dim if isinstance(dim, int) else math.inf for dim in value.shape)
