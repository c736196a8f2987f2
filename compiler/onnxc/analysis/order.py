"""Topological orders: of a model's functions, and of a graph's nodes."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from onnxc.ir import Diagnostic, Function, Graph, Model, Node, OnnxcError


def callers_first(model: Model) -> list[Function]:
    callees = {
        function: [callee for node in function.body.walk() if not node.op.known and (callee := model.callee(node))]
        for function in model.functions.values()
    }
    if not any(callees.values()):
        return list(callees)[::-1]
    try:
        return list(TopologicalSorter(callees).static_order())[::-1]
    except CycleError as error:
        chain = " -> ".join(function.body.name for function in reversed(error.args[1]))
        remedy = "write the recursion as a Loop, or export the model again"
        raise OnnxcError(Diagnostic("recursive-function", f"a function is recursive: {chain}", remedy=remedy)) from None


def dependencies(node: Node) -> list[Node]:
    """The nodes of its own graph whose results it reads, directly or from its subgraphs."""
    read = node.operands + node.captures() if node.subgraphs() else node.operands
    return [value.producer for value in read if value.producer and value.producer.graph is node.graph]


def producers_first(nodes: list[Node]) -> list[Node]:
    """Moves each producer to just before its first reader in one graph. A cycle is cut where it is first met."""
    order: dict[Node, None] = {}
    entered: set[Node] = set()
    stack = nodes[::-1]
    while stack:
        if stack[-1] in entered:
            order[stack.pop()] = None
        else:
            entered.add(stack[-1])
            stack += [node for node in reversed(dependencies(stack[-1])) if node not in entered]
    return list(order)


def are_in_order(graph: Graph) -> bool:
    later = set(graph)
    for node in graph:
        for value in node.inputs:
            if value is not None and value.producer in later:
                return False
        if node in graph.holders and not later.isdisjoint(dependencies(node)):
            return False
        later.remove(node)
    return True
