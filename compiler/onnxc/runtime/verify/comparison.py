"""Whether one model computes what another does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, DType, Severity
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.backends.base import Feeds, OutOfMemoryError, RunError
from onnxc.runtime.coverage import Coverage, coverage_notes
from onnxc.runtime.inputs.hard import HardSet, HardSetError
from onnxc.runtime.inputs.shelf import shelved
from onnxc.runtime.judge import noise
from onnxc.runtime.judge.metrics import Error, excused, output_errors, worst_of
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.judge.variation import Variation
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.divergence import first_faults

_GIVE_DATA = "give real data with --inputs"


def _outputs(runner: Runner, feeds: Feeds) -> dict[str, Any]:
    return runner.run(feeds)


@dataclass(frozen=True)
class Trial:
    """A model's outputs on each set of inputs."""

    runner: Runner
    sets: Sequence[Feeds]
    outputs: Sequence[Feeds]
    run: noise.Run = _outputs
    """How the outputs are obtained from the model. Measuring its noise repeats that."""
    _reruns: dict[int, list[noise.Outputs]] = field(default_factory=dict, init=False)

    @staticmethod
    def of(runner: Runner, sets: Sequence[Feeds], run: noise.Run = _outputs) -> Trial:
        def outputs(feeds: Feeds) -> Feeds:
            try:
                return run(runner, feeds)
            except RunError as error:
                raise (HardSetError(error, feeds) if isinstance(feeds, HardSet) else error) from None

        with closing(runner):  # so that two models are never in memory together
            return Trial(runner, sets, shelved(map(outputs, sets)), run)

    @staticmethod
    def guarded(runner: Runner, sets: Sequence[Feeds]) -> Trial:
        """Like `of`, but a child process tries the hard sets first, since one may crash onnxruntime."""
        for feeds in runner.crashing([feeds for feeds in sets if isinstance(feeds, HardSet)]):
            assert isinstance(feeds, HardSet)
            raise HardSetError("onnxruntime crashes", feeds)
        return Trial.of(runner, sets)

    def reruns(self, indices: Sequence[int]) -> dict[int, list[noise.Outputs]]:
        if missing := [index for index in indices if index not in self._reruns]:
            sets, outputs = [self.sets[i] for i in missing], [self.outputs[i] for i in missing]
            self._reruns.update(zip(missing, noise.reruns(self.runner, sets, outputs, self.run)))
        return {index: self._reruns[index] for index in indices}

    @property
    def usual_outputs(self) -> list[Feeds]:
        return [outputs for feeds, outputs in zip(self.sets, self.outputs) if not isinstance(feeds, HardSet)]

    @cached_property
    def variations(self) -> dict[str, Variation]:
        return {name: Variation(run[name] for run in self.usual_outputs) for name in self.outputs[0]}

    def not_finite(self, *, wholly: bool = False) -> list[str]:
        """The outputs that hold a NaN or an infinity or, if `wholly`, nothing else."""
        names = []
        for name in self.outputs[0]:
            arrays = filter(_is_float_tensor, (run[name] for run in self.usual_outputs))
            finite = [(np.any if wholly else np.all)(np.isfinite(array)) for array in arrays if array.size]
            if finite and not (any if wholly else all)(finite):
                names.append(name)
        return names


