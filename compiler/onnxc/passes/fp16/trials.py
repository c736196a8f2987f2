"""Runs the model, to measure its values and to try choices of types on copies of it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Diagnostic, Model, OnnxcError, Tensor, Value
from onnxc.ir.clone import clone_model
from onnxc.passes.fp16.stages import Stages, is_worth_staging
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.runners import runner_of
from onnxc.rewrite.casts import Unit, Units, retype
from onnxc.rewrite.rewriter import Rewriter
from onnxc.runtime.backends.base import OutOfMemoryError, RunError, UnsupportedError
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
from onnxc.target import Target

_MOST_BYTES_UNASKED = 4 << 30
"""A model with more weights is run only on inputs that the user gives."""


@dataclass(frozen=True)
class MeasuringPass(Pass):
    """A pass that runs the model, on these inputs or on generated ones of these sizes and ranges."""

    inputs: tuple[Any, ...] = ()
    dims: Mapping[str, int] = field(default_factory=dict)
    input_ranges: Mapping[str, Interval] = field(default_factory=dict)


class Trials:
    """What a float32 model computes on the user's inputs or, failing those, on generated ones."""

    def __init__(self, compilation: Compilation, model: Model, runner: Runner, request: InputRequest) -> None:
        self.compilation = compilation
        self.source = "the given inputs" if request.given else "generated inputs"
        compilation.progress(f"measuring ranges on {self.source}")
        self.sets = input_sets(runner, request)
        self.not_run = self._cover_branches(runner, request)
        self.expected = Trial.of(runner, self.sets.all)
        self.doubts: list[Diagnostic] = []
        """Why the last error that was measured shows little."""
        self.ranges = measure_ranges(model, runner, self.sets.all)
        self.pixel_ranges = {} if request.given else self._measure_as_pixels(model, runner, request)
        """Only an overflow counts there, since most models are not meant for such inputs, and are unstable on them."""
        self._loads_as_written = not runner.load_error()
        compilation.report.diagnostics += self.sets.notes

    def _measure_as_pixels(self, model: Model, runner: Runner, request: InputRequest) -> dict[Value, Range]:
        feeds = self.sets.seeded[0]
        with suppress(RunError, OutOfMemoryError):  # such numbers may become an index or a size
            if sets := as_pixels(model.graph, Inference(model, runner.registry).constants, feeds, request.ranges):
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
    def if_possible(compilation: Compilation, model: Model, options: MeasuringPass) -> Trials | None:
        """Without inputs from the user, a model that cannot be run is judged by analysis alone."""
        runner = runner_of(compilation, model)
        request = InputRequest(options.inputs, options.dims, options.input_ranges)
        request.check(runner)
        try:
            if options.inputs or weight_bytes(model) <= _MOST_BYTES_UNASKED:
                return Trials(compilation, model, runner, request)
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

    def error_with(self, units: Units, moving: Set[Unit], tolerance: float, *, as_written: bool = False) -> float:
        """The largest relative error of any output if these units change their type; by default with true rounding.

        A model that the CPU provider lacks a kernel for shows no error as written. One that fails on it does.
        """
        if as_written and not self._loads_as_written:  # the verifier reports the original's type fault
            return 0.0
        copy, _ = retyped_copy(self.compilation, units, moving)
        runner = runner_of(self.compilation, copy)
        try:
            trial = Trial.of(runner.as_written() if as_written else runner, self.sets.all)
        except RunError as error:  # as when a rounded number gives an index that is out of range
            return 0.0 if as_written and isinstance(error, UnsupportedError) else math.inf
        comparison = Comparison(self.expected, trial, tolerance)
        if not as_written:
            self.doubts = list(comparison.doubts())
        return self._worst(comparison)

    def error_of_stretch(self, units: Units, moving: Set[Unit], tolerance: float) -> float:
        """The same with true rounding, for one of many short stretches of consecutive units."""
        if self._stages is None:
            return self.error_with(units, moving, tolerance)
        try:
            return self._worst(Comparison(self.expected, self._stages.trial(units, moving), tolerance))
        except RunError:
            return math.inf

    @cached_property
    def _stages(self) -> Stages | None:
        """None for a small model, and for one that onnxruntime runs only whole, where it knows every shape."""
        with suppress(RunError):
            if is_worth_staging(self.compilation.model.graph):
                return Stages(self.compilation, self.expected)
        return None

    def _worst(self, comparison: Comparison) -> float:
        # On real data noise excuses no error, since wider types would avoid it.
        return worst_of(comparison.errors.values()).relative if self.sets.given else comparison.worst


def weight_bytes(model: Model) -> int:
    weights = (value.tensor for graph in model.graphs() for value in graph.initializers)
    return sum(tensor.nbytes for tensor in weights if isinstance(tensor, Tensor))


def retyped_copy(compilation: Compilation, units: Units, moving: Set[Unit]) -> tuple[Model, Mapping[Value, Any]]:
    """A copy of a model without functions, and what each value became in it. The weights are shared."""
    copy, copies = clone_model(compilation.model)
    inference = Inference(copy, compilation.registry)
    interface = {copies[value] for value in units.interface}
    twins = Units(copy.graph, units.old, units.new, inference.constants, interface)
    chosen = {twin for unit, twin in zip(units, twins, strict=True) if unit in moving}
    retype(twins, chosen, Rewriter(copy), Target(inference, copy.opsets))
    return copy, copies


def report_ranges(compilation: Compilation, ranges: Mapping[Value, Range]) -> None:
    compilation.report.ranges |= {value.name: (found.mean, found.peak) for value, found in ranges.items()}
