import numpy as np
import pytest

from tests.passes.precision.support import (
    F16,
    F32,
    assert_agrees,
    compiled,
    fixed,
    found_codes,
    half,
    halved,
    nodes,
    result_types,
    weight,
    with_weights,
)  # fmt: skip
from tests.support import model, normal, op_types, run

X = half(normal(2, 4))


def test_constants_take_the_type_of_their_neighbours_without_casts():
    proto = model("""g (float16[2,4] x) => (float16[2,4] y) <float[4] bias = {1, 2, 3, 4}> {
        k = Constant<value_float=2.0>()  s = Shape(x)  ones = ConstantOfShape<value=float[1] {1}>(s)
        wide = Expand(k, s)  a = Add(x, bias)  b = Mul(a, wide)  y = Sub(b, ones) }""")
    result = fixed(proto)
    assert "Cast" not in op_types(result)
    assert_agrees(result, {"x": X}, [(X + np.arange(1, 5)) * 2 - 1])


def test_a_constant_that_both_types_read_is_stored_twice():
    proto = model("""g (float16[2,4] x, float[2,4] z) => (float16[2,4] y, float[2,4] t) <float k = {0.1}> {
        y = Mul(x, k)  t = Mul(z, k) }""")
    result = fixed(proto)
    assert op_types(result) == ["Mul", "Mul"]
    np.testing.assert_array_equal(run(result, {"x": X, "z": normal(2, 4)})[1], normal(2, 4) * np.float32(0.1))


def test_a_double_constant():
    proto = model("g (float16[2,4] x) => (float16[2,4] y) <double k = {0.5}> { y = Mul(x, k) }")
    assert_agrees(fixed(proto), {"x": X}, [X / 2])


@pytest.mark.parametrize("recorded", ["", "<float16[2,4] m>"])
def test_a_stale_cast_is_retargeted(recorded):
    proto = model(f"""g (float16[2,4] x, int64[2,4] mask) => (float16[2,4] y) {recorded} {{
        m = Cast<to=1>(mask)  y = Mul(x, m) }}""")
    result = fixed(proto)
    assert op_types(result) == ["Cast", "Mul"]
    keep = np.eye(2, 4, dtype=np.int64)
    assert_agrees(result, {"x": X, "mask": keep}, [X * keep])


@pytest.mark.parametrize(("declared", "to", "dtype"), [("float16", 1, np.float16), ("float", 10, np.float32)])
def test_an_output_keeps_its_declared_type(declared, to, dtype):
    proto = model(f"g (int8[2] i) => ({declared}[2] y) {{ y = Cast<to={to}>(i) }}")
    result = fixed(proto)
    (y,) = run(result, {"i": np.int8([3, 4])})
    assert (result.graph.output[0].name, y.dtype, y.tolist()) == ("y", dtype, [3, 4])


def test_range_and_what_follows_it():
    proto = with_weights(
        "g (float[3000] x) => (float[3000] y) { s = Size(x) n = Cast<to=1>(s) r = Range(zero, n, one) "
        "c = Cos(r) y = Mul(x, c) }", zero=0.0, one=1.0,
    )  # fmt: skip
    x = normal(3000)
    assert_agrees(fixed(halved(proto)), {"x": half(x)}, run(proto, {"x": x}))


def test_resize_scales_that_are_computed():
    proto = with_weights(
        """g (float[1,1,n] x) => (float[1,1,m] y) { s = Shape(x) f = Cast<to=1>(s) g = Add(f, more)
        scales = Div(g, f)  y = Resize(x, "", scales) }""", more=[0.0, 0.0, 2049.0],
    )  # fmt: skip
    broken = halved(proto)
    broken.graph.initializer[0].CopyFrom(proto.graph.initializer[0])
    x = normal(1, 1, 2049)
    result = fixed(broken)
    assert run(result, {"x": half(x)})[0].shape == (1, 1, 4098)
    assert result_types(result, "Resize") == [F16]


def test_float32_data_that_may_not_fit_is_not_cast_down():
    proto = model("g (float16[2] x, float[2] big) => (float16[2] y) { y = Div(x, big) }")
    feeds = {"x": np.float16([1000, 2000]), "big": np.float32([1e6, 1e5])}
    assert_agrees(fixed(proto), feeds, [np.float32([1e-3, 2e-2])])


