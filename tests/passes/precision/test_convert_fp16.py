import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.passes.precision.support import (
    F16,
    F32,
    assert_agrees,
    compiled,
    converted,
    found_codes,
    half,
    nodes,
    refusal,
    result_types,
    truly_run,
    weight,
    with_weights,
)  # fmt: skip
from tests.support import model, normal, op_types, run

X = {"x": normal(2, 4)}
W = weight(4, 4)
HEAD = "g (float[2,4] x) => (float[2,4] y)"


def check(proto, feeds=X, **options):
    result = converted(proto, **options)
    assert (result.graph.input, result.graph.output) == (proto.graph.input, proto.graph.output)
    assert_agrees(result, feeds, run(proto, feeds))
    return result


def two_layers(between="r = Relu(h)", opset=18, **weights):
    text = f"{HEAD} {{ [fc1] h = MatMul(x, w) {between} [fc2] y = MatMul(r, v) }}"
    return with_weights(text, opset, **({"w": W, "v": weight(4, 4, 2)} | weights))


def test_casts_stand_only_at_the_ends():
    proto = two_layers("c = Cast<to=1>(h) k = CastLike(two, c) m = Mul(c, k) r = Relu(m)", two=2.0)
    proto.graph.output[0].doc_string = "scores"
    result = check(proto)
    assert op_types(result) == ["Cast", "MatMul", "Mul", "Relu", "MatMul", "Cast"]
    assert {tensor.data_type for tensor in result.graph.initializer} == {F16}
    assert result.opset_import == proto.opset_import
    assert converted(result) == result


def test_fp16_io():
    proto = two_layers()
    result = converted(proto, fp16_io=True)
    assert op_types(result) == ["MatMul", "Relu", "MatMul"]
    assert_agrees(result, {"x": half(X["x"])}, run(proto, X))


def test_fp16_io_spares_an_output_that_would_overflow():
    result, report = compiled(two_layers(v=W * 1e6), "convert-fp16", fp16_io=True)
    assert [info.type.tensor_type.elem_type for info in (*result.graph.input, *result.graph.output)] == [F16, F32]
    assert "io-kept-wide" in found_codes(report)


def test_outputs_that_are_inputs_constants_or_read_again():
    proto = with_weights(
        "g (float[2,4] x) => (float[2,4] h, float[2,4] y, float[2,4] x, float[4,4] w)"
        "{h = MatMul(x, w) y = MatMul(h, w)}",
        w=W,
    )
    assert result_types(check(proto), "MatMul") == [F16, F16]
    assert_agrees(converted(proto, fp16_io=True), {"x": half(X["x"])}, run(proto, X))


def test_without_heavy_ops_the_arithmetic_is_converted():
    assert result_types(check(model(f"{HEAD} {{ a = Tanh(x) y = Add(a, a) }}")), "Add") == [F16]


@pytest.mark.parametrize("scale", [1e5, 1e-7])
@pytest.mark.parametrize("source", ["w", "wt"])
def test_a_weight_that_does_not_fit_stays_whole(scale, source):
    proto = with_weights(
        f"{HEAD} {{ wt = Transpose(w) h = MatMul(x, {source}) r = Div(h, k) y = MatMul(r, v) }}",
        w=W * np.float32(scale), k=scale, v=W,
    )  # fmt: skip
    result = check(proto)
    assert result_types(result, "MatMul") == [F32, F16]
    assert proto.graph.initializer[0] in result.graph.initializer


def test_one_tiny_divisor_among_ordinary_ones():
    proto = two_layers("q = Div(h, k) r = Tanh(q)", k=[1.0, 1e-9, 2.0, 3.0])
    check(proto, {"x": X["x"] * np.float32([[1], [0]])})


def test_batch_norm_with_a_variance_that_does_not_fit():
    ones = np.ones(4)
    proto = two_layers("r = BatchNormalization(h, s, b, b, var)", w=W * 300, s=ones, b=ones, var=ones * 9e4)
    assert result_types(check(proto, input_ranges={"x": (-3, 3)}), "MatMul") == [F16, F16]


def test_a_size_computed_in_floats():
    proto = with_weights(
        """g (float[n,4] x) => (float[m,4] y) { h = MatMul(x, w) s = Shape<end=1>(h) f = Cast<to=1>(s) p = Mul(f, k)
        c = Ceil(p) end = Cast<to=7>(c) y = Slice(h, start, end) }""", w=W, k=0.5, start=[0],
    )  # fmt: skip
    assert result_types(check(proto, {"x": normal(4101, 4)}), "MatMul") == [F16]


