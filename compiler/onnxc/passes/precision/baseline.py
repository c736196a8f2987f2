"""Runs the float32 model, for the ranges of its values and the outputs that a scheme must come near."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.weights import weight_bytes
from onnxc.ir import Diagnostic, Model, OnnxcError, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.runners import runner_of
from onnxc.runtime.backends.base import OutOfMemoryError, RunError
from onnxc.runtime.coverage import Coverage, coverage_notes
from onnxc.runtime.inputs.numbers import Interval
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.seeded import varied_inputs
from onnxc.runtime.inputs.sets import input_sets
from onnxc.runtime.inputs.spans import as_pixels
from onnxc.runtime.judge.metrics import worst_of
from onnxc.runtime.ranges import Range, measure_ranges
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Comparison, Trial
from onnxc.search.experiment import Verdict

_MOST_BYTES_UNASKED = 4 << 30
"""A model with more weights is run only on inputs that the user gives."""


@dataclass(frozen=True)
class MeasuringPass(Pass):
    """A pass that runs the model, on these inputs or on generated ones of these sizes and ranges."""

    inputs: tuple[Any, ...] = ()
    dims: Mapping[str, int] = field(default_factory=dict)
    input_ranges: Mapping[str, Interval] = field(default_factory=dict)


class Baseline:
    """What a float32 model computes on the user's inputs or, failing those, on generated ones."""

    def __init__(self, compilation: Compilation, model: Model, runner: Runner, request: InputRequest) -> None:
        self.source = "the given inputs" if request.given else "generated inputs"
        compilation.progress(f"measuring ranges on {self.source}")
        self.sets = input_sets(runner, request)
        self.not_run = self._cover_branches(runner, request)
        self.expected = Trial.of(runner, self.sets.all)
        self.ranges = measure_ranges(model, runner, self.sets.all)
        self._model, self._request = model, request
        compilation.report.diagnostics += self.sets.notes

    @cached_property
    def pixel_ranges(self) -> dict[Value, Range]:
        """Those on inputs from 0 to 255, if none are given. They show only overflow: most models are unstable there."""
        model, runner = self._model, self.expected.runner
        with suppress(RunError, OutOfMemoryError):  # such numbers may become an index or a size
            if not self._request.given:
                constants = Inference(model, runner.registry).constants
                if sets := as_pixels(model.graph, constants, self.sets.seeded[0], self._request.ranges):
                    return measure_ranges(model, runner, sets)
        return {}

    def _cover_branches(self, runner: Runner, request: InputRequest) -> list[str]:
        """Adds generated sets that take the branches which the others miss. Returns those that none takes."""
        coverage = Coverage(runner).add(self.sets.all)
        missed = coverage.not_run
        self.sets.seeded += coverage.search(varied_inputs(runner, request))
        if request.given:
            reached = [path for path in missed if path not in coverage.not_run]
            self.sets.notes += coverage_notes(reached, " on the given inputs, so generated ones were used for them")
        return coverage.not_run

    @staticmethod
    def if_possible(compilation: Compilation, model: Model, options: MeasuringPass) -> Baseline | None:
        """Without inputs from the user, a model that cannot be run is judged by analysis alone."""
        runner = runner_of(compilation, model)
        request = InputRequest(options.inputs, options.dims, options.input_ranges)
        request.check(runner)
        try:
            if options.inputs or weight_bytes(model) <= _MOST_BYTES_UNASKED:
                return Baseline(compilation, model, runner, request)
            why = "it is too large to be run unasked"
        except RunError as error:
            if options.inputs:
                remedy = "give inputs on which onnxruntime runs the model, or none"
                raise OnnxcError(
                    Diagnostic("cannot-calibrate", f"the model does not run: {error}", "", remedy)
                ) from None
            why = f"it does not run on generated inputs: {error}"
        message = f"the model's ranges are estimated and not measured, since {why}"
        compilation.warn("not-measured", message, remedy="give real data with --inputs, or sizes with --dim")
        return None

    def judge(self, expected: Trial, actual: Trial, tolerance: float) -> Verdict:
        """The largest relative error of any output. On real data noise excuses none, as wider types would avoid it."""
        comparison = Comparison(expected, actual, tolerance)
        error = worst_of(comparison.errors.values()).relative if self.sets.given else comparison.worst
        return Verdict(error, list(comparison.doubts()))


def report_ranges(compilation: Compilation, ranges: Mapping[Value, Range]) -> None:
    compilation.report.ranges |= {value.name: (found.mean, found.peak) for value, found in ranges.items()}
