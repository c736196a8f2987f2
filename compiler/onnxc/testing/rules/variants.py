"""The same case in other surroundings: with symbolic dims, and inside a subgraph."""

from __future__ import annotations

from enum import StrEnum

import numpy as np

from onnxc.ir import ArrayTensor, Attribute, AttrKind, Graph, Model, Node, TensorType, Value
from onnxc.ir.clone import Cloner
from onnxc.ir.dims import symbol
from onnxc.target import Target


class Variant(StrEnum):
    PLAIN = ""
    SYMBOLIC = ", with symbolic dims"
    NESTED = ", inside a subgraph"


def vary(model: Model, root: Node, variant: Variant, target: Target) -> list[Node]:
    """Returns the root, and any copy of it that was made."""
    place = list(model.graph).index(root)
    if variant is Variant.SYMBOLIC:
        _make_symbolic(model.graph)
    elif variant is Variant.NESTED:
        return [list(branch)[place] for branch in _nest(model, target)]
    return [root]


def _make_symbolic(graph: Graph) -> None:
    """Equal sizes get one symbol, so that guards which compare dims still hold. Sizes of 0 and 1 stay."""
    for value in graph.inputs:
        if value.shape is not None:
            shape = tuple(symbol(f"d{dim}") if isinstance(dim, int) and dim > 1 else dim for dim in value.shape)
            value.type = value.declared = TensorType(value.dtype, shape)


def _nest(model: Model, target: Target) -> list[Graph]:
    """Move the nodes into both branches of an If, from where they capture the inputs and constants."""
    graph, taken = model.graph, Graph("taken")
    results, graph.outputs = graph.outputs, []
    for node in graph:
        graph.unlink(node)
        taken.append(node)
    taken.outputs = results
    other = Cloner(model, {}).graph(taken)
    condition = graph.add_initializer(Value(model.value_names.fresh("condition"), tensor=ArrayTensor(np.array(True))))
    branches = {"then_branch": Attribute(AttrKind.GRAPH, taken), "else_branch": Attribute(AttrKind.GRAPH, other)}
    op = target.select("", "If")
    assert op is not None
    outputs = [Value(model.value_names.fresh("result")) for _ in results]
    graph.append(Node(op, [condition], branches, outputs))
    graph.outputs = outputs
    return [taken, other]
