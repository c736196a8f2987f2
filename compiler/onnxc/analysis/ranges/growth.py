"""Finds what grows with something that the model leaves free: the length of a sum, or the number of steps."""

from __future__ import annotations

from collections.abc import Container

from onnxc.analysis.dataflow import CASTS, data_operands, holds_floats, summed_axes, traced_back
from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Dim, Node, Value


def sums_over_free_dim(node: Node, *, has_weights: bool) -> bool:
    """Whether a product of tensors adds up any number of terms, with factors that need not add up to 1.

    A dim that is merely unknown is taken for free, unless an operand is made of constants.
    """
    summed: dict[str, set[Dim]] = {}
    for value, labels in zip(node.operands, summed_axes(node)):
        for axis, label in labels.items():
            summed.setdefault(label, set()).add(_dim(value, axis))
    sizes = [dims - {1, None} if has_weights else dims - {1} for dims in summed.values()]
    is_free = any(dims and not any(isinstance(dim, int) for dim in dims) for dims in sizes)
    return is_free and not any(map(_holds_shares, node.operands))


def _dim(value: Value, axis: int) -> Dim:
    return value.shape[axis] if value.shape and -len(value.shape) <= axis < len(value.shape) else None


def _holds_shares(value: Value) -> bool:
    """Whether it comes from a Softmax or a division by a sum, with at most masking and copying since."""
    pending, seen = [value], {value}
    while pending:
        if (node := pending.pop().producer) is None:
            continue
        traits = node.op.traits
        if "gives_shares" in traits and not _has_fixed_axis(node):
            return True
        if "range_divides" in traits and _is_sum(node.operands[-1]):
            return True
        if traits & {"copies_elements", "range_multiplies"} or node.op.key in CASTS:
            fresh = [source for source in data_operands(node) if holds_floats(source) and source not in seen]
            pending += fresh
            seen.update(fresh)
    return False


def _has_fixed_axis(node: Node) -> bool:
    """Shares along a fixed axis do not add up to 1 along a free one. Before opset 13, all later axes count too."""
    shape, axis = node.operands[0].shape, node.attr("axis", -1 if node.op.version >= 13 else 1)
    dims = [_dim(node.operands[0], axis)] if node.op.version >= 13 or not shape else shape[axis:]
    return all(isinstance(dim, int) for dim in dims)


def _is_sum(value: Value) -> bool:
    node = traced_back(value, ("rearranges", "converts", "range_adds", "range_clamps")).producer
    return node is not None and "range_sums" in node.op.traits


def has_free_steps(node: Node, constants: Constants, bounded: Container[Value]) -> bool:
    """Whether a Loop or a Scan may take more steps than any run has shown. `bounded` inputs were run at their limit."""
    if node.op.key == "Scan":
        axis = (node.attr("scan_input_axes") or [0 if node.op.version > 8 else 1])[-1]
        return not isinstance(_dim(node.operands[-1], axis), int)
    count, (body, *_) = node.input(0), node.subgraphs()
    if count is None or (constants.of(count) is None and traced_back(count) not in bounded):
        return True
    if node.input(1) is None:
        return False
    condition = traced_back(body.outputs[0])
    return condition is not body.inputs[1] and constants.of(condition) is None
