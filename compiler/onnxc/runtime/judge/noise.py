"""Reruns a model with other rounding errors. How far its outputs move is its noise floor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from onnxc.ir import DType
from onnxc.ir.types import dtype_within
from onnxc.runtime.backends.base import Feeds, OutOfMemoryError, RunError
from onnxc.runtime.judge.metrics import worst_error
from onnxc.runtime.runner import Runner

_NUDGED_RUNS = 3
_NUDGED_TYPES = (DType.f16, DType.bf16, DType.f32, DType.f64)
_LARGEST_ROUNDING = 0.25
"""If optimizing changes the outputs by more, onnxruntime's optimizer is more likely wrong than the model noisy."""

Outputs = Mapping[str, Any]
Run = Callable[[Runner, Feeds], dict[str, Any]]


def reruns(runner: Runner, sets: Sequence[Feeds], outputs: Sequence[Outputs], run: Run) -> list[list[Outputs]]:
    """For each set, the outputs with the inputs moved by a rounding, and with onnxruntime's optimizations on."""
    found: list[list[Outputs]] = [[] for _ in sets]
    random = np.random.default_rng(0)
    dtypes = {name: dtype for name, type_ in runner.inputs.items() if (dtype := dtype_within(type_)) in _NUDGED_TYPES}
    with closing(runner):
        for feeds, runs in zip(sets, found):
            for _ in range(_NUDGED_RUNS if dtypes else 0):
                nudged = {name: _nudged(feeds[name], dtype, random) for name, dtype in dtypes.items() if name in feeds}
                with suppress(RunError):
                    runs.append(run(runner, {**feeds, **nudged}))
    if not runner.narrow_types:  # the optimizer would take out the true rounding
        with closing(runner.optimized()) as optimized, suppress(RunError, OutOfMemoryError):
            for feeds, plain, runs in zip(sets, outputs, found):
                if worst_error(rerun := run(optimized, feeds), plain) <= _LARGEST_ROUNDING:
                    runs.append(rerun)
    return found


def _nudged(data: Any, dtype: DType, random: np.random.Generator) -> Any:
    """Each number moves to a neighbour. Round ones stay, since they may be counts, masks or scales."""
    if data is None or isinstance(data, dict):
        return data
    if isinstance(data, list):
        return [_nudged(item, dtype, random) for item in data]
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.asarray(data).astype(dtype.numpy)
        sixteenths = array.astype(np.float64) * 16
        toward = np.where(random.random(array.shape) < 0.5, -np.inf, np.inf).astype(array.dtype)
        return np.where(sixteenths == np.round(sixteenths), array, np.nextafter(array, toward))
