"""The one judge of legality. The drivers, the rules and the final verifier all ask it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, ClassVar

from onnxc.analysis.bounds import BoundsAnalysis
from onnxc.analysis.emptiness import InputAxis
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import DType, Node, OpDef, Value
from onnxc.ir.ops import op_key, split_key
from onnxc.schema import Registry


class Cause(Enum):
    VERSION = auto()
    """The opset selects another version of the op, or none."""
    OP = auto()
    """The op is ruled out altogether."""
    TYPE = auto()
    """The op is not available for these element types."""
    FORM = auto()
    """An attribute, a rank or an input rules the node out."""


@dataclass(frozen=True, slots=True)
class Reason:
    """Why a node is illegal. `message` is a whole clause, such as "Gelu is ruled out"."""

    cause: Cause
    message: str

    def __str__(self) -> str:
        return self.message


class Constraint:
    """One source of limits. It is asked about planned nodes too, whose inputs may be in no graph."""

    depends_on_versions: ClassVar[bool] = False
    """If so, `why_illegal` says nothing about a node that has yet to change its opset."""

    def excludes(self, key: str) -> Reason | None:
        """Why no node of this op is legal."""
        return None

    def cannot_compute(self, value: Value) -> Reason | None:
        """Why no legal node gives a tensor of this type and rank."""
        return None

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        return self.excludes(node.op.key)


@dataclass(frozen=True, slots=True)
class Target:
    """A node is legal if `opsets` select its version, and it breaks none of the `constraints`.

    `preferences` do not make a node illegal, but an optional rewrite should not bring in what breaks one: a later
    pass would only have to take it apart again. `assumptions` name what rewrites may take for granted.
    """

    inference: Inference
    opsets: Mapping[str, int]
    constraints: tuple[Constraint, ...] = ()
    preferences: tuple[Constraint, ...] = ()
    assumptions: frozenset[str] = frozenset()
    nonempty_axes: frozenset[InputAxis] = frozenset()
    bounds: BoundsAnalysis = field(default=None, compare=False)  # type: ignore[assignment]
    """By default it knows nothing of the inputs."""
    disabled_rules: frozenset[str] = frozenset()
    ignores_prefer: bool = False
    """Whether rules apply even where their `prefer` lines say that it does not pay."""
    is_measured: bool = False
    """Whether the pass measures the error of its result, so that rules may approximate."""
    tolerated: Mapping[str, OpDef] = field(default_factory=dict)
    """Ops that count as legal for the moment, whatever the opsets and constraints say."""
    watcher: Callable[[Any, Node, Target], None] | None = field(default=None, compare=False)
    """It is told of each rule that is about to be tried on a node."""
    has_doubles: bool = True
    """False for a toolchain that accepts float64, and computes it as float32."""
    computes_in: DType = DType.f32
    """A narrower type than float32 is the one in which the toolchain computes all floats."""

    def __post_init__(self) -> None:
        if self.bounds is None:
            object.__setattr__(self, "bounds", BoundsAnalysis(self.inference))

    @property
    def registry(self) -> Registry:
        return self.inference.registry

    def whole_numbers(self, dtype: DType) -> tuple[int, int]:
        """The ends of the run of integers that the toolchain holds without a gap, where a model has this type."""
        is_narrowed = dtype.is_float and dtype.bits >= DType.f32.bits > self.computes_in.bits
        return (self.computes_in if is_narrowed else dtype).whole_numbers

    def constrained(self, *constraints: Constraint) -> Target:
        return replace(self, constraints=self.constraints + constraints)

    def relaxed(self) -> Target:
        """The target in which the constraints are only preferences."""
        return replace(self, constraints=(), preferences=(*self.constraints, *self.preferences))

    def preferred(self) -> Target:
        """The target of optional rewrites, in which the preferences are binding."""
        if not self.preferences:
            return self
        return replace(self, constraints=(*self.constraints, *self.preferences), preferences=())

    def select(self, domain: str, name: str) -> OpDef | None:
        """The version that is legal here. A domain that is not imported yet takes the op's newest."""
        opset = self.opsets.get(domain) or max(self.registry.versions(domain, name), default=0)
        op = self.registry.select(domain, name, opset)
        return self.tolerated.get(op_key(domain, name)) if op is None or op.deprecated else op

    def has_op(self, key: str) -> bool:
        """Whether the op is available now, and will still be when the pipeline ends."""
        if self.select(*split_key(key)) is None:
            return False
        limits = () if key in self.tolerated else (*self.constraints, *self.preferences)
        return not any(constraint.excludes(key) for constraint in limits)

    def is_legal(self, node: Node) -> bool:
        op = node.op
        return (not op.known or self.select(op.domain, op.name) is op) and self.violation(node) is None

    def why_illegal(self, node: Node) -> Reason | None:
        op = node.op
        if not op.known or (legal := self.select(op.domain, op.name)) is op:
            return self.violation(node)
        return Reason(Cause.VERSION, f"opset {self.opsets.get(op.domain)} has {legal or f'no {op.key}'}")

    def shares_fault(self, new: Node, old: Node) -> bool:
        """A rewrite may keep a fault that a later pass will remove, as when it merges two illegal Transposes."""
        reason = self.why_illegal(new) if new.op is old.op and old.graph is not None else None
        return reason is not None and reason.cause is not Cause.VERSION and reason == self.why_illegal(old)

    def violation(self, node: Node) -> Reason | None:
        """The first constraint that the node breaks, whatever its version."""
        for constraint in self.constraints:
            if reason := constraint.why_illegal(node, self):
                return None if node.op.key in self.tolerated else reason
        return None
