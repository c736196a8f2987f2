"""What a toolchain must give for a model, with room for its own roundings, types and shapes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onnxc.analysis.dataflow import all_operands
from onnxc.ir import DType, Model, Node, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.judge.jitter import jittered
from onnxc.runtime.judge.metrics import Error, error_of, excused
from onnxc.runtime.judge.noise import Outputs
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.runtime.rounding import narrow_types
from onnxc.runtime.runner import Runner

_PART_OVER_WHOLE = 5
"""Kernels approximate, so a channel or an element may be off by this many times the tolerance."""
_ROUNDINGS_IN_A_ROW = 4
_QUANTIZED = frozenset({"quantizing", "computes_quantized"})
_LEVEL_TYPES = (np.int8, np.uint8)


@dataclass(frozen=True)
class Precision:
    """`dtype` is the narrowest float type that is computed in. Integer kernels count as float16."""

    dtype: DType
    tolerance: float
    is_quantized: bool = False

    @staticmethod
    def of(models: Sequence[Model], computes_in: DType = DType.f32) -> Precision:
        is_quantized = any(not _QUANTIZED.isdisjoint(node.op.traits) for model in models for node in model.walk())
        dtypes = [computes_in, *[DType.f16] * is_quantized, *(each for m in models for each in narrow_types(m))]
        dtype = max(dtypes, key=lambda each: tolerances(each).model)
        return Precision(dtype, tolerances(dtype).model, is_quantized)

    def allows(self, error: Error) -> bool:
        if error.is_discrete:
            return error.above_noise <= (0 if self.dtype is DType.f32 else self.tolerance)
        return error.whole <= self.tolerance and error.above_noise <= _PART_OVER_WHOLE * self.tolerance


class Difference(NamedTuple):
    output: str
    error: Error
    is_allowed: bool
    is_noise: bool = False
    """Whether only the model's own noise allows it."""


class Expectation:
    """The outputs of `runner` on each set. With `is_part`, they are inner values, which may be masks."""

    def __init__(self, runner: Runner, sets: Sequence[Feeds], precision: Precision, *, is_part: bool = False) -> None:
        self.runner, self.sets, self.precision = runner, sets, precision
        self._is_part = is_part
        with closing(runner):
            self.outputs = [runner.run(feeds) for feeds in sets]
        self.random = random_outputs(runner.instrument().model) if runner.is_random else set()
        """The outputs that are not compared, since each toolchain draws other numbers."""
        self._reruns: dict[int, list[Outputs]] = {}

    def differences(self, index: int, results: Outputs) -> list[Difference]:
        """For one set. The noise takes several runs to measure, which is done only if an error is too large."""
        found = []
        for name, wanted in self.outputs[index].items():
            if name not in self.random:
                got = in_form_of(results[name], wanted)
                if self.precision.allows(error := self._error(got, wanted)):
                    found.append(Difference(name, error, is_allowed=True))
                else:
                    found.append(self._against_noise(index, name, got))
        return found

    def _against_noise(self, index: int, name: str, got: Any) -> Difference:
        if index not in self._reruns:
            (self._reruns[index],) = jittered(self.runner, [self.sets[index]], self._rounding)
        wanted, reruns = self.outputs[index][name], [run[name] for run in self._reruns[index]]
        error = self._error(got, wanted, reruns)
        # How many boxes pass a threshold may hang on a rounding too.
        is_sized_by_chance = isinstance(wanted, np.ndarray) and any(np.shape(run) != wanted.shape for run in reruns)
        is_allowed = is_sized_by_chance or self.precision.allows(error)
        return Difference(name, error, is_allowed, is_allowed)

    @cached_property
    def _rounding(self) -> float:
        return tolerances(self.precision.dtype).rounding / _ROUNDINGS_IN_A_ROW

    def _error(self, got: Any, wanted: Any, reruns: Sequence[Any] = ()) -> Error:
        if self.precision.is_quantized and isinstance(wanted, np.ndarray) and wanted.dtype in _LEVEL_TYPES:
            got, wanted, *reruns = (np.asarray(data, np.float32) for data in (got, wanted, *reruns))
        narrow = self.precision.dtype is not DType.f32
        return error_of(excused(got, wanted), wanted, reruns, narrow=narrow, masks=self._is_part or narrow)


def in_form_of(got: Any, wanted: Any) -> Any:
    """Toolchains add and drop dims of 1, and some hand back only floats."""
    if not all(isinstance(data, np.ndarray) and data.dtype.kind in "fiub" for data in (got, wanted)):
        return got
    got = got.reshape(wanted.shape) if got.size == wanted.size else got
    if DType.from_numpy(wanted.dtype) in FLOATS:
        return got if got.dtype.kind == "f" else got.astype(wanted.dtype)
    with np.errstate(invalid="ignore"):
        return (np.rint(got) if got.dtype.kind == "f" else got).astype(wanted.dtype)


def random_outputs(model: Model) -> set[str]:
    random: set[Value] = set()
    for node in model.graph:
        inside = [node, *(inner for graph in node.subgraphs() for inner in graph.walk())]
        if any(map(_draws, inside)) or not random.isdisjoint(all_operands(node)):
            random.update(node.results)
    return {value.name for value in model.graph.outputs if value in random}


def _draws(node: Node) -> bool:
    """A Dropout draws nothing without a `training_mode`."""
    is_idle = node.op.key == "Dropout" and node.input(2) is None
    return "random" in node.op.traits and not is_idle
