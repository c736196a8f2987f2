"""Shows that a tensor has elements, by proof or by the assumption `nonempty`."""

from __future__ import annotations

from onnxc.analysis.emptiness import free_axes, is_positive
from onnxc.ir import Dim, Node, Value
from onnxc.ir.dims import at_most
from onnxc.rewrite.builder import Builder


def has_elements(build: Builder, *dims: Dim) -> bool:
    """Whether none of the dims is 0.

    The assumption speaks only of the model's inputs, so it does not vouch for a crop, or for the result of NonZero.
    """
    doubtful = [dim for dim in dims if dim is None or not at_most(1, dim)]
    if not doubtful:
        return True
    free = free_axes(build.target.inference.model.graph)
    proved = {dim for axis, dim in free.items() if axis in build.target.nonempty_axes}
    if all(is_positive(dim, proved) for dim in doubtful):
        return True
    assumed = proved | {dim for (value, axis), dim in free.items() if not _is_cache(value, axis)}
    return all(is_positive(dim, assumed) for dim in doubtful) and build.assume("nonempty")


def _is_cache(value: Value, axis: int) -> bool:
    return any(_extends(user, value, axis) for user in value.users())


def _extends(node: Node, value: Value, axis: int) -> bool:
    """Whether the node appends to that axis of the value."""
    if node.op.key == "Concat":
        return node.attr("axis") in (axis, axis - (value.rank or 0)) and value in node.inputs[:-1]
    params = (node.op.input_param(slot) for slot, operand in enumerate(node.inputs) if operand is value)
    return axis == (value.rank or 0) - 2 and any(param and param.name.startswith("past") for param in params)
