"""Constraints that rule out whole ops."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from onnxc.ir.ops import split_key
from onnxc.schema import Registry
from onnxc.target.target import Cause, Constraint, Reason


@dataclass(frozen=True)
class WithoutOps(Constraint):
    """Rules out ops by key. A bare name that no standard op has stands for that name in any domain."""

    names: Collection[str]
    registry: Registry

    def excludes(self, key: str) -> Reason | None:
        name = split_key(key)[1]
        if key in self.names or (name in self.names and not self.registry.versions("", name)):
            return Reason(Cause.OP, f"{key} is ruled out")
        return None


@dataclass(frozen=True)
class StandardOps(Constraint):
    """Rules out the ops that a runtime has added to the default domain."""

    registry: Registry

    def excludes(self, key: str) -> Reason | None:
        if "nonstandard" in self.registry.facts(*split_key(key)).traits:
            return Reason(Cause.OP, f"no opset has {key}")
        return None


@dataclass(frozen=True)
class OpsOfOpsets(Constraint):
    """Rules out the ops that these opsets lack in every version."""

    opsets: Mapping[str, int]
    registry: Registry

    def excludes(self, key: str) -> Reason | None:
        domain, name = split_key(key)
        opset = self.opsets.get(domain)
        if opset and self.registry.versions(domain, name) and self.registry.select(domain, name, opset) is None:
            return Reason(Cause.OP, f"opset {opset} has no {key}")
        return None
