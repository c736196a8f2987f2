"""Keeps a model's IR version as low as its content allows."""

from __future__ import annotations

from onnxc.analysis.verifier.ir_features import NEWEST, OLDEST, content_need, opset_need
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Graph, Model, OnnxcError, Value
from onnxc.pipeline.compilation import Compilation


def settle_ir_version(compilation: Compilation) -> None:
    """Write the version that was asked for. If none was, go up only as far as the content needs."""
    model, wanted = compilation.model, compilation.options.ir_version
    need = content_need(model)
    if wanted is None:
        if model.ir_version < need.version:
            compilation.note("ir-version", f"the IR version becomes {need.version}, for {need.reason}")
        raise_ir_version(model, need.version)
    else:
        if not OLDEST <= wanted <= NEWEST:
            remedy = f"choose one from {OLDEST} to {NEWEST}"
            raise UsageError(Diagnostic("bad-option", f"there is no IR version {wanted}", remedy=remedy))
        needs = [opset_need(model, compilation.registry), need]
        if blockers := [
            Diagnostic(
                "cannot-lower-ir-version",
                f"IR version {wanted} cannot hold {reason}, which needs {version}",
                remedy=f"give --ir-version={max(needs).version}, or {advice}",
            )
            for version, reason, advice in needs
            if version > wanted
        ]:
            raise OnnxcError(*blockers)
        raise_ir_version(model, wanted)
        model.ir_version = wanted
    settle_initializers(model)


def raise_ir_version(model: Model, version: int) -> None:
    if model.ir_version < 4 <= version:
        # Version 3 had to list its weights as inputs. From 4 on, that would let callers override them.
        for graph in model.graphs():
            unlist_initializers(graph)
    model.ir_version = max(model.ir_version, version)


def unlist_initializers(graph: Graph) -> list[Value]:
    """Take the initializers out of the inputs, and return those that were there."""
    listed = [value for value in graph.inputs if value.tensor is not None]
    for value in listed:
        assert value.tensor is not None
        value.is_input, value.type = False, value.tensor.type
        if not value.is_output:
            value.declared = None
    graph.inputs = [value for value in graph.inputs if value.is_input]
    return listed


def settle_initializers(model: Model) -> None:
    """IR version 3 knows no initializer that is not an input."""
    if model.ir_version >= 4:
        return
    if any(not v.is_input for g in model.graph.graphs() if g is not model.graph for v in g.initializers):
        raise_ir_version(model, 4)
        return
    for value in model.graph.initializers:
        if not value.is_input:
            model.graph.add_input(value).declared = value.declared or value.type
