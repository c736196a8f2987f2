"""Replaces calls to local functions by their bodies. Each node keeps the version that it had there."""

from __future__ import annotations

from collections.abc import Callable

from onnxc.analysis.order import callers_first
from onnxc.ir import Function, Graph, Model, Node, Value, limits
from onnxc.ir.clone import Cloner
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind, Plan
from onnxc.target import Target


def inline_functions(
    rewriter: Rewriter, target: Target, chosen: Callable[[Function], bool] = lambda function: True
) -> None:
    """Inline every call to the chosen functions, and remove them."""
    model = rewriter.model
    doomed = {function for function in model.functions.values() if chosen(function)}
    order = callers_first(model)
    _check_growth(model, order, doomed)
    kept = [function for function in order if function not in doomed]
    for root, opsets in [(model.graph, model.opsets), *((f.body, f.opsets) for f in kept)]:
        _inline_in(root, opsets, doomed, rewriter, target)
    for function in doomed:
        rewriter.remove_function(function)
        rewriter.degrade_types(Types.STALE)  # each copy of a body has the types of its own call
    drop_unused_imports(model, {function.domain for function in doomed})


def _check_growth(model: Model, order: list[Function], doomed: set[Function]) -> None:
    """A few small functions that each call the next twice would fill any memory."""
    sizes: dict[Function | None, int] = {}

    def size(graph: Graph) -> int:
        return sum(1 + sizes.get(model.callee(node), 0) for node in graph.walk())

    for function in reversed(order):
        if function in doomed:
            sizes[function] = size(function.body)
    total = size(model.graph) + sum(size(function.body) for function in order if function not in doomed)
    if total > limits.INLINED_NODES:
        what = f"inlining would make {total:,} nodes, which"
        raise limits.past_limit(what, limits.INLINED_NODES, remedy="leave the functions as they are")


def _inline_in(root: Graph, opsets: dict[str, int], doomed: set[Function], rewriter: Rewriter, target: Target) -> None:
    model = rewriter.model
    pending = list(root.walk())[::-1]
    while pending:
        call = pending.pop()
        function = model.callee(call)
        if function is None or function not in doomed or call.graph is None:
            continue
        for domain, version in function.opsets.items():
            opsets.setdefault(domain, version)
            model.opsets.setdefault(domain, version)
        plan = _instantiate(model, function, call)
        rewriter.record("inline", Kind.ADAPT, call.path)
        rewriter.replace(call, plan, target)
        for node in reversed(plan.nodes):
            pending += [inner for graph in node.subgraphs() for inner in graph.walk()][::-1]
            pending.append(node)


def _instantiate(model: Model, function: Function, call: Node) -> Plan:
    body = function.body
    values: dict[Value, Value | None] = {value: call.input(i) for i, value in enumerate(body.inputs)}
    values |= {value: Value(tensor=value.tensor) for value in body.initializers}
    arguments = {name: default for name, default in function.attrs.items() if default} | call.attrs
    cloner = Cloner(model, values, f"{call.name or function.name}/", arguments)
    nodes = cloner.nodes(body)
    for node in nodes:
        while node.inputs and node.inputs[-1] is None:
            node.inputs.pop()
        for value in node.results:
            value.declared = None  # what the function records may hold for another call only
    return Plan(nodes, [cloner.lookup(value) for value in body.outputs])


def drop_unused_imports(model: Model, domains: set[str]) -> None:
    used = {"", *(node.op.domain for node in model.walk()), *(f.domain for f in model.functions.values())}
    for _, opsets in model.roots():
        for domain in domains - used:
            opsets.pop(domain, None)
