"""Norms, scales, biases and pads folded into the op beside them."""

import numpy as np
import pytest

from tests.passes.simplify.support import ops, simplified, simplify, weighted

NORM = {"g": (4,), "b": (4,), "m": (4,), "v": (4,)}
IMAGE = "g (float[n,4,6,6] x) => (float[n,?,?,?] y)"


@pytest.mark.parametrize("opset", [7, 11, 18])
@pytest.mark.parametrize(
    ("op", "group", "shape"), [("Conv", 1, (4, 4, 3, 3)), ("Conv", 4, (4, 1, 3, 3)), ("ConvTranspose", 2, (4, 2, 3, 3))]
)
def test_a_norm_folds_into_each_group(op, group, shape, opset):
    text = f"{IMAGE} {{ t = {op}<group={group}>(x, w) y = BatchNormalization<epsilon=0.1>(t, g, b, m, v) }}"
    proto = weighted(text, opset, w=shape, **NORM)
    result = simplified(proto, tolerance=1e-4)
    assert ops(result) == op
    assert result.ByteSize() < proto.ByteSize()


def test_a_norm_in_training_mode_stays():
    text = f"{IMAGE} {{ t = Conv(x, w) y, mean, var = BatchNormalization<training_mode=1>(t, g, b, m, v) }}"
    assert ops(simplified(weighted(text, w=(4, 4, 3, 3), **NORM))) == "Conv BatchNormalization"


def test_an_old_norm_shows_training_mode_by_its_outputs():
    text = f"{IMAGE} {{ t = Conv(x, w) y, m1, v1, m2, v2 = BatchNormalization(t, g, b, m, v) }}"
    assert ops(simplify(weighted(text, 11, w=(4, 4, 3, 3), **NORM))) == "Conv BatchNormalization"


def test_shared_weights_are_not_copied():
    text = f"{IMAGE} {{ t = Conv(x, w) u = BatchNormalization(t, g, b, m, v) y = Conv(u, w) }}"
    assert ops(simplified(weighted(text, w=(4, 4, 3, 3), **NORM))) == "Conv BatchNormalization Conv"


def test_a_shared_bias_keeps_its_value_for_the_other_user():
    text = f"{IMAGE} {{ t = Conv(x, w, b) u = Mul(t, s) r = Relu(u) y = Conv(r, w2, b) }}"
    proto = weighted(text, w=(4, 4, 1, 1), w2=(4, 4, 1, 1), b=(4,), s=(4, 1, 1))
    assert ops(simplified(proto)) == "Conv Relu Conv"


def test_a_result_with_another_user_stays():
    text = "g (float[1,4,6,6] x) => (float[1,4,6,6] t, float[1,4,6,6] y) { t = Conv(x, w) y = Mul(t, s) }"
    assert ops(simplified(weighted(text, w=(4, 4, 1, 1), s=(4, 1, 1)))) == "Conv Mul"


def test_weights_that_the_caller_may_override_stay():
    text = "g (float[1,4,6,6] x, float[4] g) => (float[1,4,6,6] y) { t = Conv(x, w) y = BatchNormalization(t,g,b,m,v) }"
    result = simplified(weighted(text, w=(4, 4, 1, 1), **NORM), {}, {"g": np.zeros(4, np.float32)})
    assert ops(result) == "Conv BatchNormalization"


def test_dequantized_weights_stay_quantized():
    text = f"{IMAGE} {{ w = DequantizeLinear(q, step) t = Conv(x, w) y = Mul(t, s) }}"
    proto = weighted(text, q=np.ones((4, 4, 1, 1), np.int8), step=(), s=(4, 1, 1))
    assert ops(simplified(proto)) == "DequantizeLinear Conv Mul"


@pytest.mark.parametrize("op", ["Mul", "Add"])
@pytest.mark.parametrize(
    ("shape", "folds"), [((), True), ((4, 1, 1), True), ((1, 4, 1, 1), True), ((4,), False), ((4, 1, 1, 1), False)]
)
def test_only_one_number_for_each_channel_folds(op, shape, folds):
    proto = weighted(f"{IMAGE} {{ t = Conv(x, w) y = {op}(t, c) }}".replace("n,", "4,"), w=(4, 4, 3, 3), c=shape)
    assert ops(simplified(proto, tolerance=1e-4)) == ("Conv" if folds else f"Conv {op}")


