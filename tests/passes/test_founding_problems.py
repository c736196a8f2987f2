"""The faults that the project began with. The fifth, on contexts, is in test_api.py."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import onnxc
from tests.support import assert_computes, model, normal

LAYER_NORM_17 = """
    eps = Constant <value = float {1e-05}> ()
    mean = ReduceMean <axes = [-1]> (x)
    centred = Sub(x, mean)
    squares = Mul(centred, centred)
    variance = ReduceMean <axes = [-1]> (squares)
    padded = Add(variance, eps)
    deviation = Sqrt(padded)
    y = Div(centred, deviation)
"""
SIGNATURE = "g (float[n,5,8] x) => (float[n,5,8] y)"
AS_FUNCTION = f"""{SIGNATURE} {{ y = local.Norm(x) }}
    <domain: "local", opset_import: ["" : 17]> Norm (x) => (y) {{ {LAYER_NORM_17} }}"""


@pytest.mark.parametrize(
    ("text", "passes", "functions"),
    [
        (f"{SIGNATURE} {{ {LAYER_NORM_17} }}", ["adapt-opset"], 0),
        (AS_FUNCTION, ["adapt-opset"], 1),
        (AS_FUNCTION, ["inline-functions", "adapt-opset"], 0),
    ],
)
def test_an_opset_17_body_in_an_opset_18_model(text, passes, functions):
    result, x = onnxc.optimize(model(text, 18, local=1), passes), normal(2, 5, 8)
    assert (result.opset_import[0].version, len(result.functions)) == (18, functions)
    assert_computes(result, {"x": x}, [(x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)])


@pytest.mark.parametrize(("declared", "actual", "group"), [("6,1,1", (6, 1, 1), 3), ("5,c,1", (5, 3, 1), 1)])
def test_a_conv_group_of_minus_3(declared, actual, group):
    text = f"g (float[n,3,4] x, float[{declared}] w) => (float[n,{actual[0]},4] y) {{ y = Conv <group = -3> (x, w) }}"
    x, w = normal(2, 3, 4), normal(*actual)
    expected = np.einsum("ngcl,gmc->ngml", x.reshape(2, group, -1, 4), w.reshape(group, -1, actual[1]))
    result = onnxc.optimize(model(text), ["fix-conv-group"])
    assert_computes(result, {"x": x, "w": w}, [expected.reshape(2, -1, 4)])


def test_the_shape_of_a_normalized_row():
    text = """g (float[batch,256] x) => (float[?,?] y) {
        axes = Constant <value = int64[1] {1}> ()
        norm = ReduceL2(x, axes)
        y = Div(x, norm)
    }"""
    dims = onnxc.optimize(model(text, 20), ["infer-shapes"]).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["batch", 256]


def test_a_float16_batch_norm_in_training_mode():
    text = """g (float16[4,2,64] x) => (float16[4,2,64] y) <int64[2] axes = {0, 2}, float16 eps = {168}> {
        bias = Constant <value_float = 0.0> ()
        mean = ReduceMean(x, axes)
        centred = Sub(x, mean)
        squares = Mul(centred, centred)
        variance = ReduceMean(squares, axes)
        padded = Add(variance, eps)
        deviation = Sqrt(padded)
        unit = Div(centred, deviation)
        y = Add(unit, bias)
    }"""
    result = onnxc.optimize(model(text), ["fix-fp16"])
    onnx.checker.check_model(result, full_check=True)
    x = (400 * normal(4, 2, 64) + 900).astype(np.float16)
    exact = x.astype(np.float64)
    (y,) = ReferenceEvaluator(result).run(None, {"x": x})  # which rounds float16 truly
    np.testing.assert_allclose(
        y, (exact - exact.mean((0, 2), keepdims=True)) / exact.std((0, 2), keepdims=True), atol=5e-3
    )
