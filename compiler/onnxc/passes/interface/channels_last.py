"""channels-last: take or give tensors with their channels on the last axis, as NHWC has them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, TensorType, Value
from onnxc.passes.interface.lookup import value_named
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.pipeline.pass_base import EditingPass
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class ChannelsLast(EditingPass):
    name = "channels-last"

    channels_last: tuple[str, ...] = ()

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        inputs: dict[str, Source] = {}
        outputs: dict[str, Source] = {}
        for name in dict.fromkeys(self.channels_last):
            builder = Builder(compilation.target())
            value = value_named(name, (*graph.inputs, *graph.outputs), "input or output")
            declared = value.declared if isinstance(value.declared, TensorType) else TensorType(None)
            shape = declared.shape or value.shape or ()
            if len(shape) < 3 or value.tensor is not None or (value.is_input and value.is_output):
                what = "a constant" if value.tensor else "an input and an output" if len(shape) >= 3 else value.type
                message = f"'{name}' is {what}; only an input or a computed output of rank 3 or more can be moved"
                raise UsageError(Diagnostic("cannot-edit", message))
            perm = [0, *range(2, len(shape)), 1]
            moved = TensorType(value.dtype, tuple(shape[axis] for axis in perm))
            source = Source(name, partial(np.transpose, axes=perm))
            if value.is_input:
                inputs[name] = source
                _move_input(value, moved, perm, builder, rewriter)
            else:
                outputs[name] = source
                rewriter.give_instead(value, builder.op("Transpose", value, perm=perm), builder.nodes, moved)
            rewriter.record("channels_last", Kind.ADAPT, graph.path, f"'{name}' is now {moved}")
        return InterfaceEdit(inputs, outputs)


def _move_input(value: Value, moved: TensorType, perm: list[int], builder: Builder, rewriter: Rewriter) -> None:
    uses = list(value.uses)
    rewriter.make_input(value, moved)
    restored = builder.op("Transpose", value, perm=np.argsort(perm).tolist())
    rewriter.insert_before(rewriter.model.graph.sink.next, builder.nodes, value.name)
    rewriter.redirect(uses, restored)
