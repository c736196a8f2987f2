"""Small models for the tests of quantizing. Errors are measured here, on onnxruntime as a user runs it."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import onnxc
from tests.passes.precision.support import graphs, nodes, weight, with_weights
from tests.support import normal

CPU = {"target": "onnxruntime"}
INTEGER_KERNELS = {"MatMulIntegerToFloat", "QLinearConv", "MatMulNBits"}
WIDTH = 256
"""Narrower products are not worth their conversions."""


def mlp(opset=18, first=None, tail="y = MatMul(r, v)", outputs=f"float[n, {WIDTH}] y", **more):
    text = f"""g (float[n, {WIDTH}] x) => ({outputs}) {{
        [up] h = MatMul(x, u)
        a = Add(h, b)
        r = Relu(a)
        [down] {tail}
    }}"""
    first = weight(WIDTH, WIDTH) if first is None else first
    return with_weights(text, opset, u=first, b=normal(WIDTH) / 8, v=weight(WIDTH, WIDTH, seed=2), **more)


def rows(count=12, start=0, size=64):
    return [{"x": normal(size, WIDTH, seed=seed)} for seed in range(start, start + count)]


def images(channels, count=12, start=0, side=24):
    return [{"x": normal(1, channels, side, side, seed=seed)} for seed in range(start, start + count)]


def kernel(*shape, seed=1):
    return normal(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5)


def quantized(proto, samples=(), precision="int8", **options):
    """The result, and the report."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(proto, source)
        report = onnxc.compile_file(source, output, precision=precision, inputs=samples, **options)
        return onnx.load(output), report


def outputs(proto, sets):
    """For each set, with all of onnxruntime's optimizations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = proto.SerializeToString() if isinstance(proto, onnx.ModelProto) else str(proto)
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    return [session.run(None, feeds) for feeds in sets]


def error(original, result, sets, part=..., output=0):
    got, wanted = (
        np.concatenate([each[output][part].ravel() for each in outputs(proto, sets)]) for proto in (result, original)
    )
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def shrinkage(original, result):
    return original.ByteSize() / result.ByteSize()


def integer_kernels(proto):
    return [node for node in nodes(proto) if node.op_type in INTEGER_KERNELS]


def stored(proto):
    return {each.name: numpy_helper.to_array(each) for graph in graphs(proto.graph) for each in graph.initializer}


def messages(report, code):
    return [f"{each.message} | {each.remedy}" for each in report.diagnostics if each.code == code]
