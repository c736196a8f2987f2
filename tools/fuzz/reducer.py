"""Shrinks a failing sample and its pipeline, for as long as they fail in the same way."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import onnx

import onnxc
from onnxc.ir import Model
from onnxc.reduction.search import Subject, shrink
from onnxc.schema import Registry
from onnxc.search.bisection import bisect
from onnxc.serde import lift, lower
from tools.fuzz import edits
from tools.fuzz.oracle import Oracle, Session
from tools.fuzz.pipelines import Pipeline
from tools.fuzz.sample import Sample
from tools.fuzz.trial import BROKEN, TrialResult, judge

_OPTION_OF = {"adapt-opset": "opset", "decompose": "without_ops", "simplify": "assume"}


def reduce(context: onnxc.Context, sample: Sample, pipeline: Pipeline, fault: TrialResult) -> tuple[Sample, Pipeline]:
    def fails(sample: Sample, pipeline: Pipeline) -> bool:
        pipeline = _for(sample, pipeline)
        try:
            onnx.checker.check_model(sample.model, full_check=True)
            return _symptom(judge(context, Oracle(sample), pipeline)) == _symptom(fault)
        except BROKEN:
            return False

    if not sample.retrace:
        sample = replace(sample, runs=[fault.run] if fault.run else sample.runs[:2])
    pipeline = _shortest(pipeline, partial(fails, sample))
    if sample.retrace:  # a part of it could not be traced at another size
        return sample, pipeline
    subject = _FailingSample(sample, lambda candidate: fails(candidate, pipeline))
    shrink(subject, subject.registry)
    return subject.sample, _for(subject.sample, pipeline)


def _for(sample: Sample, pipeline: Pipeline) -> Pipeline:
    return replace(pipeline, options=edits.restricted(pipeline.options, sample.model.graph))


def _symptom(result: TrialResult) -> tuple[str, str]:
    return result.verdict, result.detail.partition(":")[0]


def _shortest(pipeline: Pipeline, fails: Callable[[Pipeline], bool]) -> Pipeline:
    """It leaves out passes, with the options that only they need; or, if it lists no pass, options."""

    def attempt(part: slice) -> bool:
        nonlocal pipeline
        kept = list(pipeline.passes or pipeline.options)
        del kept[part]
        passes, needed = (kept, {_OPTION_OF.get(name) for name in kept}) if pipeline.passes else ([], {*kept})
        shorter = Pipeline(passes, {key: value for key, value in pipeline.options.items() if key in needed})
        if is_failing := bool(passes or not pipeline.passes) and fails(shorter):
            pipeline = shorter
        return is_failing

    while bisect(lambda: len(pipeline.passes or pipeline.options), attempt):
        pass
    return pipeline


class _FailingSample(Subject):
    """A value that becomes an input is fed what it held before."""

    def __init__(self, sample: Sample, fails: Callable[[Sample], bool]) -> None:
        self.registry = Registry()
        self.sample = sample
        self._fails = fails

    def load(self) -> Model:
        return lift(self.sample.model, self.registry)

    def offer(self, candidate: Model, step: str) -> bool:
        names, known = [value.name for value in candidate.graph.inputs], {i.name for i in self.sample.model.graph.input}
        try:
            cuts = _values(self.sample, [name for name in names if name not in known])
        except BROKEN:
            return False
        runs = [
            run._replace(feed={name: data for name, data in run.feed.items() if name in names} | cut)
            for run, cut in zip(self.sample.runs, cuts)
        ]
        smaller = replace(self.sample, model=lower(candidate), runs=runs)
        if is_failing := self._fails(smaller):
            self.sample = smaller
        return is_failing


def _values(sample: Sample, names: list[str]) -> list[dict[str, Any]]:
    """Those values of the main graph, in each run."""
    if not names:
        return [{} for _ in sample.runs]
    probe = copy.deepcopy(sample.model)
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = Session(probe)
    return [dict(zip(names, session.run(run.feed))) for run in sample.runs]
