"""convert-fp32: take a float16 or bfloat16 model back to float32."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.ir import DType
from onnxc.passes.inline_functions import inline_all
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Effect, Pass
from onnxc.rewrite.casts import Units, retype
from onnxc.rewrite.rule import Kind
from onnxc.runtime.rounding import narrow_types


@dataclass(frozen=True)
class ConvertFp32(Pass):
    name = "convert-fp32"
    effect = Effect.WIDENS

    precision: str | None = None

    def run(self, compilation: Compilation) -> None:
        compilation.infer()
        if not (narrow := narrow_types(compilation.model)):
            if not self.precision:
                compilation.note("no-float16", "the model holds no float16 or bfloat16, so convert-fp32 does nothing")
            return
        inline_all(compilation)
        for dtype in narrow:
            _widen(compilation, dtype)
            compilation.refresh()


def _widen(compilation: Compilation, narrow: DType) -> None:
    root, target = compilation.model.graph, compilation.target()
    units = Units(root, narrow, DType.f32, target.inference.constants, {*root.inputs, *root.outputs})
    for unit in units:
        for node in unit.places if unit.obstacle else ():
            message = f"the node stays in {narrow}, between Casts: {unit.obstacle}"
            compilation.warn("kept-narrow", message, node.path, f"remove it first, with --without-ops={node.op.key}")
    compilation.rewriter.record("convert", Kind.REWRITE, root.path, f"{narrow} becomes f32")
    retype(units, {unit for unit in units if not unit.obstacle}, compilation.rewriter, target)
