"""Faults in how a model's nodes, names and functions hang together. Finding them needs no types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from onnxc.analysis.order import callers_first, dependencies
from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.analysis.verifier.tensors import tensor_problems
from onnxc.ir import Diagnostic, Graph, Model, Node, OnnxcError, Value


def fatal_problems(model: Model) -> list[Diagnostic]:
    """Faults that no pass can mend, and that no analysis could survive."""
    found: list[Diagnostic] = [
        problem.finding() for graph in model.graphs() for problem in (*_broken_reads(graph), *tensor_problems(graph))
    ]
    try:
        callers_first(model)
    except OnnxcError as error:
        found += error.diagnostics
    return list(dict.fromkeys(found))


def clashing_values(root: Graph) -> list[Value]:
    """The values that share a name with another, where a runtime would see both."""
    faults = _scope_faults(root, {})
    return list(dict.fromkeys(value for _, one, other in faults if other for value in (other, one)))


def borrowed_outputs(graph: Graph, model: Model) -> list[int]:
    """The outputs that need an Identity: a subgraph's from outer graphs, a function's inputs and its repeats."""
    if graph is model.graph:
        return []
    outputs = graph.outputs
    if graph.parent is not None:
        return [slot for slot, value in enumerate(outputs) if value.graph not in (graph, None)]
    first_slot = {value: slot for slot, value in reversed(list(enumerate(outputs)))}
    return [slot for slot, value in enumerate(outputs) if value.is_input or first_slot[value] != slot]


def structure_problems(model: Model) -> Iterator[Problem]:
    for root, _ in model.roots():
        for place, value, rival in _scope_faults(root, {}):
            if rival is None:
                message = f"'{value.name}' is read before the node that produces it"
                yield Problem("unsorted-nodes", message, place, Mend.FORM)
            elif rival.graph is not value.graph:
                message = f"'{value.name}' names both a value of a subgraph and one of a graph around it"
                yield Problem("shadowed-name", message, place, Mend.FORM)
            else:
                advice = "the two differ, and nothing says which is meant; remove one"
                yield Problem("duplicate-name", f"'{value.name}' is defined more than once", place, Mend.FORM, advice)
    for graph in model.graphs():
        yield from _graph_problems(graph, model)


def _graph_problems(graph: Graph, model: Model) -> Iterator[Problem]:
    if not graph.name:
        yield Problem("unnamed-graph", "the graph has no name", graph, Mend.FORM)
    for value in (*graph.inputs, *graph.initializers):
        if not value.name:
            yield Problem("unnamed-value", "an input or initializer has no name", value, Mend.FORM)
    for slot in borrowed_outputs(graph, model):
        name = graph.outputs[slot].name
        if graph.parent is None:
            message = f"the function returns '{name}', which is its input or is returned twice"
        else:
            message = f"the subgraph returns '{name}', which belongs to an outer graph"
        yield Problem("borrowed-output", message, graph, Mend.FORM)
    names = [node.name for node in graph if node.name]
    if len(set(names)) != len(names):
        for name, count in Counter(names).items():
            if count > 1:
                yield Problem("duplicate-node-name", f"{count} nodes are named '{name}'", graph, Mend.FORM)


def _scope_faults(graph: Graph, scope: dict[str, Value]) -> Iterator[tuple[Node | Value, Value, Value | None]]:
    """Look each name up as a runtime would. Gives the place, the value meant, and the one found instead, if any."""
    hidden: list[tuple[str, Value | None]] = []
    for value in dict.fromkeys([*graph.inputs, *graph.initializers]):
        rival = scope.get(value.name)
        if rival is not None and rival.graph is graph:  # an input may hide an outer name
            yield value, value, rival
        hidden.append((value.name, rival))
        scope[value.name] = value
    for node in (*graph, graph.sink):
        for read in node.inputs:
            if read is not None and (found := scope.get(read.name)) is not read and read.graph is not None:
                yield node, read, found
        if node in graph.holders:
            for subgraph in node.subgraphs():
                yield from _scope_faults(subgraph, scope)
        for result in node.outputs:
            if result is not None:
                if (rival := scope.get(result.name)) is not None:
                    yield node, result, rival
                hidden.append((result.name, rival))
                scope[result.name] = result
    if graph.parent is not None:
        for name, outer in reversed(hidden):
            if outer is None:
                del scope[name]
            else:
                scope[name] = outer


def _read_ahead(graph: Graph) -> Iterator[tuple[Node, Value]]:
    """Each read of a value that is produced later in the graph, or nowhere."""
    seen: set[Node] = set()
    for node in (*graph, graph.sink):
        for value in (*node.inputs, *node.captures()) if node in graph.holders else node.inputs:
            if value is None or value.producer in seen or (value.owner is not None and value.producer is None):
                continue
            if value.graph is None or (value.producer is not None and value.graph is graph):
                yield node, value
        seen.add(node)


def _broken_reads(graph: Graph) -> Iterator[Problem]:
    if not (ahead := list(_read_ahead(graph))):
        return
    writes = Counter(value.name for value in graph.values())
    for node, value in ahead:
        if value.graph is None:
            if value in node.inputs:  # else a subgraph reads it, and reports it
                yield Problem("undefined-value", f"value '{value.name}' is undefined", node)
        elif writes[value.name] > 1:
            message = f"'{value.name}' is read before any of the {writes[value.name]} nodes that write it"
            yield Problem("ambiguous-read", message, node)
    try:
        TopologicalSorter({node: dependencies(node) for node in graph}).prepare()
    except CycleError as error:
        cycle: list[Node] = error.args[1]
        chain = " -> ".join(node.label for node in cycle[:8]) + " ..." * (len(cycle) > 8)
        yield Problem("cycle", f"the nodes form a cycle: {chain}", cycle[0])
