"""Finds where to cut a model of which only the tail is blocked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxc.analysis.dataflow import all_operands
from onnxc.ir import Graph, Node, Tensor, Value


def cut_before(graph: Graph, blocked: Sequence[Node]) -> list[str]:
    """The names, as the model's file has them, of the values that end the part before the blocked nodes.

    Empty unless that part is the larger one.
    """
    names = {name for node in graph.origin.proto.node for name in node.output} if graph.origin else set()
    inner = set(blocked)
    tail = {node for node in graph if node in inner or any(inner.intersection(g.walk()) for g in node.subgraphs())}
    for node in graph:
        if any(value.producer in tail for value in all_operands(node)):
            tail.add(node)

    def is_nameable(value: Value) -> bool:
        return value.name in names and "," not in value.name

    ends: dict[Value, None] = {}
    pending = [*graph.outputs, *(value for node in graph if node in tail for value in all_operands(node))]
    for value in pending:
        if (source := value.producer) is None or source in tail:
            continue
        if is_nameable(value):
            ends[value] = None
        else:
            tail.add(source)
            pending += all_operands(source)
    is_worthwhile = _size(node for node in graph if node not in tail) > _size(tail)
    return [value.name for value in ends] if is_worthwhile else []


def _size(nodes: Iterable[Node]) -> int:
    """Counts the nodes, and the elements of their weights and lists."""
    total = 0
    for node in nodes:
        total += 1 + sum(value.tensor.size for value in node.operands if isinstance(value.tensor, Tensor))
        total += sum(len(each.value) for each in node.attrs.values() if isinstance(each.value, list))
        total += sum(_size(subgraph) for subgraph in node.subgraphs())
    return total
