"""Edits of a model's interface: which to ask for, and what the edited model must then compute.

The truth is worked out from the options and the original alone, never from what the compiler made of them.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper

from tools.fuzz.graphs import declared_dims, inputs_behind
from tools.fuzz.sample import Run, Sample

Options: TypeAlias = dict[str, Any]

OPTIONS = ("pins", "input_shapes", "fixed_inputs", "extract_to", "io_types", "channels_last")
_TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8, "i32": np.int32, "i64": np.int64}
_NEW_TYPES: dict[int, list[str]] = {
    TensorProto.FLOAT: ["f16", "f64"],
    TensorProto.FLOAT16: ["f32"],
    TensorProto.INT64: ["i32"],
    TensorProto.INT32: ["i64"],
    TensorProto.BOOL: ["u8", "f32"],
}
_FREED = {"batch": (2, 3), "seq": (5, 13)}
"""For the first two axes of a traced model, the name that frees each, and the sizes that it is then tried at."""


def pins(sample: Sample, chooser: random.Random) -> Options:
    """Every input gets its shape in one of the tame runs."""
    feed = chooser.choice(sample.feeds)
    free = (info.name for info in sample.model.graph.input if not all(isinstance(d, int) for d in declared_dims(info)))
    shapes = {name: list(feed[name].shape) for name in free}
    return {"input_shapes": shapes} if shapes else {}


def choose(sample: Sample, chooser: random.Random) -> Options:
    """One edit, or a few that combine."""
    graph, feed, options = sample.model.graph, chooser.choice(sample.feeds), Options()
    kinds = chooser.sample(["pin", "pin", "shape", "fix", "extract", "type", "layout"], chooser.choice([1, 1, 2, 3]))
    inputs, outputs = [info for info in graph.input if info.name in feed], list(graph.output)
    if "extract" in kinds and sample.ledger.cuts:
        options["extract_to"] = [chooser.choice(sample.ledger.cuts)]
        needed = inputs_behind(graph, options["extract_to"])
        inputs, outputs = [info for info in inputs if info.name in needed], []
    if sample.retrace:
        options["input_shapes"] = _resizing(inputs, chooser)
    fixable = [info for info in inputs if not sample.retrace or not declared_dims(info)]
    if "fix" in kinds and fixable:
        inputs.remove(info := chooser.choice(fixable))
        options["fixed_inputs"] = {info.name: feed[info.name]}
    sizes = {dim: size for info in inputs for dim, size in zip(declared_dims(info), feed[info.name].shape)}
    if names := [dim for dim in sizes if isinstance(dim, str)]:
        if "pin" in kinds:
            options["pins"] = {name: sizes[name] for name in names if chooser.random() < 0.8}
        if "shape" in kinds:
            name = chooser.choice(inputs).name
            options["input_shapes"] = {name: list(feed[name].shape)} if feed[name].ndim else {}
    if "type" in kinds and (typed := [i for i in inputs + outputs if i.type.tensor_type.elem_type in _NEW_TYPES]):
        info = chooser.choice(typed)
        options["io_types"] = {info.name: chooser.choice(_NEW_TYPES[info.type.tensor_type.elem_type])}
    if "layout" in kinds and (images := [info.name for info in inputs + outputs if len(declared_dims(info)) > 2]):
        options["channels_last"] = [chooser.choice(images)]
    return {name: value for name, value in options.items() if value}


def _resizing(inputs: list[onnx.ValueInfoProto], chooser: random.Random) -> dict[str, list[Any]]:
    axes = chooser.choice([["batch"], ["batch"], ["seq"], ["seq"], ["batch", "seq"]])
    new = [chooser.choice([name, name, *sizes]) if name in axes else None for name, sizes in _FREED.items()]
    shapes = {info.name: declared_dims(info) for info in inputs}
    return {name: [new[0] or dims[0], new[1] or dims[1], *dims[2:]] for name, dims in shapes.items() if dims}


def resizes(sample: Sample, options: Options) -> bool:
    """Whether a baked size is freed or changed."""
    return sample.retrace is not None and "input_shapes" in options


def restricted(options: Options, graph: onnx.GraphProto) -> Options:
    """Without the edits of values that the graph has lost."""
    names = {info.name for info in (*graph.input, *graph.output)}
    kept = dict(options)
    for option in options.keys() & set(OPTIONS) - {"pins"}:
        known = {name for node in graph.node for name in node.output} if option == "extract_to" else names
        edits = options[option]
        left = [name for name in edits if name in known]
        kept[option] = {name: edits[name] for name in left} if isinstance(edits, dict) else left
    return {option: value for option, value in kept.items() if value}


def truths(sample: Sample, options: Options) -> Iterator[Sample]:
    """Models that give the edited one's outputs, each with the runs that the edits leave possible."""
    for sized in _at_new_sizes(sample, options):
        runs = [run for run in sized.runs if _is_possible(run, sized.model, options)]
        runs = [run._replace(feed=run.feed | options.get("fixed_inputs", {})) for run in runs]
        yield _with_new_outputs(replace(sized, runs=runs), options)


