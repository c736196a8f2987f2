"""Which values depend on which, through subgraphs too."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from onnxc.analysis.dataflow import reachable
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Graph, Node, Value

MEASURING = ("Shape", "Size")


def data_inputs(node: Node) -> Sequence[Value | None]:
    """All but those that only lend their element type."""
    return node.inputs[:1] if node.op.key == "CastLike" else node.inputs


def is_random(node: Node, inference: Inference) -> bool:
    if node.op.key != "Dropout":
        return "random" in node.op.traits
    mode = node.input(2)
    return mode is not None and ((training := inference.constants.of(mode)) is None or bool(training.any()))


def downstream(graph: Graph, sources: Iterable[Value], *, through_sizes: bool = True) -> set[Value]:
    """The sources, and all that is computed from them. What reaches a subgraph's node reaches its inputs."""
    reached = set(sources)
    for node in graph.walk():
        inner = [value for subgraph in node.subgraphs() for each in subgraph.graphs() for value in each.values()]
        if reached.isdisjoint([*data_inputs(node), *node.captures(), *inner]):
            continue
        if through_sizes or node.op.key not in MEASURING:
            reached.update(node.results, *(subgraph.inputs for subgraph in node.subgraphs()))
    return reached


def upstream(ends: Iterable[Value], passes: Callable[[Node], bool] = lambda node: True) -> set[Value]:
    """The ends, and all that they are computed from by nodes that `passes` accepts."""

    def sources(value: Value) -> list[Value]:
        node = value.producer
        return [*node.operands, *(v for g in node.subgraphs() for v in g.outputs)] if node and passes(node) else []

    return set(reachable(ends, sources))
