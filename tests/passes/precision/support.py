"""Helpers for the float16 tests. onnx.reference really rounds float16, which onnxruntime on CPU does not."""

import warnings

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxc
from onnxc.pipeline.manager import run_pipeline
from onnxc.pipeline.options import Options
from onnxc.pipeline.workspace import Workspace
from onnxc.serde import lift, lower
from tests.support import model, normal, run

F16, F32 = TensorProto.FLOAT16, TensorProto.FLOAT
WORKSPACE = Workspace((), ())


def with_weights(text, opset=18, domains=None, **weights):
    """A model with these initializers. Python floats become float32, and integers int64."""
    proto = model(text, opset, 10 if opset > 18 else 8, **(domains or {}))
    for name, data in weights.items():
        array = np.asarray(data)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        proto.graph.initializer.append(numpy_helper.from_array(array, name))
    return proto


def weight(rows, columns, seed=1):
    return normal(rows, columns, seed=seed) / np.float32(rows**0.5)


def compiled(proto, name, **options):
    """The result of one pass, and its report."""
    lifted = lift(proto, WORKSPACE.registry)
    settings = Options.of(options)
    report = run_pipeline(WORKSPACE.compilation(lifted, settings), WORKSPACE.plan([name], settings))
    result = lower(lifted)
    onnx.checker.check_model(result, full_check=True)
    return result, report


def converted(proto, **options):
    return compiled(proto, "convert-fp16", **options)[0]


def fixed(proto, **options):
    return compiled(proto, "fix-fp16", **options)[0]


def graphs(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def nodes(proto, op=None):
    return [node for graph in graphs(proto.graph) for node in graph.node if op in (None, node.op_type)]


def result_types(proto, op):
    """The element type that each node of this op gives, by onnx's inference."""
    inferred = onnx.shape_inference.infer_shapes(proto, strict_mode=True)
    infos = [info for graph in graphs(inferred.graph) for info in (*graph.value_info, *graph.output)]
    types = {info.name: info.type.tensor_type.elem_type for info in infos}
    return [types[node.output[0]] for node in nodes(proto, op)]


def halved(proto):
    """What a blanket converter makes of a model: every float32 becomes float16, whatever comes of it."""
    copy = onnx.ModelProto.FromString(proto.SerializeToString())

    def halve(tensor):
        if tensor.data_type == F32:
            tensor.CopyFrom(numpy_helper.from_array(half(numpy_helper.to_array(tensor)), tensor.name))

    for graph in graphs(copy.graph):
        for tensor in graph.initializer:
            halve(tensor)
        for info in (*graph.input, *graph.output, *graph.value_info):
            if info.type.tensor_type.elem_type == F32:
                info.type.tensor_type.elem_type = F16
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            halve(attribute.t)
            if attribute.name in ("to", "dtype") and attribute.i == F32:
                attribute.i = F16
    return copy


def half(array):
    with np.errstate(over="ignore"):
        return array.astype(np.float16) if array.dtype == np.float32 else array


def truly_run(proto, feeds):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(proto).run(None, feeds)


def agree(outputs, expected, tolerance=0.02):
    if isinstance(expected, list):
        return len(outputs) == len(expected) and all(agree(a, b, tolerance) for a, b in zip(outputs, expected))
    scale = np.abs(expected.astype(np.float64)).max(initial=0)
    close = np.shape(outputs) == expected.shape and np.allclose(outputs, expected, 0, tolerance * scale)
    return bool(close) and np.isfinite(expected).all()


def assert_agrees(proto, feeds, expected, tolerance=0.02):
    for runtime in (run, truly_run):
        outputs = runtime(proto, feeds)
        assert agree(outputs, expected, tolerance), f"{runtime.__name__}: {outputs} for {expected}"


def found_codes(report):
    return [diagnostic.code for diagnostic in report.diagnostics]


def refusal(proto, name, **options):
    try:
        compiled(proto, name, **options)
    except onnxc.OnnxcError as error:
        return [diagnostic.code for diagnostic in error.diagnostics]
    return None
