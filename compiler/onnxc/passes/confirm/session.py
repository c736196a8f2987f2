"""Builds, runs and learns in turn, until the toolchain gets a build right."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError
from onnxc.passes.confirm.builds import Build, Builder
from onnxc.passes.confirm.evidence import save_fault
from onnxc.passes.confirm.examiner import Examiner, Symptom, Trouble
from onnxc.passes.confirm.finding import Installation, NotRunError
from onnxc.passes.confirm.locating import Fault
from onnxc.passes.confirm.mending import Mended, Mender
from onnxc.passes.confirm.quantized import Reading, read_error, tighter_share
from onnxc.passes.confirm.subject import Subject, examined, input_request, prepare
from onnxc.passes.confirm.verdicts import agreement, refusal, what_ran
from onnxc.passes.confirm.waivers import size_of, waivers, with_costly_detours
from onnxc.pipeline.edited_inputs import request_after
from onnxc.pipeline.runners import runner_of, without_runtime_faults
from onnxc.rewrite.rule import Kind
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.judge.expectation import Expectation
from onnxc.serde.atomic import write_atomically
from onnxc.serde.duplicate import duplicate
from onnxc.target.description import LOWEST_OPSET
from onnxc.target.lessons import Lessons

_MOST_BUILDS = 8
_MOST_WAIVERS = 3
"""A node that may stay can bring out the next blocker."""
_OLDER_FORMATS = ((21, 10), (19, 9), (17, 8), (13, 7), (11, 6))
"""Opsets, each with its IR version, for a toolchain that does not load the model's own."""


