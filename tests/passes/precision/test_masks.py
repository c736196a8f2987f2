"""Attention runs in float16 whatever its mask's fill, and a large number that is no fill is left alone."""

import numpy as np
import pytest

import onnxc
from onnxc.runtime.judge.metrics import worst_error
from tests.passes.precision.support import F16, assert_agrees, converted, nodes, result_types, weight, with_weights
from tests.support import normal, run

UNREAD = "unread-masked-rows"
MODEST = {"x": (-3, 3)}
PADDING = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]])
FEEDS = {"x": normal(3, 4, 8), "mask": PADDING.reshape(3, 1, 1, 4).repeat(4, 2)}
BIASES = {
    "product": "hidden = Sub(one, keep) bias = Mul(hidden, low)",
    "selection": "is_kept = Cast<to=9>(mask) bias = Where(is_kept, one, low)",
    "product plus fill": "high = Neg(low) raised = Mul(keep, high) bias = Add(raised, low)",
    "for each head": "hidden = Sub(one, keep) fill = Mul(hidden, low) bias = Add(fill, slopes)",
}


def two_layers(bias, low, causal=0):
    layer = """q{0} = MatMul(x{0}, a) k{0} = MatMul(x{0}, b)
        x{1} = Attention<q_num_heads=2, kv_num_heads=2, is_causal={2}>(q{0}, k{0}, x{0}, bias)"""
    text = f"""g (float[n,4,8] x, int64[n,1,4,4] mask) => (float[n,4,8] y) {{ keep = Cast<to=1>(mask) {bias}
        x0 = MatMul(x, a) {layer.format(0, 1, causal)} {layer.format(1, 2, causal)} y = MatMul(x2, b) }}"""
    return with_weights(text, 23, a=weight(8, 8), b=weight(8, 8, 2), one=1.0, low=low, slopes=normal(2, 1, 4))


def assert_close(source, result, feeds, rows=slice(None)):
    (got,), (wanted,) = run(result, feeds), run(source, feeds)
    assert worst_error({"y": got[rows]}, {"y": wanted[rows]}, narrow=True) < 0.02


@pytest.mark.parametrize(
    ("bias", "low", "causal"),
    [
        *((bias, -1e9, 0) for bias in BIASES),
        ("product", -3.4028235e38, 0),
        ("product", -1e9, 1),
        ("selection", -1e5, 0),
        ("selection", -np.inf, 0),
    ],
)
def test_a_mask_is_prepared_once_and_padding_keeps_its_result(bias, low, causal):
    source = two_layers(BIASES[bias], low, causal)
    result = converted(source, input_ranges=MODEST)
    assert result_types(result, "Attention") == [F16, F16]
    assert len(nodes(result, "ReduceMax")) == 1
    assert_close(source, result, FEEDS)


@pytest.mark.parametrize("bias", BIASES)
def test_rows_with_a_key_are_right_under_the_assumption(bias):
    source = two_layers(BIASES[bias], -1e9)
    result = onnxc.optimize(source, target="onnxruntime-cuda", precision="f16", assume=UNREAD, input_ranges=MODEST)
    assert_close(source, result, FEEDS, slice(2))


def test_a_mask_that_is_an_input_may_hold_any_fill():
    source = with_weights("g (float[1,1,2,4] x, float[2,2] m) => (float[1,1,2,4] y) { y = Attention(x, x, x, m) }", 23)
    result = converted(source, input_ranges=MODEST)
    assert result_types(result, "Attention") == [F16]
    assert_close(source, result, {"x": normal(1, 1, 2, 4), "m": np.array([[0, -1e9], [-1e9, -1e9]], "f")})


def test_so_may_one_before_a_softmax():
    text = """g (float[2,4] x, float[2,4] m) => (float[2,4] y) {
        s = MatMul(x, w) t = Add(s, m) p = Softmax(t) y = MatMul(p, w) }"""
    source, feeds = with_weights(text, w=weight(4, 4)), {"x": normal(2, 4), "m": np.full((2, 4), -1e9, "f")}
    assert_agrees(converted(source), feeds, run(source, feeds))


@pytest.mark.parametrize("assume", [(), UNREAD])
@pytest.mark.parametrize("colours", [[[168, 124, 171], [206, 124, 112], [134, 191, 173]], [[0] * 3, [250] * 3]])
def test_the_biases_of_a_nearest_colour_are_no_mask(colours, assume):
    keys = np.array(colours, "f")[None, None]
    text = "g (float[1,1,1,3] x) => (float[1,1,1,3] y) { y = Attention<scale=1.0>(x, k, k, bias) }"
    source = with_weights(text, 23, k=keys, bias=-(keys**2).sum(-1)[0] / 2)
    result = converted(source, assume=assume, input_ranges={"x": (0, 255)})
    for index in range(len(colours)):
        assert_close(source, result, {"x": keys[:, :, [index]] + 1})


@pytest.mark.parametrize("opset", [23, 24])
def test_a_float16_attention_with_a_row_of_the_lowest_number(opset):
    text = """g (float[1,1,2,4] x, float16[2,2] m) => (float[1,1,2,4] y) {
        p = MatMul(x, w) q = Cast<to=10>(p) a = Attention(q, q, q, m) y = Cast<to=1>(a) }"""
    source = with_weights(text, opset, w=weight(4, 4))
    feeds = {"x": normal(1, 1, 2, 4), "m": np.array([[0, 0], [-65504, -65504]], "e")}
    result = converted(source, inputs=feeds)
    assert result_types(result, "MatMul") == [F16]
    assert_close(source, result, feeds)
