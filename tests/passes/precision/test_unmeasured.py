"""What no run has shown is not taken for safe. Each result is judged on inputs unlike the measured ones."""

import numpy as np
import pytest

from tests.passes.precision.support import (
    F16,
    F32,
    assert_agrees,
    compiled,
    converted,
    found_codes,
    result_types,
    weight,
    with_weights,
)  # fmt: skip
from tests.support import normal, run

W = weight(4, 4)


def holds(proto, feeds, **options):
    result = converted(proto, **options)
    assert_agrees(result, feeds, run(proto, feeds))
    return result


def branching(condition):
    text = f"""g (float[n,4] x, int64 mode) => (float[n,4] y) {{ {condition}
        y = If(c) <
            then_branch = t () => (float[n,4] a) {{ h = MatMul(x, big) k = MatMul(h, big) a = MatMul(k, small) }},
            else_branch = e () => (float[n,4] b) {{ b = MatMul(x, w) }}> }}"""
    return with_weights(text, w=W, big=400 * W, small=W / 400, limit=512)


def test_a_branch_that_never_ran_stays_wide():
    proto = branching("size = Size(x) c = Greater(size, limit)")
    result = holds(proto, {"x": normal(200, 4), "mode": np.array(0)})
    assert result_types(result, "MatMul") == [F16, F32, F32, F32]
    assert "branch-not-run" in found_codes(compiled(proto, "convert-fp16")[1])


def test_generated_inputs_measure_a_branch_that_the_given_ones_miss():
    proto = branching("c = Equal(mode, limit)")
    result = holds(proto, {"x": normal(3, 4), "mode": np.array(0)}, inputs={"x": normal(3, 4), "mode": 512})
    assert result_types(result, "MatMul")[0] == F16


def test_other_sizes_are_tried_to_reach_a_branch():
    proto = branching("rows = Shape<end = 1>(x) three = Constant<value_int = 3>() c = Equal(rows, three)")
    result, report = compiled(proto, "convert-fp16")
    assert "branch-not-run" not in found_codes(report) and result_types(result, "MatMul")[0] == F16
    feeds = {"x": normal(3, 4), "mode": np.array(0)}
    assert_agrees(result, feeds, run(proto, feeds))


def test_what_was_always_empty_stays_wide():
    text = """g (float[n,4] x) => (float[?,4] y) { h = MatMul(x, w) top = ReduceMax<keepdims = 0>(x, last)
        found = Greater(top, limit) rows = Compress<axis = 0>(h, found) k = MatMul(rows, big) y = MatMul(k, big) }"""
    holds(with_weights(text, w=W, big=200 * W, last=[1], limit=10.0), {"x": 20 * normal(8, 4)})


@pytest.mark.parametrize(
    "total",
    [
        "t = MatMul(mask, h)",
        "t = Gemm(mask, h)",
        't = Einsum<equation = "...s,sd->...d">(mask, h)',
        't = Einsum<equation = "bs,sd">(mask, h)',
        "s = ReduceSum(h, first) t = MatMul(s, w)",
        "z = Shape(mask) ones = ConstantOfShape<value = float[1] {1}>(z) t = MatMul(ones, h)",
        "a = Softmax(x) b = Transpose(a) s = MatMul(b, h) t = ReduceMax(s, first)",
        """z = Shape(h) i = ConstantOfShape<value = int64[1] {0}>(z) row = Gather(w, first)
        t = ScatterElements<reduction = "add">(row, i, h)""",
    ],
)
def test_a_sum_over_a_free_dim_stays_wide(total):
    text = f"""g (float[s,4] x, float[1,s] mask) => (float[1,4] y) {{
        p = MatMul(x, w) h = Add(p, c) {total} u = MatMul(t, w) n = ReduceSum(mask) y = Div(u, n) }}"""
    proto = with_weights(text, w=W, c=np.full(4, 30.0), first=[0])
    result = converted(proto)
    feeds = {"x": normal(9000, 4), "mask": np.ones((1, 9000), np.float32)}
    assert_agrees(result, feeds, run(proto, feeds))
    assert result_types(result, "MatMul")[0] == F16


def test_attention_over_a_free_dim_becomes_narrow():
    text = """g (float[s,4] x) => (float[s,4] y) {
        q = MatMul(x, w) k = Transpose(x) scores = MatMul(q, k) p = Softmax(scores) y = MatMul(p, x) }"""
    assert result_types(converted(with_weights(text, w=W), input_ranges={"x": (-3, 3)}), "MatMul") == [F16] * 3


