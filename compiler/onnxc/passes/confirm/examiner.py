"""Runs models on a toolchain, counts the runs, and says what went wrong."""

from __future__ import annotations

import difflib
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import onnx.parser

from onnxc.analysis.weights import weight_bytes
from onnxc.ir import DType, Model
from onnxc.passes.confirm.finding import Installation
from onnxc.runtime.backends.base import CrashError, Feeds, HangError, RunError
from onnxc.runtime.backends.command import Command
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.judge.expectation import Difference, Expectation
from onnxc.runtime.judge.noise import Outputs
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.runtime.runner import as_input
from onnxc.runtime.snapshot import Snapshot
from onnxc.schema import Registry
from onnxc.serde import lift

_MOST_RUNS, _FEW_RUNS, _LARGE_BYTES = 400, 100, 1 << 28
_LEAST_SECONDS, _SECONDS_A_NODE, _SECONDS_A_MEGABYTE = 10, 0.5, 4
_TIMES_THE_SLOWEST = 20
"""A run hangs if it takes this many times as long as the slowest that ended, beyond what its size explains."""
_WORD = re.compile(r"(?<![\w/\\-])[A-Za-z]+(?![\w/\\-])")
_USUAL_OPSET, _USUAL_IR_VERSION = 13, 7
_ALIKE = 0.7


class Trouble(StrEnum):
    FAILS = "fails"
    CRASHES = "crashes"
    HANGS = "hangs"
    WRONG = "gives wrong results"


@dataclass(frozen=True)
class Symptom:
    trouble: Trouble
    detail: str
    feeds: Feeds

    def resembles(self, other: Symptom) -> bool:
        """A toolchain's messages about one fault differ in numbers, paths and names."""
        if self.trouble is not other.trouble or self.trouble is not Trouble.FAILS:
            return self.trouble is other.trouble
        return difflib.SequenceMatcher(None, _WORD.findall(self.detail), _WORD.findall(other.detail)).ratio() >= _ALIKE


class OutOfRunsError(Exception):
    pass


