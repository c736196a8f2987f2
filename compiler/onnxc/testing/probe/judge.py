"""Judges a toolchain's result for each case, and records it, so that no model is run twice."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.ir import Array, DType
from onnxc.runtime.backends.base import Backend, RunError
from onnxc.runtime.judge.elementwise import close
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.serde.atomic import reporting_failure
from onnxc.testing.probe.case import Case


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FAILS = "fails"


class Observation(NamedTuple):
    verdict: Verdict
    said: str = ""
    reshaped: Sequence[int] = ()
    """The ranks of the results that have the right elements in another shape."""


class Journal:
    """Observations by case, one JSON line each, after a first line that says how they were obtained."""

    def __init__(self, path: Path, settings: dict[str, object]) -> None:
        self.path = path
        self.observations: dict[str, Observation] = {}
        heading = json.dumps(settings)
        with reporting_failure(path):
            lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        if lines and lines[0] != heading:
            message = "the file is no record of a probe with this command, release and tolerance"
            raise OnnxcError(Diagnostic("stale-journal", message, str(path), "delete it, or give another --journal"))
        self._pending = "\n" if lines else heading + "\n"  # an interrupted run may have left half a line
        for line in lines[1:]:
            with suppress(ValueError, TypeError):
                key, _, verdict, said, reshaped = json.loads(line)
                self.observations[key] = Observation(Verdict(verdict), said, reshaped)

    def record(self, case: Case, seen: Observation) -> None:
        self.observations[case.key] = seen
        line = json.dumps([case.key, case.model.graph.node[-1].op_type, *seen])
        with reporting_failure(self.path), self.path.open("a") as file:
            file.write(f"{self._pending}{line}\n")
        self._pending = ""


class Judge:
    def __init__(self, backend: Backend, journal: Journal, tolerance: float) -> None:
        self._backend = backend
        self._journal = journal
        self._tolerance = tolerance
        self.count = 0

    def observe(self, case: Case, expected: list[Array], slack: float = 0) -> Observation:
        self.count += 1
        if case.key not in self._journal.observations:
            self._journal.record(case, self.run(case, expected, slack))
        return self._journal.observations[case.key]

    def run(self, case: Case, expected: list[Array], slack: float = 0) -> Observation:
        try:
            results = self._backend.run(case.model, case.feeds)
        except RunError as failure:
            return Observation(Verdict.FAILS, str(failure))
        if len(results) != len(expected) or not all(self._agrees(*pair, slack) for pair in zip(results, expected)):
            return Observation(Verdict.WRONG)
        return Observation(
            Verdict.RIGHT, "", [want.ndim for got, want in zip(results, expected) if got.shape != want.shape]
        )

    def _agrees(self, got: Array, want: Array, slack: float) -> bool:
        """Element types are not compared, since some toolchains hand back only floats."""
        if got.size != want.size or got.dtype.kind not in "fiub":
            return False
        least = tolerances(DType.f16).toolchain if want.dtype == np.float16 else 0
        tolerance = max(self._tolerance, least) if want.dtype.kind == "f" else 0
        return bool(close(got.ravel(), want.ravel(), tolerance, tolerance / 2 + slack).all())
