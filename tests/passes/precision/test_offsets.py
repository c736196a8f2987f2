"""A signal on a large offset survives, and so do pixels that nobody declared."""

import re

import numpy as np
import onnx
import onnx.reference
import pytest

import onnxc
from tests.passes.precision.support import F16, F32, converted, result_types, truly_run, weight, with_weights
from tests.support import model, normal, run

MEAN, DEVIATION = np.array([47.6, -122.33, 2015, 5], "f"), np.array([0.05, 0.05, 4, 2], "f")
FEATURES = MEAN + DEVIATION * normal(8, 4)
SERIES = 3000 + normal(8, 4)
W = weight(4, 4)
SCALED = W / DEVIATION[:, None]
WEIGHTS = {
    "m": MEAN, "d": DEVIATION, "var": DEVIATION**2, "w": W, "ones": np.ones(4), "zeros": np.zeros(4),
    "scaled": SCALED, "folded": -MEAN @ SCALED, "centre": MEAN @ SCALED, "faint": W / 300, "level": np.full(4, 20.0),
    "first": [0], "second": [1],
}  # fmt: skip
LAYERS = "h = MatMul(a, w) r = Tanh(h)"


def network(body):
    text = f"g (float[n,4] x) => (float[n,4] y) {{ {body} }}"
    return with_weights(text, 17, **{name: WEIGHTS[name] for name in re.findall(r"\w+", body) if name in WEIGHTS})


def assert_keeps_signal(source, result, x):
    (got,), (wanted,) = truly_run(result, {"x": x}), run(source, {"x": x})
    assert (np.abs(got - wanted) < 0.05 * wanted.std(0)).all()


CASES = {
    "standardized": (FEATURES, f"s = Sub(x, m) a = Div(s, d) {LAYERS} y = MatMul(r, w)"),
    "batch norm": (FEATURES, f"a = BatchNormalization(x, ones, zeros, m, var) {LAYERS} y = MatMul(r, w)"),
    "folded into a bias": (FEATURES, f"g = Gemm(x, scaled, folded) a = Tanh(g) {LAYERS} y = MatMul(r, w)"),
    "after a product": (FEATURES, f"p = MatMul(x, scaled) a = Sub(p, centre) {LAYERS} y = MatMul(r, w)"),
    "norm after a product": (
        FEATURES,
        f"p = MatMul(x, scaled) a = BatchNormalization(p, ones, zeros, centre, ones) {LAYERS} y = MatMul(r, w)",
    ),
    "its own mean": (SERIES, f"a = LayerNormalization(x, ones) {LAYERS} y = MatMul(r, w)"),
    "taken and put back": (
        SERIES, f"l = Slice(x, first, second, second) a = Sub(x, l) {LAYERS} o = MatMul(r, w) y = Add(o, l)",
    ),
    "added at the end": (normal(8, 4), f"a = Tanh(x) {LAYERS} o = MatMul(r, w) p = Mul(o, d) s = Add(p, m) y = Abs(s)"),
    "a faint signal": (normal(8, 4), f"a = Tanh(x) {LAYERS} y = Gemm(r, faint, level)"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_signal_on_an_offset(name):
    x, body = CASES[name]
    source = network(body)
    for result in (converted(source), onnxc.optimize(source, target="onnxruntime-cuda", precision="f16")):
        assert F16 in {tensor.data_type for tensor in result.graph.initializer}
        assert_keeps_signal(source, result, x)


def test_a_declared_range_that_is_narrow_beside_its_size():
    source = with_weights("g (float[n,4] x) => (float[n,4] y) { y = MatMul(x, w) }", w=np.eye(4))
    assert_keeps_signal(source, converted(source, input_ranges={"x": (2997, 3003)}), SERIES)


@pytest.mark.parametrize(("ranges", "dtype"), [({}, F32), ({"x": (0, 1)}, F16)])
def test_an_input_of_unknown_range_may_hold_pixels(ranges, dtype):
    text = "g (float[n,64] x) => (float[n,4] y) { h = MatMul(x, w) r = Relu(h) y = MatMul(r, v) }"
    source = with_weights(text, w=np.abs(normal(64, 4)), v=10 * np.abs(W))
    assert result_types(converted(source, input_ranges=ranges), "MatMul") == [F16, dtype]


@pytest.mark.parametrize(
    ("body", "types"),
    [
        (CASES["standardized"][1], [F32, F16]),
        (CASES["batch norm"][1], [F32, F16]),
        (CASES["a faint signal"][1], [F16, F32]),
        (f"s = Sub(x, level) a = Div(s, level) {LAYERS} y = MatMul(r, w)", [F16, F16]),
    ],
)
def test_an_offset_that_constants_show_keeps_its_end_of_the_interface_wide(body, types):
    graph = converted(network(body), fp16_io=True).graph
    assert [info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)] == types


def test_an_image_may_be_white():
    source = with_weights("g (float[1,3,10,10] x) => (float[1,1,1,1] y) { y = Conv(x, w) }", w=np.ones((1, 3, 10, 10)))
    assert truly_run(converted(source), {"x": np.full((1, 3, 10, 10), 255, "f")})[0].item() == 76500


def test_a_network_that_would_overflow_on_pixels_is_scaled_and_not_left_wide():
    layers = " ".join(f"c{i} = Conv(r{i}, w, b) a{i} = Add(c{i}, r{i}) r{i + 1} = Relu(a{i})" for i in range(8))
    proto = model(f"g (float[1,4,6,6] r0) => (float[1,4,6,6] r8, float[1,4,6,6] s) {{ {layers} s = Tanh(c0) }}")
    weights = {"w": np.abs(normal(4, 4, 1, 1)), "b": normal(4)}
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in weights.items())
    result = onnx.shape_inference.infer_shapes(onnxc.optimize(proto, "convert-fp16"))
    types = {info.name: info.type.tensor_type.elem_type for info in result.graph.value_info}
    convs = [types[node.output[0]] for node in result.graph.node if node.op_type == "Conv"]
    assert convs.count(onnx.TensorProto.FLOAT16) >= 6
    for image in (normal(1, 4, 6, 6), np.full((1, 4, 6, 6), 255, np.float32)):
        wanted = run(proto, {"r0": image})
        for got, right in zip(onnx.reference.ReferenceEvaluator(result).run(None, {"r0": image}), wanted):
            assert np.linalg.norm(got - right) < 0.02 * np.linalg.norm(right)
    assert wanted[0].max() > 1e6
