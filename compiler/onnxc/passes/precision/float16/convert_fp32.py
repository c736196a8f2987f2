"""convert-fp32: take a float16, bfloat16 or float64 model to float32."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from onnxc.ir import DType
from onnxc.passes.inline_functions import inline_all
from onnxc.passes.precision.float64 import holds_float64, narrow_float64
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Effect, Pass
from onnxc.rewrite.casts import Units, retype
from onnxc.rewrite.rule import Kind
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.rounding import narrow_types


@dataclass(frozen=True)
class ConvertFp32(Pass):
    name = "convert-fp32"
    effect = Effect.WIDENS | Effect.NARROWS

    precision: str | None = None
    dims: Mapping[str, int] = field(default_factory=dict)
    inputs: tuple[Any, ...] = ()
    input_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    tolerance: float | None = None

    def run(self, compilation: Compilation) -> None:
        compilation.infer()
        narrow, is_wide = narrow_types(compilation.model), holds_float64(compilation.model)
        if not (narrow or is_wide):
            if not self.precision:
                compilation.note("no-float16", "the model holds no other floats, so convert-fp32 does nothing")
            return
        inline_all(compilation)
        for dtype in narrow:
            _widen(compilation, dtype)
            compilation.refresh()
        if is_wide:
            narrow_float64(compilation, InputRequest(self.inputs, self.dims, self.input_ranges), self.tolerance)


def _widen(compilation: Compilation, narrow: DType) -> None:
    root, target = compilation.model.graph, compilation.target()
    units = Units(root, narrow, DType.f32, target.inference.constants, {*root.inputs, *root.outputs})
    for unit in units:
        for node in unit.places if unit.obstacle else ():
            message = f"the node stays in {narrow}, between Casts: {unit.obstacle}"
            compilation.warn("kept-narrow", message, node.path, f"remove it first, with --without-ops={node.op.key}")
    compilation.rewriter.record("convert", Kind.REWRITE, root.path, f"{narrow} becomes f32")
    retype(units, {unit for unit in units if not unit.obstacle}, compilation.rewriter, target)
