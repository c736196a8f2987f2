"""The axes of a model's inputs that are never empty, since the model does not run where they are."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import TypeAlias

from onnxc.analysis.dataflow import reachable
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Dim, Expr, Graph, Model, Node, Value
from onnxc.ir.dims import at_most, substitute

InputAxis: TypeAlias = tuple[Value, int]
"""Unlike a dim's symbol, this outlives a run of inference."""


def free_axes(graph: Graph) -> dict[InputAxis, Expr]:
    return {(v, axis): dim for v in graph.inputs for axis, dim in enumerate(v.shape or ()) if isinstance(dim, Expr)}


def nonempty_axes(inference: Inference) -> set[InputAxis]:
    """Only a node that runs every time, and that an output needs, counts."""
    doubtful = free_axes(inference.model.graph)
    found: set[InputAxis] = set()
    makes_demands = cache(lambda op: op.key in ("Reshape", "Gather") or bool(inference.registry.facts_of(op).nonempty))
    needed = cache(_needed_nodes)
    for node in _certain_nodes(inference.model, needed) if doubtful else ():
        if not doubtful:
            break
        for sizes in _demands(node, inference) if makes_demands(node.op) and not node.depends_on_caller else ():
            axes = [axis for axis, dim in doubtful.items() if all(_vanishes(size, dim) for size in sizes)]
            if axes and node in needed(node.graph):
                found.update(axes)
                doubtful = {axis: dim for axis, dim in doubtful.items() if axis not in found}
    return found


def is_positive(dim: Dim, positive: Collection[Expr]) -> bool:
    """Whether a dim is at least 1 wherever those symbols are."""
    return dim is not None and at_most(1, substitute(dim, {str(symbol): symbol + 1 for symbol in positive}))


def _certain_nodes(model: Model, needed: Callable[[Graph], Collection[Node]]) -> Iterator[Node]:
    """Those of the main graph, and of the functions that it calls. A body's types hold for all of its calls."""
    graphs = [model.graph]
    seen = {model.graph}
    while graphs:
        for node in (graph := graphs.pop()):
            yield node
            if model.functions and (callee := model.callee(node)) and callee.body not in seen and node in needed(graph):
                seen.add(callee.body)
                graphs.append(callee.body)


def _demands(node: Node, inference: Inference) -> Iterator[tuple[Dim, ...]]:
    """Groups of sizes. The node fails if all sizes of a group are 0."""
    op = node.op
    if not op.known:
        return
    if op.key == "Reshape" and not node.attr("allowzero") and (given := node.input(1)):
        # Nothing is left to work out a -1 from, and a 0 copies the operand's dim.
        if -1 in (target := inference.elements(given) or ()):
            yield from zip(target, node.operands[0].shape or ())
    elif op.key == "Gather" and (shape := node.operands[0].shape) and node.operands[1].rank == 0:
        if -len(shape) <= (axis := node.attr("axis")) < len(shape):
            yield (shape[axis],)
    elif by_version := inference.registry.facts_of(op).nonempty:
        values = dict(zip((param.name for param in op.outputs), node.outputs))
        for name, first in by_version.get(max((v for v in by_version if v <= op.version), default=0), {}).items():
            value = values.get(name) or node.param(name)
            yield from ((dim,) for dim in ((value and value.shape) or ())[first:])


def _vanishes(size: Dim, symbol: Expr) -> bool:
    try:
        return size is not None and substitute(size, {str(symbol): 0}) == 0
    except ZeroDivisionError:
        return False


def _needed_nodes(graph: Graph) -> Collection[Node]:
    """Those that its outputs are computed from, other than through a subgraph."""
    return reachable([graph.sink], lambda node: (v.producer for v in node.operands if v.producer and v.graph is graph))
