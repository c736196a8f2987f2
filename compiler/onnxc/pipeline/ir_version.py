"""Keeps a model's IR version as low as its content allows."""

from __future__ import annotations

from onnxc.analysis.verifier.ir_features import INLINE, NEWEST, OLDEST, Need, content_need, opset_need
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, OnnxcError
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rewriter import Rewriter

_WITHOUT_LISTED_WEIGHTS = 4
"""Below this version, every weight must be an input too."""


def settle_ir_version(compilation: Compilation) -> None:
    """Write the version that was asked for. If none was, follow the opsets down, and rise only as far as needed."""
    model, rewriter, wanted = compilation.model, compilation.rewriter, compilation.options.ir_version
    need = content_need(model)
    if wanted is None:
        if model.ir_version < need.version:
            compilation.note("ir-version", f"the IR version becomes {need.version}, for {need.reason}")
        raise_ir_version(rewriter, need.version)
        _lower(compilation, need)
    else:
        if not OLDEST <= wanted <= NEWEST:
            remedy = f"choose one from {OLDEST} to {NEWEST}"
            raise UsageError(Diagnostic("bad-option", f"there is no IR version {wanted}", remedy=remedy))
        needs = [opset_need(model, compilation.registry), need]
        if blockers := [
            Diagnostic(
                "cannot-lower-ir-version",
                f"IR version {wanted} cannot hold {reason}, which needs {version}",
                remedy=f"give --ir-version={max(needs).version}, or {_remedy(advice)}",
            )
            for version, reason, advice in needs
            if version > wanted
        ]:
            raise OnnxcError(*blockers)
        raise_ir_version(rewriter, wanted)
        model.ir_version = wanted
    settle_initializers(rewriter)


def _lower(compilation: Compilation, need: Need) -> None:
    """A runtime that stops at an opset also rejects the IR versions that came after it."""
    model, toolchain, before = compilation.model, compilation.toolchain, compilation.report.opsets_before
    if any(opset < before.get(domain, 0) for domain, opset in model.opsets.items()):
        least = max(need.version, opset_need(model, compilation.registry).version, _WITHOUT_LISTED_WEIGHTS)
        model.ir_version = min(model.ir_version, least)
    if toolchain and (most := toolchain.description.ir_version):
        if need.version > most:
            message = f"{toolchain.description.name} reads IR versions up to {most}, but {need.reason} needs more"
            raise OnnxcError(Diagnostic("cannot-lower-ir-version", message, remedy=_remedy(need.way_out)))
        model.ir_version = min(model.ir_version, most)


def _remedy(way_out: str) -> str:
    return "run the inline-functions pass" if way_out == INLINE else way_out


def raise_ir_version(rewriter: Rewriter, version: int) -> None:
    model = rewriter.model
    if model.ir_version < 4 <= version:
        # Version 3 had to list its weights as inputs. From 4 on, that would let callers override them.
        for graph in model.graphs():
            rewriter.unlist_initializers(graph)
    model.ir_version = max(model.ir_version, version)


def settle_initializers(rewriter: Rewriter) -> None:
    """IR version 3 knows no initializer that is not an input."""
    model = rewriter.model
    if model.ir_version >= 4:
        return
    if any(not v.is_input for g in model.graph.graphs() if g is not model.graph for v in g.initializers):
        raise_ir_version(rewriter, 4)
        return
    for value in model.graph.initializers:
        if not value.is_input:
            rewriter.list_as_input(value)
