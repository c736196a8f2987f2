"""freeze-initializers: take weights out of the graph's inputs."""

from __future__ import annotations

from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.ir_version import raise_ir_version, unlist_initializers
from onnxc.rewrite.rule import Kind


def run(compilation: Compilation) -> None:
    model = compilation.model
    frozen = unlist_initializers(model.graph)
    for value in frozen:
        compilation.rewriter.record("freeze", Kind.REPAIR, model.graph.path, f"'{value.name}' is no longer an input")
    if frozen:
        raise_ir_version(model, 4)
