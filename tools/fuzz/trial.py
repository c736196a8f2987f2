"""Runs one pipeline on one sample, and judges the result."""

from __future__ import annotations

import tempfile
import traceback
from collections.abc import Iterator
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

import onnxc
from onnxc.runtime.backends.base import RunError, UnsupportedError
from tools.fuzz import edits
from tools.fuzz.claims import expose_claims, false_claim
from tools.fuzz.cuda import with_cuda_masking
from tools.fuzz.oracle import Oracle, Session
from tools.fuzz.pipelines import TUNED, Pipeline
from tools.fuzz.sample import Run, Sample
from tools.fuzz.undefined import breaks_the_standard

BROKEN = (RunError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError)
_UNMEASURED = frozenset({"large", "tiny", "mixed", "offset", "long"})
"""The runs that lie beyond what float16 is promised for, unless the user gives such inputs."""
_LARGEST_USUAL = 1000


class Verdict(StrEnum):
    AGREES = "agrees"
    REFUSED = "refused"
    """The target cannot hold the model, or the edit has no one meaning, and the compiler said so."""
    NO_KERNEL = "no kernel"
    """onnxruntime's CPU has none for another target's result. Or for the opset asked for, until fit-kernels runs."""
    EXCUSED = "excused"
    """It differs only on inputs that break what the pipeline assumes, or by a target's repair, as the report says."""
    UNJUDGED = "unjudged"
    """onnxruntime cannot run the model that an edit's result is compared with."""
    WRONG = "wrong result"
    INVALID = "invalid result"
    """The checker rejects it, or onnxruntime no longer loads or runs it."""
    REJECTED = "rejected"
    """The compiler called a valid model, or its own result, faulty."""
    CRASH = "crash"

    @property
    def is_fault(self) -> bool:
        return self not in (Verdict.AGREES, Verdict.REFUSED, Verdict.NO_KERNEL, Verdict.EXCUSED, Verdict.UNJUDGED)


class TrialResult(NamedTuple):
    verdict: Verdict
    detail: str = ""
    run: Run | None = None


def judge(context: onnxc.Context, oracle: Oracle, pipeline: Pipeline) -> TrialResult:
    sample = oracle.sample
    calibration = _calibration(sample, pipeline)
    try:
        result, report = _compile(context, sample.model, pipeline, calibration)
    except onnxc.OnnxcError as error:
        expected = _refusals(sample, pipeline)
        unexpected = [each for each in error.diagnostics if each.is_error and each.code not in expected]
        first = (unexpected or error.diagnostics)[0]
        return TrialResult(Verdict.REJECTED if unexpected else Verdict.REFUSED, f"{first.code}: {first.message}")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return TrialResult(Verdict.CRASH, f"{type(error).__name__} in {place.name}, line {place.lineno}: {error}")
    is_edit = not pipeline.options.keys().isdisjoint(edits.OPTIONS)
    if result == sample.model and not is_edit:
        return TrialResult(Verdict.AGREES)
    try:
        subject = _Subject(sample.model, result, report, pipeline)
    except BROKEN as error:
        if isinstance(error, UnsupportedError):
            if pipeline.options.get("target", "onnxruntime").partition("@")[0] != "onnxruntime":
                return TrialResult(Verdict.NO_KERNEL, str(error))
            if "opset" in pipeline.options and pipeline.passes[-1] != "fit-kernels":
                fitted = judge(context, oracle, Pipeline([*pipeline.passes, "fit-kernels"], pipeline.options))
                return fitted if fitted.verdict.is_fault else TrialResult(Verdict.NO_KERNEL, str(error))
        return TrialResult(Verdict.INVALID, " ".join(str(error).split()))
    try:
        truths = list(map(Oracle, edits.truths(sample, pipeline.options))) if is_edit else [oracle]
    except RunError as error:
        return TrialResult(Verdict.UNJUDGED, str(error))
    verdict = Verdict.AGREES
    for truth in truths:
        for fault, run in subject.faults(truth, is_calibrated=bool(calibration)):
            if not _is_excused(fault, run, pipeline, report):
                return fault
            verdict = Verdict.EXCUSED
    return TrialResult(verdict)


def _compile(
    context: onnxc.Context, model: onnx.ModelProto, pipeline: Pipeline, calibration: dict[str, Any]
) -> tuple[onnx.ModelProto, onnxc.Report]:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "model.onnx"), Path(folder, "result.onnx")
        source.write_bytes(model.SerializeToString())
        report = context.compile_file(
            source, output, pipeline.passes or None, no_run=True, **pipeline.options, **calibration
        )
        return onnx.ModelProto.FromString(output.read_bytes()), report