def test_a_one_hot_product_over_a_free_dim_becomes_narrow():
    text = """g (float[s,4] x) => (float[s,4] y) { t = Transpose(x) top = ReduceMax(t, last) same = Equal(t, top)
        picks = Cast<to = 1>(same) rows = MatMul(picks, x) y = MatMul(x, rows) }"""
    assert result_types(converted(with_weights(text, last=[1]), input_ranges={"x": (-3, 3)}), "MatMul") == [F16, F16]


def looping(step, count="n"):
    text = f"""g (float[1,4] x, int64 n) => (float[1,4] y) {{
        y = Loop({count}, go, x) <body = b (int64 i, bool c, float[1,4] h) => (bool d, float[1,4] o) {{
            d = Identity(c) {step} }}> }}"""
    return with_weights(text, w=W, drift=1.0003 * np.eye(4), three=3, go=True, rate=np.full(4, 7.0), tiny=W / 100)


@pytest.mark.parametrize(
    "step", ["o = MatMul(h, drift)", "g = MatMul(x, tiny) r = Add(g, rate) a = Sigmoid(r) o = Mul(h, a)"]
)
def test_an_error_that_compounds_over_any_number_of_steps_is_avoided(step):
    holds(looping(step), {"x": normal(1, 4), "n": np.array(1000)})


@pytest.mark.parametrize(
    ("proto", "options"),
    [
        (looping("p = MatMul(h, w) o = Tanh(p)"), {}),
        (looping("o = MatMul(h, drift)", "three"), {}),
        (looping("o = MatMul(h, drift)"), {"input_ranges": "n:1,10"}),
    ],
)
def test_a_loop_that_settles_or_was_run_to_its_limit_becomes_narrow(proto, options):
    assert result_types(converted(proto, **options), "MatMul") == [F16]


def test_an_integer_type_gives_its_range_even_beside_quiet_samples():
    text = "g (int16[n,4] x) => (float[n,4] y) { c = Cast<to = 1>(x) h = MatMul(c, w) y = Mul(h, k) }"
    proto, loud = with_weights(text, w=np.ones((4, 4)), k=2.0**-15), {"x": np.full((2, 4), 30000, np.int16)}
    holds(proto, loud)
    holds(proto, loud, inputs={"x": np.ones((2, 4), np.int16)})


def scaled_by(name):
    text = f"""g (float[n,4] x, int64[n] {name}) => (float[n,4] y) {{
        u = Unsqueeze({name}, last) c = Cast<to = 1>(u) h = MatMul(x, w) m = Mul(h, c) y = MatMul(m, w) }}"""
    return with_weights(text, w=W, last=[1])


def test_a_count_is_not_taken_for_a_mask():
    holds(scaled_by("count"), {"x": normal(2, 4), "count": np.array([3, 10**6])})


@pytest.mark.parametrize(
    ("name", "options"),
    [("mask", {}), ("m1", {"input_ranges": {"m1": (0, 1)}}), ("m1", {"inputs": {"x": normal(2, 4), "m1": [0, 1]}})],
)
def test_a_mask_is_known_by_its_name_its_range_or_its_data(name, options):
    assert result_types(converted(scaled_by(name), **options), "MatMul") == [F16, F16]


RAW = with_weights("g (float[n,4] x) => (float[n,4] y) { a = MatMul(x, w) y = Sigmoid(a) }", w=W / 1000)


@pytest.mark.parametrize("options", [{}, {"inputs": {"x": normal(2, 4)}}])
def test_a_range_counts_with_or_without_data(options):
    holds(RAW, {"x": np.float32([[1e5, -1e5, 9e4, 0]])}, input_ranges="x:-1e5,1e5", **options)


def test_a_range_counts_where_the_model_cannot_run():
    text = "g (float[n,4] x) => (float[n,4] y, float[n,4] z) { y = MatMul(x, w) z = my.Op(x) }"
    proto = with_weights(text, domains={"my": 1}, w=W)
    assert result_types(converted(proto), "MatMul") == [F16]
    assert result_types(converted(proto, input_ranges="x:0,1e5"), "MatMul") == [F32]


def test_a_note_gives_the_ranges_that_were_measured():
    def notes(**options):
        return [d.message for d in compiled(RAW, "convert-fp16", **options)[1].diagnostics if d.code == "input-ranges"]

    assert "'x' from -5 to 255" in notes(input_ranges="x:-5,255")[0]
    assert len(notes()) == 1 and not notes(inputs={"x": normal(2, 4)})
