"""Shrinks a failing sample and its pipeline, for as long as they fail in the same way."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import onnx

import onnxc
from tools.fuzz.oracle import Oracle, Session
from tools.fuzz.sample import Sample
from tools.fuzz.trial import BROKEN, Pipeline, TrialResult, judge

_OPTION_OF = {"adapt-opset": "opset", "decompose": "without_ops", "simplify": "assume"}


def reduce(context: onnxc.Context, sample: Sample, pipeline: Pipeline, fault: TrialResult) -> tuple[Sample, Pipeline]:
    def fails(sample: Sample, pipeline: Pipeline) -> bool:
        try:
            onnx.checker.check_model(sample.model, full_check=True)
            return judge(context, Oracle(sample), pipeline).outcome is fault.outcome
        except BROKEN:
            return False

    sample = replace(sample, runs=[fault.run] if fault.run else sample.runs[:2])
    while shorter := next((each for each in _shorter(pipeline) if fails(sample, each)), None):
        pipeline = shorter
    while smaller := next((each for each in _smaller(sample) if fails(each, pipeline)), None):
        sample = smaller
    return sample, pipeline


def _shorter(pipeline: Pipeline) -> Iterator[Pipeline]:
    for index in range(len(pipeline.passes) if len(pipeline.passes) > 1 else 0):
        passes = pipeline.passes[:index] + pipeline.passes[index + 1 :]
        needed = {_OPTION_OF.get(name) for name in passes}
        yield Pipeline(passes, {key: value for key, value in pipeline.options.items() if key in needed})


def _smaller(sample: Sample) -> Iterator[Sample]:
    """Each has fewer nodes or outputs: it ends at another value, or takes a computed value as an input."""
    graph, arrays = sample.model.graph, _intermediates(sample)
    size = len(graph.node), len(graph.output)
    candidates = []
    for name, runs in arrays.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(runs[0].dtype)
        candidates.append((name, dtype, runs))
        ending = copy.deepcopy(sample)
        del ending.model.graph.output[:]
        ending.model.graph.output.append(onnx.helper.make_tensor_value_info(name, dtype, [None] * runs[0].ndim))
        if (len(_prune(ending).model.graph.node), 1) < size:
            yield ending
    for index in range(len(graph.output) if len(graph.output) > 1 else 0):
        fewer = copy.deepcopy(sample)
        del fewer.model.graph.output[index]
        yield _prune(fewer)
    for name, dtype, runs in reversed(candidates):
        cut = copy.deepcopy(sample)
        producer = next(node for node in cut.model.graph.node if name in node.output)
        if len(producer.output) == 1 and all(info.name != name for info in graph.output):
            cut.model.graph.node.remove(producer)
            dims = [a if a == b else None for a, b in zip(runs[0].shape, runs[-1].shape)]
            cut.model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, dims))
            for run, array in zip(cut.runs, runs):
                run.feed[name] = array
            yield _prune(cut)


def _intermediates(sample: Sample) -> dict[str, list[Any]]:
    """The tensors of the main graph's nodes, in each run."""
    probe = copy.deepcopy(sample)
    names = [name for node in probe.model.graph.node for name in node.output if name]
    del probe.model.graph.output[:]
    probe.model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = Session(probe.model)
    results = [session.run(run.feed) for run in probe.runs]
    return {name: list(runs) for name, *runs in zip(names, *results) if not isinstance(runs[0], list)}


def _prune(sample: Sample) -> Sample:
    graph = sample.model.graph
    needed = {info.name for info in graph.output}
    for index, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[index]
        else:
            needed.update(_mentions(node))
    for function in reversed(sample.model.functions):
        if function.name in needed:
            needed.update(name for node in function.node for name in _mentions(node))
    tables: list[Any] = [graph.input, graph.initializer, graph.value_info, sample.model.functions]
    for entries in tables:
        for index in reversed([index for index, entry in enumerate(entries) if entry.name not in needed]):
            del entries[index]
    sample.runs = [run._replace(feed={k: v for k, v in run.feed.items() if k in needed}) for run in sample.runs]
    return sample


def _mentions(node: onnx.NodeProto) -> Iterator[str]:
    yield from (node.op_type, *node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _mentions(inner)
