"""infer-shapes: record the type and shape of every value."""

from __future__ import annotations

from onnxc.ir import TensorType
from onnxc.passes.compilation import Compilation


def run(compilation: Compilation) -> None:
    compilation.infer()
    for node in compilation.model.graph.walk():
        for value in node.results:
            has_rank = not isinstance(value.type, TensorType) or value.shape is not None
            if value.type is not None and (has_rank or value.declared is None):
                value.declared = value.type
