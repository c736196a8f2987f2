"""Shows that a tensor has elements, outright or by the assumption `nonempty`."""

from __future__ import annotations

from onnxc.ir import Dim, Expr, Graph, Node, Value
from onnxc.ir.dims import at_most, substitute
from onnxc.rewrite.builder import Builder


def has_elements(build: Builder, *dims: Dim) -> bool:
    """Whether none of the dims is 0.

    The assumption speaks only of the model's inputs, so it does not vouch for a crop, or for the result of NonZero.
    """
    doubtful = [dim for dim in dims if dim is None or not at_most(1, dim)]
    if not doubtful:
        return True
    shifted = {str(dim): dim + 1 for dim in _assumed_positive(build.target.inference.model.graph)}
    follows = all(isinstance(dim, Expr) and at_most(1, substitute(dim, shifted)) for dim in doubtful)
    return follows and build.assume("nonempty")


def _assumed_positive(graph: Graph) -> set[Expr]:
    return {
        dim
        for value in graph.inputs
        for axis, dim in enumerate(value.shape or ())
        if isinstance(dim, Expr) and not any(_extends(user, value, axis) for user in value.users())
    }


def _extends(node: Node, value: Value, axis: int) -> bool:
    """Whether the node appends to that axis of the value, which makes it a cache."""
    if node.op.key == "Concat":
        return node.attr("axis") in (axis, axis - (value.rank or 0)) and value in node.inputs[:-1]
    params = (node.op.input_param(slot) for slot, operand in enumerate(node.inputs) if operand is value)
    return axis == (value.rank or 0) - 2 and any(param and param.name.startswith("past") for param in params)
