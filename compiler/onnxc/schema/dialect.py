"""What is known about the ops of one domain, beyond their signatures."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from onnxc.ir import Diagnostic, OpDef


class Step(StrEnum):
    """How a version of an op differs from the one before. docs/dialects.md explains each class."""

    TYPES = "types"
    GUARDED = "guarded"
    EXTENDED = "extended"
    SIGNATURE = "signature"
    MEANING = "meaning"

    def needs_rule(self, *, upward: bool) -> bool:
        return self in (Step.SIGNATURE, Step.MEANING) or (self is Step.EXTENDED and not upward)


@dataclass(frozen=True, slots=True)
class Axis:
    """A parameter that counts the axes of the first input or output."""

    of_output: bool = False
    negative_since: int = 1


@dataclass(slots=True)
class OpFacts:
    """Facts that hold across the versions of one op."""

    steps: dict[int, Step] = field(default_factory=dict)
    traits: frozenset[str] = frozenset()
    values: dict[str, dict[Any, range]] = field(default_factory=dict)
    """For each enum attribute, the op versions that allow each value."""
    minimum: dict[str, int] = field(default_factory=dict)
    ranks: dict[str, int] = field(default_factory=dict)
    """The inputs that must be scalars (0) or vectors (1)."""
    one_of: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """From each version on, parameters of which a node must give at least one."""
    axes: dict[str, Axis] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    """For parameters whose default depends on the node, that default as an expression of the pattern language."""
    droppable: frozenset[str] = frozenset()
    """Attributes that change nothing in a node which otherwise fits a version without them."""
    shape: Any = None
    fallback_shape: Any = None
    """The shape rule for a custom op whose entry gives none."""
    bounds: str | None = None
    """The name of the rule that bounds its result."""
    nonempty: dict[int, dict[str, int]] = field(default_factory=dict)
    """From each version on, the inputs and outputs that have no dim of 0 from some axis on, with that axis."""
    flops: str | None = None
    batch_axes: dict[str, int] = field(default_factory=dict)
    """The axis that holds the batch, for each input that has one and each output where it is not the first."""
    homogeneous: tuple[str, ...] = ()
    """The inputs on all of which a positive factor is a factor on the result."""
    lengths: tuple[str, ...] = ()
    """The parameters that an export may have computed from a dim."""
    definitions: dict[int, OpDef] = field(default_factory=dict)
    """The versions that a dialect file itself declares."""


@dataclass(slots=True)
class Dialect:
    domain: str
    schemas: str | None = None
    """Where definitions come from, besides the file: "onnx" or "onnxruntime"."""
    bare_opset: int | None = None
    """In a rule, an op without a version means what it does at this opset."""
    ir_versions: dict[int, int] = field(default_factory=dict)
    """The IR version that is needed from each opset on."""
    ops: dict[str, OpFacts] = field(default_factory=dict)
    traits: dict[str, str] = field(default_factory=dict)
    """Each trait that a file lists, with the place where it first does."""
    own_traits: set[str] = field(default_factory=set)
    """Those that a user's file declares for its own rules."""
    notes: list[Diagnostic] = field(default_factory=list)
    """Advice on the user's files."""

    def ir_version_for(self, opset: int) -> int:
        return max((ir for since, ir in self.ir_versions.items() if since <= opset), default=3)
