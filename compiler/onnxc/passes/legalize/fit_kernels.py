"""fit-kernels: fit the model to a target that is built from the installed onnxruntime's kernels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from onnxc.ir import OnnxcError, Severity
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.devices import move_to_device
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.toolchain import installed_toolchain
from onnxc.rewrite.blockers import Blocker
from onnxc.runtime.kernel_lookup import KernelLookup, opset_too_new
from onnxc.runtime.kernel_tables import CPU


@dataclass(frozen=True)
class FitKernels(Pass):
    name = "fit-kernels"

    provider: str | None = None
    allow_lossy: bool = False

    def goal(self, compilation: Compilation) -> Goal:
        toolchain = installed_toolchain(self.provider, compilation.registry)
        return Goal(constraints=toolchain.constraints, toolchain=toolchain)

    def run(self, compilation: Compilation) -> None:
        model, toolchain = compilation.model, compilation.reached[-1].toolchain
        assert toolchain is not None
        if too_new := opset_too_new(model, compilation.registry):
            raise OnnxcError(too_new)
        if blockers := legalize_model(compilation, model.opsets, allow_lossy=self.allow_lossy):
            cpu = KernelLookup(CPU, model.opsets, compilation.registry)
            raise OnnxcError(*grouped(blockers, "no-kernel", cpu.describe, partial(_remedy, compilation, cpu)))
        move_to_device(compilation, toolchain, Severity.WARNING)


def _remedy(compilation: Compilation, cpu: KernelLookup, group: list[Blocker]) -> str:
    legalizer = compilation.legalizer(compilation.target())
    legalizer.may_narrow = True
    if all(legalizer.can_legalize(blocker.node) for blocker in group):
        return "pass --allow-lossy to compute it with less precision"
    if opset := cpu.last_opset_with_kernel(group[0].node):
        return f"adapt to opset {opset}, where it has a kernel"
    return "give an adapt rule with --patterns"
