"""inline-functions: replace calls to local functions by their bodies."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.inliner import inline_functions


@dataclass(frozen=True)
class InlineFunctions(Pass):
    name = "inline-functions"

    def run(self, compilation: Compilation) -> None:
        if compilation.model.functions:
            inline_functions(compilation.rewriter, compilation.target())
