"""What the runs on a toolchain showed, in words. The last diagnostic always says what ran where."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from onnxc.diagnostics import Diagnostic, Severity
from onnxc.passes.confirm.examiner import Examiner
from onnxc.passes.confirm.locating import Fault
from onnxc.passes.confirm.subject import Subject
from onnxc.passes.legalize.static_shapes import dims_to_pin


def agreement(subject: Subject, examiner: Examiner, model: str = "the result") -> Iterator[Diagnostic]:
    differences, expected = examiner.differences, subject.expected
    if noisy := list(dict.fromkeys(each.output for each in differences if each.is_noise)):
        message = f"{', '.join(noisy)} differed, but no more than other roundings or ties change the original"
        yield Diagnostic("too-noisy", message, "", "give --inputs on which the model is stable", Severity.NOTE)
    message = f"{model} ran on {examiner.toolchain}, on {subject.sets}"
    if differences:
        worst = max(each.error.whole if each.is_noise else each.error.relative for each in differences)
        message += f", and agrees with {subject.origin} on plain onnxruntime: the largest error is {worst:.2g}"
        message += " above the noise" * bool(noisy)
    if expected.random:
        message += f"; not compared, as random: {', '.join(sorted(expected.random))}"
    yield Diagnostic("confirmed", message, severity=Severity.NOTE)


def finding(fault: Fault, examiner: Examiner, remedy: str, more: str = "") -> Diagnostic:
    what = fault if fault.group else f"{fault.symptom.trouble} on the model"
    message = f"{examiner.toolchain.backend.name} {what}{more}: {fault.symptom.detail}"
    others = "\n".join(f"with {node.path}" for node in fault.group[:-1][-8:])
    return Diagnostic("toolchain-fault", message, fault.group[-1].path if fault.group else "", remedy, excerpt=others)


def refusal(fault: Fault, saved: Path, examiner: Examiner) -> Diagnostic:
    why = "no run is left to try more" if examiner.is_spent else "no equivalent helps"
    remedy = (
        f"send its makers the small model {saved}, with the files beside it; give an adapt rule with --patterns; "
        "or write the model unchecked with --no-run"
    )
    if dims_to_pin(fault.prefix.model, ""):
        remedy = f"pin the inputs' dims with --input-shape; {remedy}"
    return finding(fault, examiner, remedy, f", and {why}")


def what_ran(examiner: Examiner, how: str = "") -> Diagnostic:
    count = f"{examiner.runs} model{'s' * (examiner.runs != 1)}"
    message = f"{count} ran on {examiner.toolchain}{f', {how}' if how else ''}; it did not get the whole model right"
    return Diagnostic("not-confirmed", message, severity=Severity.NOTE)