def test_a_product_that_only_picks_an_index_stays_wide():
    proto = with_weights(
        f"{HEAD} {{ d = MatMul(x, near) i = ArgMax<axis=1, keepdims=0>(d) e = Gather(w, i) y = MatMul(e, w) }}",
        near=np.eye(4) + 1e-4 * np.diag([0, 1, 0, 0]), w=W,
    )  # fmt: skip
    assert result_types(check(proto, {"x": np.ones((2, 4), np.float32)}), "MatMul") == [F32, F16]


def test_a_classifier_that_returns_its_label_is_converted():
    proto = with_weights("g (float[2,4] x) => (int64[2,1] y) { h = MatMul(x, w) y = ArgMax<axis=1>(h) }", w=W)
    assert result_types(check(proto), "MatMul") == [F16]


@pytest.mark.parametrize("flag", [True, False])
def test_branches(flag):
    proto = with_weights(
        """g (float[2,4] x, bool c) => (float[2,4] y) { h = MatMul(x, w)  z = If(c) <
        then_branch = t () => (float[2,4] p) { p = MatMul(h, w) },
        else_branch = e () => (float[2,4] q) <float big = {1e6}> { q = Mul(h, big) }>
        n = LpNormalization(z)  y = MatMul(n, w) }""", w=W,
    )  # fmt: skip
    assert result_types(check(proto, X | {"c": np.array(flag)}), "MatMul") == [F16] * 3


def loop(body, trips=5):
    return with_weights(
        f"""g (float[2,4] x) => (float[2,4] y, float[{trips},2,4] all) {{ y, all = Loop(n, go, x) <body =
        b (int64 i, bool c, float[2,4] s) => (bool d, float[2,4] t, float[2,4] each) {{
            d = Identity(c) {body} }}> }}""",
        w=W, n=trips, go=True,
    )  # fmt: skip


def test_a_recurrence_has_no_cast_in_its_body():
    proto = loop("h = MatMul(s, w) t = Tanh(h) each = MatMul(t, w)")
    result = converted(proto)
    np.testing.assert_allclose(run(result, X)[1], run(proto, X)[1], atol=0.01)
    assert len(nodes(result, "Cast")) == op_types(result).count("Cast") == 3


def test_a_loop_adds_up_in_float32():
    proto = loop("each = MatMul(x, w) t = Add(s, each)", trips=3000)
    result = converted(proto)
    np.testing.assert_allclose(truly_run(result, X)[0], run(proto, X)[0], rtol=0.01, atol=1)
    assert (result_types(result, "MatMul"), result_types(result, "Add")) == ([F16], [F32])


def test_scan():
    proto = with_weights(
        """g (float[2,4] x) => (float[4] last, float[2,4] y) { last, y = Scan(zero, x) <num_scan_inputs=1, body =
        b (float[4] s, float[4] row) => (float[4] t, float[4] o) { a = Add(s, row) t = MatMul(a, w) o = Relu(t) }> }""",
        w=W, zero=np.zeros(4),
    )  # fmt: skip
    assert result_types(check(proto), "MatMul") == [F16]


def test_sequences():
    proto = with_weights(
        f"""{HEAD} {{ h = MatMul(x, w) e = SequenceEmpty() a = SequenceInsert(e, h) b = SequenceInsert(a, x)
        m = SequenceMap(b) <body = f (float[2,4] p) => (float[4,4] q) {{
            r = Relu(p) t = Transpose(r) q = MatMul(t, p) }}>
        z = SequenceAt(m, zero)  y = MatMul(x, z) }}""", w=W, zero=0,
    )  # fmt: skip
    result = check(proto, input_ranges={"x": (-3, 3)})
    assert result_types(result, "MatMul") == [F16] * 3


def test_sequences_at_the_interface_keep_their_type():
    proto = with_weights(
        """g (seq(float[2,4]) s) => (seq(float[2,4]) t) { x = SequenceAt(s, zero) h = MatMul(x, w)
        t = SequenceInsert(s, h) }""", w=W, zero=0,
    )  # fmt: skip
    assert result_types(check(proto, {"s": [X["x"]]}), "MatMul") == [F16]
    assert "Cast" not in op_types(converted(proto, fp16_io=True))