def _refusals(sample: Sample, pipeline: Pipeline) -> set[str]:
    codes = {"cannot-adapt", "cannot-decompose", "no-kernel", "type-too-new"}
    if pipeline.options.get("target", TUNED[0]) not in TUNED:
        codes |= {"target-blocker", "needs-static-shapes"}
    return codes | {"cannot-edit"} if edits.resizes(sample, pipeline.options) else codes


def _is_excused(fault: TrialResult, run: Run, pipeline: Pipeline, report: onnxc.Report) -> bool:
    """The models are valid, so only a target has reason to repair one. Under `nonempty` a run may only fail."""
    broken = run.breaks & pipeline.assumes & report.assumptions.keys()
    if fault.verdict is Verdict.INVALID:
        return bool(broken)
    is_repaired = "target" in pipeline.options and any(each.code == "repaired" for each in report.diagnostics)
    return is_repaired or bool(broken - {"nonempty"})


def _measures(pipeline: Pipeline) -> bool:
    return pipeline.narrows or "fix-fp16" in pipeline.passes


def _calibration(sample: Sample, pipeline: Pipeline) -> dict[str, Any]:
    """Float16 is promised for inputs like those that were measured, and seeded ones hold no mask's fill."""
    if not _measures(pipeline):
        return {}
    feeds = [run.feed for run in sample.runs if run.is_tame and not _overrides_frozen(run, sample.model, pipeline)]
    is_unusual = any((abs(data.astype(float)) >= _LARGEST_USUAL).any() for feed in feeds for data in feed.values())
    return {"inputs": feeds} if is_unusual else {}


def _overrides_frozen(run: Run, model: onnx.ModelProto, pipeline: Pipeline) -> bool:
    return "freeze-initializers" in pipeline.passes and any(each.name in run.feed for each in model.graph.initializer)


class _Subject:
    """A compiled model, loaded to be judged."""

    def __init__(self, original: onnx.ModelProto, result: onnx.ModelProto, report: onnxc.Report, pipeline: Pipeline):
        onnx.checker.check_model(result, full_check=True)
        self.model, self.pipeline = result, pipeline
        self.output_count = len(result.graph.output)
        is_noted = any(each.code == "interface-changed" for each in report.diagnostics)
        self.is_retyped = (is_noted and "target" in pipeline.options) or pipeline.options.get("precision") == "f32"
        self.claims = expose_claims(result, original) if pipeline.passes == ["infer-shapes"] else []
        self.sessions = {"": Session(result)}
        if on_cuda := with_cuda_masking(result):
            self.sessions[" with CUDA's masking"] = Session(on_cuda)

    def faults(self, truth: Oracle, *, is_calibrated: bool) -> Iterator[tuple[TrialResult, Run]]:
        original = truth.sample.model
        for (run, wanted), (where, session) in product(truth.results, self.sessions.items()):
            if _overrides_frozen(run, original, self.pipeline):
                continue
            if _measures(self.pipeline) and not run.is_tame and (is_calibrated or run.label in _UNMEASURED):
                continue
            feed = self._feed(run)
            try:
                got = session.run(feed)
            except RunError as error:
                verdict, detail = Verdict.INVALID, str(error)
            else:
                verdict, detail = Verdict.WRONG, self._difference(truth, run, wanted, got)
            if detail and (run.is_tame or not breaks_the_standard(original, run.feed)):
                yield TrialResult(verdict, f"in the {run.label} run{where}: {detail}", run), run

    def _feed(self, run: Run) -> dict[str, Any]:
        feed = edits.edited_feed(run.feed, self.pipeline.options)
        types = {info.name: info.type.tensor_type.elem_type for info in self.model.graph.input}
        if "extract_to" in self.pipeline.options:
            feed = {name: data for name, data in feed.items() if name in types}
        if not self.is_retyped:
            return feed
        with np.errstate(all="ignore"):
            return {name: data.astype(onnx.helper.tensor_dtype_to_np_dtype(types[name])) for name, data in feed.items()}

    def _difference(self, truth: Oracle, run: Run, wanted: list[Any], got: list[Any]) -> str:
        if self.output_count != len(wanted):
            return f"{self.output_count} outputs, not {len(wanted)}"
        if self.is_retyped:
            with np.errstate(all="ignore"):
                got = [new.astype(old.dtype) for new, old in zip(got, wanted)]
        difference = truth.difference(run, wanted, got, as_half=self.pipeline.narrows)
        if self.claims and run.is_tame:
            difference = difference or false_claim(self.model, run.feed, self.claims, got[len(wanted) :])
        return difference or ""
