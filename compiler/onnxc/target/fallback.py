"""Legality on a toolchain that hands what it cannot run to a slower one, as a GPU does to the CPU."""

from __future__ import annotations

from dataclasses import dataclass, replace

from onnxc.ir import Node, Value
from onnxc.target.target import Constraint, Reason, Target

_DEPTH = 12


@dataclass(frozen=True)
class Accelerated(Constraint):
    """Holds a node to the device's constraints, unless it only computes sizes, which is the host's work anyway."""

    device: tuple[Constraint, ...]

    def excludes(self, key: str) -> Reason | None:
        return next(filter(None, (constraint.excludes(key) for constraint in self.device)), None)

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        reason = replace(target, constraints=self.device).violation(node)
        return None if reason is None or _computes_sizes(node, _DEPTH) else reason


@dataclass(frozen=True)
class WithFallback(Constraint):
    """The device runs what it takes, faults and all, and the host the rest."""

    device: Accelerated
    faults: Constraint
    host: tuple[Constraint, ...]

    def excludes(self, key: str) -> Reason | None:
        reasons = (constraint.excludes(key) for constraint in self.host)
        return self.device.excludes(key) and next(filter(None, reasons), None)

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        is_declined = replace(target, constraints=self.device.device).violation(node)
        return replace(target, constraints=self.host if is_declined else (self.faults,)).violation(node)


def _computes_sizes(node: Node, depth: int) -> bool:
    if "ignores_elements" in node.op.traits or node.op.key == "Constant":
        return True
    is_small = all(value.rank in (0, 1) for value in node.results) and not node.subgraphs()
    return is_small and bool(node.operands) and all(_is_size(value, depth - 1) for value in node.operands)


def _is_size(value: Value, depth: int) -> bool:
    if value.producer is None:
        return value.tensor is not None
    return depth > 0 and _computes_sizes(value.producer, depth)
