"""The models that targets are scored on, each with its inputs and its right results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from onnxc.ir import Array
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.judge.elementwise import close, first_wrong
from tools.operator_tests import operator_tests

_QUANTIZING = {"DequantizeLinear", "DynamicQuantizeLinear", "MatMulNBits", "QuantizeLinear"}
_QUANTIZED_TOLERANCE = 0.05
"""One rounding that falls the other way moves all that comes after it."""


@dataclass(frozen=True)
class Job:
    name: str
    model: onnx.ModelProto
    feeds: dict[str, Array]
    expected: list[Array]
    is_network: bool = False

    def error_of(self, results: Sequence[Array], tolerance: float) -> str:
        """Empty if they are right. Toolchains add and drop dims of 1, and some have only floats, so neither counts."""
        if (sizes := [each.size for each in results]) != (wanted := [each.size for each in self.expected]):
            return f"the outputs have {sizes} elements, not {wanted}"
        if any(node.op_type in _QUANTIZING for node in self.model.graph.node):
            tolerance = max(tolerance, _QUANTIZED_TOLERANCE)
        for index, pair in enumerate(zip(results, self.expected)):
            got, want = (each.ravel().astype(np.float64) for each in pair)
            if self.is_network:
                if not (error := np.linalg.norm(got - want)) <= tolerance * (norm := np.linalg.norm(want)):
                    return f"output {index} has a relative error of {error / norm:.2g}"
            elif (wrong := ~close(got, want, 1e-2, 1e-3)).any():
                return f"output {index} has {first_wrong(got, want, wrong)}"
        return ""


def networks(folder: Path, only: str = "") -> Iterator[Job]:
    """Each NAME.onnx, on the inputs in NAME.inputs.npz. onnxruntime gives the right results."""
    for path in sorted(folder.glob("*.onnx")):
        if only in path.stem:
            model, feeds = onnx.load(path), dict(np.load(path.with_suffix(".inputs.npz")))
            yield Job(path.stem, model, feeds, OnnxRuntime(threads=1).run(model, feeds), is_network=True)


def operator_jobs(only: str = "") -> Iterator[Job]:
    """Those of ONNX's tests that take float32 and give numbers."""
    for test in operator_tests(only):
        takes_floats = test.feeds and all(data.dtype == np.float32 and data.size for data in test.feeds.values())
        if takes_floats and all(data.dtype.kind in "fiub" and data.size for data in test.expected):
            yield Job(test.name, test.model, test.feeds, test.expected)
