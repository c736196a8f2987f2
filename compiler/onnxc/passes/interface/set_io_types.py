"""set-io-types: give inputs and outputs other element types, with Casts just inside the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Array, Diagnostic, DType
from onnxc.passes.interface.lookup import value_named
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.pipeline.pass_base import EditingPass
from onnxc.rewrite.casts.placement import Caster
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class SetIoTypes(EditingPass):
    name = "set-io-types"

    io_types: Mapping[str, str] = field(default_factory=dict)

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, caster = compilation.model.graph, Caster(compilation.rewriter, compilation.target())
        inputs, outputs, restrictions = {}, {}, {}
        for name, word in self.io_types.items():
            value, new = value_named(name, (*graph.inputs, *graph.outputs), "input or output"), dtype_named(word)
            if (old := value.dtype) is None or DType.string in (old, new):
                message = f"'{name}' is {value.type}, and only tensors of numbers can change their type"
                raise UsageError(Diagnostic("cannot-edit", message))
            if old is new:
                continue
            if value.is_output:
                outputs[name] = Source(name, partial(_cast, [new]))
            if value.is_input:
                inputs[name], restrictions[name] = Source(name, partial(_cast, [new])), partial(_cast, [new, old])
                caster.retype_input(value, new)
            else:
                caster.feed([use for use in value.uses if use[0] is graph.sink], value, new)
            compilation.rewriter.record("io_type", Kind.ADAPT, graph.path, f"'{name}' was {old}, and is {new}")
        return InterfaceEdit(inputs, outputs, restrictions)


def dtype_named(word: str) -> DType:
    names = {name: dtype for dtype in DType for name in (dtype.onnx_name, dtype.numpy.name, dtype.name)}
    if word not in names:
        remedy = did_you_mean(word, names) or "write it as in f32, i32 or u8"
        raise UsageError(Diagnostic("bad-option", f"there is no element type '{word}'", remedy=remedy))
    return names[word]


def _cast(dtypes: list[DType], data: Any) -> Array:
    for dtype in dtypes:
        data = np.asarray(data).astype(dtype.numpy)
    return np.asarray(data)