def calls():
    text = f"""{HEAD} {{ [small] h = local.dense(x, w) [large] l = local.dense(h, big) y = LpNormalization(l) }}
        <domain: "local", opset_import: ["" : 18]> dense (a, b) => (c) {{ m = MatMul(a, b) c = Relu(m) }}"""
    return with_weights(text, domains={"local": 1}, w=W, big=np.abs(W) * 1e6)


def test_each_call_of_a_function_gets_its_own_types():
    assert result_types(check(calls()), "MatMul") == [F16, F32]


def test_weights_that_are_dequantized():
    proto = with_weights(
        f"""{HEAD} {{ q = QuantizeLinear(x, s) d = DequantizeLinear(q, s) w = DequantizeLinear(wq, s)
        h = MatMul(d, w) hq = QuantizeLinear(h, s) hd = DequantizeLinear(hq, s) y = MatMul(hd, w) }}""",
        19, s=0.02, wq=(W * 50).astype(np.int8),
    )  # fmt: skip
    assert result_types(check(proto), "MatMul") == [F32, F16]


def test_integer_products():
    proto = with_weights(
        f"""{HEAD} {{ q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, wq, z) f = Cast<to=1>(i)
        k = Mul(s, ws) h = Mul(f, k) y = MatMul(h, w) }}""", wq=np.full((4, 4), 255, np.uint8), ws=1e-5, w=W * 100,
    )  # fmt: skip
    assert result_types(check(proto, {"x": np.abs(X["x"])}), "MatMul") == [F16]


def test_ml_ops_keep_float32():
    text = f"""{HEAD} {{ s = ai.onnx.ml.Scaler<offset=[1.0], scale=[0.5]>(x) h = MatMul(s, w)
        y = ai.onnx.ml.Normalizer<norm="L2">(h) }}"""
    proto = with_weights(text, domains={"ai_onnx_ml": 3}, w=W)
    assert op_types(check(proto)) == ["Scaler", "Cast", "MatMul", "Cast", "Normalizer"]


def test_a_custom_op_keeps_its_types_and_the_model_is_judged_unrun():
    text = f"{HEAD} <float[2,4] c> {{ h = MatMul(x, big) c = my.Op(h) y = MatMul(c, w) }}"
    result, report = compiled(with_weights(text, domains={"my": 1}, w=W, big=W * 1e6), "convert-fp16")
    assert op_types(result) == ["MatMul", "Op", "Cast", "MatMul", "Cast"]
    assert "not-measured" in found_codes(report)


@pytest.mark.parametrize("ir_version", [3, 8])
def test_weights_that_are_inputs(ir_version):
    proto = two_layers(opset=8)
    proto.ir_version = ir_version
    proto.graph.input.extend(helper.make_tensor_value_info(name, F32, [4, 4]) for name in "wv")
    result, report = compiled(proto, "convert-fp16")
    assert_agrees(result, X, run(proto, X))
    assert ("weights-are-inputs" in found_codes(report)) == (ir_version == 8)


@pytest.mark.parametrize(
    ("names", "types"), [("fc1", [F32, F16]), ("*2", [F16, F32]), ("MatMul", [F32, F32]), ("Relu", [F16, F16])]
)
def test_keep_fp32(names, types):
    result, report = compiled(two_layers(), "convert-fp16", keep_fp32=names)
    assert result_types(result, "MatMul") == types
    assert "--keep-fp32 names it" in report.kept_wide.values()


def test_keep_fp32_names_a_call_or_nothing():
    result, report = compiled(calls(), "convert-fp16", keep_fp32="small,Matmul")
    assert result_types(result, "MatMul") == [F32, F32]
    assert [d.remedy for d in report.diagnostics if d.code == "unmatched-name"] == ["did you mean 'MatMul'?"]


def test_bfloat16_takes_large_weights_and_skips_ops_that_lack_it():
    proto = with_weights(
        "g (float[1,4,4] x) => (float[1,4,4] y) { c = Conv(x, k) y = MatMul(c, w) }", k=W[..., None], w=W * 1e6
    )
    result, report = compiled(proto, "convert-fp16", dtype="bf16")
    assert result_types(result, "MatMul") == [TensorProto.BFLOAT16]
    assert report.kept_wide == {"g/%c (Conv@11)": "Conv@11 does not take bf16"}
    feeds = {"x": normal(1, 4, 4)}
    np.testing.assert_allclose(truly_run(result, feeds)[0], run(proto, feeds)[0], atol=5e4)
    assert refusal(two_layers(opset=12), "convert-fp16", dtype="bf16") == ["dtype-unavailable"]


