"""fit-kernels: rewrite the nodes for which onnxruntime has no kernel, or which its kernel rejects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from onnxc.ir import OnnxcError, Severity
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.interface import Pass, trigger
from onnxc.pipeline.toolchain import onnxruntime_conditions
from onnxc.rewrite.blockers import Blocker
from onnxc.runtime.kernel_tables import CPU
from onnxc.runtime.kernels import HasKernel, Kernels, opset_too_new


@dataclass(frozen=True)
class FitKernels(Pass):
    name = "fit-kernels"

    provider: str | None = trigger(None)
    allow_lossy: bool = False

    def goal(self, compilation: Compilation) -> Goal:
        """What the provider cannot run is left to the CPU, so there it must have a kernel."""
        has_kernel = HasKernel(self.provider, CPU)
        conditions = [compilation.runtime_faults] if has_kernel.providers == [CPU] else []
        return Goal(constraints=(has_kernel, *conditions))

    def run(self, compilation: Compilation) -> None:
        model, registry = compilation.model, compilation.registry
        kernels, cpu = (Kernels(provider, model.opsets, registry) for provider in (self.provider, CPU))
        if too_new := opset_too_new(model, registry):
            raise OnnxcError(too_new)
        legalize = partial(legalize_model, compilation, model.opsets, allow_lossy=self.allow_lossy)
        if kernels.provider != CPU:
            left = legalize(HasKernel(self.provider), onnxruntime_conditions(registry))
            left = [blocker for blocker in left if kernels.lacks(blocker.node)]
            for finding in grouped(left, "runs-on-cpu", kernels.describe, lambda _: ""):
                compilation.report.diagnostics.append(replace(finding, severity=Severity.WARNING))
        if blockers := legalize():
            raise OnnxcError(*grouped(blockers, "no-kernel", cpu.describe, partial(_remedy, compilation, cpu)))


def _remedy(compilation: Compilation, cpu: Kernels, group: list[Blocker]) -> str:
    legalizer = compilation.legalizer(compilation.target())
    legalizer.may_narrow = True
    if all(legalizer.can_legalize(blocker.node) for blocker in group):
        return "pass --allow-lossy to compute it with less precision"
    if opset := cpu.last_opset_with_kernel(group[0].node):
        return f"adapt to opset {opset}, where it has a kernel"
    return "give an adapt rule with --patterns"
