"""Faults in how a model's nodes, names and functions hang together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from onnxc.ir import Diagnostic, Function, Graph, Model, Node, OnnxcError, Value

_RUN_REPAIR = "run the repair pass"
_EXPORT_AGAIN = "no pass can mend this; export the model again"


def fatal_problems(model: Model) -> list[Diagnostic]:
    """Faults that no pass can mend, and that no analysis could survive."""
    found = [problem for graph in model.graphs() for problem in _undefined_or_cyclic(graph)]
    try:
        callers_first(model)
    except OnnxcError as error:
        found += error.diagnostics
    return found


def callers_first(model: Model) -> list[Function]:
    callees = {
        function: [callee for node in function.body.walk() if (callee := model.callee(node))]
        for function in model.functions.values()
    }
    try:
        return list(TopologicalSorter(callees).static_order())[::-1]
    except CycleError as error:
        chain = " -> ".join(function.body.name for function in reversed(error.args[1]))
        problem = Diagnostic("recursive-function", f"a function is recursive: {chain}", remedy=_EXPORT_AGAIN)
        raise OnnxcError(problem) from None


def dependencies(node: Node) -> list[Node]:
    """The nodes of its own graph whose results it reads, directly or from its subgraphs."""
    read = node.operands + node.captures() if node.subgraphs() else node.operands
    return [value.producer for value in read if value.producer and value.producer.graph is node.graph]


def is_sorted(graph: Graph) -> bool:
    seen: set[Node] = set()
    for node in graph:
        if not seen.issuperset(dependencies(node)):
            return False
        seen.add(node)
    return True


def scope_problems(graph: Graph, visible: dict[str, Value] | None = None) -> Iterator[Diagnostic]:
    """Check that each name, looked up as a runtime would, gives the value that the IR means."""
    outer = visible or {}
    scope = dict(outer)
    for value in dict.fromkeys([*graph.inputs, *graph.initializers]):
        if scope.get(value.name) is not outer.get(value.name):  # an input may hide an outer name
            yield _duplicate(value, graph.path)
        scope[value.name] = value
    for node in graph:
        yield from _misread(node, scope)
        for subgraph in node.subgraphs():
            yield from scope_problems(subgraph, scope)
        for value in node.results:
            if value.name in scope:
                yield _duplicate(value, node.path)
            scope[value.name] = value
    yield from _misread(graph.sink, scope)
    for value in graph.outputs:
        if value.graph is not graph and value.graph is not None:
            message = f"the subgraph returns '{value.name}', which belongs to an outer graph"
            yield Diagnostic("outer-value-returned", message, graph.path, _RUN_REPAIR)
    for name, count in Counter(node.name for node in graph if node.name).items():
        if count > 1:
            yield Diagnostic("duplicate-node-name", f"{count} nodes are named '{name}'", graph.path, _RUN_REPAIR)


def _undefined_or_cyclic(graph: Graph) -> Iterator[Diagnostic]:
    for node in (*graph, graph.sink):
        for value in node.operands:
            if value.graph is None:
                message = f"value '{value.name}' is undefined"
                yield Diagnostic("undefined-value", message, _place(node), _EXPORT_AGAIN)
    if not is_sorted(graph):
        try:
            TopologicalSorter({node: dependencies(node) for node in graph}).prepare()
        except CycleError as error:
            cycle: list[Node] = error.args[1]
            chain = " -> ".join(node.label for node in cycle[:8]) + " ..." * (len(cycle) > 8)
            yield Diagnostic("cycle", f"the nodes form a cycle: {chain}", cycle[0].path, _EXPORT_AGAIN)


def _misread(node: Node, scope: dict[str, Value]) -> Iterator[Diagnostic]:
    for value in node.inputs:
        if value is None or (found := scope.get(value.name)) is value or value.graph is None:
            continue
        if found is None:
            message = f"'{value.name}' is read before the node that produces it"
            yield Diagnostic("unsorted-nodes", message, _place(node), _RUN_REPAIR)
        else:
            message = f"'{value.name}' is hidden by another value of that name"
            yield Diagnostic("shadowed-name", message, _place(node), _RUN_REPAIR)


def _duplicate(value: Value, path: str) -> Diagnostic:
    return Diagnostic("duplicate-name", f"'{value.name}' is defined more than once", path, _RUN_REPAIR)


def _place(node: Node) -> str:
    return f"the outputs of {node.graph.path}" if node.graph and node is node.graph.sink else node.path