def test_given_inputs_show_what_overflows():
    proto, feeds = two_layers("r = LpNormalization(h)"), {"x": X["x"] * 1e5}
    result, report = compiled(proto, "convert-fp16", inputs=feeds)
    assert_agrees(result, feeds, run(proto, feeds))
    assert result_types(result, "MatMul") == [F32, F16]
    assert report.ranges["x"][1] == np.abs(feeds["x"]).max()


def test_every_term_of_a_stream_with_large_values_is_wide():
    proto = with_weights(
        f"""{HEAD} {{ a = MatMul(x, w) b = MatMul(x, w) c = MatMul(x, w) d = MatMul(x, large)
        r = Add(a, b) s = Add(r, c) t = Add(s, d) n = LpNormalization(t)
        y = MatMul(n, w) }}""", w=W, large=W * 20,
    )  # fmt: skip
    assert result_types(converted(proto, inputs={"x": X["x"] * 100}), "MatMul") == [F32] * 4 + [F16]


def test_the_tolerance_is_met_by_widening_the_layer_that_cancels():
    layers = " ".join(f"h{i + 1} = MatMul(h{i}, w)" for i in range(6))
    proto = with_weights(
        f"{HEAD} {{ t = Tanh(x) a = Add(t, offset) h0 = MatMul(a, difference) {layers} y = Relu(h6) }}",
        offset=1000.0, difference=np.eye(4) - np.roll(np.eye(4), 1, 0), w=np.linalg.qr(W)[0],
    )  # fmt: skip
    result, report = compiled(proto, "convert-fp16", inputs=X, tolerance=5e-3)
    assert_agrees(result, X, run(proto, X), 5e-3)
    assert result_types(result, "MatMul") == [F32] + [F16] * 6
    assert "within 0.005" in report.kept_wide["g/%h0 (MatMul@13)"]


def test_refusals():
    assert refusal(two_layers(), "convert-fp16", fp16_io=True, tolerance=1e-6) == ["tolerance-not-met"]
    assert refusal(two_layers(), "convert-fp16", inputs={"z": X["x"]}) == ["bad-inputs"]
    custom = model(f"{HEAD} {{ y = my.Op(x) }}", my=1)
    assert refusal(custom, "convert-fp16", inputs=X) == ["cannot-calibrate"]
    mistyped = with_weights(f"{HEAD} {{ y = MatMul(x, w) }}", w=half(W))
    assert refusal(mistyped, "convert-fp16") == ["type-mismatch"]


def detector(logit):
    """A rounding of 0.004 in its logits is 0.4% of each probability."""
    text = f"{HEAD} {{ h = MatMul(x, w) g = Gemm(h, v, b) y = Sigmoid(g) }}"
    return with_weights(text, w=W, v=weight(4, 4, 2), b=np.full(4, logit))


@pytest.mark.parametrize("inputs", [[], [X]])
def test_small_probabilities_count_in_full(inputs):
    assert result_types(converted(detector(-6.0), tolerance=1e-4, inputs=inputs), "Gemm") == [F32]


def test_an_error_below_the_noise_is_excused_only_on_generated_inputs():
    text = "g (float[200,4] x) => (float[200,4] y) { g = Gemm(x, v, b) y = Sigmoid(g) }"
    proto = with_weights(text, v=weight(4, 4, 2) / 4, b=np.full(4, -13.0))
    result, report = compiled(proto, "convert-fp16", tolerance=1e-4)
    assert result_types(result, "Gemm") == [F16] and "too-noisy" in found_codes(report)
    assert result_types(converted(proto, tolerance=1e-4, inputs={"x": normal(200, 4)}), "Gemm") == [F32]


def test_a_large_table_before_a_norm_becomes_narrow():
    body = "e = Gather(table, i) m = ReduceMean<axes=[-1]>(e) c = Sub(e, m) y = MatMul(c, w)"
    proto = with_weights(f"g (int64[2] i) => (float[2,4] y) {{ {body} }}", 17, table=normal(2**16, 4), w=W)
    result = check(proto, {"i": np.array([3, 60000])})
    assert (result_types(result, "Gather"), result_types(result, "ReduceMean")) == ([F16], [F32])
