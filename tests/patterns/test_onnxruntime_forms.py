"""Valid nodes that onnxruntime rejects or computes wrongly: `check` finds each, and fit-kernels mends it."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import onnxc
from tests.support import assert_computes, model, normal, op_types

IMAGE = {"x": (1, 2, 7, 8)}
FILTERED = IMAGE | {"w": (2, 2, 3, 2)}
CASES = [
    ('Conv <auto_pad="SAME_UPPER", dilations=[2,3]> (x, w)', FILTERED),
    ('Conv <auto_pad="SAME_LOWER", dilations=[2,3], strides=[2,3]> (x, w)', FILTERED),
    ('MaxPool <auto_pad="SAME_UPPER", dilations=[2,2], kernel_shape=[3,2]> (x)', IMAGE),
    ('AveragePool <auto_pad="SAME_UPPER", dilations=[2,2], kernel_shape=[3,2]> (x)', IMAGE),
    ("MaxPool <pads=[2,2,2,2], dilations=[2,2], kernel_shape=[2,2]> (x)", IMAGE),
    ("AveragePool <kernel_shape=[2,2,2,2]> (x)", {"x": (1, 2, 3, 2, 3, 4)}),
    ("GlobalAveragePool(x)", {"x": (1, 2, 3, 2, 3, 4)}),
    ('Resize <mode="linear"> (x, , scales)', IMAGE),
    ('Resize <mode="cubic"> (x, , scales)', IMAGE),
    ("GRU(x, w, r)", {"x": (3, 2, 2), "w": (1, 6, 2), "r": (1, 6, 2)}),
    ("LSTM <hidden_size=2, layout=1> (x, w, r)", {"x": (3, 2, 2), "w": (1, 8, 2), "r": (1, 8, 2)}),
]
CONSTANTS = "float[4] scales = {1,2,2,2}"


def single(call, shapes):
    inputs = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    rank = 6 if len(shapes["x"]) == 6 else 4
    return model(f"g ({inputs}) => (float[{','.join('?' * rank)}] y) <{CONSTANTS}> {{ y = {call} }}", 19, 10)


@pytest.mark.parametrize(("call", "shapes"), CASES, ids=[call for call, _ in CASES])
def test_it_is_found_and_mended(call, shapes):
    source, feeds = single(call, shapes), {name: normal(*shape) for name, shape in shapes.items()}
    assert "no-kernel" in [found.code for found in onnxc.check(source, provider="cpu")]
    result = onnxc.optimize(source, ["fit-kernels"])
    assert_computes(result, feeds, ReferenceEvaluator(source).run(None, feeds), 1e-4)


def test_same_padding_follows_a_dynamic_size():
    call = 'Conv <auto_pad="SAME_UPPER", dilations=[2], strides=[2]> (x, w)'
    source = model(f"g (float[1,1,n] x) => (float[1,1,m] y) <float[1,1,2] w = {{1,10}}> {{ y = {call} }}")
    result = onnxc.optimize(source, ["fit-kernels"])
    assert_computes(result, {"x": np.float32([[[1, 2, 3, 4]]])}, [[[[31, 3]]]])
    assert_computes(result, {"x": np.float32([[[1, 2, 3, 4, 5]]])}, [[[[20, 42, 4]]]])


def test_output_padding_may_exceed_the_stride():
    weights = "float[1,1,2] w = {1,10}, float[1] b = {0.5}"
    call = "ConvTranspose <dilations=[3], output_padding=[2]> (x, w, b)"
    result = onnxc.optimize(
        model(f"g (float[1,1,2] x) => (float[1,1,7] y) <{weights}> {{ y = {call} }}"), ["fit-kernels"]
    )
    assert_computes(result, {"x": np.float32([[[1, 2]]])}, [[[[1.5, 2.5, 0.5, 10.5, 20.5, 0.5, 0.5]]]])


def test_a_form_that_runs_is_left_alone():
    source = single('Conv <auto_pad="SAME_UPPER"> (x, w)', FILTERED)
    result = onnxc.optimize(source, ["fit-kernels"])
    assert list(result.graph.node) == list(source.graph.node)
    assert op_types(result) == ["Conv"]
