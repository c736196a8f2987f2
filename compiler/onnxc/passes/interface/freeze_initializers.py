"""freeze-initializers: take weights out of the graph's inputs."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.ir_version import raise_ir_version
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class FreezeInitializers(Pass):
    name = "freeze-initializers"

    def run(self, compilation: Compilation) -> None:
        model = compilation.model
        frozen = compilation.rewriter.unlist_initializers(model.graph)
        for value in frozen:
            compilation.rewriter.record(
                "freeze", Kind.REPAIR, model.graph.path, f"'{value.name}' is no longer an input"
            )
        if frozen:
            raise_ir_version(compilation.rewriter, 4)
