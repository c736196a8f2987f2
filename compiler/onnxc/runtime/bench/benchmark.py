"""Benchmarks models against the first of them."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnx import ModelProto

from onnxc.ir import OnnxcError
from onnxc.ir.types import dtype_within
from onnxc.runtime.backends.base import Feeds, LoadError, RunError, UnsupportedError, memory_errors
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.bench.footprint import footprint
from onnxc.runtime.bench.timing import Schedule, interleave, percentile, ratio
from onnxc.runtime.bench.trace import trace
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.seeded import Generator
from onnxc.runtime.inputs.sets import cannot_run, input_sets
from onnxc.runtime.judge.metrics import worst_error
from onnxc.runtime.rounding import convert
from onnxc.runtime.runner import Runner


@dataclass(frozen=True)
class Entry:
    name: str
    runner: Runner
    is_plain_file: bool
    """Whether onnxruntime can load it by its name."""

    def job(self, feeds: Feeds) -> tuple[ModelProto | Path, Path | None, Feeds]:
        """The model, the folder of its external data, and the inputs in its own types."""
        dtypes = {name: dtype_within(type_) for name, type_ in self.runner.inputs.items() if name in feeds}
        own = {name: convert(feeds[name], dtype) if dtype else feeds[name] for name, dtype in dtypes.items()}
        snapshot = self.runner.snapshot
        return (Path(self.name), None, own) if self.is_plain_file else (snapshot.proto, snapshot.root, own)


@dataclass(frozen=True)
class Result:
    model: str
    provider: str
    runs: int
    median_ms: float
    p95_ms: float
    ratio: float
    """Its time over the first model's, on the same provider."""
    ratio_interval: tuple[float, float] | None
    load_seconds: float
    peak_bytes: int | None
    output_error: float | None
    """Against the first model on the first provider. None where a model draws random numbers."""
    io_binding: bool
    tf32: bool | None
    device_bytes: int | None
    nodes: int
    copies: int
    ops_on_cpu: dict[str, int]


@dataclass
class Benchmark:
    entries: Sequence[Entry]
    inputs: InputRequest = field(default_factory=InputRequest)
    schedule: Schedule = field(default_factory=Schedule)
    progress: Callable[[str], None] = lambda text: None

    def __post_init__(self) -> None:
        self._expected: dict[str, Any] | None = None
        runner = self.entries[0].runner
        request = self.inputs.suiting(runner, *(entry.runner for entry in self.entries[1:]))
        with self._blaming(self.entries[0]):
            try:
                self.feeds: Feeds = input_sets(runner, request, count=1).all[0]
            except (LoadError, UnsupportedError):  # it may have ops that only a GPU runs
                self.feeds = Generator(runner, request).feeds()
        runner.close()

    def run(self, backend: OnnxRuntime) -> list[Result]:
        jobs = [entry.job(self.feeds) for entry in self.entries]
        timers, traces, placements, name = [], [], [], backend.provider
        for entry, (model, folder, feeds) in zip(self.entries, jobs):
            self.progress(f"{name}: loading {entry.name}")
            with self._blaming(entry):
                traces.append(trace(backend, model, folder, feeds))
                session = backend.load(model, folder)
                timers.append(session.timer(feeds))
            placements.append((session.binds, session.uses_tf32))
        self.progress(f"{name}: timing")
        with self._blaming(None):
            samples = interleave(timers, self.schedule)
        del timers, session  # which frees their memory for the processes below
        results = []
        for entry, job, taken, run, placement in zip(self.entries, jobs, samples, traces, placements):
            self.progress(f"{name}: measuring the memory of {entry.name}")
            with self._blaming(entry):
                cost = footprint(backend, *job)
            times = 1e3 * statistics.median(taken), 1e3 * percentile(taken, 0.95), *ratio(taken, samples[0])
            host = cost.load_seconds, cost.peak_bytes, self._error(entry, run.outputs)
            device = *placement, cost.device_bytes, run.nodes, run.copies, run.ops_on_cpu
            figures = *times, *host, *device
            results.append(Result(entry.name, name, len(taken), *figures))
        return results

    def _error(self, entry: Entry, outputs: dict[str, Any]) -> float | None:
        self._expected = self._expected or outputs
        is_random = entry.runner.is_random or self.entries[0].runner.is_random
        narrow = bool(entry.runner.narrow_types or self.entries[0].runner.narrow_types)
        return None if is_random else worst_error(outputs, self._expected, narrow=narrow)

    @contextmanager
    def _blaming(self, entry: Entry | None) -> Iterator[None]:
        try:
            with memory_errors():
                yield
        except RunError as error:
            raise OnnxcError(cannot_run(entry.name if entry else "a model", error, self.inputs.given)) from None
