"""Holds nodes to the ops, element types and ranks that a target file lists."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from onnxc.ir import DType, Node, Value
from onnxc.target.description import FIRST_INPUT, Description
from onnxc.target.target import Cause, Constraint, Reason, Target


@dataclass(frozen=True)
class Limits(Constraint):
    description: Description

    def excludes(self, key: str) -> Reason | None:
        if self.description.has_op(key):
            return None
        return Reason(Cause.OP, f"{self.description.name} does not run {key}")

    def cannot_compute(self, value: Value) -> Reason | None:
        types = self.description.types
        is_lacking = types is not None and value.dtype is not None and value.dtype not in types
        may_be_fixed_by_onnx = value.dtype is DType.i64 and any(dtype.is_int for dtype in types or ())
        return self._lack_of(value) if is_lacking and not may_be_fixed_by_onnx else self._rank(value.rank or 0)

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        if node.op.key == "Constant":
            return self.excludes(node.op.key)
        return (
            self.excludes(node.op.key)
            or self._op_types(node)
            or self._tensor_types(node, target)
            or self._rank(max((value.rank or 0 for value in (*node.operands, *node.results)), default=0))
            or self._broadcasts(node, target)
        )

    def _op_types(self, node: Node) -> Reason | None:
        if (allowed := self.description.types_of(node.op)) is None:
            return Reason(Cause.OP, f"{self.description.name} does not run {node.op}")
        for parameter, value in _by_parameter(node):
            if value.dtype and parameter in allowed and value.dtype not in allowed[parameter]:
                what = f"with {value.dtype} as '{parameter}'" if len(allowed) > 1 else f"on {value.dtype}"
                return Reason(Cause.TYPE, f"{self.description.name} does not run {node.op.key} {what}")
        return None

    def _tensor_types(self, node: Node, target: Target) -> Reason | None:
        if (types := self.description.types) is None:
            return None
        for value in (*node.operands, *node.results):
            if value.dtype is None or value.dtype in types or _is_fixed_by_onnx(value, node):
                continue
            if value.dtype in self.description.id_types and _holds_ids(value):
                continue
            if value.producer is node or target.inference.constants.stored(value) is None:
                return self._lack_of(value)
        return None

    def _lack_of(self, value: Value) -> Reason:
        return Reason(Cause.TYPE, f"{self.description.name} has no {value.dtype} tensors")

    def _rank(self, rank: int) -> Reason | None:
        most = self.description.max_rank
        if most is not None and rank > most:
            return Reason(Cause.FORM, f"{self.description.name} has no tensors of rank above {most}")
        return None

    def _broadcasts(self, node: Node, target: Target) -> Reason | None:
        if not self.description.explicit_broadcasts or target.registry.facts_of(node.op).shape != "broadcast":
            return None
        if len({value.shape for value in node.operands}) > 1:
            return Reason(Cause.FORM, f"{self.description.name} does not broadcast the operands of {node.op.key}")
        return None


def _holds_ids(value: Value) -> bool:
    """Whether it is an input, or the magnitude of one, by which a negative id is detected."""
    maker = value.producer
    return (maker.operands[0] if maker and maker.op.key == "Abs" else value).is_input


def _is_fixed_by_onnx(value: Value, node: Node) -> bool:
    """Where ONNX allows only int64, a toolchain that has the op takes that, and the Cast for it."""
    if value.dtype is not DType.i64:
        return False
    if node.op.key != "Cast":
        ports = [
            *zip(node.inputs, map(node.op.input_param, count())),
            *zip(node.outputs, map(node.op.output_param, count())),
        ]
        return all(param and len(param.kinds) == 1 for port, param in ports if port is value)
    neighbours = value.users() if value.producer is node else [value.producer]
    return bool(neighbours) and all(n and n.op.key != "Cast" and _is_fixed_by_onnx(value, n) for n in neighbours)


def _by_parameter(node: Node) -> Iterator[tuple[str, Value]]:
    """An op without inputs has its first result as FIRST_INPUT."""
    for first in (node.operands or node.results)[:1]:
        yield FIRST_INPUT, first
    for values, param_at in ((node.inputs, node.op.input_param), (node.outputs, node.op.output_param)):
        for index, value in enumerate(values):
            if value is not None and (param := param_at(index)):
                yield param.name, value
