"""A function's body as each of its calls sees it. The body itself shows only what holds for all of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from onnxc.analysis.order import callers_first
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Function, Graph, Model, Node, Value
from onnxc.ir.clone import Cloner

_MOST_NODES = 100_000
"""The budget of nodes to instantiate, since nested calls multiply."""


def varying_functions(model: Model) -> set[Function]:
    """The functions whose types or attributes differ between calls, and those that they call."""
    if not model.functions:
        return set()
    signatures: dict[Function, set[Hashable]] = {function: set() for function in model.functions.values()}
    for node in model.walk():
        if not node.op.known and (callee := model.callee(node)):
            signatures[callee].add(_types(node))
    varying: set[Function] = set()
    for function in callers_first(model):
        nodes = list(function.body.walk())
        if function in varying or len(signatures[function]) > 1 or any(node.depends_on_caller for node in nodes):
            varying.update([function], filter(None, map(model.callee, nodes)))
    return varying


def instances(inference: Inference) -> Iterator[tuple[Node, Node, Node]]:
    """Each node of each distinct call, with its attributes and types filled in.

    Gives the call in the main graph, the node in the function, and its copy.
    """
    model, seen, budget = inference.model, set[Hashable](), _MOST_NODES
    pending = [(node, node) for node in model.graph.walk() if model.callee(node)][::-1]
    while pending and budget > 0:
        entry, call = pending.pop()
        function = model.callee(call)
        key = (function, _types(call), repr({name: attribute.value for name, attribute in call.attrs.items()}))
        if function is None or key in seen or call.subgraphs():  # a copy of a graph would use the caller's values
            continue
        seen.add(key)
        for original, copy in zip(function.body.walk(), _instance(function, call, inference).walk()):
            budget -= 1
            yield entry, original, copy
            if model.callee(copy):
                pending.append((entry, copy))


def _types(call: Node) -> Hashable:
    return tuple(value and (value.type,) for value in call.inputs)


def _instance(function: Function, call: Node, inference: Inference) -> Graph:
    body, copy = function.body, Graph(function.body.name)
    values: dict[Value, Value | None] = {value: Value(value.name, tensor=value.tensor) for value in body.initializers}
    for slot, value in enumerate(body.inputs):
        values[value] = (given := call.input(slot)) and copy.add_input(Value(value.name, given.type))
    arguments = {name: default for name, default in function.attrs.items() if default} | call.attrs
    for node in Cloner(Model(Graph(), {}, 0), values, arguments=arguments).nodes(body):
        while node.inputs and node.inputs[-1] is None:
            node.inputs.pop()
        inference.node(copy.append(node))
    return copy
