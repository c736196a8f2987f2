"""Keeps a model within the depths that onnxc and protobuf can take."""

from __future__ import annotations

from onnxc.analysis.order import callers_first
from onnxc.ir import Function, Graph, Model, limits

_SAFE_NESTING = limits.GRAPH_NESTING - 2
"""The types inside a subgraph are messages too, and take the last levels."""


def nesting(graph: Graph) -> int:
    return max((1 + nesting(subgraph) for node in graph.holders for subgraph in node.subgraphs()), default=0)


def check_nesting(model: Model, before: int) -> None:
    if nesting(model.graph) > max(before, _SAFE_NESTING):
        remedy = "protobuf could not read the result; leave the functions as they are"
        raise limits.past_limit("the nesting of subgraphs in the result", _SAFE_NESTING, remedy=remedy)


def check_call_depth(model: Model) -> None:
    depths: dict[Function | None, int] = {None: 0}
    for function in reversed(callers_first(model)):
        calls = [node for node in function.body.walk() if not node.op.known]
        depths[function] = 1 + max([depths[model.callee(node)] for node in calls], default=0)
        if depths[function] > limits.CALL_DEPTH:
            raise limits.past_limit("the nesting of function calls", limits.CALL_DEPTH, function.body.name)
