"""A model of the corpus, with its inputs and its right results."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner

import onnxc
from onnxc.ir import Array
from onnxc.runtime.backends.ort import OnnxRuntime


@dataclass
class Network:
    path: Path

    @cached_property
    def model(self) -> onnx.ModelProto:
        return onnx.load(self.path)

    @cached_property
    def sets(self) -> list[dict[str, Array]]:
        return [dict(np.load(path)) for path in sorted(self.path.parent.glob(f"{self.path.stem}.inputs*.npz"))]

    @cached_property
    def expected(self) -> list[list[Array]]:
        return [OnnxRuntime(threads=1).run(self.model, feeds) for feeds in self.sets]

    def compiled(self, passes: str | None = None, **options: Any) -> onnx.ModelProto:
        result = onnxc.optimize(self.model, passes, **options)
        onnx.checker.check_model(result, full_check=True)
        return result

    def error_of(self, model: onnx.ModelProto) -> float:
        """The worst of any output, on any set."""
        runs = (
            zip(OnnxRuntime(threads=1).run(model, feeds), wanted) for feeds, wanted in zip(self.sets, self.expected)
        )
        return max(relative_error(*pair) for run in runs for pair in run)


def relative_error(got: Array, wanted: Array) -> float:
    """In the L2 norm. It is infinite for a wrong shape or a NaN."""
    if got.shape != wanted.shape or not np.isfinite(got).all():
        return math.inf
    exact = wanted.astype(np.float64)
    return float(np.linalg.norm(got - exact) / (np.linalg.norm(exact) + 1e-12))


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Those of subgraphs and of each call too, but no Constant."""
    return [node for graph in graphs(inlined(model).graph) for node in graph.node if node.op_type != "Constant"]


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy without functions."""
    return onnx.inliner.inline_local_functions(model)
