"""Whether one model computes what another does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, DType, Severity
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.execute import Feeds, RunError
from onnxc.runtime.metrics import Error, default_tolerance, output_errors
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.divergence import first_faults

_FAINT = 0.01
"""Noise often drives all of a detector's probabilities below this, where their relative error says nothing."""


@dataclass(frozen=True)
class Trial:
    """A model's outputs on each set of inputs."""

    runner: Runner
    sets: Sequence[Feeds]
    outputs: list[dict[str, Any]]

    @staticmethod
    def of(runner: Runner, sets: Sequence[Feeds]) -> Trial:
        try:
            return Trial(runner, sets, [runner.run(feeds) for feeds in sets])
        finally:
            runner.close()  # so that two models are never in memory together

    def not_finite(self, *, wholly: bool = False) -> list[str]:
        """The outputs that hold a NaN or an infinity or, if `wholly`, nothing else."""
        names = []
        for name in self.outputs[0]:
            arrays = [run[name] for run in self.outputs if _is_float_tensor(run[name])]
            finite = [np.isfinite(array) for array in arrays if array.size]
            if finite and not (any(f.any() for f in finite) if wholly else all(f.all() for f in finite)):
                names.append(name)
        return names


class Comparison:
    """`errors` holds each output's worst error over the sets."""

    def __init__(self, reference: Trial, candidate: Trial, tolerance: float | None = None, *, seeded: bool) -> None:
        self.reference, self.candidate = reference, candidate
        narrow = [*reference.runner.narrow_types, *candidate.runner.narrow_types]
        self.tolerance = tolerance or default_tolerance(narrow)
        self._is_exact = tolerance is None and not narrow
        self._by_set = [output_errors(got, wanted) for got, wanted in zip(candidate.outputs, reference.outputs)]
        self.faint: dict[str, None] = {}
        if seeded and narrow:
            self._excuse_faint()
        self.errors = {
            name: max((errors[name] for errors in self._by_set), key=lambda error: error.relative)
            for name in self._by_set[0]
        }
        self.failed = [name for name, error in self.errors.items() if not self.allows(error)]

    @property
    def worst(self) -> float:
        return max((error.relative for error in self.errors.values()), default=0.0)

    def allows(self, error: Error) -> bool:
        return error.relative <= (0 if error.is_discrete and self._is_exact else self.tolerance)

    def warnings(self) -> Iterator[Diagnostic]:
        for name in self.reference.not_finite(wholly=True):
            if name not in self.failed:
                message = f"output '{name}' holds no finite number in either model, so their agreeing shows little"
                yield Diagnostic("verify-weak", message, "", "give real data with --inputs", Severity.WARNING)
        for name in self.faint:
            if name not in self.failed:
                message = f"output '{name}' stays below {_FAINT:g} on seeded inputs, so its error shows little"
                yield Diagnostic("verify-weak", message, "", "give real data with --inputs", Severity.WARNING)

    def mismatches(self, remedy: str = "", when: str = "") -> list[Diagnostic]:
        """The failure in words. This runs both models again, to find where they part."""
        worst = max(self.failed, key=lambda name: self.errors[name].relative)
        others = f"; {len(self.failed) - 1} more outputs differ" if len(self.failed) > 1 else ""
        message = f"{when}output '{worst}' differs: {self._why(self.errors[worst])}{others}"
        summary = Diagnostic("mismatch", message, remedy=remedy)
        index = next(i for i, errors in enumerate(self._by_set) if not all(map(self.allows, errors.values())))
        failed = [name for name, error in self._by_set[index].items() if not self.allows(error)]
        runners = self.reference.runner, self.candidate.runner
        try:
            return [summary, *first_faults(*runners, self.reference.sets[index], failed, self.allows)]
        except RunError as error:
            message = f"the first value that differs cannot be found: {error}"
            return [summary, Diagnostic("not-located", message, severity=Severity.NOTE)]

    def _excuse_faint(self) -> None:
        for errors, wanted in zip(self._by_set, self.reference.outputs):
            for name in self.reference.runner.probabilities:
                if wanted[name].max(initial=0) < _FAINT and not (error := errors[name]).fault:
                    errors[name] = replace(error, relative=min(error.relative, error.absolute / _FAINT))
                    self.faint[name] = None

    def _why(self, error: Error) -> str:
        if error.fault or error.is_discrete:
            return str(error)
        return f"{error}, past the tolerance of {self.tolerance:g}"


def _is_float_tensor(data: Any) -> bool:
    return isinstance(data, np.ndarray) and DType.from_numpy(data.dtype) in FLOATS
