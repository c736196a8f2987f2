"""Whether the subgraphs of If, Loop and Scan take and give what their node says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.ir import DType, Graph, Node, TensorType, Type, Value
from onnxc.ir.types import kind_of


class Return(NamedTuple):
    """An output of a subgraph, and the type whose element type it must have."""

    graph: Graph
    slot: int
    partner: Type | None

    @property
    def value(self) -> Value:
        return self.graph.outputs[self.slot]


def region_problems(node: Node) -> Iterator[Problem]:
    """The node must fit its op's signature."""
    if counts := list(_count_problems(node)):
        yield from counts
    for found in () if counts else mismatched_returns(node):
        message = f"the subgraph returns {found.value.type} as output {found.slot}, where {found.partner} is needed"
        yield Problem("region-type", message, found.graph, Mend.FORM, "add a Cast to the type that is meant")


def mismatched_returns(node: Node) -> Iterator[Return]:
    for found in _returns(node):
        one, other = kind_of(found.value.type), kind_of(found.partner)
        if one and other and one != other and f"optional({one})" != other and f"optional({other})" != one:
            yield found


def has_shaped_condition(node: Node) -> bool:
    """Runtimes give a Loop's body its condition as a scalar, but onnx infers the shape that it came in with."""
    return node.op.key == "Loop" and (condition := node.input(1)) is not None and bool(condition.rank)


def _returns(node: Node) -> Iterator[Return]:
    graphs = node.subgraphs()
    if any(_count_problems(node)) or not graphs:
        return
    if node.op.key == "If" and len(graphs) == 2:
        yield from (Return(graphs[1], slot, value.type) for slot, value in enumerate(graphs[0].outputs))
    elif node.op.key == "Loop":
        yield Return(graphs[0], 0, TensorType(DType.bool, ()))
        yield from (Return(graphs[0], slot, value.type) for slot, value in enumerate(node.inputs[2:], 1) if value)
    elif node.op.key == "Scan" and isinstance(scanned := node.attr("num_scan_inputs"), int):
        states = _scanned(node)[:-scanned]
        yield from (Return(graphs[0], slot, value.type) for slot, value in enumerate(states) if value)


def inputs_passed(node: Node) -> int | None:
    """How many inputs the node gives its subgraphs."""
    return arity[0] if (arity := _arity(node)) else None


def _arity(node: Node) -> tuple[int, int, int] | None:
    """How many values a subgraph takes, gives, and carries from one iteration to the next."""
    inputs, outputs = len(node.inputs), len(node.outputs)
    match node.op.key:
        case "If":
            return 0, outputs, 0
        case "Loop":
            return max(inputs, 2), outputs + 1, inputs - 2
        case "Scan" if isinstance(scanned := node.attr("num_scan_inputs"), int):
            return len(_scanned(node)), outputs, len(_scanned(node)) - scanned
        case "SequenceMap":
            return inputs, outputs, 0
    return None


def _count_problems(node: Node) -> Iterator[Problem]:
    if (arity := _arity(node)) is None:
        return
    (takes, gives, carried), outputs = arity, len(node.outputs)
    if node.op.key == "Scan" and not 0 <= carried < takes:
        yield Problem("region-arity", f"num_scan_inputs={takes - carried}, but the node has {takes} inputs", node)
    if outputs < carried:
        yield Problem("region-arity", f"the node carries {carried} values but has {outputs} outputs", node)
    for name, graph in node.regions():
        needed = sum(value.tensor is None for value in graph.inputs)
        if not needed <= takes <= len(graph.inputs):
            message = f"'{name}' has {len(graph.inputs)} inputs, but is given {takes}"
            yield Problem("region-arity", message, node, Mend.FORM if takes < needed else None)
        if len(graph.outputs) != gives:
            yield Problem("region-arity", f"'{name}' has {len(graph.outputs)} outputs, but must have {gives}", node)


def _scanned(node: Node) -> list[Value | None]:
    """Scan's states and sequences, less the lengths that its first version begins with."""
    return node.inputs[len(node.op.inputs) - 1 :]
