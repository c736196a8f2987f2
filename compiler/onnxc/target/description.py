"""What a target file says of a toolchain. docs/targets.md describes the format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from onnxc.ir import DType, OpDef
from onnxc.ir.ops import split_key
from onnxc.schema import Registry
from onnxc.target.quantization import Quantization
from onnxc.target.workaround import Workaround

LOWEST_OPSET = 7
FIRST_INPUT = ""
OpTypes: TypeAlias = Mapping[str, frozenset[DType]]
"""The element types that an op takes, by the name of an input or output, or by FIRST_INPUT. The others are free."""


@dataclass(frozen=True)
class Description:
    """None stands for "no limit"."""

    name: str
    summary: str = ""
    measured_on: str = ""
    """The release that was run. Empty if none was."""
    opsets: Mapping[str, range] = field(default_factory=dict)
    """By domain. A domain that is not here has no limit of its own, but its ops may still be excluded."""
    ir_version: int | None = None
    types: frozenset[DType] | None = None
    """Of tensors that are computed at run time. Constants such as axes and shapes may have others."""
    id_types: frozenset[DType] = frozenset()
    """Those that `types` lacks, in which an input may still hold ids. A lookup clamps an id to its table."""
    held_as: Mapping[DType, DType] = field(default_factory=dict)
    """For types that it accepts, the narrower ones in which it keeps their tensors."""
    computed_as: Mapping[DType, DType] = field(default_factory=dict)
    """Likewise for those in which it computes, though it moves elements as they are."""
    casts_whole_inputs: bool = False
    """Whether a Cast of a model's input sees all of its digits, in spite of `held_as`."""
    max_rank: int | None = None
    static_shapes: bool = False
    batch_of_one: bool = False
    scalar_inputs: bool = True
    unread_inputs: bool = True
    explicit_broadcasts: bool = False
    private_constants: bool = False
    private_outputs: bool = False
    copied_outputs: bool = False
    ops: Mapping[str, OpTypes | None] = field(default_factory=dict)
    """By op key, or by "Op@13" for one version. None for an op that is ruled out."""
    other_ops: bool = True
    """Whether an op that `ops` does not name is legal."""
    dialects: tuple[Path, ...] = ()
    """The files that declare the toolchain's own ops."""
    rules: tuple[Path | str, ...] = ()
    """The user's .pat files as paths, and built-in ones by their place under patterns/."""
    faults: tuple[Path | str, ...] = ()
    """Like `rules`, but the fallback does not save a node that these rule out: the toolchain takes it, and fails."""
    assumptions: tuple[str, ...] = ()
    fastest_opsets: tuple[int, ...] = ()
    """The opsets that are worth moving a model to, best first."""
    tuning: tuple[Path | str, ...] = ()
    """The .pat files whose rewrites make the toolchain faster, in the order in which they run."""
    quantization: Quantization = field(default_factory=Quantization)
    tolerance_share: float = 1.0
    """How much of the tolerance quantizing may spend. The toolchain's own roundings take the rest."""
    fallback: Description | None = None
    """What runs the nodes that this one cannot, only more slowly."""
    fallback_cost: int = 32
    """How many nodes take as long as handing one to the fallback."""
    launch_bound: bool = False
    """Whether each node costs about the same, so that a Cast costs as much as a product."""
    provider: str = ""
    """The onnxruntime provider whose table of kernels, where it is installed, takes the place of `ops`."""
    runner: Path | None = None
    """The Python script that runs models on the toolchain."""
    computes_in: DType = DType.f32
    """The type to which it rounds what the model gives as float32."""
    release: str = ""
    """That of the built-in or installed target which this is, or extends."""
    disabled_rules: tuple[str, ...] = ()
    workarounds: tuple[Workaround, ...] = ()
    files: tuple[Path, ...] = ()
    """The user's target files that were read."""

    @property
    def has_doubles(self) -> bool:
        return DType.f64 not in {*self.held_as, *self.computed_as}

    def has_op(self, key: str) -> bool:
        """A Constant is only a way to write a weight, so it need not be listed."""
        if key in self.ops:
            return self.ops[key] is not None
        return self.other_ops or key == "Constant"

    def types_of(self, op: OpDef) -> OpTypes | None:
        """None if this version is ruled out."""
        return self.ops.get(str(op), self.ops.get(op.key, {}))

    def has_version(self, op: OpDef) -> bool:
        return self.has_op(op.key) and self.types_of(op) is not None

    def versions_of(self, key: str, registry: Registry) -> set[int]:
        """Those that the toolchain takes, at any of its opsets."""
        domain, name = split_key(key)
        opsets = [
            self.opset_for(domain, max(v, 1 if domain else LOWEST_OPSET)) for v in registry.versions(domain, name)
        ]
        ops = (registry.select(domain, name, opset) for opset in opsets)
        return {op.version for op in ops if op and not op.deprecated and self.has_version(op)}

    def opset_for(self, domain: str, current: int) -> int:
        """The nearest to a model's own that the toolchain takes."""
        allowed = self.opsets.get(domain)
        return current if allowed is None else min(max(current, allowed[0]), allowed[-1])