def test_a_constant_that_widens_one_channel_stays():
    proto = weighted(f"{IMAGE} {{ t = Conv(x, w) y = Add(t, c) }}", w=(1, 4, 3, 3), c=(4, 1, 1))
    assert ops(simplified(proto)) == "Conv Add"


@pytest.mark.parametrize("body", ["y = Sub(c, t)", "y = Div(c, t)", "y = Div(t, zero)"])
def test_operands_in_the_wrong_place_stay(body):
    proto = weighted(f"{IMAGE} {{ t = Conv(x, w) {body} }}", w=(4, 4, 3, 3), c=(), zero=np.float32(0))
    assert len(simplified(proto).graph.node) == 2


def test_float16_weights_that_would_overflow_stay():
    text = "g (float16[1,1,2] x) => (float16[1,1,2] y) { t = Conv(x, w) y = Mul(t, c) }"
    proto = weighted(text, w=np.full((1, 1, 1), 1000, np.float16), c=np.float16(1000))
    assert ops(simplified(proto, {"x": np.full((1, 1, 2), 1e-3, np.float16)})) == "Conv Mul"


@pytest.mark.parametrize(
    ("attributes", "left"), [("", "Conv"), ("<pads=[1,1,1,1]>", "Add Conv"), ('<auto_pad="SAME_UPPER">', "Add Conv")]
)
def test_a_bias_before_a_conv_folds_only_without_padding(attributes, left):
    proto = weighted(f"{IMAGE} {{ t = Add(x, c) y = Conv{attributes}(t, w, b) }}", w=(4, 4, 3, 3), b=(4,), c=(4, 1, 1))
    assert ops(simplified(proto, tolerance=1e-4)) == left


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Pad(x, around) y = Conv<strides=[2,2], pads=[0,1,0,0]>(t, w)", "Conv"),
        ('t = Pad(x, around) y = Conv<auto_pad="VALID">(t, w)', "Conv"),
        ('t = Pad(x, around) y = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(t, w)', "Pad Conv"),
        ('t = Pad<mode="reflect">(x, around) y = Conv(t, w)', "Pad Conv"),
        ("t = Pad(x, around, fill) y = Conv(t, w)", "Pad Conv"),
        ("t = Pad(x, crop) y = Conv(t, w)", "Pad Conv"),
        ("t = Pad(x, around) y = ConvTranspose<pads=[2,2,2,2]>(t, w)", "ConvTranspose"),
        ("t = Pad(x, around) y = ConvTranspose<pads=[1,1,1,1], strides=[2,2]>(t, w)", "Pad ConvTranspose"),
        ("t = Pad(x, around) y = MaxPool<kernel_shape=[2,2]>(t)", "Pad MaxPool"),
        ("r = Relu(x) t = Pad(r, around) y = MaxPool<kernel_shape=[2,2]>(t)", "Relu MaxPool"),
        ("t = Pad(x, around) y = AveragePool<kernel_shape=[3,3]>(t)", "AveragePool"),
        ("t = Pad(x, around) y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(t)", "Pad AveragePool"),
        ("t = Pad(x, around) y = AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(t)", "Pad AveragePool"),
    ],
)
def test_pads(body, left, opset):
    around, crop = np.array([0, 0, 1, 0, 0, 0, 1, 1]), np.array([0, 0, -1, 0, 0, 0, 1, 1])
    proto = weighted(f"{IMAGE} {{ {body} }}", opset, w=(4, 4, 3, 3), around=around, crop=crop, fill=())
    assert ops(simplified(proto, tolerance=1e-4)) == left


def test_a_whole_dense_layer_becomes_one_gemm():
    text = """g (float[n,3] x) => (float[n,4] y) {
        wt = Transpose(w) p = MatMul(x, wt) q = Add(p, c) r = BatchNormalization(q, g, b, m, v) y = Mul(r, s) }"""
    assert ops(simplified(weighted(text, w=(4, 3), c=(4,), s=(4,), **NORM))) == "Gemm"


@pytest.mark.parametrize(("kind", "x", "y"), [("int64", "[2,3]", "[2,4]"), ("float", "[5,2,3]", "[5,2,4]")])
def test_gemm_is_only_for_float_matrices(kind, x, y):
    text = f"g ({kind}{x} x, {kind}[3,4] w, {kind}[4] c) => ({kind}{y} y) {{ p = MatMul(x, w) y = Add(p, c) }}"
    assert ops(simplified(weighted(text))) == "MatMul Add"
