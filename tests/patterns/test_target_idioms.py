"""Groups of nodes that targets rewrite together. onnxruntime judges the values; the toolchains are not run."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, op_types, run

GUARDED = """g (float[1,3,4] q, float[1,4,3] kt, int64[1,3] mask) => (float[1,3,3] y)
    <float zero = {0}, float low = {%s}, int64[1] one = {1}> {
  keep = Cast <to = 9> (mask)
  rows = Unsqueeze(keep, one)
  bias = Where(rows, zero, low)
  scores = MatMul(q, kt)
  masked = Add(scores, bias)
  p = Softmax(masked)
  is_nan = IsNaN(p)
  y = Where(is_nan, zero, p)
}"""
RANGES = {"q": (-9, 9), "kt": (-9, 9), "mask": (0, 1)}


def guarded(low):
    proto = model(GUARDED % 0, 17)
    proto.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(np.float32(low), "low"))
    return proto


def assert_attends_alike(source, result):
    for mask in ([1, 1, 1], [1, 0, 1], [0, 0, 0]):
        feeds = {"q": normal(1, 3, 4), "kt": normal(1, 4, 3), "mask": np.int64([mask])}
        assert_computes(result, feeds, run(source, feeds))


def test_the_guard_goes_only_if_no_row_can_be_masked_throughout():
    finite, infinite = guarded(-1e4), guarded(-np.inf)
    result = onnxc.optimize(finite, input_ranges=RANGES)
    assert "IsNaN" not in op_types(result)
    assert_attends_alike(finite, result)
    assert "IsNaN" in op_types(onnxc.optimize(infinite, input_ranges=RANGES))
    assert "IsNaN" in op_types(onnxc.optimize(finite))


@pytest.mark.parametrize("target", ["opencv@4.10", "ncnn", "rknn"])
def test_a_row_that_is_masked_throughout_gives_zeros_without_nan_or_infinity(target):
    source = guarded(-np.inf)
    result = onnxc.optimize(source, target=target, input_ranges=RANGES)
    assert not {"IsNaN", "Where"} & set(op_types(result))
    largest = max(abs(onnx.numpy_helper.to_array(weight)).max() for weight in result.graph.initializer)
    assert largest <= (65504 if target == "rknn" else 1e38)
    assert_attends_alike(source, result)


def test_a_round_trip_through_integers_is_done_in_floats():
    source = model(
        """g (float[1,2,8] x) => (float[1,2,8] y) <float s = {0.013}, int8 z = {-100}> {
          steps = QuantizeLinear(x, s, z)
          y = DequantizeLinear(steps, s, z) }""",
        17,
    )
    result, feeds = onnxc.optimize(source, target="ncnn"), {"x": 2 * normal(1, 2, 8)}
    assert op_types(result)[-4:] == ["Div", "Round", "Clip", "Mul"]
    assert_computes(result, feeds, run(source, feeds))


def test_ncnn_gets_a_batch_axis_that_it_can_trace_and_that_stays_in_front():
    source = model(
        """g (float[1,4,3] x) => (float[1,3,2] y) <int64[1] a = {0}, int64[1] b = {4}, int64[1] two = {2}> {
          turned = Transpose <perm = [1,0,2]> (x)
          even = Slice(turned, a, b, a, two)
          y = Transpose <perm = [1,2,0]> (even) }""",
        17,
    )
    result, feeds = onnxc.optimize(source, target="ncnn"), {"x": normal(1, 4, 3)}
    assert op_types(result)[0] == "PRelu"
    inner = onnx.shape_inference.infer_shapes(result).graph.value_info
    computed = {name for node in result.graph.node for name in node.output}
    assert {info.type.tensor_type.shape.dim[0].dim_value for info in inner if info.name in computed} == {1}
    assert_computes(result, feeds, run(source, feeds))


@pytest.mark.parametrize(
    ("target", "text", "reason"),
    [
        ("ncnn", "(int64[1,3] ids) => (float[1,3] y) { y = Cast <to = 1> (ids) }", "Cast"),
        ("ncnn", "(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax <axis = 1> (x) }", "batch of 1"),
        ("ncnn", "(int64[2,3] i) => (float[2,3,1] y) <float[2,1] t = {1, 2}> { y = Gather(t, i) }", "batch of 1"),
        ("rknn", "(float[1,3] x) => (float[1,3] y) <float c = {1e9}> { y = Mul(x, c) }", "infinite in float16"),
    ],
)
def test_what_the_toolchain_would_get_wrong_is_refused(target, text, reason):
    with pytest.raises(onnxc.OnnxcError, match=reason) as error:
        onnxc.optimize(model(f"g {text}", 17), target=target)
    assert set(codes(error)) == {"target-blocker"}


def test_no_flat_index_outgrows_a_float():
    text = "g (float[128,150000] x, int64[%d,2] i) => (float[%d] y) { y = GatherND(x, i) }"
    source = model(text % (3, 3), 17)
    result = onnxc.optimize(source, target="opencv@4.10", assume="small-integers")
    shapes = onnx.shape_inference.infer_shapes(result).graph.value_info
    assert max(dim.dim_value for info in shapes for dim in info.type.tensor_type.shape.dim) <= 2**24
    table, places = np.zeros((128, 150000), "f"), np.int64([[127, 149999], [-1, -3], [0, 1]])
    table[tuple(places.T)] = [1, 2, 3]
    assert_computes(result, {"x": table, "i": places}, [np.float32([1, 2, 3])])
    with pytest.raises(onnxc.OnnxcError, match="24 places apart"):
        onnxc.optimize(model(text % (999, 999), 17), target="opencv@4.10", assume="small-integers")


@pytest.mark.parametrize(("target", "is_parted"), [("openvino@2023.3", True), ("openvino@2026.5", False)])
def test_a_bias_is_kept_out_of_the_reduction_that_would_misplace_it(target, is_parted):
    proto = model("""g (float[2,3,4] x) => (float[2,3] y) <int64[1] axes = {2}, float[3] bias = {1, 2, 3}> {
        s = ReduceSum<keepdims=0>(x, axes)  y = Add(s, bias) }""")
    result, x = onnxc.optimize(proto, target=target, no_run=True), normal(2, 3, 4)
    assert [node.op_type for node in result.graph.node] == ["ReduceSum", *["Max"] * is_parted, "Add"]
    np.testing.assert_allclose(run(result, {"x": x})[0], x.sum(2) + np.arange(1, 4), atol=1e-5)
