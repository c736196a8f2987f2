import numpy as np
import pytest

from onnxc.analysis.ranges import Estimate
from onnxc.analysis.ranges.spans import span_of
from onnxc.analysis.shapes.inference import Inference
from onnxc.serde import lift
from tests.passes.precision.support import WORKSPACE, with_weights

CONSTANTS = {"first": [0], "last": [1], "half": 0.5, "eps": 1e-12, "zero": 0.0, "huge": 3e38, "big": 1e5}


def span_at_end(body):
    text = f"g (float[2,512] x, float[2,512] z, int64[2,512] i) => (float[?,?] y) {{ {body} }}"
    lifted = lift(with_weights(text, **CONSTANTS), WORKSPACE.registry)
    inference = Inference(lifted, WORKSPACE.registry)
    inference.run()
    return Estimate(lifted.graph, inference.constants)[lifted.graph.outputs[0]]


@pytest.mark.parametrize(
    "body",
    [
        "y = Mul(x, z)",
        "y = ReduceSum(x, first)",
        "s = Mul(x, x) m = ReduceMean(s, last) y = Sqrt(m)",
        "e = Exp(x) y = Log(e)",
        "s = Mul(x, x) r = Reciprocal(s) y = Mul(z, r)",
        "y = Clip(x, zero, huge)",
        "e = Mul(x, big) y = Clip(e, zero, half)",
    ],
)
def test_what_stays_ordinary_or_comes_back(body):
    assert span_at_end(body).is_safe


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("h = Mul(x, half) s = Mul(x, h) y = Relu(s)", "the product at %s"),
        ("y = ReduceSum(x, last)", "the long sum at %y"),
        ("a = Add(x, eps) y = Sqrt(a)", "the constant 'eps'"),
        ("e = Exp(x) y = Transpose(e)", "the exponential growth at %e"),
        ("p = Cast<to=1>(i) y = Mul(p, half)", "whole numbers"),
        ("m = Cast<to=1>(i) y = Mul(x, m)", "whole numbers"),
        ("t = Transpose(x) y = MatMul(x, t)", "the sum of products at %y"),
    ],
)
def test_what_does_not_and_why(body, cause):
    span = span_at_end(body)
    assert not span.is_safe
    assert span.cause.startswith(cause)


def test_constants_set_the_scale():
    assert span_at_end("a = Mul(x, big) y = Add(a, z)").scale == pytest.approx(1e5)
    assert span_at_end("a = Mul(x, big) y = Div(a, big)").scale == pytest.approx(1)


def test_the_span_of_a_constant_leaves_out_zeros_and_infinities():
    span = span_of(np.float32([0, -np.inf, np.nan, 2, -4]))
    assert (span.small, span.large) == (3, 4)
