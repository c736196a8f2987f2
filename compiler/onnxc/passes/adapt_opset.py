"""adapt-opset: bring every node to the version that the target opset selects."""

from __future__ import annotations

from onnxc.analysis.verifier import ir_version_needed
from onnxc.ir import Diagnostic, OnnxcError
from onnxc.ir.diagnostics import UsageError
from onnxc.passes.compilation import Compilation
from onnxc.passes.ir_version import raise_ir_version
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.legalizer import Blocker

OLDEST_TARGET = 7


def run(compilation: Compilation) -> None:
    model, before = compilation.model, dict(compilation.model.opsets)
    opsets = _target_opsets(compilation)
    if blockers := _legalize(compilation, opsets):
        raise OnnxcError(*(_refusal(blocker, opsets) for blocker in blockers))
    for _, imports in model.roots():
        imports.update((domain, opsets[domain]) for domain in imports.keys() & opsets.keys())
    if "" in opsets:
        model.opsets[""] = opsets[""]
    if model.opsets != before:
        raise_ir_version(model, ir_version_needed(model, compilation.registry))


def _target_opsets(compilation: Compilation) -> dict[str, int]:
    opsets, wanted = dict(compilation.model.opsets), compilation.options.opset
    newest = compilation.registry.newest_opset("") or 0
    if wanted is None:
        return opsets
    if not OLDEST_TARGET <= wanted <= newest:
        remedy = f"choose an opset from {OLDEST_TARGET} to {newest}"
        raise UsageError(Diagnostic("bad-opset", f"cannot adapt to opset {wanted}", remedy=remedy))
    return opsets | {"": wanted}


def _legalize(compilation: Compilation, opsets: dict[str, int]) -> list[Blocker]:
    """A function stays one if its body can be adapted for all calls at once. Otherwise it is inlined."""
    model, rewriter = compilation.model, compilation.rewriter
    while True:
        stuck = {
            function
            for function in model.functions.values()
            if compilation.legalizer(function.opsets | opsets).run(function.body, rewriter)
        }
        if not stuck:
            return compilation.legalizer(opsets).run(model.graph, rewriter)
        inline_functions(rewriter, compilation.target(opsets), stuck.__contains__)
        compilation.invalidate()


def _refusal(blocker: Blocker, opsets: dict[str, int]) -> Diagnostic:
    op = blocker.node.op
    message = f"{op} cannot be written at opset {opsets.get(op.domain)}: {blocker.reason}"
    remedy = f"choose an opset that has {op}, or give an adapt rule with --patterns"
    return Diagnostic("cannot-adapt", message, blocker.node.path, remedy)
