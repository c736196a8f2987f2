"""An order in which to infer a graph that may be unsorted, or even cyclic."""

from __future__ import annotations

from collections.abc import Callable

from onnxc.analysis.verifier.structure import dependencies
from onnxc.ir import AttrKind, Graph, Node, Value

_REGIONS = (AttrKind.GRAPH, AttrKind.GRAPHS)


def in_order(graph: Graph, forget: Callable[[Value], None]) -> list[Node]:
    nodes = list(graph)
    if _is_sorted(nodes):
        return nodes
    # Within a cycle a node is met before its inputs, and must not see what an earlier run left there.
    for node in nodes:
        for value in node.results:
            value.type = None
            forget(value)
    order: dict[Node, None] = {}
    entered: set[Node] = set()
    stack = nodes[::-1]
    while stack:
        if stack[-1] in entered:
            order[stack.pop()] = None
        else:
            entered.add(stack[-1])
            stack += [node for node in dependencies(stack[-1]) if node not in entered]
    return list(order)


def _is_sorted(nodes: list[Node]) -> bool:
    later = set(nodes)
    for node in nodes:
        for value in node.inputs:
            if value is not None and value.producer in later:
                return False
        for attribute in node.attrs.values():
            if attribute.kind in _REGIONS and not later.isdisjoint(dependencies(node)):
                return False
        later.remove(node)
    return True
