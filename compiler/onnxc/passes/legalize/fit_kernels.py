"""fit-kernels: cast or decompose the nodes for which onnxruntime has no kernel."""

from __future__ import annotations

from dataclasses import replace

from onnxc.ir import OnnxcError, Severity
from onnxc.passes.legalize.blockers import grouped
from onnxc.passes.legalize.whole_model import legalize_model
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.legalizer import Blocker
from onnxc.runtime.kernels import CPU, Kernels, opset_too_new


def run(compilation: Compilation) -> None:
    model, registry = compilation.model, compilation.registry
    kernels, cpu = (Kernels(provider, model.opsets, registry) for provider in (compilation.options.provider, CPU))
    if too_new := opset_too_new(model, registry):
        raise OnnxcError(too_new)
    blockers = legalize_model(compilation, model.opsets, kernels.lacks)
    if kernels.provider != CPU and blockers:
        # What the provider cannot run is left to the CPU, so there it must have a kernel.
        for finding in grouped(blockers, "runs-on-cpu", kernels.describe, lambda group: ""):
            compilation.report.diagnostics.append(replace(finding, severity=Severity.WARNING))
        blockers = legalize_model(compilation, model.opsets, lambda node: kernels.lacks(node) and cpu.lacks(node))

    def remedy(group: list[Blocker]) -> str:
        legalizer = compilation.legalizer(is_banned=cpu.lacks)
        legalizer.may_narrow = True
        if all(legalizer.can_legalize(blocker.node) for blocker in group):
            return "pass --allow-lossy to compute it with less precision"
        if opset := cpu.last_opset_with_kernel(group[0].node):
            return f"adapt to opset {opset}, where it has a kernel"
        return "give an adapt rule with --patterns"

    if blockers:
        raise OnnxcError(*grouped(blockers, "no-kernel", cpu.describe, remedy))
