"""Runs a model on a toolchain as it is, and finds what goes wrong. `verify` and `reduce` do that, and mend nothing."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.ir import Model
from onnxc.passes.confirm.examiner import Examiner, OutOfRunsError, Trouble
from onnxc.passes.confirm.finding import Installation, NotRunError, find_toolchain
from onnxc.passes.confirm.locating import Fault, Locator
from onnxc.passes.confirm.subject import Subject, examined, input_request, prepare
from onnxc.passes.confirm.verdicts import agreement, finding, what_ran
from onnxc.pipeline.compilation import Compilation
from onnxc.serde.duplicate import duplicate
from onnxc.target.loader import load_target

_MOST_FAULTS = 4


class Diagnosis(NamedTuple):
    """If the toolchain is not at fault, the diagnostics still hold an error where the two models differ."""

    diagnostics: list[Diagnostic]
    fault: Fault | None = None


def diagnose(compilation: Compilation, reference: Model, origin: str, progress: Callable[[str], None]) -> Diagnosis:
    """`origin` is the name of the reference."""
    options, registry = compilation.options, compilation.registry
    description = load_target(options.target, registry) if options.target else None
    try:
        toolchain = find_toolchain(description, options)
        with closing(Examiner(toolchain, registry, progress, options.run_timeout)) as examiner:
            examiner.limit_runs(compilation.model)
            return _diagnosis(compilation, reference, origin, examiner)
    except NotRunError as why:
        where = description.name if description else "the toolchain"
        raise OnnxcError(Diagnostic("cannot-run", f"the model was not run on {where}: {why}")) from None


def _diagnosis(compilation: Compilation, reference: Model, origin: str, examiner: Examiner) -> Diagnosis:
    def prepared(toolchain: Installation) -> Subject:
        named = replace(toolchain, is_named=True)
        return prepare(compilation, {origin: reference}, input_request(compilation), named, strict=True)

    subject, symptom = examined(examiner, prepared)
    whole = subject.whole
    if symptom is None:
        return Diagnosis(list(agreement(subject, examiner, "the model")))
    if symptom.trouble is Trouble.WRONG and (difference := subject.own_difference()):
        message = f"the model differs from {origin} on onnxruntime too: {difference}"
        remedy = "leave out the toolchain's flags to find the first value that differs"
        return Diagnosis([Diagnostic("mismatch", message, remedy=remedy), what_ran(examiner)])
    inlined = compilation.fork(duplicate(whole.model))
    inlined.inline()
    found = [Fault(whole, [], whole, symptom)]
    with suppress(OutOfRunsError):
        for fault in islice(Locator(examiner, replace(whole, compilation=inlined), symptom).faults(), _MOST_FAULTS):
            found.append(fault)
    remedy = "`onnxc opt` with the same flags looks for a way round, and `onnxc reduce` saves the small model"
    return Diagnosis([finding(found[-1], examiner, remedy), what_ran(examiner)], found[-1])