class Examiner:
    def __init__(
        self, toolchain: Installation, registry: Registry, progress: Callable[[str], None], seconds: float | None
    ) -> None:
        self.toolchain, self._registry, self._progress = toolchain, registry, progress
        self.runs, self._most_runs = 0, _MOST_RUNS
        self.differences: list[Difference] = []
        """Those of the last model that was examined."""
        self._seconds, self._slowest, self._is_warm = seconds, 0.0, False
        self._has_measured = not isinstance(toolchain.backend, Command)

    def close(self) -> None:
        if isinstance(self.toolchain.backend, Command):
            self.toolchain.backend.close()

    def limit_runs(self, model: Model, *, is_refused: bool = False) -> None:
        """A model that its target refuses is seldom saved by a long search, and its refusal should come soon."""
        self._most_runs = _FEW_RUNS if is_refused or weight_bytes(model) > _LARGE_BYTES else _MOST_RUNS

    @property
    def is_spent(self) -> bool:
        return self.runs >= self._most_runs

    def examine(
        self, model: Model, sets: Sequence[Feeds], expected: Expectation | None, doing: str, *, is_needed: bool = False
    ) -> Symptom | None:
        """Without `expected`, the model only has to run. Past the limit, only a run that `is_needed` is made."""
        if self.is_spent and not is_needed:
            raise OutOfRunsError
        if isinstance(results := self.results(model, sets, doing), Symptom):
            return results
        return self._judge(results, sets, expected) if expected else None

    def results(self, model: Model, sets: Sequence[Feeds], doing: str) -> Sequence[Outputs] | Symptom:
        self.runs += 1
        self._progress(f"run {self.runs} on {self.toolchain.backend.name}: {doing}")
        self.differences, names, feeds = [], [value.name for value in model.graph.outputs], sets[0]
        results = []
        try:
            with self._running(model) as run:
                for feeds in sets:
                    if len(found := run(fed(model, feeds))) != len(names):
                        raise RunError(f"it gave {len(found)} results for {len(names)} outputs")
                    results.append(dict(zip(names, found)))
        except RunError as error:
            troubles: Mapping[type, Trouble] = {CrashError: Trouble.CRASHES, HangError: Trouble.HANGS}
            return Symptom(troubles.get(type(error), Trouble.FAILS), str(error), feeds)
        return results

    def _judge(self, results: Sequence[Outputs], sets: Sequence[Feeds], expected: Expectation) -> Symptom | None:
        for index, outputs in enumerate(results):
            self.differences += expected.differences(index, outputs)
            if wrong := next((each for each in self.differences if not each.is_allowed), None):
                return Symptom(Trouble.WRONG, f"'{wrong.output}' differs: {wrong.error}", sets[index])
        return None

    def finds_narrow_type(self) -> bool:
        """Whether a product shows that the toolchain rounds more than was known. If so, `toolchain` now says that."""
        if self.toolchain.computes_in is not DType.f32 or self._has_measured:
            return False
        self._has_measured, (model, feeds) = True, self._trivial("Mul", _USUAL_OPSET, _USUAL_IR_VERSION)
        with suppress(RunError, ValueError, TypeError), self._running(model) as run:
            error = float(np.abs(np.ravel(run(feeds)[0]) / feeds["x"].ravel() ** 2 - 1).max())
            for dtype in (DType.f16, DType.bf16):
                if tolerances(DType.f32).rounding < error <= tolerances(dtype).rounding:
                    caveat = f"{self.toolchain.caveat}, which computes in {dtype}"
                    self.toolchain = replace(self.toolchain, computes_in=dtype, caveat=caveat)
                    return True
        return False

    def trivial_error(self, opset: int, ir_version: int) -> RunError | None:
        """Why the toolchain runs no model of one simple node, if it does not."""
        failure = None
        for key in ("Relu", "Sigmoid"):
            model, feeds = self._trivial(key, opset, ir_version)
            try:
                with self._running(model) as run:
                    run(feeds)
                return None
            except RunError as error:
                failure = error
        return failure

    @contextmanager
    def _running(self, model: Model) -> Iterator[Callable[[Feeds], list[Any]]]:
        backend, snapshot = self.toolchain.backend, Snapshot(model)
        if isinstance(backend, Command):
            self._warm_up()
            backend.seconds = self._limit(model)
        elif isinstance(backend, Isolated) and self._seconds:
            backend = replace(backend, seconds=self._seconds)
        start = time.monotonic()
        try:
            with closing(backend.load(snapshot.proto, snapshot.root)) as session:
                yield session.run
        except (CrashError, HangError):
            self._is_warm = False
            raise
        self._slowest = max(self._slowest, time.monotonic() - start)

    def _warm_up(self) -> None:
        """A new server gets long to answer, so it starts on a model that will not hang. That also shows its speed."""
        backend = self.toolchain.backend
        if not self._is_warm and isinstance(backend, Command):
            self._is_warm, start = True, time.monotonic()
            model, feeds = self._trivial("Identity", _USUAL_OPSET, _USUAL_IR_VERSION)
            snapshot = Snapshot(model)
            backend.run_each(snapshot.proto, [feeds])
            self._slowest = max(self._slowest, time.monotonic() - start)

    def _limit(self, model: Model) -> float:
        size = _SECONDS_A_NODE * sum(1 for _ in model.walk()) + _SECONDS_A_MEGABYTE * weight_bytes(model) / 2**20
        return self._seconds or round(max(_LEAST_SECONDS, _TIMES_THE_SLOWEST * self._slowest) + size)

    def _trivial(self, key: str, opset: int, ir_version: int) -> tuple[Model, Feeds]:
        op = self._registry.select("", key, opset)
        assert op is not None
        text = f"""<ir_version: {ir_version}, opset_import: ["": {opset}]>
            trivial (float[1,4,4,4] x) => (float[1,4,4,4] y) {{ y = {key}({", ".join("x" * len(op.inputs))}) }}"""
        model = lift(onnx.parser.parse_model(text), self._registry)
        return model, {"x": np.linspace(1, 2, 64, dtype=np.float32).reshape(1, 4, 4, 4)}


def fed(model: Model, feeds: Feeds) -> Feeds:
    """In the model's order, and in its types, since a target may have changed those."""
    return {v.name: as_input(feeds[v.name], v.declared or v.type) for v in model.graph.inputs if v.name in feeds}
