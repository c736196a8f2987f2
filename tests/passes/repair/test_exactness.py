"""A repair neither rounds an integer nor takes a freedom from the model's callers."""

import numpy as np
import pytest

import onnxc
from tests.passes.repair.support import refusal
from tests.support import assert_computes, model, run

A, B = np.array([2**24 + 1, 2**61 + 1]), np.array([2, -7], np.int32)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("Sum(a, a)", A + A),
        ("Sum(a, b, a)", A + B + A),
        ("Sum(a)", A),
        ("Floor(a)", A),
        ("Ceil(a)", A),
        ("Round(a)", A),
        ("Relu(a)", A),
    ],
)
def test_integers_stay_exact(node, expected):
    broken = model(f"g (int64[2] a, int32[2] b) => (int64[2] y) {{ s = {node} y = Cast<to = 7>(s) }}", 13)
    (got,) = run(onnxc.optimize(broken), {"a": A, "b": B})
    assert got.tolist() == expected.tolist()


def test_an_integer_op_with_no_exact_route_is_refused():
    broken = model("g (int64[1,1,2] a) => (int64[1,1,1] y) { s = GlobalMaxPool(a) y = Cast<to = 7>(s) }")
    assert "type-not-allowed" in refusal(broken)[0]


def test_a_float_that_holds_the_integers_will_do():
    broken = model("g (uint8[1,1,2] a) => (int32[1,1,1] y) { s = GlobalMaxPool(a) y = Cast<to = 6>(s) }")
    assert run(onnxc.optimize(broken), {"a": np.array([[[255, 3]]], np.uint8)})[0].item() == 255


@pytest.mark.parametrize("declared", ["float[] w", "float[5] w"])
def test_an_input_is_not_pinned_to_its_defaults_size(declared):
    text = f"g (float[2] x, {declared}) => (float[?] y) <float[3] w = {{1, 2, 3}}> {{ y = Concat<axis = 0>(x, w) }}"
    mended, x, w = onnxc.optimize(model(text), ["repair"]), np.zeros(2, np.float32), np.ones(5, np.float32)
    assert_computes(mended, {"x": x}, [[0, 0, 1, 2, 3]])
    assert_computes(mended, {"x": x, "w": w}, [[*x, *w]])