@pytest.mark.parametrize("flag", [True, False])
def test_branches_that_disagree(flag):
    proto = model("""g (float16[2] x, bool c) => (float16[2] y) { y = If(c) <
        then_branch = t () => (float16[2] p) { k = Constant<value_float=3.0>()  p = Mul(x, k) },
        else_branch = e () => (float[2] q) { q = Constant<value=float[2] {5, 6}>() }> }""")
    expected = np.float16([3, 6] if flag else [5, 6])
    assert_agrees(fixed(proto), {"x": np.float16([1, 2]), "c": np.array(flag)}, [expected])


def test_a_loop_keeps_its_total_in_float32():
    proto = model("""g (float16[2] x) => (float16[2] y) <int64 n = {3000}, bool go = {1}, float[2] start = {0, 0}> {
        y = Loop(n, go, start) <body = b (int64 i, bool c, float16[2] t) => (bool d, float16[2] u) {
            d = Identity(c)  u = Add(t, x) }> }""")
    result = fixed(proto)
    assert_agrees(result, {"x": np.float16([1, 0.5])}, [np.float16([3000, 1500])])
    assert [node.op_type for node in nodes(result, "Loop")[0].attribute[0].g.node] == ["Identity", "Add"]


FUNCTION = """g (float16[2,4] x) => (float16[2,4] y) {{ y = local.f(x) }}
    <domain: "local", opset_import: ["" : 18]> f (a) => (b) {{ {} }}"""


def test_a_fault_in_a_function():
    body = "s = Mul(a, a) v = ReduceMean(s) e = Constant<value_float=1e-6>() g = Add(v, e) r = Sqrt(g) b = Div(a, r)"
    x, large = X.astype(np.float32), np.float16(X * 512)
    assert_agrees(fixed(model(FUNCTION.format(body), local=1)), {"x": large}, [x / np.sqrt((x * x).mean())])


def test_a_sound_model_is_left_as_it_is():
    plain = with_weights(
        """g (float[2,4] x) => (float[2,4] y) { h = MatMul(x, w) n = LayerNormalization(h, gamma) s = Sigmoid(n)
        a = Mul(n, s)  b = Add(a, x)  y = Softmax(b) }""", w=weight(4, 4), gamma=np.ones(4),
    )  # fmt: skip
    for proto in (halved(plain), model(FUNCTION.format("b = Relu(a)"), local=1)):
        result, report = compiled(proto, "fix-fp16")
        assert (result, report.diagnostics) == (proto, [])
    assert found_codes(compiled(plain, "fix-fp16")[1]) == ["no-float16"]


def test_measured_overflow_is_lifted_and_reported():
    proto = with_weights(
        "g (float[2,4] x) => (float[2,4] y) { h = MatMul(x, w) n = LayerNormalization(h, gamma) y = MatMul(n, w) }",
        w=weight(4, 4) * 20, gamma=np.ones(4),
    )  # fmt: skip
    feeds = {"x": np.float16(X * 8192)}
    result, report = compiled(halved(proto), "fix-fp16", inputs=feeds)
    assert_agrees(result, feeds, run(proto, {"x": feeds["x"].astype(np.float32)}))
    assert result_types(result, "MatMul") == [F32, F16]
    assert "too large for f16" in report.kept_wide["g/%h (MatMul@13)"]
    assert "repaired" in found_codes(report)


def test_an_output_that_cannot_fit_is_warned_of():
    proto = model("g (float16[2,4] x) => (float16[2,4] y) <float k = {1e6}> { y = Mul(x, k) }")
    assert "output-range" in found_codes(compiled(proto, "fix-fp16")[1])


def test_given_inputs_that_overflow_below_opset_9():
    proto = model("g (float16[2,4] x) => (float16[2,4] y) { e = Exp(x) y = Log(e) }", 8)
    x = np.array([[1, 20, 30, 40], [100, 2, 3, 4]], np.float16)
    assert_agrees(fixed(proto, inputs={"x": x}), {"x": x / 2}, [x / 2])
