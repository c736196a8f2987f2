"""Forms that onnxruntime's optimizer gets wrong. The results run with it on."""

import numpy as np
import onnxruntime
import pytest

import onnxc
from tests.support import model, normal, run

LAYER = """(float{shape} x) => (float{shape} y) <float s = {{0.03}}, uint8 z = {{128}}, float t = {{0.005}},
  int8{weights} steps = {{5, -60, 33, -8}}, int8 none = {{0}}, int32[2] bias = {{200, -150}}, float own = {{0.01}}> {{
  q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  w = DequantizeLinear(steps, t, none)
  b = DequantizeLinear(bias, own)  {layer}  o = QuantizeLinear(c, s, z)  y = DequantizeLinear(o, s, z) }}"""
MODELS = {
    "conv": LAYER.format(shape=[1, 2, 1, 1], weights=[2, 2, 1, 1], layer="c = Conv(d, w, b)"),
    "gemm": LAYER.format(shape=[1, 2], weights=[2, 2], layer="c = Gemm(d, w, b)"),
    "product": LAYER.format(shape=[1, 2], weights=[2, 2], layer="p = MatMul(d, w) c = Add(p, b)"),
    "sign": """(float[1,2] x) => (float[1,2] y) <int8[2,2] steps = {5, -60, 33, -8}, float t = {0.03}> {
      w = DequantizeLinear(steps, t)  r = Transpose(w)  y = MatMul(x, r) }""",
    "norm": """(float[2,2] x) => (float[2,2] y) <float two = {2}, float eps = {1e-5}, float[2] gain = {2, 3}> {
      p = Pow(x, two)  v = ReduceMean<axes=[-1], keepdims=0>(p)  e = Add(v, eps)  s = Sqrt(e)  n = Div(x, s)
      y = Mul(n, gain) }""",
}


@pytest.mark.parametrize("name", MODELS)
def test_the_optimizer_keeps_the_results(name):
    source = model(f"g {MODELS[name]}", 13, 8)
    feeds = {"x": normal(*(dim.dim_value for dim in source.graph.input[0].type.tensor_type.shape.dim))}
    session = onnxruntime.InferenceSession(onnxc.optimize(source, target="onnxruntime").SerializeToString())
    np.testing.assert_allclose(session.run(None, feeds)[0], run(source, feeds)[0], atol=0.031)


def test_a_conv_gets_a_float_bias_and_a_moved_weight_its_zero_point_on_older_releases():
    conv, sign = (
        onnxc.optimize(model(f"g {MODELS[name]}", 13, 8), target="onnxruntime@1.26") for name in ("conv", "sign")
    )
    (layer,) = (node for node in conv.graph.node if node.op_type == "Conv")
    assert layer.input[2] in [weight.name for weight in conv.graph.initializer]
    moved = {name for node in sign.graph.node if node.op_type == "Transpose" for name in node.input}
    assert all(len(node.input) == 3 for node in sign.graph.node if node.output[0] in moved)
