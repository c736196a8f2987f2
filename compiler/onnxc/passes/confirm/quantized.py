"""Measures a quantized model on its toolchain against the float model. Two right runs of it differ too much to tell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from onnxc.diagnostics import Diagnostic, Severity
from onnxc.passes.confirm.builds import Build
from onnxc.passes.confirm.examiner import Examiner, Symptom
from onnxc.passes.confirm.specimen import oracle_of
from onnxc.passes.confirm.subject import check_fit, what_suits
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.report import QuantizationReport
from onnxc.runtime.backends.base import Feeds, RunError
from onnxc.runtime.inputs.hard import RIGHT_PADDED, hard_inputs
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.judge.expectation import in_form_of, random_outputs
from onnxc.runtime.judge.fidelity import pooled, pooled_by_output

_GROSS = 3
"""Roundings do not take an error to this many times the tolerance."""
_MOST_TIGHTENINGS = 3
_LEAST_STEP, _MOST_STEP = 0.9, 0.6
"""A tighter build may spend between these shares of what the last one did. The second is lowered by each miss."""


@dataclass(frozen=True)
class Reading:
    """The error of the worst output. `suspect` is a sample on which some error is too gross to be rounding."""

    toolchain: str
    report: QuantizationReport
    error: float
    output: str
    suspect: Feeds | None

    @property
    def is_within(self) -> bool:
        return self.error <= self.report.tolerance

    def __str__(self) -> str:
        found = f"the error of '{self.output}' against the float model is {self.error:.3g}"
        return f"on {self.toolchain}: on {self.report.judged_on}, {found}, and {self.report.tolerance:g} is allowed"

    def confirmation(self) -> Diagnostic:
        return Diagnostic("confirmed", f"the result ran {self}", severity=Severity.NOTE)

    def refusal(self) -> Diagnostic:
        remedy = "raise --tolerance, or write the model unchecked with --no-run"
        return Diagnostic("tolerance-not-met", f"{self}; quantizing less does not mend that", remedy=remedy)


def read_error(build: Build, request: InputRequest, examiner: Examiner) -> Reading | Symptom | None:
    """None if the build has not quantized."""
    compilation, report = build.compilation, build.compilation.report.quantization
    if not (compilation.quantized_against and report):
        return None
    check_fit(model := compilation.model, examiner.toolchain)
    sets, wanted = compilation.quantized_against
    for edit in build.later_edits:
        wanted = [_edited(edit, {**feeds, **outputs}) for feeds, outputs in zip(sets, wanted)]
        sets = [edit.new_feeds(feeds) for feeds in sets]
    names = [value.name for value in model.graph.outputs if value.name not in random_outputs(model)]
    if not (names and wanted[0].keys() >= set(names) and all(edit.is_comparable for edit in build.later_edits)):
        return None
    padded, own = _padded(build, request, sets[0])
    if isinstance(got := examiner.results(model, [*sets, *padded], "the whole model"), Symptom):
        return got

    def read(sets: Sequence[Feeds], got: Sequence[Feeds], wanted: Sequence[Feeds]) -> Reading:
        wanted = [{name: old[name] for name in names} for old in wanted]
        got = [{name: in_form_of(new[name], old[name]) for name in names} for new, old in zip(got, wanted)]
        name, worst = max(pooled_by_output(report.precision, got, wanted).items(), key=lambda pair: pair[1].error)
        each = worst.squares or [pooled([new[name]], [old[name]]).error for new, old in zip(got, wanted)]
        suspect = sets[int(np.argmax(each))] if worst.error > _GROSS * report.tolerance else None
        return Reading(str(examiner.toolchain), report, worst.error, name, suspect)

    reading = read(sets, got, wanted)
    if padded and not reading.suspect:
        return replace(reading, suspect=read(padded, got[len(sets) :], own).suspect)
    return reading


def _edited(edit: InterfaceEdit, known: Feeds) -> Feeds:
    new = {name: convert(known[old]) for name, (old, convert) in edit.outputs.items() if old in known}
    return {**known, **(edit.after.new_outputs(known) if edit.after else {}), **new}


def _padded(build: Build, request: InputRequest, like: Feeds) -> tuple[list[Feeds], list[Feeds]]:
    """Generated samples have no padding, so a wrong mask would pass. These are held to the model's own outputs."""
    with closing(oracle_of(build.compilation)) as runner, suppress(RunError):
        if not request.given:
            sets: list[Feeds] = [*hard_inputs(runner, what_suits(runner, request), like, kinds=[RIGHT_PADDED])]
            return sets, [runner.run(feeds) for feeds in sets]
    return [], []


def tighter_share(misses: Sequence[Reading]) -> float | None:
    """The share of the tolerance that the next build may spend, after these. None if that would not help."""
    last, own, tolerance = misses[-1], misses[-1].report.error, misses[-1].report.tolerance
    is_stuck = len(misses) > 1 and last.error > _LEAST_STEP * misses[-2].error and own < misses[-2].report.error / 2
    if len(misses) > _MOST_TIGHTENINGS or is_stuck or not own:
        return None
    # The toolchain may multiply the error, or add its own.
    allowed = min(own * tolerance / last.error, math.sqrt(max(tolerance**2 + own**2 - last.error**2, 0)))
    return float(f"{np.clip(allowed, _MOST_STEP ** len(misses) * own, _LEAST_STEP * own) / tolerance:.2g}")
