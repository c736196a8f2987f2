"""Follows the batch into the branches of an If and the body of a Loop or a Scan. All samples must take one path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from onnxc.analysis.shapes.site import from_front
from onnxc.ir import Graph, Node, Value
from onnxc.passes.interface.dims.placement import Place
from onnxc.passes.interface.dims.reach import downstream, is_random
from onnxc.passes.interface.dims.refit import operand_at
from onnxc.rewrite.rule import Declined

if TYPE_CHECKING:
    from onnxc.passes.interface.dims.batching import Batching

_FIRST_SCAN_WITHOUT_BATCH = 9


def follow_batch(batching: Batching, node: Node) -> None:
    read = [*node.operands, *node.captures()]
    is_reached = any(value in batching.places or batching.sizes.reaches(value) for value in read)
    if not is_reached and not any(_draws(batching, graph) for graph in node.subgraphs()):
        return
    if node.op.key == "If":
        _branches(batching, node)
    elif node.op.key == "Loop":
        _loop(batching, node)
    elif node.op.key == "Scan" and node.op.version >= _FIRST_SCAN_WITHOUT_BATCH:
        _scan(batching, node)
    else:
        raise Declined(f"the batch is not followed into the subgraphs of {node.op.name}")
    given = [*node.operands, *(value for graph in node.subgraphs() for value in graph.outputs)]
    if any(map(batching.sizes.reaches, given)):
        for result in node.results:
            if result not in batching.places:
                batching.sizes.pass_to(result)


def _branches(batching: Batching, node: Node) -> None:
    _check_control(batching, node, node.operands)
    branches = node.subgraphs()
    for branch in branches:
        batching.refit.enter(branch, batching.visit)
    for slot, result in enumerate(node.outputs):
        places = [place for branch in branches if (place := batching.places.get(branch.outputs[slot]))]
        if result and places:
            place = min(places, key=lambda place: place.is_guess)
            for branch in branches:
                batching.bring(branch.sink, slot, place)
            batching.settle(result, place)


def _loop(batching: Batching, node: Node) -> None:
    body: Graph = node.attr("body")
    _check_control(batching, node, node.inputs[:2])
    carried = len(node.inputs) - 2
    _iterate(batching, node, range(2, 2 + carried), 1, [0] * (len(body.outputs) - 1 - carried))
    _check_control(batching, node, body.outputs[:1])


def _scan(batching: Batching, node: Node) -> None:
    body: Graph = node.attr("body")
    states = len(node.inputs) - node.attr("num_scan_inputs")
    axes = node.attr("scan_input_axes") or [0] * node.attr("num_scan_inputs")
    for value, item, axis in zip(node.operands[states:], body.inputs[states:], axes):
        if place := batching.places.get(value):
            if place.axis == (axis := from_front(axis, value.rank or 0)):
                raise Declined(f"Scan works across the samples of '{value.name}'")
            batching.settle(item, place._replace(axis=place.axis - (axis < place.axis)))
    _iterate(batching, node, range(states), 0, node.attr("scan_output_axes") or [0] * (len(body.outputs) - states))


def _iterate(batching: Batching, node: Node, carried: range, first: int, stacked: Sequence[int]) -> None:
    """`carried` are slots of the node's inputs, and of the body's.

    The body's outputs give their next values from slot `first` on, and then those to be stacked on these axes.
    """
    body: Graph = node.attr("body")
    places = _carried_places(batching, node, {slot: body.outputs[first + index] for index, slot in enumerate(carried)})
    for slot, place in places.items():
        batching.bring(node, slot, place)
        batching.settle(body.inputs[slot], place)
    for slot in carried:
        if slot not in places and batching.sizes.reaches(operand_at(node, slot)):
            batching.sizes.pass_to(body.inputs[slot])
    batching.refit.enter(body, batching.visit)
    for index, slot in enumerate(carried):
        if slot in places:
            batching.bring(body.sink, first + index, places[slot])
            if result := node.output(index):
                batching.settle(result, places[slot])
        elif body.outputs[first + index] in batching.places:
            raise Declined(f"'{operand_at(node, slot).name}' holds the batch only from the second iteration on")
    for index, axis in enumerate(stacked, len(carried)):
        if (result := node.output(index)) and (found := batching.places.get(body.outputs[first + index])):
            is_behind = from_front(axis, result.rank or 0) <= found.axis
            batching.settle(result, found._replace(axis=found.axis + is_behind))


def _carried_places(batching: Batching, node: Node, updates: dict[int, Value]) -> dict[int, Place]:
    """A state that starts as one for all samples holds the batch if its update does. `updates` are by input slot."""
    body: Graph = node.attr("body")
    places = {slot: place for slot in updates if (place := batching.places.get(operand_at(node, slot)))}
    while True:
        sources = [*batching.places, *_draws(batching, body), *(body.inputs[slot] for slot in places)]
        reached = downstream(body, sources, through_sizes=False)
        if not (others := [slot for slot, value in updates.items() if value in reached and slot not in places]):
            return places
        for slot in others:
            if (place := batching.likely_place(start := operand_at(node, slot))) is None:
                raise Declined(f"{node.op.name} carries '{start.name}', which has no one axis for the samples")
            places[slot] = place


def _check_control(batching: Batching, node: Node, values: Sequence[Value | None]) -> None:
    if value := next((value for value in values if value in batching.places), None):
        raise Declined(f"{node.op.name} takes one path for all samples, and '{value.name}' may differ among them")


def _draws(batching: Batching, graph: Graph) -> list[Value]:
    return [value for node in graph.walk() if is_random(node, batching.refit.inference) for value in node.results]