class _UnmendedError(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Session:
    def __init__(self, builder: Builder, toolchain: Installation) -> None:
        compilation = builder.compilation
        self._builder, self._options, self._toolchain = builder, compilation.options, toolchain
        progress = lambda text: builder.observer.progress(f"confirm: {text}")  # noqa: E731
        self._examiner = Examiner(toolchain, compilation.registry, progress, self._options.run_timeout)
        self._examiner.limit_runs(compilation.model)
        self._has_failed = False
        self._misses: list[Reading] = []
        self._notes: list[Diagnostic] = []
        self._verdict: list[Diagnostic] = []

    def close(self) -> None:
        self._examiner.close()

    def run(self) -> None:
        learn = Path(self._options.learn) if self._options.learn else None
        first = self._builder.again(Lessons()) if learn and not self._builder.has_target else self._builder.first()
        if first.refusal:
            build = self._despite_refusal(first)
        else:
            try:
                build = self._without_detours(first) or self._made_right(first)
            except _UnmendedError as error:
                beside = next(iter(self._builder.compilation.files.written), None)
                path = save_fault(error.fault, beside)
                raise OnnxcError(refusal(error.fault, path, self._examiner), what_ran(self._examiner)) from None
            except NotRunError as why:
                if learn or self._has_failed:
                    raise OnnxcError(Diagnostic("cannot-run", f"the result cannot be confirmed: {why}")) from None
                message = f"the result was not run on {self._toolchain.backend.name}: {why}"
                build, self._verdict = first, [Diagnostic("not-confirmed", message, severity=Severity.NOTE)]
        if learn:
            write_atomically(learn, [self._builder.text(build.lessons, learn).encode(errors="replace")])
        self._builder.adopt(build, [*self._notes, *self._verdict])

    def _despite_refusal(self, first: Build) -> Build:
        """The nodes that only a learned limit refuses are tried as they are."""
        assert first.refusal is not None
        self._examiner.limit_runs(first.compilation.model, is_refused=True)
        if not (build := self._waiving(first)).refusal:
            with suppress(_UnmendedError, NotRunError):
                return self._made_right(build)
        if self._examiner.runs:
            raise OnnxcError(*first.refusal.diagnostics, what_ran(self._examiner, "with those nodes as they are"))
        raise first.refusal

    def _waiving(self, build: Build) -> Build:
        for _ in range(_MOST_WAIVERS):
            if not (build.refusal and all(each.code == "target-blocker" for each in build.refusal.diagnostics)):
                break
            compilation, target = build.compilation, build.compilation.target()
            if not (more := waivers(compilation, [n for n in compilation.model.walk() if target.violation(n)])):
                break
            self._note_waivers(more)
            build = self._builder.again(build.lessons + more)
        return build

    def _without_detours(self, first: Build) -> Build | None:
        """A smaller build, if the toolchain gets the nodes right that would take a costly detour."""
        if first.unfitted is None or size_of(first.compilation.model) < size_of(first.unfitted) + 1:
            return None
        unfitted = first.compilation.fork(first.unfitted)
        if not (lessons := waivers(unfitted, with_costly_detours(unfitted, first.compilation.model.opsets))):
            return None
        build = self._builder.again(lessons)
        if build.refusal or size_of(build.compilation.model) >= size_of(first.compilation.model):
            return None
        if self._examine(build):
            return None
        self._note_waivers(lessons)
        return build

    def _note_waivers(self, waived: Lessons) -> None:
        names = ", ".join([*waived.disabled_rules, *(f"no {op}" for op in waived.ops)])
        self._note(
            "limits-waived", f"{self._toolchain.backend.name} runs this model despite its target's limits: {names}"
        )

    def _made_right(self, build: Build) -> Build:
        fault = None
        for _ in range(_MOST_BUILDS):
            if (found := self._examine(build)) is None:
                return build
            self._has_failed = True
            if isinstance(found, Reading):
                build = self._tighter(build, found)
                continue
            subject, symptom = found
            fault = fault or Fault(subject.whole, [], subject.whole, symptom)
            more = self._older_format(build, symptom) or self._narrower_floats(build)
            if more is None and self._has_a_target(build):
                mended = Mender(self._examiner).mend(subject.whole, symptom)
                fault, more = mended.left or fault, self._lessons_of(mended, build)
                if not more:
                    break
            if (build := self._waiving(self._builder.again(build.lessons + (more or Lessons())))).refusal:
                break
        assert fault is not None  # fewer builds than these are only tighter
        raise _UnmendedError(fault)

    def _tighter(self, build: Build, reading: Reading) -> Build:
        """Leaves the toolchain's own roundings more of the tolerance, for as long as that helps."""
        self._misses.append(reading)
        if not (share := tighter_share(self._misses)):
            raise OnnxcError(reading.refusal(), what_ran(self._examiner))
        self._note("quantized-less", f"{reading}, so quantizing now spends {share:.0%} of that")
        if (build := self._builder.again(build.lessons + Lessons(tolerance_share=share))).refusal:
            raise build.refusal
        return build

    def _has_a_target(self, build: Build) -> bool:
        """If the user names none, the first build takes other passes than one from a learned file does."""
        return self._builder.has_target or build.compilation is not self._builder.compilation

    def _examine(self, build: Build) -> tuple[Subject, Symptom] | Reading | None:
        """What is wrong, if anything. A quantized model answers to the float one, and only a gross error is a fault."""
        compilation, request = build.compilation, input_request(build.compilation)
        request = request_after(build.edits, request, partial(runner_of, compilation, self._builder.source))
        if (reading := read_error(build, request, self._examiner)) is None:
            return self._compare(build, request)
        suspect = reading.feeds if isinstance(reading, Symptom) else reading.suspect
        if suspect and (found := self._compare(build, replace(request, given=[suspect]))):
            return found
        if isinstance(reading, Symptom):
            self._has_failed = True
            raise NotRunError(f"it {reading.trouble} on some runs only: {reading.detail}")
        if not reading.is_within:
            return reading
        self._verdict = [reading.confirmation()]
        return None

    def _compare(self, build: Build, request: InputRequest) -> tuple[Subject, Symptom] | None:
        """Raises OnnxcError if a pass has changed the results, and not the toolchain."""
        compilation, examiner = build.compilation, self._examiner
        own = {"its own run": compilation.model}
        result = compilation.fork(duplicate(compilation.model))
        subject, symptom = examined(examiner, partial(prepare, result, {build.origin: build.reference} | own, request))
        if symptom and symptom.trouble is Trouble.WRONG:
            if not (wrong := subject.own_difference()):
                subject.whole.expected = subject.expected
            elif self._is_onnxruntimes_fault(subject):
                subject, symptom = examined(examiner, partial(prepare, result, own, request))
            else:
                remedy = "find the pass with --verify, and leave its rule out with --disable-rule"
                message = f"the result differs from {subject.origin} on onnxruntime too: {wrong}"
                raise OnnxcError(Diagnostic("mismatch", message, remedy=remedy), what_ran(examiner))
        if symptom is None:
            self._verdict = list(agreement(subject, examiner))
        return None if symptom is None else (subject, symptom)

    def _is_onnxruntimes_fault(self, subject: Subject) -> bool:
        """Whether the reference has a node that onnxruntime is known to compute wrongly, and agrees without it."""
        expected, whole = subject.expected, subject.whole
        with suppress(RunError):
            if whole.expected and (sound := without_runtime_faults(whole.compilation, expected.runner)):
                sound.backend = expected.runner.backend
                return not subject.own_difference(Expectation(sound, expected.sets, expected.precision))
        return False

    def _older_format(self, build: Build, symptom: Symptom) -> Lessons | None:
        """For a toolchain that loads no model at this opset or IR version."""
        model, examiner = build.compilation.model, self._examiner
        opset = model.opsets.get("", LOWEST_OPSET)
        if symptom.trouble is Trouble.WRONG or (error := examiner.trivial_error(opset, model.ir_version)) is None:
            return None
        for newest, ir_version in _OLDER_FORMATS:
            is_older = newest < opset or ir_version < model.ir_version
            if is_older and not examiner.trivial_error(min(newest, opset), min(ir_version, model.ir_version)):
                self._note("worked-around", f"{self._toolchain.backend.name} needs opset {newest} or an older one")
                return Lessons((min(LOWEST_OPSET, newest), newest) if newest < opset else (), ir_version)
        if not self._toolchain.is_named:
            self._has_failed = False
            raise NotRunError(f"it does not run even a Relu ({error})")
        message = f"{self._toolchain.backend.name} does not run even a Relu: {error}"
        raise UsageError(Diagnostic("bad-command", message, remedy="see docs/targets.md for the protocol"))

    def _narrower_floats(self, build: Build) -> Lessons | None:
        """The equivalents must know of them, since some count in floats."""
        self._examiner.finds_narrow_type()
        found = self._examiner.toolchain.computes_in
        return None if found is build.compilation.target().computes_in else Lessons(computes_in=found.name)

    def _lessons_of(self, mended: Mended, build: Build) -> Lessons:
        """If a fault is left, the rules that made its nodes are given up, which undoes a fusion."""
        name = self._toolchain.backend.name
        rules = tuple(_rules_behind(mended.left, build)) if mended.left else ()
        if mended.left and (not rules or self._examiner.is_spent):
            return Lessons()
        for workaround, why in mended.workarounds.items():
            self._note("worked-around", f"{name} {why}, so {workaround.op} is rewritten by {workaround.by}")
        if rules:
            self._note("worked-around", f"{name} {mended.left}, so these rules are left out: {', '.join(rules)}")
        return Lessons(disabled_rules=rules, workarounds=tuple(mended.workarounds))

    def _note(self, code: str, message: str) -> None:
        self._notes.append(Diagnostic(code, message, severity=Severity.NOTE))


def _rules_behind(fault: Fault, build: Build) -> Iterator[str]:
    """A new node takes the name of the one that it replaces, or starts with that."""
    compilation = build.compilation
    labels = [label for node in fault.group for label in (node.name, *(f"%{v.name}" for v in node.results)) if label]
    known, found = set(compilation.rule_names()) - set(build.lessons.disabled_rules), {}
    for change in (change for done in compilation.report.passes for change in done.changes):
        label = change.path.rpartition(" (")[0].removeprefix(f"{compilation.model.graph.name}/")
        is_near = any(each == label or each.startswith(f"{label}_") for each in labels)
        if is_near and change.rule in known and change.kind is not Kind.REPAIR:
            found[change.rule] = change.kind
    rewrites = [rule for rule, kind in found.items() if kind is Kind.REWRITE]
    yield from (rewrites or list(found))[-1:]
