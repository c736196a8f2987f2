"""remove-zipmap: give a classifier's probabilities as a tensor, and not as a list of maps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, Node, TensorType, Value
from onnxc.passes.interface.lookup import portable_dim
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.pipeline.pass_base import EditingPass
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class RemoveZipmap(EditingPass):
    name = "remove-zipmap"

    no_zipmap: bool = True

    def edit(self, compilation: Compilation) -> InterfaceEdit:
        graph, rewriter, outputs = compilation.model.graph, compilation.rewriter, {}
        for value in dict.fromkeys(graph.outputs):
            if (node := _zipmap_of(value)) is None:
                continue
            builder = Builder(compilation.target())
            labels = node.attr("classlabels_strings") or node.attr("classlabels_int64s")
            scores, name = node.operands[0], value.name
            is_table = scores.rank == 2
            table = builder.op("Identity", scores) if is_table else builder.op("Reshape", scores, [-1, len(labels)])
            rows = portable_dim((table.shape or [None])[0], graph)
            rewriter.give_instead(value, table, builder.nodes, TensorType(DType.f32, (rows, len(labels))))
            rewriter.erase_unused([value])
            rewriter.record("remove_zipmap", Kind.ADAPT, graph.path, f"'{name}' is now a tensor")
            compilation.note(
                "interface-changed", f"output '{name}' is now a tensor, with a column for each of {labels}"
            )
            outputs[name] = Source(name, partial(_as_table, labels))
        if not outputs:
            compilation.note("no-zipmap", "no output comes from a ZipMap, so remove-zipmap has nothing to do")
        return InterfaceEdit(outputs=outputs)


def _zipmap_of(value: Value) -> Node | None:
    while (node := value.producer) and node.op.key == "Identity":
        value = node.operands[0]
    return node if node and node.op.key == "ai.onnx.ml.ZipMap" else None


def _as_table(labels: list[Any], rows: list[dict[Any, float]]) -> Array:
    return np.array([[row[label] for label in labels] for row in rows], np.float32).reshape(-1, len(labels))
