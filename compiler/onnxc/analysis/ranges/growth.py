"""Finds what grows with something that the model leaves free: the length of a sum, or the number of steps."""

from __future__ import annotations

from collections.abc import Container

from onnxc.analysis.dataflow import CASTS, data_operands, holds_floats
from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Dim, Node, Value


def sums_over_free_dim(node: Node) -> bool:
    """Whether a product of two tensors adds up any number of terms, with weights that need not add up to 1."""
    return _has_free_contraction(node) and not any(map(_holds_shares, node.operands))


def _has_free_contraction(node: Node) -> bool:
    summed: dict[str, list[Dim]] = {}
    for value, labels in zip(node.operands, _summed_labels(node)):
        for axis, label in labels.items():
            is_ranked = value.shape is not None and -len(value.shape) <= axis < len(value.shape)
            summed.setdefault(label, []).append(value.shape[axis] if value.shape and is_ranked else None)
    return any(
        not any(isinstance(dim, int) and dim != 1 for dim in dims) and set(dims) != {1} for dims in summed.values()
    )


def _summed_labels(node: Node) -> list[dict[int, str]]:
    """For each operand, the axes that are summed over. Those with one label are summed together."""
    match node.op.key:
        case "MatMul":
            return [{-1: "k"}, {-1 if node.operands[1].rank == 1 else -2: "k"}]
        case "Gemm":
            return [{0 if node.attr("transA", 0) else 1: "k"}, {1 if node.attr("transB", 0) else 0: "k"}]
        case "Einsum":
            left, arrow, right = str(node.attr("equation", "")).replace(" ", "").partition("->")
            kept = set(right) if arrow else {label for label in left if left.count(label) == 1}
            terms = (term.partition("...") for term in left.split(","))
            axes = (dict(enumerate(head)) | dict(enumerate(tail, -len(tail))) for head, _, tail in terms)
            return [{axis: label for axis, label in term.items() if label not in kept} for term in axes]
    return []


def _holds_shares(value: Value) -> bool:
    """Whether it comes from a Softmax or a division by a sum, with at most masking and copying since."""
    pending, seen = [value], {value}
    while pending:
        if (node := pending.pop().producer) is None:
            continue
        traits = node.op.traits
        if "gives_shares" in traits or ("range_divides" in traits and _is_sum(node.operands[-1])):
            return True
        if traits & {"copies_elements", "range_multiplies"} or node.op.key in CASTS:
            fresh = [source for source in data_operands(node) if holds_floats(source) and source not in seen]
            pending += fresh
            seen.update(fresh)
    return False


def _is_sum(value: Value) -> bool:
    node = value.producer
    while node and node.operands and (node.op.traits & {"rearranges", "range_adds", "range_clamps", "converts"}):
        node = node.operands[0].producer
    return node is not None and "range_sums" in node.op.traits


def has_free_steps(node: Node, constants: Constants, bounded: Container[Value]) -> bool:
    """Whether a Loop or a Scan may take more steps than any run has shown. `bounded` inputs were run at their limit."""
    if node.op.key == "Scan":
        scanned = node.operands[-1]
        axis = (node.attr("scan_input_axes") or [0 if node.op.version > 8 else 1])[-1]
        return not (
            scanned.shape and -len(scanned.shape) <= axis < len(scanned.shape) and isinstance(scanned.shape[axis], int)
        )
    count, (body, *_) = node.input(0), node.subgraphs()
    if count is None or (constants.of(count) is None and _copied_from(count) not in bounded):
        return True
    if node.input(1) is None:
        return False
    condition = _copied_from(body.outputs[0])
    return condition is not body.inputs[1] and constants.of(condition) is None


def _copied_from(value: Value) -> Value:
    while (node := value.producer) and node.operands and node.op.traits & {"rearranges", "converts"}:
        value = node.operands[0]
    return value