def edited_feed(feed: Mapping[str, Any], options: Options) -> dict[str, Any]:
    edited = {name: data for name, data in feed.items() if name not in options.get("fixed_inputs", ())}
    for name in edited.keys() & options.get("channels_last", ()):
        edited[name] = np.ascontiguousarray(np.moveaxis(edited[name], 1, -1))
    for name in edited.keys() & options.get("io_types", ()):
        edited[name] = edited[name].astype(_TYPES[options["io_types"][name]])
    return edited


def _at_new_sizes(sample: Sample, options: Options) -> list[Sample]:
    if not sample.retrace or not resizes(sample, options):
        return [sample]
    dims = next(iter(options["input_shapes"].values()))[:2]
    tries = dict.fromkeys(zip(*((None, *_FREED[dim]) if dim in _FREED else [dim] * 3 for dim in dims)))
    return [sample.retrace(*sizes) for sizes in tries]


def _is_possible(run: Run, model: onnx.ModelProto, options: Options) -> bool:
    declared = {info.name: declared_dims(info) for info in model.graph.input if info.name in run.feed}
    shapes = options.get("input_shapes", {}) | {k: data.shape for k, data in options.get("fixed_inputs", {}).items()}
    pinned = dict(options.get("pins", {}))
    for name in declared.keys() & shapes:
        if any(isinstance(new, int) and new != size for new, size in zip(shapes[name], run.feed[name].shape)):
            return False
        if name in options.get("input_shapes", ()):  # which pins the dim in the other inputs too
            pinned |= {old: new for old, new in zip(declared[name], shapes[name]) if isinstance(old, str)}
    if any(pinned.get(d, size) != size for k, dims in declared.items() for d, size in zip(dims, run.feed[k].shape)):
        return False
    with np.errstate(over="ignore"):
        retyped = [(run.feed[k], _TYPES[kind]) for k, kind in options.get("io_types", {}).items() if k in run.feed]
        return all(np.array_equal(data.astype(dtype), data, equal_nan=True) for data, dtype in retyped)


def _with_new_outputs(sample: Sample, options: Options) -> Sample:
    model = copy.deepcopy(sample.model)
    if names := options.get("extract_to"):
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    for info in model.graph.output:
        name, rank = info.name, len(declared_dims(info))
        steps: list[tuple[str, dict[str, Any]]] = []
        if name in options.get("channels_last", ()):
            steps.append(("Transpose", {"perm": [0, *range(2, rank), 1]}))
        if kind := options.get("io_types", {}).get(name):
            steps.append(("Cast", {"to": helper.np_dtype_to_tensor_dtype(np.dtype(_TYPES[kind]))}))
        for op, attributes in steps:
            model.graph.node.append(helper.make_node(op, [info.name], [f"{info.name}.{op}"], **attributes))
            info.CopyFrom(onnx.ValueInfoProto(name=f"{info.name}.{op}"))
    return replace(sample, model=model)
