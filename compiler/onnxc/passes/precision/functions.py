"""Each call of a function has ranges of its own, so these passes work on inlined code."""

from __future__ import annotations

from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.inliner import inline_functions


def inline_all(compilation: Compilation) -> None:
    if count := len(compilation.model.functions):
        inline_functions(compilation.rewriter, compilation.target())
        what = "1 function was" if count == 1 else f"{count} functions were"
        compilation.note("functions-inlined", f"{what} inlined, since each call may need other float types")
