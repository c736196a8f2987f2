"""Inputs that nothing reads and outputs that nothing computes, on the toolchains that lose them."""

import numpy as np
import pytest

import onnxc
from tests.support import codes, model, run

X = np.float32([[-0.0, np.nan, -np.inf, 3]])


def fitted(text, target):
    return onnxc.optimize(model(text, 13, 8), target=target, no_run=True)


@pytest.mark.parametrize("target", ["opencv@4.10", "openvino@2023.3", "rknn"])
@pytest.mark.parametrize(
    ("type_", "data"),
    [("float[1,2]", np.float32([[np.nan, np.inf]])), ("int64[1,2]", np.int64([[2**62, -1]]))],
)
def test_an_unread_input_is_read_and_changes_no_bit(target, type_, data):
    result = fitted(f"g ({type_} u, float[1,4] x) => (float[1,4] y) {{ y = Neg(x) }}", target)
    assert [value.name for value in result.graph.input] == ["u", "x"]
    assert any("u" in node.input for node in result.graph.node)
    for x in (X, -X):
        (y,) = run(result, {"u": data, "x": x})
        np.testing.assert_array_equal(y, -x)
        assert np.signbit(y[0, 0]) != np.signbit(x[0, 0])


def test_an_unread_input_may_be_empty():
    result = fitted("g (float[n,2] u, float[1,4] x) => (float[1,4] y) { y = Neg(x) }", "openvino@2023.3")
    np.testing.assert_array_equal(run(result, {"u": np.zeros((0, 2), np.float32), "x": X})[0], -X)


def test_an_unread_input_is_refused_if_no_output_has_numbers():
    with pytest.raises(onnxc.OnnxcError, match="drops 'u'") as error:
        fitted("g (float[2] u, bool[2] x) => (bool[2] y) { y = Not(x) }", "openvino@2023.3")
    assert codes(error) == ["target-blocker"]


def test_other_toolchains_leave_an_input_unread():
    result = fitted("g (float[1,2] u, float[1,4] x) => (float[1,4] y) { y = Neg(x) }", "tract")
    assert [node.op_type for node in result.graph.node] == ["Neg"]


@pytest.mark.parametrize("target", ["litert", "ncnn", "rknn"])
def test_equal_outputs_are_computed_apart(target):
    text = "g (float[1,4] x) => (float[1,4] a, float[1,4] b, float[1,4] c) { a = Neg(x) b = Neg(x) c = Neg(x) }"
    result = fitted(text, target)
    assert "Identity" not in {node.op_type for node in result.graph.node}
    np.testing.assert_array_equal(run(result, {"x": X}), [-X] * 3)


def test_ncnn_computes_an_input_that_is_an_output_and_refuses_a_constant_one():
    result = fitted("g (float[1,4] x) => (float[1,4] y) { y = Identity(x) }", "ncnn")
    assert result.graph.node[-1].op_type != "Identity"
    np.testing.assert_array_equal(run(result, {"x": X})[0], X)
    with pytest.raises(onnxc.OnnxcError, match="a constant cannot be an output") as error:
        fitted("g (float[1,4] x) => (float[1,4] y, int64[2] z) { y = Neg(x) z = Shape(x) }", "ncnn")
    assert codes(error) == ["target-blocker"]
