"""adapt-opset: bring every node to the version that the target opset selects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from onnxc.analysis.verifier.verifier import ir_version_needed
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Node, OnnxcError
from onnxc.ir.ops import canonical_domain
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.devices import note_lost_kernels
from onnxc.passes.legalize.opset_types import NewerType
from onnxc.passes.legalize.opsets import adapt_model, all_legalize, own_opsets
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.pipeline.new_faults import avoiding_new_faults
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.blockers import Blocker
from onnxc.target import StandardOps

OLDEST_TARGET = 7


@dataclass(frozen=True)
class AdaptOpset(Pass):
    name = "adapt-opset"

    opset: int | None = None
    domain_opsets: Mapping[str, int] = field(default_factory=dict)
    allow_lossy: bool = False

    def goal(self, compilation: Compilation) -> Goal:
        newest = compilation.registry.newest_opset("") or 0
        if self.opset is not None and not OLDEST_TARGET <= self.opset <= newest:
            remedy = f"choose an opset from {OLDEST_TARGET} to {newest}"
            raise UsageError(Diagnostic("bad-opset", f"cannot adapt to opset {self.opset}", remedy=remedy))
        constraints = () if self.opset is None else (StandardOps(compilation.registry),)
        return Goal(opsets=self._asked(), constraints=constraints)

    def run(self, compilation: Compilation) -> None:
        model = compilation.model
        for domain, version in self.domain_opsets.items():
            _check_domain(compilation, canonical_domain(domain), version)
        opsets = own_opsets(compilation, self._asked())
        older = {node.op for node in model.walk()} if opsets.get("", 0) > model.opsets.get("", 0) else set()
        with avoiding_new_faults(compilation):
            if any(left := adapt_model(compilation, opsets, allow_lossy=self.allow_lossy)):
                raise OnnxcError(*_refusals(compilation, opsets, *left))
        if older:
            note_lost_kernels(compilation, older)
        if self.opset is not None and "" not in model.opsets:
            model.opsets[""] = self.opset
            raise_ir_version(compilation.rewriter, ir_version_needed(model, compilation.registry))

    def _asked(self) -> dict[str, int]:
        others = {canonical_domain(domain): version for domain, version in self.domain_opsets.items()}
        return others if self.opset is None else others | {"": self.opset}


def _check_domain(compilation: Compilation, domain: str, version: int) -> None:
    imported, registry = [name for name in compilation.model.opsets if name], compilation.registry
    if domain not in imported:
        remedy = "use --opset" if not domain else did_you_mean(domain, imported) or "leave --domain-opset out"
        message = f"'{domain or 'ai.onnx'}' is not one of the model's other domains"
    elif domain not in registry.dialects:
        message, remedy = f"nothing is known about the versions of '{domain}'", "describe them with --dialect"
    elif not 1 <= version <= (newest := registry.newest_opset(domain) or max(version, 1)):
        message, remedy = f"cannot adapt to {domain} opset {version}", f"choose an opset from 1 to {newest}"
    else:
        return
    raise UsageError(Diagnostic("bad-opset", message, remedy=remedy))


def _refusals(
    compilation: Compilation, opsets: dict[str, int], blockers: Sequence[Blocker], types: Sequence[NewerType]
) -> Iterator[Diagnostic]:
    opset, newest = opsets.get("", 0), compilation.registry.newest_opset("") or 0

    def nearest(nodes: list[Node], least: int = OLDEST_TARGET) -> int | None:
        others = (v for v in chain(range(opset + 1, newest + 1), range(opset - 1, 0, -1)) if v >= least)
        return next((v for v in others if all_legalize(compilation, nodes, opsets | {"": v})), None)

    # An initializer counts through the nodes that read it: a later opset may be able to convert it for them.
    interface = [entry.since for entry in types if entry.role != "initializer" or not blockers]
    works = nearest([blocker.node for blocker in blockers], max(interface, default=OLDEST_TARGET))
    if works is None:
        advice = "no other opset works for the whole model"
    else:
        advice = f"use opset {works}, the {'lowest' if works > opset else 'highest'} that works for the whole model"

    def fault(node: Node) -> str:
        op = node.op
        return f"{op} cannot be written at {op.domain + ' ' if op.domain else ''}opset {opsets.get(op.domain)}"

    def remedy(group: list[Blocker]) -> str:
        own = nearest([blocker.node for blocker in group])
        alone = f" (this op alone works at {own})" if own not in (None, works) else ""
        return f"{advice}{alone}; or give an adapt rule with --patterns"

    yield from grouped(blockers, "cannot-adapt", fault, remedy)
    blocked = {value for blocker in blockers for value in blocker.node.operands}
    for value, role, since in types:
        if role != "initializer" or value not in blocked:
            message = f"{role} '{value.name}' is {value.type or value.declared}, a type that opset {since} introduced"
            yield Diagnostic("type-too-new", message, value.graph.path if value.graph else "", advice)