class Comparison:
    """`errors` holds each output's worst error over the sets.

    The reference's noise takes several runs to measure. That is done if an error is past the tolerance, or on request.
    `narrow_types` are those whose rounding is allowed for; by default, those of either model.
    """

    def __init__(
        self,
        reference: Trial,
        candidate: Trial,
        tolerance: float | None = None,
        *,
        with_noise: bool = False,
        narrow_types: Sequence[DType] | None = None,
    ) -> None:
        self.reference, self.candidate = reference, candidate
        in_either = [*reference.runner.narrow_types, *candidate.runner.narrow_types]
        self._narrow = in_either if narrow_types is None else narrow_types
        self.tolerance = tolerance or default_tolerance(self._narrow)
        self._is_exact = tolerance is None and not self._narrow
        self.excused: dict[str, None] = {}
        """The outputs that differ where the reference overflows or gives NaN."""
        asked = [index for index, feeds in enumerate(reference.sets) if with_noise and not isinstance(feeds, HardSet)]
        reruns = reference.reruns(asked)
        self._by_set = [self._measure(index, reruns.get(index, [])) for index in range(len(reference.sets))]
        doubtful = [
            index
            for index, errors in enumerate(self._by_set)
            if index not in asked and any(not (error.fault or self.allows(error)) for error in errors.values())
        ]
        for index, runs in reference.reruns(doubtful).items():
            self._by_set[index] = self._measure(index, runs)
        self.errors = {name: self._worst_of(name) for name in self._by_set[0]}
        self.failed = [name for name, error in self.errors.items() if not self.allows(error)]
        self.noisy = [name for name, error in self.errors.items() if self.allows(error) and not self.is_within(error)]
        """The outputs that are past the tolerance, but no further than the reference's noise explains."""

    @property
    def worst(self) -> float:
        """The largest error, without what noise excuses."""
        errors = self.errors.values()
        return max((error.relative if self.is_within(error) else error.above_noise for error in errors), default=0.0)

    def allows(self, error: Error) -> bool:
        return error.above_noise <= self._limit(error)

    def is_within(self, error: Error) -> bool:
        return error.relative <= self._limit(error)

    def doubts(self) -> Iterator[Diagnostic]:
        """Reasons to trust an agreement less."""
        for name in self.reference.not_finite(wholly=True):
            if name not in self.failed:
                message = f"output '{name}' holds no finite number in the original, so agreeing with it shows little"
                yield Diagnostic("verify-weak", message, "", _GIVE_DATA, Severity.WARNING)
        if self.excused:
            message = f"the models differ where the original overflows or gives NaN, in {', '.join(self.excused)}"
            yield Diagnostic("not-compared", message, severity=Severity.NOTE)
        for name in self.noisy:
            error = self.errors[name]
            message = (
                f"output '{name}' is too noisy to judge to {self._limit(error):g} on these inputs: its error is "
                f"{error.relative:.2g}, but other roundings move the original's own by {error.noise:.2g}"
            )
            yield Diagnostic("too-noisy", message, "", f"{_GIVE_DATA}, on which the model is stable", Severity.NOTE)

    def coverage(self) -> Iterator[Diagnostic]:
        """Names what the inputs did not reach. This runs each model again, if it has subgraphs."""
        trials = self.reference, self.candidate
        with suppress(RunError):  # a subgraph that cannot take a marker, which changes no verdict
            paths = [path for trial in trials for path in Coverage(trial.runner).add(trial.sets).not_run]
            yield from coverage_notes(paths, ", so they are not checked")

    def mismatches(self, remedy: str = "", when: str = "") -> list[Diagnostic]:
        """The failure in words. This runs both models again, to find where they part."""
        index = next(i for i, errors in enumerate(self._by_set) if not all(map(self.allows, errors.values())))
        feeds, errors = self.reference.sets[index], self._by_set[index]
        failed = [name for name, error in errors.items() if not self.allows(error)]
        worst = max(failed, key=lambda name: errors[name].above_noise)
        others = f"; {len(self.failed) - 1} more outputs differ" if len(self.failed) > 1 else ""
        if not (self.candidate.runner.emulates or self.candidate.runner.backend.optimizes):
            when += "on onnxruntime's own float16 kernels, "
        if isinstance(feeds, HardSet):
            when, remedy = f"{when}on inputs with {feeds.kind}, ", "; ".join(filter(None, (feeds.remedy, remedy)))
        summary = Diagnostic(
            "mismatch", f"{when}output '{worst}' differs: {self._why(errors[worst])}{others}", "", remedy
        )
        runners = self.reference.runner, self.candidate.runner
        try:
            return [summary, *first_faults(*runners, feeds, failed, self.is_within)]
        except (RunError, OutOfMemoryError) as error:
            message = f"the first value that differs cannot be found: {error}"
            return [summary, Diagnostic("not-located", message, severity=Severity.NOTE)]

    def _measure(self, index: int, reruns: Sequence[noise.Outputs]) -> dict[str, Error]:
        """On a hard set an output may be all but constant, so it is judged by its size alone."""
        wanted, got = self.reference.outputs[index], dict(self.candidate.outputs[index])
        for name in [name for name in wanted if name in got]:
            allowed = excused(got[name], wanted[name])
            if isinstance(allowed, np.ndarray) and allowed is not got[name]:
                self.excused[name] = None
            got[name] = allowed
        is_hard = isinstance(self.reference.sets[index], HardSet)
        variations = dict.fromkeys(wanted, Variation()) if is_hard else self.reference.variations
        return output_errors(got, wanted, reruns, narrow=bool(self._narrow), variations=variations)

    def _worst_of(self, name: str) -> Error:
        return worst_of(errors[name] for errors in self._by_set)

    def _limit(self, error: Error) -> float:
        return 0.0 if error.is_discrete and self._is_exact else self.tolerance

    def _why(self, error: Error) -> str:
        if error.fault or error.is_discrete:
            return str(error)
        floor = f" and the noise floor of {error.noise:.2g}" if 0 < error.noise < error.above_noise else ""
        return f"{error}, past the tolerance of {self.tolerance:g}{floor}"


def _is_float_tensor(data: Any) -> bool:
    return isinstance(data, np.ndarray) and DType.from_numpy(data.dtype) in FLOATS
