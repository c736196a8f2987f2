"""Models on which a plain quantizer fails. Each must shrink, and stay within the tolerance on unseen data."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.passes.precision.quantization.support import (
    CPU,
    WIDTH,
    error,
    images,
    integer_kernels,
    kernel,
    mlp,
    outputs,
    quantized,
    rows,
    shrinkage,
    stored,
)
from tests.passes.precision.support import nodes, weight, with_weights
from tests.support import normal

each_form = pytest.mark.parametrize("target", [CPU, {}], ids=["fused", "standard"])


def assert_good(proto, samples, target, part=..., unseen=None, smaller=2.5):
    result, _ = quantized(proto, samples[:12], **target)
    assert 0 < error(proto, result, unseen or samples[12:], part) < 0.05
    assert shrinkage(proto, result) > smaller
    return result


@each_form
def test_a_mask_of_the_lowest_float(target):
    text = """g (float[n, 256] x, float[n] mask) => (float[n, 256] y) {
        q = MatMul(x, u)
        k = MatMul(x, v)
        t = Transpose(k)
        s = MatMul(q, t)
        masked = Add(s, mask)
        p = Softmax(masked)
        c = MatMul(p, x)
        y = MatMul(c, w)
    }"""
    proto = with_weights(text, u=weight(256, 256) / 16, v=weight(256, 256, 2), w=weight(256, 256, 3))
    masks = [np.where(np.arange(64) < 30 + index, 0, np.finfo("f").min).astype("f") for index in range(16)]
    assert_good(proto, [feeds | {"mask": mask} for feeds, mask in zip(rows(16), masks)], target)


@each_form
def test_scores_beside_boxes(target):
    text = """g (float[1, 64, 24, 24] x) => (float[1, 32, 24, 24] y) {
        h = Conv <pads = [1, 1, 1, 1]> (x, u)
        r = Relu(h)
        b = Conv(r, v)
        boxes = Mul(b, pixels)
        s = Conv(r, w)
        scores = Sigmoid(s)
        y = Concat <axis = 1> (boxes, scores)
    }"""
    weights = {"u": kernel(64, 64, 3, 3), "v": kernel(16, 64, 1, 1), "w": kernel(16, 64, 1, 1, seed=2)}
    assert_good(with_weights(text, pixels=640.0, **weights), images(64, 16), target, np.s_[:, 16:])


def uneven_convolutions():
    text = """g (float[1, 64, 24, 24] x) => (float[1, 64, 24, 24] y) {
        a = Conv(x, u, bias)
        b = Relu(a)
        c = Conv <group = 128, pads = [1, 1, 1, 1]> (b, v)
        d = Relu(c)
        y = Conv(d, w)
    }"""
    sizes = np.geomspace(1 / 17, 17, 128, dtype="f")
    first, last = kernel(128, 64, 1, 1) * sizes[:, None, None, None], kernel(64, 128, 1, 1) / sizes[:, None, None]
    return with_weights(text, u=first, bias=normal(128) * sizes / 4, v=kernel(128, 1, 3, 3), w=last)


@each_form
def test_uneven_channels_around_a_depthwise_convolution(target):
    assert_good(uneven_convolutions(), images(64, 16), target, smaller=2)


def test_equalizing_changes_no_result():
    """At this tolerance no layer takes integers, so equalizing is all that is left."""
    proto = uneven_convolutions()
    result, report = quantized(proto, images(64), tolerance=1e-9, **CPU)
    assert "equalize_channels" in {change.rule for done in report.passes for change in done.changes}
    assert error(proto, result, images(64, 4, start=12)) < 2e-6


@each_form
def test_a_few_channels_are_far_larger(target):
    gains = np.where(np.arange(WIDTH) % 100 == 0, 60, 1).astype("f")
    proto = mlp(first=weight(WIDTH, WIDTH) / gains[:, None])
    result = assert_good(proto, [{"x": feeds["x"] * gains} for feeds in rows(16)], target)
    assert not target or len(integer_kernels(result)) == 2


@each_form
def test_one_token_is_massive(target):
    loudness = np.where(np.arange(64) == 0, 1000, 1).astype("f")[:, None]
    assert_good(mlp(), [{"x": feeds["x"] * loudness} for feeds in rows(16)], target, np.s_[1:])


@each_form
def test_rows_of_a_batch_differ_in_size(target):
    loudness = np.geomspace(1, 100, 64, dtype="f")[:, None]
    assert_good(mlp(), [{"x": feeds["x"] * loudness} for feeds in rows(16)], target, np.s_[:8])


@each_form
def test_a_bias_that_would_fill_32_bits(target):
    text = """g (float[1, 64, 24, 24] x) => (float[1, 64, 24, 24] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, u, bias)
        b = Relu(a)
        y = Conv <pads = [1, 1, 1, 1]> (b, v)
    }"""
    faint = np.where(np.arange(64) % 2, 1e-9, 1).astype("f")[:, None, None, None]
    proto = with_weights(text, u=kernel(64, 64, 3, 3) * faint, bias=np.ones(64), v=kernel(64, 64, 3, 3, seed=2))
    assert_good(proto, images(64, 16), target)


@each_form
def test_a_branch_that_calibration_leaves_at_zero(target):
    text = """g (float[n, 256] x, float[n, 256] extra) => (float[n, 256] y) {
        a = MatMul(x, u)
        b = MatMul(extra, v)
        y = Add(a, b)
    }"""
    proto = with_weights(text, u=weight(256, 256), v=weight(256, 256, 2))
    unseen = [feeds | {"extra": other["x"]} for feeds, other in zip(rows(4, 20), rows(4, 30))]
    assert_good(proto, [feeds | {"extra": 0 * feeds["x"]} for feeds in rows()], target, unseen=unseen)


def tied(entries=512):
    text = f"""g (int64[n] ids) => (float[n, {entries}] logits) {{
        e = Gather(table, ids)
        h = Tanh(e)
        t = Transpose(table)
        logits = MatMul(h, t)
    }}"""
    return with_weights(text, table=normal(entries, 128) * np.where(np.arange(entries) < 4, 4, 0.1)[:, None])


def tokens(count=16):
    return [{"ids": np.random.default_rng(seed).integers(4, 512, 64)} for seed in range(count)]


@each_form
def test_a_tied_table_with_a_few_large_rows(target):
    result = assert_good(tied(), tokens(), target, np.s_[:, 4:], smaller=3.3)
    assert sum(data.size >= 512 * 128 for data in stored(result).values()) == 1


def test_a_tied_table_is_stored_once_in_4_bits():
    result, _ = quantized(tied(), tokens(12), "int4", **CPU)
    assert shrinkage(tied(), result) > 5
    assert error(tied(), result, tokens()[12:], np.s_[:, 4:]) < 0.2


@each_form
def test_layers_in_branches_and_loops(target):
    text = """g (float[n, 256] x, bool flag) => (float[n, 256] y) {
        a = If (flag) <
            then_branch = yes () => (float[n, 256] p) { p = MatMul(x, u) },
            else_branch = no () => (float[n, 256] q) { q = MatMul(x, v) }
        >
        y = Loop (trips, , a) <body = body (int64 i, bool c, float[n, 256] s) => (bool d, float[n, 256] t) {
            d = Identity(c)
            m = MatMul(s, u)
            t = Tanh(m)
        }>
    }"""
    proto = with_weights(text, u=weight(256, 256), v=weight(256, 256, 2), trips=2)
    samples = [feeds | {"flag": np.array(index % 2 == 0)} for index, feeds in enumerate(rows(16))]
    result = assert_good(proto, samples, target, smaller=3.3)
    assert not target or len(integer_kernels(result)) == 3


def test_a_branch_that_no_sample_takes():
    text = """g (float[n, 256] x, bool flag) => (float[n, 256] y) {
        y = If (flag) <
            then_branch = yes () => (float[n, 256] p) { p = MatMul(x, u) },
            else_branch = no () => (float[n, 256] q) { e = Exp(x) q = MatMul(e, v) }
        >
    }"""
    proto = with_weights(text, u=weight(256, 256), v=weight(256, 256, 2))
    unseen = [feeds | {"flag": np.array(False)} for feeds in rows(2, 20)]
    assert_good(proto, [feeds | {"flag": np.array(True)} for feeds in rows()], CPU, unseen=unseen)


def test_residual_blocks_run_in_integers_throughout():
    block = """
        a{i} = Conv <pads = [1, 1, 1, 1]> ({x}, u{i})
        r{i} = Relu(a{i})
        b{i} = Conv <pads = [1, 1, 1, 1]> (r{i}, v{i})
        s{i} = Add(b{i}, {x})
        y{i} = Relu(s{i})"""
    body = block.format(i=0, x="x") + block.format(i=1, x="y0")
    weights = {name: kernel(64, 64, 3, 3, seed=seed) for seed, name in enumerate(["u0", "v0", "u1", "v1"])}
    proto = with_weights(f"g (float[n, 64, 24, 24] x) => (float[n, 64, 24, 24] y1) {{ {body} }}", **weights)
    result = assert_good(proto, images(64, 16), CPU)
    assert (len(integer_kernels(result)), nodes(result, "Conv")) == (4, [])
    assert outputs(result, [{"x": np.zeros((0, 64, 24, 24), "f")}])[0][0].shape == (0, 64, 24, 24)


def saturating_sums(inputs, terms):
    """What x86 computes without VNNI. `terms` has a row for each column, in the order in which the kernel adds them."""
    products = np.pad(inputs[:, None].astype(np.int32) * terms, [(0, 0), (0, 0), (0, terms.shape[1] % 2)])
    return np.clip(products[..., ::2] + products[..., 1::2], -(2**15), 2**15 - 1).sum(-1)


@pytest.mark.parametrize("seed", range(4))
def test_no_pair_of_products_saturates(seed):
    """Odd numbers of channels make pairs cross the places of a kernel."""
    rng = np.random.default_rng(seed)
    channels, side, groups = [(33, 3, 1), (64, 2, 1), (35, 3, 2), (129, 1, 1)][seed]
    text = f"""g (float[1, {channels * groups}, 24, 24] x) => (float[1, 96, h, w] y, float[1, 96, h, 64] z) {{
        a = Conv <group = {groups}> (x, u)
        b = Relu(a)
        y = Conv(b, v)
        z = MatMul(y, w)
    }}"""
    shapes = {"u": (96, channels, side, side), "v": (96, 96, 1, 1), "w": (25 - side, 64)}
    proto = with_weights(text, **{name: rng.uniform(0.8, 1, shape) / 100 for name, shape in shapes.items()})
    samples = [{"x": abs(feeds["x"])} for feeds in images(channels * groups)]
    result, _ = quantized(proto, samples, **CPU)
    constants, kernels = stored(result), integer_kernels(result)
    assert len(kernels) >= 2
    for node in kernels:
        levels = constants[node.input[3 if node.op_type == "QLinearConv" else 1]]
        terms = np.moveaxis(levels, 1, -1).reshape(len(levels), -1) if levels.ndim > 2 else levels.T
        inputs = np.vstack([np.full(terms.shape[1], 255), rng.integers(200, 256, (3, terms.shape[1]))])
        np.testing.assert_array_equal(saturating_sums(inputs, terms), inputs @ terms.T.astype(np.int32))
        assert abs(terms.astype(int)).max() > 60
        assert (saturating_sums(inputs, 2 * terms.astype(np.int32)) != 2 * inputs @ terms.T.astype(np.int32)).any()


@pytest.mark.parametrize("target", [CPU, {}])
def test_the_session_quantizes_no_layer_that_was_left_in_float(target, tmp_path):
    steps = [f"[c{i}] a{i} = Conv <pads = [1, 1, 1, 1]> (r{i}, w{i})\n r{i + 1} = Relu(a{i})" for i in range(5)]
    text = f"g (float[1, 64, 24, 24] r0) => (float[1, 64, 24, 24] r5) {{ {' '.join(steps)} }}"
    proto = with_weights(text, **{f"w{i}": kernel(64, 64, 3, 3, seed=i) for i in range(5)})
    samples = [{"r0": feeds["x"]} for feeds in images(64)]
    result, _ = quantized(proto, samples, keep_fp32="c2", tolerance=0.2, **target)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 4
    onnxruntime.InferenceSession(result.SerializeToString(), options)
    ops = [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]
    assert ops.count("QLinearConv") + ops.count("MatMulIntegerToFloat") == 4
