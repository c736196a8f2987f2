"""Mends a float-only op that is given integers, where a detour through a float could round its result."""

from __future__ import annotations

from functools import reduce

from onnxc.ir import DType, Node, TensorType, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Kind
from onnxc.target import Target

_INTEGER_VALUED = ("keeps_integers", "gives_whole_numbers", "exact_in_wider_types", "exact_modulo_width")


def must_stay_exact(node: Node, results: list[Value]) -> bool:
    """A result that the model records as a float shows that its author meant a Cast."""
    is_recorded_as_float = any(isinstance(v.declared, TensorType) and v.declared.dtype in FLOATS for v in results)
    return not (node.op.traits.isdisjoint(_INTEGER_VALUED) or is_recorded_as_float)


def replace_by_integer_ops(node: Node, rewriter: Rewriter, target: Target) -> bool:
    build = Builder(target)
    try:
        if node.op.key == "Sum":
            result = reduce(lambda total, value: build.op("Add", total, value), node.operands)
        elif "gives_whole_numbers" in node.op.traits:
            result = node.operands[0]
        else:
            return False
    except Declined:
        return False
    rewriter.record(
        "integer_ops", Kind.REPAIR, node.path, f"{node.op} takes no integers, so it is written with ops that do"
    )
    rewriter.replace(node, build.plan([result]), target, retype=True)
    return True


def exact_float(values: list[Value], allowed: list[DType]) -> DType | None:
    """float32 holds products of bytes, and long sums of them. Runtimes lack too many kernels for float64."""
    is_narrow = all(value.dtype and value.dtype.bits <= 8 for value in values)
    return DType.f32 if is_narrow and DType.f32 in allowed else None
