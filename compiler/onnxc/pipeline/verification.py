"""--verify: runs the compiled model against the original, before anything is written."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from onnxc import assumptions
from onnxc.analysis.shapes.namesakes import are_apart
from onnxc.ir import Diagnostic, OnnxcError, Type
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.dim_names import restate_dim_names
from onnxc.pipeline.edit_verification import EditCheck
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.pass_base import Effect, Pass
from onnxc.pipeline.report import PassReport, QuantizationReport
from onnxc.pipeline.runners import fits_its_imports, runner_of, without_runtime_faults
from onnxc.rewrite.rule import Kind
from onnxc.runtime.backends.base import RunError, UnsupportedError
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import InputSets, cannot_run, input_sets, judged_sets
from onnxc.runtime.inputs.shelf import shelved
from onnxc.runtime.inputs.sizes import shape_of
from onnxc.runtime.judge.metrics import worst_of
from onnxc.runtime.kernel_lookup import missing_kernels
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.as_written import compared_as_written
from onnxc.runtime.verify.comparison import Comparison, Trial
from onnxc.runtime.verify.quantized import SEEDED_SETS, QuantizedComparison, on_real_kernels, telling

_ROUNDS = Effect.NARROWS | Effect.WIDENS
"""Such passes change results on purpose too, but must stay near what the model means."""


@dataclass
class _Checkpoint:
    """The model after some passes, which are those since the checkpoint before."""

    runner: Runner
    passes: list[Pass]
    repairs: list[Pass]

    def has(self, effect: Effect) -> bool:
        return any(step.effect & effect for step in self.passes)


class Verification:
    """Make one before the passes, tell it of each, and `check` after the last.

    If the result is not the original's equal, the checkpoints between them show which pass made the difference.
    """

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._options = compilation.options
        self._checkpoints: list[_Checkpoint] = []
        self._origin = "the original"
        self._is_edited = False
        self._is_reference_quantized = False
        self._passes: list[Pass] = []
        self._repairs: list[Pass] = []
        self._why_not = ""
        """Why the original cannot run."""
        self._add_checkpoint()
        # A mistake in the options should show before the passes have taken their time.
        original, options = self._checkpoints[0].runner, self._options
        assumed = assumptions.allowed(options.assume, (name for goal in compilation.ahead for name in goal.assumptions))
        self._request = InputRequest(options.inputs, options.dims, options.input_ranges, assumptions=assumed)
        self._request.check(original)
        self._sets = input_sets(original, self._request) if options.inputs else InputSets()

    def after_pass(self, step: Pass, done: PassReport) -> None:
        if done.changes:
            self._passes.append(step)
            if not step.effect & _ROUNDS and any(change.kind is Kind.REPAIR for change in done.changes):
                self._repairs.append(step)
            if fits_its_imports(self._compilation):
                self._add_checkpoint()

    def before_edit(self) -> None:
        """Judge the passes so far, since the checkpoints after an edit of the interface take other inputs."""
        if self._has_changed() and fits_its_imports(self._compilation):
            self.check("the model before the next edit", is_final=False)

    def before_quantizing(self) -> None:
        """Judge the passes so far, since a small fault of theirs would be lost in the error of quantizing."""
        if self._has_changed() and fits_its_imports(self._compilation):
            self.check("the model before quantizing", is_final=False)
            self._checkpoints = [replace(self._checkpoints[-1], passes=[], repairs=[])]
            self._origin, self._is_edited = "the float model", False

    def after_edit(self, name: str) -> None:
        """Compare through the edit, and go on with the edited model as the reference."""
        compilation, before, edit = self._compilation, self._checkpoints[-1].runner, self._compilation.last_edit
        self._checkpoints, self._passes, self._repairs = [], [], []
        self._add_checkpoint(must_run=True)
        after, self._is_reference_quantized = self._checkpoints[0].runner, bool(compilation.report.quantization)
        compared, why_not = InputSets(), "no input suits both models"
        if edit.before:
            self._request = replace(self._request, ranges=edit.before.new_ranges(self._request.ranges))
        try:
            if edit.is_comparable:
                check = EditCheck(edit, before, after, self._request.ranges, self._options.tolerance)
                compared = check.through(self._sets_for(edit, before, after))
                compilation.report.diagnostics += check.doubts
        except RunError as error:
            why_not = f"a model cannot run: {error}"
        self._origin, self._is_edited = f"the model after {name}", True
        self._request = self._request.within(after, {new: source.name for new, source in edit.inputs.items()})
        if compared.all:
            frees = any(_is_freed(type_, after.inputs.get(input_)) for input_, type_ in before.inputs.items())
            keeps_sizes = compared.given if edit.before else edit.sizes is not None and not edit.batch
            sizes = ", at the old sizes only" if frees and keeps_sizes else ""
            compilation.note("verified", f"{self._origin} agrees with the one before it on {compared}{sizes}")
            self._sets = compared if compared.given else InputSets()
        else:
            compilation.note("edit-unverified", f"{name} was compared with nothing, since {why_not}")
            self._sets = self._given_sets_for(after, name) if self._sets.given else InputSets()

    def _given_sets_for(self, after: Runner, name: str) -> InputSets:
        """Seeded inputs never stand in for those that the user gave."""
        try:
            return input_sets(after, replace(self._request, given=self._sets.given))
        except OnnxcError as error:
            message = f"the given inputs do not suit the model after {name}, so nothing can be verified on them"
            remedy = "verify on seeded inputs, or edit the model in a command of its own"
            raise OnnxcError(Diagnostic("bad-inputs", message, remedy=remedy), *error.diagnostics) from None

    def _sets_for(self, edit: InterfaceEdit, before: Runner, after: Runner) -> InputSets:
        """Seeded inputs are made anew if the edit has changed the sizes that suit both models."""
        if edit.before:  # the steps run forward only, so the sets are the new model's
            given = shelved(edit.before.new_inputs(feeds, must_match=False) for feeds in self._sets.given)
            return InputSets(given) if given else judged_sets(after, self._request.within(after, {}))
        request = self._request.suiting(before, after) if edit.sizes is not None else self._request
        if self._sets.given or (self._sets.all and edit.sizes is None):
            return self._sets
        return judged_sets(before, replace(request, dims={**request.dims, **(edit.sizes or {})}))

    def _has_changed(self) -> bool:
        return bool(self._passes) or len(self._checkpoints) > 1

    def check(self, subject: str = "the result", *, is_final: bool = True) -> None:
        """Raises OnnxcError if the result cannot run, or differs from the original for any reason but a repair."""
        is_edits_own = self._is_edited and not self._has_changed()
        if (
            not self._passes and len(self._checkpoints) > 1
        ):  # the last checkpoint is the result, but for finishing touches
            *self._checkpoints, last = self._checkpoints
            self._passes, self._repairs = last.passes, last.repairs
        self._add_checkpoint(must_run=not is_final)
        if (quantization := self._compilation.report.quantization) and not is_edits_own:
            self._check_quantized(subject, quantization)
            return
        runnable = self._runnable()
        first, baseline = next(runnable, (self._checkpoints[-1], None))
        result = self._run_result()
        self._compilation.report.diagnostics += self._sets.notes
        if baseline is None:
            self._note_unverified(result)
            return
        comparison = self._judge(baseline, result)
        if comparison.failed:
            for checkpoint, trial in (*runnable, (self._checkpoints[-1], result)):
                if (comparison := self._judge(baseline, trial)).failed:
                    self._accept_repair(checkpoint, comparison)
                    first, baseline = checkpoint, trial
        if baseline is result:
            return
        written = self._judge_as_written(comparison)
        if is_edits_own:  # agreeing with itself shows nothing
            self._compilation.note("verified-runs", f"{subject} runs on {self._sets}")
        else:
            self._note_agreement(subject, first, comparison, written)

    def _check_quantized(self, subject: str, quantization: QuantizationReport) -> None:
        compilation, (first, *later) = self._compilation, self._checkpoints
        is_simulated = bool(compilation.toolchain and compilation.toolchain.description.quantization.simulated)
        real, tolerance = partial(on_real_kernels, is_simulated=is_simulated), quantization.tolerance
        reference, running = first.runner, self._origin
        if self._is_reference_quantized:  # each of two right runs has an error of its own
            reference, tolerance = real(reference), round(tolerance * math.sqrt(2), 3)

        def compared(checkpoint: _Checkpoint) -> QuantizedComparison:
            actual = Trial.guarded(real(checkpoint.runner), sets.all)
            return QuantizedComparison(expected, actual, quantization.precision, tolerance)

        try:
            request = self._request.suiting(first.runner, later[-1].runner)
            sets = telling(self._sets if self._sets.given else judged_sets(first.runner, request, SEEDED_SETS))
            expected, running = Trial.of(reference, sets.all), subject
            if (comparison := compared(later[-1])).failed:
                culprit = next((each for each in later[:-1] if compared(each).failed), later[-1])
                passes = " and ".join(step.name for step in culprit.passes) or "writing the model"
                remedy = "calibrate with more --inputs, name nodes in --keep-fp32, or raise --tolerance"
                raise OnnxcError(comparison.mismatch(remedy, f"after {passes}, "))
        except RunError as error:
            raise OnnxcError(cannot_run(running, error, self._options.inputs)) from None
        compilation.note("verified", f"{subject} stays near {self._origin} on {sets}: {comparison}")
        compilation.report.diagnostics += [*sets.notes, *comparison.doubts()]

    def _add_checkpoint(self, *, must_run: bool = False) -> None:
        """Between passes, two dims of one name may still be taken for equal, unless the model `must_run`."""
        source = self._compilation
        if must_run and are_apart(source.model.graph.inputs):
            restate_dim_names(source := source.fork())
        runner = runner_of(source)
        runner.read_as = dict(self._compilation.substituted_outputs)
        self._checkpoints.append(_Checkpoint(runner, self._passes, self._repairs))
        self._passes, self._repairs = [], []

    def _run(self, runner: Runner) -> Trial:
        if not self._sets.all:
            self._sets = judged_sets(runner, self._request.suiting(runner, self._checkpoints[-1].runner))
            return Trial.of(runner, self._sets.all)
        return Trial.guarded(runner, self._sets.all)

    def _runnable(self) -> Iterator[tuple[_Checkpoint, Trial]]:
        """The checkpoints before the result. One that cannot run counts as part of the next."""
        for checkpoint, following in zip(self._checkpoints, self._checkpoints[1:]):
            try:
                trial = self._run(checkpoint.runner)
                if checkpoint is self._checkpoints[0]:
                    self._why_not = checkpoint.runner.load_error()
            except RunError as error:
                if checkpoint is self._checkpoints[0]:
                    self._why_not = str(error)
                following.passes[:0], following.repairs[:0] = checkpoint.passes, checkpoint.repairs
            else:
                yield checkpoint, trial

    def _run_result(self) -> Trial:
        runner = self._checkpoints[-1].runner
        try:
            runner.check_as_written()
            return self._run(runner)
        except RunError as error:
            reasons = [cannot_run("the result", error, self._options.inputs)]
            if isinstance(error, UnsupportedError):
                reasons += missing_kernels(self._compilation.model, self._compilation.registry)
            raise OnnxcError(*reasons) from None

    def _judge(self, baseline: Trial, trial: Trial) -> Comparison:
        """Widening is meant to differ from a model that overflows, and to agree with it computed in float32."""
        against = partial(Comparison, candidate=trial, tolerance=self._options.tolerance)
        comparison = against(baseline)
        was_fixed = any(checkpoint.has(Effect.WIDENS) for checkpoint in self._checkpoints)
        if (comparison.failed or comparison.excused) and was_fixed and baseline.runner.narrow_types:
            return against(Trial.of(baseline.runner.in_float32(), self._sets.all))
        if comparison.failed and (sound := without_runtime_faults(self._compilation, baseline.runner)):
            with suppress(RunError):
                if not (second := against(Trial.of(sound, self._sets.all))).failed:
                    self._origin += ", with other forms for the nodes that onnxruntime computes wrongly,"
                    return second
        return comparison

    def _judge_as_written(self, emulated: Comparison) -> bool:
        """Whether the result has narrow types, and agrees on onnxruntime's own kernels too."""
        try:
            comparison = compared_as_written(emulated, self._options.tolerance)
        except RunError as error:
            raise OnnxcError(cannot_run("the result, as it is written,", error, self._options.inputs)) from None
        if comparison and comparison.failed:
            raise OnnxcError(*comparison.mismatches("name the node in --keep-fp32, or find it with --max-rewrites"))
        return comparison is not None

    def _accept_repair(self, checkpoint: _Checkpoint, comparison: Comparison) -> None:
        mends_nan = (
            checkpoint.has(Effect.WIDENS)
            and comparison.reference.not_finite()
            and not comparison.candidate.not_finite()
        )
        passes = " and ".join(step.name for step in checkpoint.passes) or "writing the model"
        if not (checkpoint.repairs or mends_nan):
            if checkpoint.has(_ROUNDS):
                remedy = "calibrate with --inputs, name nodes in --keep-fp32, or raise --tolerance"
            else:
                remedy = "find the rewrite with --max-rewrites; if the error is only rounding, raise --tolerance"
            raise OnnxcError(*comparison.mismatches(remedy, f"after {passes}, "))
        name = comparison.failed[0]
        message = f"{passes} changed the results on purpose, as in output '{name}': {comparison.errors[name]}"
        self._compilation.warn("verify-repaired", message, remedy="check that the repairs are what the model meant")

    def _note_agreement(self, subject: str, baseline: _Checkpoint, comparison: Comparison, as_written: bool) -> None:
        if len(comparison.reference.not_finite(wholly=True)) == len(comparison.errors):
            self._compilation.note(
                "verified-runs", f"{subject} runs on {self._sets}, but no finite number was compared"
            )
            self._compilation.report.diagnostics += comparison.doubts()
            return
        against = self._origin if baseline is self._checkpoints[0] else f"the model after {baseline.passes[-1].name}"
        if not comparison.reference.runner.rounds:
            against += " computed in float32"
        if comparison.noisy:
            against += ", as far as its noise shows,"
        worst = worst_of(comparison.errors.values())
        message = (
            f"{subject} agrees with {against} on {self._sets}: "
            f"the largest error is {worst.relative:.2g}, and {comparison.tolerance:g} is allowed"
        )
        if worst.noise:
            message += f" above a noise floor of {worst.noise:.2g}"
        if comparison.candidate.runner.narrow_types:
            kernels = "and" if as_written else "but not"
            message += f", with true rounding {kernels} on onnxruntime's own kernels"
        if self._why_not:
            message += f". As written, the original cannot run: {self._why_not}"
        self._compilation.note("verified", message)
        self._compilation.report.diagnostics += [*comparison.doubts(), *comparison.coverage()]

    def _note_unverified(self, result: Trial) -> None:
        message = f"the result runs on {self._sets}, but was compared with nothing: the original cannot run"
        self._compilation.note("verified-runs", f"{message}: {self._why_not}")
        for name in result.not_finite():
            message = f"output '{name}' of the result holds a NaN or an infinity"
            self._compilation.warn("verify-weak", message, remedy="check the model on real data")


def _is_freed(old: Type | None, new: Type | None) -> bool:
    dims = zip(shape_of(old), shape_of(new)) if new else ()
    return any(isinstance(was, int) and not isinstance(now, int) for was, now in dims)
