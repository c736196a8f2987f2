"""What holds of every quantized model, and how the pass treats unusual models and samples."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.passes.precision.quantization.support import (
    CPU,
    WIDTH,
    error,
    integer_kernels,
    messages,
    mlp,
    outputs,
    quantized,
    rows,
    shrinkage,
    stored,
)
from tests.passes.precision.support import nodes, weight, with_weights
from tests.support import codes, model, normal

UNSEEN = rows(4, start=100)
CASES = {"static": (rows(), "int8"), "no samples": ((), "int8"), "blocks": (rows(), "int4")}


@pytest.fixture(scope="module", params=CASES)
def built(request):
    samples, precision = CASES[request.param]
    return *quantized(mlp(), samples, precision, **CPU), request.param


def test_the_error_is_as_reported(built):
    result, report, _ = built
    found = error(mlp(), result, UNSEEN)
    assert found < report.quantization.tolerance
    assert found == pytest.approx(report.quantization.error, rel=0.25)
    assert shrinkage(mlp(), result) > 3.5


def test_a_row_does_not_depend_on_its_batch(built):
    row = UNSEEN[0]["x"][:1]
    batches = [row, np.vstack([row, 1000 * UNSEEN[1]["x"]]), np.vstack([row, 0 * row])]
    alone, *among_others = (each[0][0] for each in outputs(built[0], [{"x": batch} for batch in batches]))
    for each in among_others:
        np.testing.assert_allclose(each, alone, atol=1e-5)


def test_an_empty_batch_and_a_row_of_zeros(built):
    sets = [{"x": np.zeros((count, WIDTH), "f")} for count in (0, 1)]
    assert outputs(built[0], sets)[0][0].shape == (0, WIDTH)
    assert error(mlp(), built[0], sets) < 3 * built[1].quantization.tolerance


def test_the_same_bytes_come_twice(built):
    samples, precision = CASES[built[2]]
    assert quantized(mlp(), samples, precision, **CPU)[0].SerializeToString() == built[0].SerializeToString()


@pytest.mark.parametrize(("count", "source"), [(0, "generated inputs"), (1, "the one sample")])
@pytest.mark.parametrize("target", [CPU, {}], ids=["fused", "standard"])
def test_no_range_is_taken_from_too_few_samples(count, source, target):
    result, report = quantized(mlp(), rows(count), **target)
    assert source in messages(report, "quantized")[-1]
    assert error(mlp(), result, [{"x": feeds["x"] * 300} for feeds in UNSEEN]) < 0.05


def test_without_a_target_all_ops_are_standard():
    result, _ = quantized(mlp(), rows())
    onnx.checker.check_model(result, full_check=True)
    assert {node.domain for node in nodes(result)} == {""}
    assert len(nodes(result, "QuantizeLinear")) == 2
    assert error(mlp(), result, UNSEEN) < 0.05


@pytest.mark.parametrize(("name", "seed"), [("up", 1), ("down", 2)])
def test_a_named_node_keeps_its_float_weight(name, seed):
    """The first has become part of a Gemm by then."""
    result, report = quantized(mlp(), rows(), keep_fp32=[name], **CPU)
    assert len(integer_kernels(result)) == 1
    assert any(np.array_equal(data, weight(WIDTH, WIDTH, seed)) for data in stored(result).values())
    assert messages(report, "quantized")[1].startswith("1 layer computes in float by --keep-fp32: ")


@pytest.mark.parametrize("name", ["query", "key", "value"])
def test_a_named_projection_stays_in_float_when_it_is_merged(name):
    text = """g (float[1, n, 256] x) => (float[1, n, 256] y) {
        [query] q = MatMul(x, u)
        [key] k = MatMul(x, v)
        [value] c = MatMul(x, w)
        t = Transpose <perm = [0, 2, 1]> (k)
        s = MatMul(q, t)
        p = Softmax(s)
        y = MatMul(p, c)
    }"""
    proto = with_weights(text, u=weight(256, 256) / 16, v=weight(256, 256, 2), w=weight(256, 256, 3))
    result, report = quantized(proto, keep_fp32=[name], **CPU)
    assert (integer_kernels(result), messages(report, "unmatched-name")) == ([], [])


@pytest.mark.parametrize("opset", [7, 11])
@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_an_old_opset_is_raised(opset, precision):
    result, report = quantized(mlp(opset), rows(), precision, **CPU)
    assert integer_kernels(result)
    assert error(mlp(opset), result, UNSEEN) < report.quantization.tolerance


def test_an_opset_that_was_asked_for_is_not_passed():
    with pytest.raises(onnxc.OnnxcError, match="needs opset 21") as refusal:
        quantized(mlp(), rows(), "int4", opset=18)
    assert codes(refusal) == ["cannot-quantize"]


def test_a_function_that_is_called_twice():
    text = """<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
    g (float[n, 256] x) => (float[n, 256] y) {
        h = local.Layer(x, u)
        y = local.Layer(h, v)
    }
    <domain: "local", opset_import: ["" : 18]>
    Layer (a, w) => (b) {
        m = MatMul(a, w)
        b = Relu(m)
    }"""
    proto = with_weights(text, u=weight(256, 256), v=weight(256, 256, 2))
    result, _ = quantized(proto, rows(), **CPU)
    assert len(integer_kernels(result)) == 2
    assert error(proto, result, UNSEEN) < 0.05


@pytest.mark.parametrize("odd", [np.nan, np.inf, 3e38])
def test_samples_that_are_not_finite_spoil_no_scale(odd):
    samples = rows()
    for feeds in samples[::3]:
        feeds["x"][0, 0] = odd
    result, _ = quantized(mlp(), samples, **CPU)
    assert error(mlp(), result, UNSEEN) < 0.05
    assert shrinkage(mlp(), result) > 1.9


def test_a_weight_that_is_not_finite_stays_in_float():
    first = weight(WIDTH, WIDTH)
    first[:, 0] = 0
    first[0, 0] = -np.inf
    samples = [{"x": abs(feeds["x"])} for feeds in rows(16)]
    result, _ = quantized(mlp(first=first), samples[:12], **CPU)
    assert len(integer_kernels(result)) == 1
    assert error(mlp(first=first), result, samples[12:]) < 0.05


def test_labels_alone_are_judged_by_the_share_that_changes():
    proto = mlp(tail="s = MatMul(r, v) y = ArgMax <axis = 1> (s)", outputs="int64[n, 1] y")
    result, _ = quantized(proto, rows(), **CPU)
    got, wanted = (np.array(outputs(each, rows(16, start=100))) for each in (result, proto))
    assert (got != wanted).mean() < 0.06
    assert shrinkage(proto, result) > 1.9


def test_each_output_is_held_to_the_tolerance():
    """The second is the difference of two products that nearly cancel."""
    tail = "y = MatMul(r, v) near = MatMul(r, w) z = Sub(y, near)"
    other = weight(WIDTH, WIDTH, seed=2) + weight(WIDTH, WIDTH, seed=3) / 50
    proto = mlp(tail=tail, outputs="float[n, 256] y, float[n, 256] z", w=other)
    result, _ = quantized(proto, rows(), **CPU)
    assert all(0 < error(proto, result, UNSEEN, output=index) < 0.05 for index in (0, 1))


def test_passing_errors_on_beats_rounding_to_the_nearest():
    """It needs inputs whose channels correlate, and real samples."""
    mixing = weight(24, WIDTH)
    samples = [{"x": normal(64, 24, seed=seed) @ mixing + feeds["x"] / 20} for seed, feeds in enumerate(rows(20))]
    proto = with_weights("g (float[n, 256] x) => (float[n, 256] y) { y = MatMul(x, u) }", u=weight(256, 256))
    fitted, plain = (quantized(proto, given, "int4", **CPU)[0] for given in (samples[:16], ()))
    assert fitted.ByteSize() == pytest.approx(plain.ByteSize(), rel=0.05)
    assert error(proto, fitted, samples[16:]) < 0.5 * error(proto, plain, samples[16:])


def test_a_quantized_model_stays_as_it_is(built):
    again, report = quantized(built[0], rows(), **CPU)
    assert messages(report, "already-quantized")
    assert error(built[0], again, UNSEEN) < 1e-5


def test_pairs_that_the_model_had_keep_their_meaning():
    """Their levels would saturate, and their weight has zero points, so no kernel of ours may take them."""
    tail = """m = MatMul(r, v)
        q = QuantizeLinear(m, step, zero)
        d = DequantizeLinear(q, step, zero)
        w = DequantizeLinear <axis = 1> (levels, scales, zeros)
        y = MatMul(d, w)"""
    levels = np.random.default_rng(0).integers(0, 256, (WIDTH, WIDTH)).astype("u1")
    grids = {"step": 0.02, "zero": np.uint8(128), "scales": np.full(WIDTH, 1e-3), "zeros": levels[0]}
    proto = mlp(tail=tail, levels=levels, **grids)
    result, _ = quantized(proto, rows(), **CPU)
    assert len(integer_kernels(result)) == 2
    assert error(proto, result, UNSEEN) < 0.05


def test_a_model_without_weights_gets_a_warning():
    _, report = quantized(model("g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"), **CPU)
    assert messages(report, "little-quantized")[0].startswith("nothing was quantized")


def test_models_that_share_weights_share_their_levels(tmp_path, write):
    other = mlp(tail="s = MatMul(r, v) y = Tanh(s)")
    sources = [write("a.onnx", mlp()), write("b.onnx", other)]
    onnxc.compile_file(sources, tmp_path / "out", share_weights=True, precision="int8", inputs=rows(), **CPU)
    assert sum(path.stat().st_size for path in (tmp_path / "out").iterdir()) < mlp().ByteSize() / 3
    assert error(mlp(), tmp_path / "out" / "a.onnx", UNSEEN) < 0.05
    assert error(other, tmp_path / "out" / "b.onnx", UNSEEN) < 0.05


@pytest.mark.parametrize("case", CASES)
def test_a_product_beside_a_residual_runs_in_integers(case):
    """Simplifying has made a Gemm of the two."""
    proto = mlp(tail="m = MatMul(r, v) y = Add(x, m)")
    result, report = quantized(proto, *CASES[case], **CPU)
    assert len(integer_kernels(result)) == 2
    assert error(proto, result, UNSEEN) < report.quantization.tolerance


def test_confirming_keeps_a_kernel_that_rounds_its_input():
    """One huge channel has no weight. It takes the digits of its block, so the kernel is far from its float meaning."""
    levels = np.random.default_rng(0).integers(0, 256, (WIDTH, WIDTH // 32, 16), np.uint8)
    levels[:, :, 0] = 0x88
    text = f"""g (float[n, {WIDTH}] x) => (float[n, {WIDTH}] y) {{
        y = com.microsoft.MatMulNBits<K={WIDTH}, N={WIDTH}, bits=4, block_size=32, accuracy_level=4>(x, w, scales)
    }}"""
    proto = with_weights(text, 21, {"com_microsoft": 1}, w=levels, scales=np.ones((WIDTH, WIDTH // 32), np.float32))
    x = normal(4, WIDTH)
    x[:, ::32] = 100
    result, _ = quantized(proto, [{"x": x}], None, **CPU)
    assert [node.op_type for node in result.graph.node] == ["MatMulNBits"]


def test_the_products_inside_fused_ops():
    text = f"""g (float[n, {WIDTH}] x) => (float[n, {WIDTH}] y) {{
        y = com.microsoft.FusedGemm<activation="Relu">(x, w, b)
    }}"""
    proto = with_weights(text, 18, {"com_microsoft": 1}, w=weight(WIDTH, WIDTH), b=normal(WIDTH))
    result, _ = quantized(proto, rows(), **CPU)
    assert integer_kernels(result)
    assert error(proto, result, rows(3, start=50)) < 0.05


def test_a_layer_that_was_quantized_keeps_its_pairs():
    tail = """q = QuantizeLinear(r, step, zero)
        d = DequantizeLinear(q, step, zero)
        w = DequantizeLinear <axis = 1> (levels, scales, zeros)
        y = MatMul(d, w)"""
    grids = {"step": 0.02, "zero": np.uint8(0), "scales": np.full(WIDTH, 1e-3), "zeros": np.zeros(WIDTH, "i1")}
    result, _ = quantized(mlp(tail=tail, levels=np.full((WIDTH, WIDTH), 70, "i1"), **grids), rows(), **CPU)
    assert [node.op_type for node in nodes(result)].count("DequantizeLinear") == 2


def test_samples_on_which_the_model_finds_nothing():
    tail = "scores = MatMul(r, v)\n hits = Greater(scores, limit)\n y = NonZero(hits)"
    with pytest.raises(onnxc.OnnxcError, match="stays empty"):
        quantized(mlp(tail=tail, outputs="int64[2, k] y", limit=100.0), rows(), **CPU)
    both = mlp(tail=tail, outputs=f"int64[2, k] y, float[n, {WIDTH}] scores", limit=100.0)
    assert "'y' stays empty" in messages(quantized(both, rows(), **CPU)[1], "verify-weak")[0]
