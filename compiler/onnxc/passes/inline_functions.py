"""inline-functions: replace calls to local functions by their bodies."""

from __future__ import annotations

from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.inliner import inline_functions


def run(compilation: Compilation) -> None:
    if compilation.model.functions:
        inline_functions(compilation.rewriter, compilation.target())
