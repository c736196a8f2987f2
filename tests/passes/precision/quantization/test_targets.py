"""The form that each target gets. The results run on onnxruntime here, since the toolchains are no dependency."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxc
from onnxc.diagnostics import OnnxcError, UsageError
from tests.passes.precision.quantization.support import (
    WIDTH,
    error,
    images,
    kernel,
    messages,
    mlp,
    quantized,
    rows,
    shrinkage,
    stored,
)
from tests.passes.precision.support import nodes, weight, with_weights
from tests.support import normal

UNSEEN = rows(2, start=100)
PINNED = {"pins": {"n": 64}}


def counts(proto):
    return Counter(node.op_type for node in nodes(proto))


def types_of(proto, op, slot):
    types = {each.name: onnx.TensorProto.DataType.Name(each.data_type) for each in proto.graph.initializer}
    return {types[node.input[slot]] for node in nodes(proto) if node.op_type == op and node.input[slot] in types}


def between_pairs(proto, op):
    """The nodes of this op that read only levels, and whose results are quantized."""
    makers = {node.output[0]: node.op_type for node in nodes(proto)}
    quantized_next = {node.input[0] for node in nodes(proto) if node.op_type == "QuantizeLinear"}
    found = (node for node in nodes(proto) if node.op_type == op and node.output[0] in quantized_next)
    return [node for node in found if {makers.get(name) for name in node.input} == {"DequantizeLinear"}]


def convolutions(channels=32):
    text = f"""g (float[1, {channels}, 24, 24] x) => (float[1, 32, 24, 24] y) {{
        [first] a = Conv <pads = [1, 1, 1, 1]> (x, u)
        s = Sigmoid(a)
        m = Mul(a, s)
        [second] y = Conv <pads = [1, 1, 1, 1]> (m, v)
    }}"""
    return with_weights(text, 17, u=kernel(32, channels, 3, 3), v=kernel(32, 32, 3, 3, seed=2))


def tokens(count=8, start=0):
    return [{"x": feeds["x"][None]} for feeds in rows(count, start)]


def sequence_layer():
    text = f"g (float[1, 64, {WIDTH}] x) => (float[1, 64, {WIDTH}] y) {{ h = MatMul(x, u)  y = Add(h, b) }}"
    return with_weights(text, 20, u=weight(WIDTH, WIDTH), b=normal(WIDTH) / 8)


def lookup():
    text = """g (int64[n] ids) => (float[n, 512] y) {
        e = Gather(table, ids)  t = Transpose(table)  y = MatMul(e, t) }"""
    return with_weights(text, 18, table=weight(512, 128))


def ids(count=8, start=0):
    return [{"ids": np.random.default_rng(seed).integers(0, 512, 32)} for seed in range(start, start + count)]


@pytest.mark.parametrize("target", ["openvino@2023.3", "openvino@2026.5"])
def test_openvino_gets_pairs_whose_sums_cannot_saturate(target):
    result, _ = quantized(mlp(), rows(8), target=target)
    assert types_of(result, "QuantizeLinear", 2) == {"UINT8"}
    assert {node.domain for node in nodes(result)} == {""}
    matrices = [each.astype(int) for each in stored(result).values() if each.shape == (WIDTH, WIDTH)]
    assert [np.abs(each[::2] + each[1::2]).max() <= 128 for each in matrices] == [True, True]
    assert error(mlp(), result, UNSEEN) < 0.05


@pytest.mark.parametrize(("channels", "in_float"), [(32, []), (31, ["first"])])
def test_openvino_leaves_odd_channels_in_float(channels, in_float):
    result, report = quantized(convolutions(channels), images(channels, 8), target="openvino")
    assert [name for name in ("first", "second") if any(name in path for path in report.kept_wide)] == in_float
    assert error(convolutions(channels), result, images(channels, 2, start=100)) < 0.05


def test_openvino_keeps_the_pairs_that_a_model_has():
    original, _ = quantized(convolutions(), images(32, 8))
    for flags in ({}, {"precision": "int8"}):
        result = onnxc.optimize(original, target="openvino@2023.3", **flags)
        assert counts(result)["QuantizeLinear"] == counts(original)["QuantizeLinear"] > 0


def test_qnn_gets_whole_chains():
    result, _ = quantized(convolutions(), images(32, 8), target="qnn")
    assert [len(between_pairs(result, op)) for op in ("Conv", "Sigmoid", "Mul")] == [2, 1, 1]
    assert error(convolutions(), result, images(32, 2, start=100)) < 0.05


@pytest.mark.parametrize(("tolerance", "levels"), [(0.05, "UINT8"), (0.012, "UINT16")])
def test_qnn_gets_16_bits_where_8_fail(tolerance, levels):
    result, _ = quantized(sequence_layer(), tokens(), target="qnn", tolerance=tolerance)
    assert len(between_pairs(result, "Gemm")) == 1
    assert types_of(result, "QuantizeLinear", 2) == {levels}
    assert error(sequence_layer(), result, tokens(2, start=100)) < tolerance


def test_qnn_gets_no_weight_with_many_scales_outside_a_chain():
    result, _ = quantized(mlp(), target="qnn", **PINNED)
    assert "DequantizeLinear" not in counts(result)
    assert shrinkage(mlp(), result) > 3.5


@pytest.mark.parametrize(("precision", "weights", "pairs"), [("int8", "INT8", 2), ("int4", "INT4", 0)])
def test_tensorrt_gets_symmetric_levels(precision, weights, pairs, write, onnxc_command):
    result, report = quantized(mlp(), rows(8), precision, target="tensorrt")
    assert types_of(result, "DequantizeLinear", 0) == {weights}
    assert counts(result)["QuantizeLinear"] == pairs
    assert not any(stored(result)[node.input[2]].any() for node in nodes(result) if node.op_type == "QuantizeLinear")
    assert onnxc_command("check", write("out.onnx", result), "--target=tensorrt")[0] == 0
    assert error(mlp(), result, UNSEEN) < report.quantization.tolerance


@pytest.mark.parametrize(
    ("target", "precision", "bits"),
    [
        ("onnxruntime-cuda", "int4", {4}),
        ("onnxruntime-cuda", "int8", {8}),
        ("onnxruntime-webgpu", "int4", {4}),
        ("onnxruntime-webgpu", "int8", set()),
        ("onnxruntime@1.21", "int4", {4}),
    ],
)
def test_packed_products_have_the_bits_that_the_kernel_takes(target, precision, bits):
    result, report = quantized(mlp(), rows(8), precision, target=target)
    products = (node for node in nodes(result) if node.op_type == "MatMulNBits")
    assert {each.i for node in products for each in node.attribute if each.name == "bits"} == bits
    assert shrinkage(mlp(), result) > 3.4
    assert not messages(report, "runs-on-cpu")
    assert error(mlp(), result, UNSEEN) < report.quantization.tolerance


def test_a_release_without_packed_bytes_falls_back_to_stored_weights():
    result, report = quantized(mlp(), rows(8), "int4", target="onnxruntime@1.21", tolerance=0.02)
    assert {layer.form for layer in report.quantization.layers} == {"weights"}
    assert error(mlp(), result, UNSEEN) < 0.02


@pytest.mark.parametrize(
    ("target", "tables"),
    [("onnxruntime-webgpu", {"UINT4"}), ("onnxruntime@1.21", {"UINT4"}), ("onnxruntime@1.19", set())],
)
def test_a_table_has_the_type_that_the_kernel_takes(target, tables):
    result, _ = quantized(lookup(), ids(), "int4", target=target)
    assert types_of(result, "GatherBlockQuantized", 0) == tables
    assert error(lookup(), result, ids(2, start=100)) < 0.2


def test_cuda_still_fuses_around_packed_products():
    text = f"""g (float[1, 64, {WIDTH}] x) => (float[1, 64, {WIDTH}] y) {{
        h = MatMul(x, u)  s = Add(h, x)  y = LayerNormalization(s, gain) }}"""
    original = with_weights(text, 18, u=weight(WIDTH, WIDTH), gain=normal(WIDTH, seed=5))
    result, _ = quantized(original, tokens(), "int4", target="onnxruntime-cuda")
    assert (counts(result)["MatMulNBits"], counts(result)["SkipLayerNormalization"]) == (1, 1)
    assert error(original, result, tokens(2, start=100)) < 0.2


@pytest.mark.parametrize(("precision", "opset"), [("int8", 13), ("int4", 21)])
def test_without_a_target_the_opset_is_the_lowest_that_serves(precision, opset):
    result, _ = quantized(mlp(11), rows(8), precision)
    assert [(each.domain, each.version) for each in result.opset_import] == [("", opset)]
    onnx.checker.check_model(result, full_check=True)


@pytest.mark.parametrize(("make", "samples"), [(mlp, rows(8)), (sequence_layer, tokens()), (mlp, ())])
def test_without_a_target_onnxruntime_expands_no_weight_on_each_run(make, samples, tmp_path):
    result, _ = quantized(make(), samples)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "loaded.onnx"), 4
    onnxruntime.InferenceSession(result.SerializeToString(), options)
    assert "INT8" not in types_of(onnx.load(tmp_path / "loaded.onnx"), "DequantizeLinear", 0)
    assert shrinkage(make(), result) > 3.5


@pytest.mark.parametrize(
    ("target", "precision", "remedy"),
    [
        ("rknn", "int8", "do_quantization=True"),
        ("ncnn", "int8", "the toolchain's own tool"),
        ("onnxruntime@1.15", "int4", "give --precision=int8"),
        ("openvino@2023.3", "int4", "give --precision=int8"),
    ],
)
def test_a_target_without_a_form_refuses_before_any_pass(target, precision, remedy):
    """Fitting the model would have refused its dynamic dim first."""
    with pytest.raises(OnnxcError) as raised:
        onnxc.optimize(mlp(), target=target, precision=precision)
    (found,) = raised.value.diagnostics
    assert found.code == "cannot-quantize"
    assert remedy in found.remedy


def test_a_target_file_can_take_built_in_forms(write):
    target = write("mine.toml", 'format = 1\nextends = ["mnn", "onnxc/quantization/standard.toml"]\n')
    result, _ = quantized(mlp(), target=target, **PINNED)
    assert shrinkage(mlp(), result) > 3.5


@pytest.mark.parametrize(
    ("opset", "precision", "target", "least"),
    [(18, "int4", "onnxruntime-cuda", 3), (18, "int8", "onnxruntime-cuda", 1.7), (13, "int8", None, 1.8)],
)
def test_the_weights_of_a_float16_model(opset, precision, target, least):
    half = onnxc.optimize(mlp(opset), precision="f16", fp16_io=True)
    samples, unseen = ([{"x": feeds["x"].astype(np.float16)} for feeds in sets] for sets in (rows(8), UNSEEN))
    result, report = quantized(half, samples, precision, target=target)
    assert shrinkage(half, result) > least
    assert result.graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    assert not target or types_of(result, "MatMulNBits", 2) == {"FLOAT16"}
    assert error(half, result, unseen) < report.quantization.tolerance


@pytest.mark.parametrize("flags", [{"fp16_io": True}, {"dtype": "f16"}])
def test_float16_flags_are_refused_with_the_way_round(flags):
    with pytest.raises(UsageError) as raised:
        onnxc.optimize(mlp(), precision="int8", **flags)
    assert "--precision=f16 first" in raised.value.diagnostics[0].remedy
