"""inline-functions: replace calls to local functions by their bodies."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass


@dataclass(frozen=True)
class InlineFunctions(Pass):
    name = "inline-functions"

    def run(self, compilation: Compilation) -> None:
        compilation.inline()


def inline_all(compilation: Compilation) -> None:
    """For the passes that choose float types, since each call of a function has ranges of its own."""
    if count := len(compilation.model.functions):
        compilation.inline()
        what = "1 function was" if count == 1 else f"{count} functions were"
        compilation.note("functions-inlined", f"{what} inlined, since each call may need other float types")
