"""The models that targets are scored on, each with its inputs and its right results."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnxc.ir import Array
from onnxc.runtime.execute import RunError, UnsupportedError, run_onnxruntime
from onnxc.runtime.sandbox import shared_sandbox
from tools.targets.toolchains import CACHE

_LEFT_OUT = ("_expanded", "bernoulli", "random", "training_dropout")
_PLAIN_TYPES = range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)
_LARGEST_SETTING = 16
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
            elif not (close := np.isclose(got, want, 1e-2, 1e-3, equal_nan=True)).all():
                return f"output {index} has {got[close.argmin()]:g} at {close.argmin()}, not {want[close.argmin()]:g}"
        return ""


def networks(folder: Path, only: str = "") -> Iterator[Job]:
    """Each NAME.onnx, on the inputs in NAME.inputs.npz. onnxruntime gives the right results."""
    for path in sorted(folder.glob("*.onnx")):
        if only in path.stem:
            model, feeds = onnx.load(path), dict(np.load(path.with_suffix(".inputs.npz")))
            yield Job(path.stem, model, feeds, run_onnxruntime(model, feeds), is_network=True)


def operator_tests(only: str = "") -> list[Job]:
    """Those of ONNX's that take float32, give numbers, and pass on onnxruntime or else on onnx's reference."""
    path = CACHE / f"operator-tests-{onnx.__version__}.pickle"
    if not path.exists():
        from onnx.backend.test.case.node import collect_testcases

        with warnings.catch_warnings(action="ignore"):
            jobs = [job for test in collect_testcases(None) if (job := _operator_test(test))]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(jobs))
    return [job for job in pickle.loads(path.read_bytes()) if only in job.name]


def _operator_test(test: Any) -> Job | None:
    model, graph = test.model, test.model.graph
    if any(word in test.name for word in _LEFT_OUT) or any(node.domain for node in graph.node):
        return None
    if any(info.type.tensor_type.elem_type not in _PLAIN_TYPES for info in (*graph.input, *graph.output)):
        return None
    inputs, expected = ([_array(each) for each in values] for values in test.data_sets[0])
    feeds = {info.name: data for info, data in zip(graph.input, inputs)}
    for info in list(graph.input)[1:]:  # axes, shapes and scales are constants in real models
        if feeds[info.name].ndim <= 1 and feeds[info.name].size <= _LARGEST_SETTING:
            graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(info.name), info.name))
            graph.input.remove(info)
    model.ir_version = max(model.ir_version, 4)
    takes_floats = feeds and all(data.dtype == np.float32 and data.size for data in feeds.values())
    if not takes_floats or not all(data.dtype.kind in "fiub" and data.size for data in expected):
        return None
    job = Job(test.name, model, feeds, expected)
    return job if _passes(job) else None


def _passes(job: Job) -> bool:
    (results,) = shared_sandbox().run(job.model, [job.feeds])
    if isinstance(results, UnsupportedError):
        (results,) = shared_sandbox().run(job.model, [job.feeds], on_reference=True)
    return not isinstance(results, RunError) and all(
        np.shape(got) == want.shape and np.allclose(np.float64(got), np.float64(want), *_strictness(want), True)
        for got, want in zip(results, job.expected, strict=True)
    )


def _strictness(expected: Array) -> tuple[float, float]:
    """The relative and the absolute error that onnxruntime itself may have."""
    return (1e-2, 1e-2) if expected.dtype == np.float16 else (2e-3, 1e-5)


def _array(value: Any) -> Array:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
