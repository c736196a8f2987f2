"""ONNX's own operator tests, as models with their inputs and expected outputs."""

from __future__ import annotations

import copy
import pickle
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from onnxc.ir import Array
from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.judge.elementwise import close
from onnxc.testing.rules.program import ONNXRUNTIME, REFERENCE
from tools.targets.toolchains import CACHE

_LEFT_OUT = ("_expanded", "bernoulli", "random", "training_dropout")
_PLAIN_TYPES = range(onnx.TensorProto.FLOAT, onnx.TensorProto.UINT64 + 1)
_LARGEST_SETTING = 16


@dataclass(frozen=True)
class OperatorTest:
    name: str
    model: onnx.ModelProto
    feeds: dict[str, Array]
    expected: list[Array]

    def is_met_by(self, model: onnx.ModelProto) -> bool:
        """onnxruntime decides where it can, since onnx's reference gives some old ops their newest meaning."""
        (results,) = ONNXRUNTIME.run_each(model, [self.feeds])
        if isinstance(results, UnsupportedError):
            (results,) = REFERENCE.run_each(model, [self.feeds])
        has_halves = any(wanted.dtype == np.float16 for wanted in self.expected)
        tolerances = (1e-2, 1e-2) if has_halves else (2e-3, 1e-5)
        return not isinstance(results, RunError) and all(
            _agree(np.asarray(got), wanted, *tolerances) for got, wanted in zip(results, self.expected, strict=True)
        )


def operator_tests(only: str = "") -> list[OperatorTest]:
    """Those on tensors of the classic types that are valid, not random, and pass as they are."""
    path = CACHE / f"onnx-{onnx.__version__}-tests.pickle"
    if not path.exists():
        from onnx.backend.test.case.node import collect_testcases

        with warnings.catch_warnings(action="ignore"):
            tests = [_with_constant_settings(test) for case in collect_testcases(None) if (test := _test(case))]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(tests))
    return [test for test in pickle.loads(path.read_bytes()) if only in test.name]


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def _test(case: Any) -> OperatorTest | None:
    model, graph = case.model, case.model.graph
    if any(word in case.name for word in _LEFT_OUT) or any(node.domain for node in graph.node) or not is_valid(model):
        return None
    if any(info.type.tensor_type.elem_type not in _PLAIN_TYPES for info in (*graph.input, *graph.output)):
        return None
    inputs, expected = ([_array(each) for each in values] for values in case.data_sets[0])
    test = OperatorTest(case.name, model, {info.name: data for info, data in zip(graph.input, inputs)}, expected)
    return test if test.is_met_by(model) else None


def _with_constant_settings(test: OperatorTest) -> OperatorTest:
    """Axes, shapes and scales are constants in real models."""
    model, feeds = copy.deepcopy(test.model), dict(test.feeds)
    for info in list(model.graph.input)[1:]:
        if feeds[info.name].ndim <= 1 and feeds[info.name].size <= _LARGEST_SETTING:
            model.graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(info.name), info.name))
            model.graph.input.remove(info)
    model.ir_version = max(model.ir_version, 4)
    return replace(test, model=model, feeds=feeds) if is_valid(model) else test


def _agree(got: Array, wanted: Array, relative: float, absolute: float) -> bool:
    if got.shape != wanted.shape:
        return False
    if wanted.dtype.kind != "f":
        return bool((got.astype(str) == wanted.astype(str)).all())
    return bool(close(got, wanted, relative, absolute).all())


def _array(value: Any) -> Array:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
