"""Benchmarks models against the first of them."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from onnxc.ir import OnnxcError
from onnxc.ir.types import dtype_within
from onnxc.runtime.bench.footprint import footprint
from onnxc.runtime.bench.subject import Setup, Subject, trace
from onnxc.runtime.bench.timing import Schedule, interleave, percentile, ratio
from onnxc.runtime.execute import Feeds, LoadError, RunError, UnsupportedError, memory_errors
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.seeded import Generator
from onnxc.runtime.inputs.sets import cannot_run, input_sets
from onnxc.runtime.metrics import worst_error
from onnxc.runtime.providers import Provider
from onnxc.runtime.rounding import convert
from onnxc.runtime.runner import Runner


@dataclass(frozen=True)
class Entry:
    name: str
    runner: Runner
    is_plain_file: bool
    """Whether onnxruntime can load it by its name."""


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
    threads: int = 0
    optimization: str = "all"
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

    def run(self, provider: Provider) -> list[Result]:
        setups = [self._setup(entry, provider) for entry in self.entries]
        subjects, traces, name = [], [], provider.name
        for entry, setup in zip(self.entries, setups):
            self.progress(f"{name}: loading {entry.name}")
            with self._blaming(entry):
                traces.append(trace(setup))
                subjects.append(Subject(setup))
        self.progress(f"{name}: timing")
        with self._blaming(None):
            samples = interleave([subject.seconds for subject in subjects], self.schedule)
        placements = [(subject.is_bound, subject.uses_tf32) for subject in subjects]
        subjects.clear()  # which frees their memory for the processes below
        results = []
        for entry, setup, taken, run, placement in zip(self.entries, setups, samples, traces, placements):
            self.progress(f"{name}: measuring the memory of {entry.name}")
            with self._blaming(entry):
                cost = footprint(setup)
            times = 1e3 * statistics.median(taken), 1e3 * percentile(taken, 0.95), *ratio(taken, samples[0])
            host = cost.load_seconds, cost.peak_bytes, self._error(entry, run.outputs)
            device = *placement, cost.device_bytes, run.nodes, run.copies, run.ops_on_cpu
            figures = *times, *host, *device
            results.append(Result(entry.name, name, len(taken), *figures))
        return results

    def _setup(self, entry: Entry, provider: Provider) -> Setup:
        dtypes = {name: dtype_within(type_) for name, type_ in entry.runner.inputs.items() if name in self.feeds}
        feeds = {
            name: convert(self.feeds[name], dtype) if dtype else self.feeds[name] for name, dtype in dtypes.items()
        }
        snapshot = entry.runner.snapshot
        if entry.is_plain_file:
            return Setup(entry.name, None, feeds, provider, self.threads, self.optimization)
        source = snapshot.proto.SerializeToString()
        return Setup(source, str(snapshot.root), feeds, provider, self.threads, self.optimization)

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
