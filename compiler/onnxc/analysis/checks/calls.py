"""A function's body as each of its calls sees it. The body itself shows only what holds for all of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from onnxc.analysis.inference import Inference
from onnxc.ir import Function, Graph, Model, Node, Value
from onnxc.ir.clone import Cloner

_MOST_NODES = 100_000
"""Nested calls multiply, so there is an end to how many copies are looked at."""


def instances(inference: Inference) -> Iterator[tuple[Node, Node, Node]]:
    """Each node of each distinct call, with its attributes and types filled in.

    Gives the call in the main graph, the node in the function, and its copy. The body's own types are lost.
    """
    model, seen, budget = inference.model, set[Hashable](), _MOST_NODES
    pending = [(node, node) for node in model.graph.walk() if model.callee(node)][::-1] if model.functions else []
    while pending and budget > 0:
        entry, call = pending.pop()
        function = model.callee(call)
        assert function is not None
        key = (
            function,
            *(value and (value.type,) for value in call.inputs),
            repr([a[:2] for a in call.attrs.values()]),
        )
        if key in seen:
            continue
        seen.add(key)
        for original, copy in zip(function.body.walk(), _instance(function, call, inference).walk()):
            budget -= 1
            yield entry, original, copy
            if model.callee(copy):
                pending.append((entry, copy))


def varies_by_call(function: Function) -> bool:
    """Whether its calls know more than the body does."""
    for value in function.body.inputs:
        if value.optional or value.dtype is None or value.shape is None or None in value.shape:
            return True
    return any(node.has_attr_refs for node in function.body.walk())


def _instance(function: Function, call: Node, inference: Inference) -> Graph:
    body, copy = function.body, Graph(function.body.name)
    values: dict[Value, Value | None] = {value: Value(value.name, tensor=value.tensor) for value in body.initializers}
    for slot, value in enumerate(body.inputs):
        values[value] = (given := call.input(slot)) and copy.add_input(Value(value.name, given.type))
    # A graph that the caller passes stays out: a copy would count as a user of the caller's values.
    arguments = {name: default for name, default in function.attrs.items() if default} | call.attrs
    arguments = {name: attribute for name, attribute in arguments.items() if not isinstance(attribute.value, Graph)}
    for node in Cloner(Model(Graph(), {}, 0), values, arguments=arguments).nodes(body):
        while node.inputs and node.inputs[-1] is None:
            node.inputs.pop()
        inference.node(copy.append(node))
    return copy
