"""Whether a quantized model stays near a float one, on the kernels that really run it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onnxc.ir import Diagnostic, Severity
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.inputs.hard import HardSet
from onnxc.runtime.inputs.sets import InputSets
from onnxc.runtime.judge.fidelity import Column, Pooled, allowances, described, figures, pooled
from onnxc.runtime.judge.tolerances import QUANTIZED
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Trial

SEEDED_SETS = 8
"""The error of a few small outputs is too much a matter of chance."""
_HARD_OVER_USUAL = 3
"""A hard set is judged alone, and is unlike the samples, so only a gross error in it counts."""


def on_real_kernels(runner: Runner, *, is_simulated: bool = False) -> Runner:
    """If `is_simulated`, the model is for another toolchain, and runs in float between its pairs."""
    return runner.on(OnnxRuntime(optimization="basic" if is_simulated else "all", packs_weights=True))


def telling(sets: InputSets) -> InputSets:
    """Beside real samples, made-up ones say nothing of scales that were measured."""
    return InputSets(sets.given, notes=sets.notes) if sets.given else sets


@dataclass(frozen=True)
class Finding:
    """For one output. `hard` is the set that the error is on, unless it is on all the usual ones together."""

    error: float
    allowed: float
    fault: str = ""
    hard: HardSet | None = None

    @property
    def is_within(self) -> bool:
        return self.error <= self.allowed


class QuantizedComparison:
    def __init__(self, reference: Trial, candidate: Trial, precision: str, tolerance: float | None = None) -> None:
        self._reference, self._candidate = reference, candidate
        self.tolerance = tolerance or QUANTIZED[precision]
        self._usual = [index for index, feeds in enumerate(reference.sets) if not isinstance(feeds, HardSet)]
        self.findings = {
            name: self._finding(name, allowance * self.tolerance)
            for name, allowance in allowances(precision, reference.outputs[0]).items()
        }
        self.failed = [name for name, finding in self.findings.items() if not finding.is_within]

    @property
    def worst(self) -> Finding:
        return max(self.findings.values(), key=lambda finding: finding.error / finding.allowed)

    def figures(self, name: str) -> dict[str, float]:
        return figures(name, *self._columns(name, self._usual)) if name in self._candidate.outputs[0] else {}

    def __str__(self) -> str:
        first, worst = next(iter(self.findings)), self.worst
        text = f"the error is {worst.error:.2g}, and {worst.allowed:g} is allowed"
        return f"{text}; '{first}' has {described(found)}" if (found := self.figures(first)) else text

    def doubts(self) -> Iterator[Diagnostic]:
        for name in self._reference.not_finite(wholly=True):
            message = f"output '{name}' holds no finite number in the original, so agreeing with it shows little"
            yield Diagnostic("verify-weak", message, "", "give real data with --inputs", Severity.WARNING)

    def mismatch(self, remedy: str, when: str = "") -> Diagnostic:
        name = max(self.failed, key=lambda name: self.findings[name].error)
        found = self.findings[name]
        why = found.fault or f"its error is {found.error:.3g}, and {found.allowed:g} is allowed"
        others = f"; {len(self.failed) - 1} more outputs differ" * (len(self.failed) > 1)
        if hard := found.hard:
            when, remedy = f"{when}on inputs with {hard.kind}, ", "; ".join(filter(None, (hard.remedy, remedy)))
        return Diagnostic("mismatch", f"{when}output '{name}' differs: {why}{others}", "", remedy)

    def _finding(self, name: str, allowed: float) -> Finding:
        if name not in self._candidate.outputs[0]:
            return Finding(float("inf"), allowed, "it is missing")
        usual = pooled(*self._columns(name, self._usual))
        findings = [Finding(usual.error, allowed, usual.fault)]
        for index, feeds in enumerate(self._reference.sets):
            if isinstance(feeds, HardSet):
                alone = self._alone(name, index)
                findings.append(Finding(alone.error, _HARD_OVER_USUAL * allowed, alone.fault, feeds))
        return next((finding for finding in findings if not finding.is_within), findings[0])

    def _alone(self, name: str, index: int) -> Pooled:
        """One label among a few may change by chance."""
        got, wanted = self._columns(name, [index])
        found = pooled(got, wanted)
        is_float = getattr(getattr(wanted[0], "dtype", None), "kind", "f") not in "iubOU"
        return found if is_float else replace(found, error=found.error if found.fault else 0.0)

    def _columns(self, name: str, indices: Sequence[int]) -> tuple[Column, Column]:
        got, wanted = ([trial.outputs[index] for index in indices] for trial in (self._candidate, self._reference))
        return Column(got, name), Column(wanted, name)
