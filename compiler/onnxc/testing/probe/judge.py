"""Says what a toolchain makes of a case, and remembers it, so that no model is run twice."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.ir import Array
from onnxc.runtime.backends.base import Backend, RunError
from onnxc.serde.atomic import reporting_failure
from onnxc.testing.probe.case import Case

_HALF_TOLERANCE = 2e-2


class Verdict(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FAILS = "fails"


class Outcome(NamedTuple):
    verdict: Verdict
    said: str = ""
    reshaped: Sequence[int] = ()
    """The ranks of the results that have the right elements in another shape."""


class Journal:
    """Outcomes by case, one JSON line each, after a first line that says how they were obtained."""

    def __init__(self, path: Path, settings: dict[str, object]) -> None:
        self.path = path
        self.outcomes: dict[str, Outcome] = {}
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
                self.outcomes[key] = Outcome(Verdict(verdict), said, reshaped)

    def record(self, case: Case, outcome: Outcome) -> None:
        self.outcomes[case.key] = outcome
        line = json.dumps([case.key, case.model.graph.node[-1].op_type, *outcome])
        with reporting_failure(self.path), self.path.open("a") as file:
            file.write(f"{self._pending}{line}\n")
        self._pending = ""


class Judge:
    def __init__(self, backend: Backend, journal: Journal, tolerance: float) -> None:
        self._backend = backend
        self._journal = journal
        self._tolerance = tolerance
        self.count = 0

    def outcome(self, case: Case, expected: list[Array]) -> Outcome:
        self.count += 1
        if case.key not in self._journal.outcomes:
            self._journal.record(case, self.run(case, expected))
        return self._journal.outcomes[case.key]

    def run(self, case: Case, expected: list[Array]) -> Outcome:
        try:
            results = self._backend.run(case.model, case.feeds)
        except RunError as failure:
            return Outcome(Verdict.FAILS, str(failure))
        if len(results) != len(expected) or not all(map(self._agrees, results, expected)):
            return Outcome(Verdict.WRONG)
        return Outcome(
            Verdict.RIGHT, "", [want.ndim for got, want in zip(results, expected) if got.shape != want.shape]
        )

    def _agrees(self, got: Array, want: Array) -> bool:
        """Element types are not compared, since some toolchains hand back only floats."""
        if got.size != want.size or got.dtype.kind not in "fiub":
            return False
        tolerance = max(self._tolerance, _HALF_TOLERANCE * (want.dtype == np.float16)) * (want.dtype.kind == "f")
        got, want = (each.ravel().astype(np.float64) for each in (got, want))
        with np.errstate(all="ignore"):
            return bool(np.allclose(got, want, tolerance, tolerance / 2, equal_nan=True))
