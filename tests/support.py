"""Helpers that the tests share. Results are judged by onnx and onnxruntime, never by onnxc."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from onnxc.analysis.shapes.inference import Inference
from onnxc.schema import Registry
from onnxc.serde import lift

NEED_SETTINGS = {
    "channels-last", "confirm", "decompose", "extract", "fit-target", "fix-inputs", "postprocess", "preprocess",
    "rename", "set-io-types", "set-shapes", "tune",
}  # fmt: skip
"""The passes that have nothing to do unless they are told what."""


def model(text, opset=18, ir_version=8, **domains):
    """A model from ONNX's text syntax. Without a header, it gets one; `com_microsoft=1` imports that domain."""
    if not text.lstrip().startswith("<"):
        imports = [f'"" : {opset}', *(f'"{name.replace("_", ".")}" : {v}' for name, v in domains.items())]
        text = f"<ir_version: {ir_version}, opset_import: [{', '.join(imports)}]>\n{text}"
    return onnx.parser.parse_model(text)


def lifted(proto):
    """The IR of a model, with its types inferred."""
    registry = Registry()
    result = lift(proto, registry)
    Inference(result, registry).run()
    return result


def run(proto, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = proto.SerializeToString() if isinstance(proto, onnx.ModelProto) else str(proto)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"]).run(None, feeds)


def normal(*shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape)).astype(dtype)


def assert_computes(proto, feeds, expected, tolerance=1e-5):
    """The model is valid and gives these outputs."""
    onnx.checker.check_model(proto, full_check=True)
    outputs = run(proto, feeds)
    assert len(outputs) == len(expected)
    for got, wanted in zip(outputs, expected):
        assert got.shape == np.shape(wanted)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)


def assert_same(before, after, feed, tolerance=1e-5):
    for wanted, got in zip(run(before, feed), run(after, feed), strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, wanted)


def interface(proto):
    weights = {tensor.name for tensor in proto.graph.initializer if proto.ir_version < 4}
    return [info for info in proto.graph.input if info.name not in weights], list(proto.graph.output)


def ops(graph):
    """The op types of a model, graph or function, without Constants, as one string."""
    return " ".join(node.op_type for node in getattr(graph, "graph", graph).node if node.op_type != "Constant")


def assert_same_results(original, result, feeds, tolerance=1e-5):
    assert_computes(result, feeds, run(original, feeds), tolerance)


def op_types(proto):
    return [node.op_type for node in proto.graph.node]


def codes(error):
    """The diagnostic codes of what `pytest.raises` caught."""
    return [diagnostic.code for diagnostic in error.value.diagnostics]
