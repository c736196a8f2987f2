"""Mends an op that is given bools or integers which it does not take, by routes that round nothing."""

from __future__ import annotations

from contextlib import suppress
from functools import partial, reduce

from onnxc.ir import DType, Node, TensorType, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.casts.widening import Substitutes, widen
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind
from onnxc.schema.signature import type_misfits
from onnxc.target import Target

_INTEGER_VALUED = ("keeps_integers", "gives_whole_numbers", "exact_in_wider_types", "exact_modulo_width")
_LOGICAL = {
    "Add": "Or",
    "Max": "Or",
    "Sum": "Or",
    "Min": "And",
    "Mul": "And",
    "BitwiseAnd": "And",
    "BitwiseOr": "Or",
    "BitwiseXor": "Xor",
    "BitwiseNot": "Not",
    "Abs": None,
}
"""What these compute on bools, in NumPy and PyTorch alike."""


def must_stay_exact(node: Node, results: list[Value]) -> bool:
    """A result that the model records as a float shows that its author meant a Cast."""
    is_recorded_as_float = any(isinstance(v.declared, TensorType) and v.declared.dtype in FLOATS for v in results)
    return not (node.op.traits.isdisjoint(_INTEGER_VALUED) or is_recorded_as_float)


def is_promoted(node: Node, values: list[Value], allowed: list[DType]) -> bool:
    """NumPy and PyTorch alike take sums and products of bools and of narrow integers in int64."""
    is_narrow = all(value.dtype and value.dtype not in FLOATS and value.dtype.bits < 32 for value in values)
    return is_narrow and "promotes_integers" in node.op.traits and DType.i64 in allowed


def replace_by_integer_ops(node: Node, rewriter: Rewriter, target: Target) -> bool:
    if node.op.key != "Sum" and "gives_whole_numbers" not in node.op.traits:
        return False
    detail = f"{node.op} takes no integers, so it is written with ops that do"
    return _replace("integer_ops", detail, node, "Add" if node.op.key == "Sum" else None, rewriter, target)


def replace_by_logical_ops(node: Node, rewriter: Rewriter, target: Target) -> bool:
    detail = f"{node.op} takes no bools, so it becomes a logical op"
    return node.op.key in _LOGICAL and _replace("logical_ops", detail, node, _LOGICAL[node.op.key], rewriter, target)


def _replace(rule: str, detail: str, node: Node, key: str | None, rewriter: Rewriter, target: Target) -> bool:
    """Combines the operands with the op `key`. Without one, the first operand is the result."""
    build = Builder(target)
    try:
        if key == "Not":
            result = build.op(key, *node.operands)
        else:
            result = reduce(partial(build.op, key), node.operands) if key else node.operands[0]
    except Declined:
        return False
    rewriter.record(rule, Kind.REPAIR, node.path, detail)
    rewriter.replace(node, build.plan([result]), target, retype=True)
    return True


def compute_in_wider_type(node: Node, rewriter: Rewriter, target: Target) -> None:
    """Between Casts, where the op's traits say that this is exact. The results keep their types."""
    if any(misfit.code != "type-not-allowed" for misfit in type_misfits(node, node.op)):
        return
    with suppress(Declined):
        if plan := widen(node, node.op, target, Substitutes.EXACT):
            rewriter.record("widen_types", Kind.REPAIR, node.path, f"{node.op} is computed in a type that it takes")
            rewriter.replace(node, plan, target)


def exact_float(values: list[Value], allowed: list[DType]) -> DType | None:
    """float32 holds products of bytes, and long sums of them. Runtimes lack too many kernels for float64."""
    is_narrow = all(value.dtype and value.dtype.bits <= 8 for value in values)
    return DType.f32 if is_narrow and DType.f32 in allowed else None
