"""Forms that a built-in target's toolchain gets wrong. onnxruntime judges the values; the toolchains are not run."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_same_results, model, normal, op_types


@pytest.fixture(scope="module")
def fitted():
    with onnxc.Context() as context:

        def fit(target, text, **shapes):
            source = model(f"g {text}", 17)
            result = context.optimize(source, target=target)
            feeds = {name: np.asarray(normal(*shape, seed=len(name))) for name, shape in shapes.items()}
            assert_same_results(source, result, feeds)
            return result

        yield fit


def test_no_constant_is_both_an_index_and_a_shape_on_opencv_4(fitted):
    text = "(float[3,2] x) => (float[2] y) <int64[1] two = {2}> { g = Gather(x, two) r = Relu(g) y = Reshape(r, two) }"
    result = fitted("opencv@4.10", text, x=(3, 2))
    settings = [node.input[1] for node in result.graph.node if node.op_type in ("Gather", "Reshape")]
    assert len(settings) == len(set(settings)) == 2


def test_a_constant_that_cannot_be_folded_is_computed_on_opencv_4(fitted):
    text = "(float[1,2] x) => (float[1,2] y) <float[1,2] c = {0, 2}> { l = Log(c) y = Max(x, l) }"
    result = fitted("opencv@4.10", text, x=(1, 2))
    stored = {weight.name for weight in result.graph.initializer}
    assert "Log" in op_types(result) and not any(stored.issuperset(node.input) for node in result.graph.node)


def test_a_scalar_goes_in_and_out_without_a_reshape_on_opencv_4(fitted):
    text = """(float[2,3] x, float scale) => (float y) <int64[1] one = {1}> {
      s = Reshape(scale, one)  m = Mul(x, s)  y = ReduceSum <keepdims = 0> (m) }"""
    result = fitted("opencv@4.10", text, x=(2, 3), scale=())
    assert op_types(result)[-1] == "ReduceMax"
    assert [node.op_type for node in result.graph.node if "scale" in node.input] == ["Mul"]


def test_vectors_are_summed_as_matrices_on_opencv_4(fitted):
    text = "(float[3] x) => (float[3] y) <float[3] c = {1, 2, 3}> { y = Sum(x, c, x) }"
    assert op_types(fitted("opencv@4.10", text, x=(3,)))[-1] == "Reshape"


def test_a_bias_loses_its_leading_axes_on_opencv_5(fitted):
    text = """(float[2,3,2] x) => (float[2,3,2] y) <float[2,2] w = {1, 2, 3, 4}, float[1,1,2] b = {5, 6}> {
      p = MatMul(x, w)  y = Add(p, b) }"""
    assert sorted(weight.dims[:] for weight in fitted("opencv@5.1", text, x=(2, 3, 2)).graph.initializer) == [
        [2],
        [2, 2],
    ]


def test_a_gelu_is_written_in_an_order_that_mnn_does_not_approximate(fitted):
    text = """(float[2,3] x) => (float[2,3] y) <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
      d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half) }"""
    assert "x" in fitted("mnn", text, x=(2, 3)).graph.node[-1].input


def test_floats_are_compared_the_other_way_round_on_mnn(fitted):
    text = "(float[8] a, float[8] bb) => (bool[8] y) { y = Less(a, bb) }"
    assert op_types(fitted("mnn", text, a=(8,), bb=(8,))) == ["Greater"]


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("LSTM", 4)])
def test_every_output_of_a_recurrent_layer_has_a_name_on_mnn(fitted, op, gates):
    text = f"""(float[3,1,2] x, float[1,{gates},2] ww, float[1,{gates},1] rrr) => (float[1,1,1] y) {{
      "", y = {op} <hidden_size = 1> (x, ww, rrr) }}"""
    (node,) = fitted("mnn", text, x=(3, 1, 2), ww=(1, gates, 2), rrr=(1, gates, 1)).graph.node
    assert node.op_type == op and all(node.output)


def test_a_conv_in_a_branch_follows_no_unsqueeze_on_mnn(fitted):
    text = """(float[1,1,5] x, float[1] c) => (float[1,1,4] y) <float zero = {0}> {
      k = Greater(c, zero)
      y = If(k) <then_branch = a () => (float[1,1,4] p) <float[1,1,2] w = {1, 2}> { p = Conv(x, w) },
        else_branch = b () => (float[1,1,4] q) <float[1,1,2] v = {3, 4}> { q = Conv(x, v) }> }"""
    for branch in fitted("mnn", text, x=(1, 1, 5), c=(1,)).graph.node[-1].attribute:
        assert [node.op_type for node in branch.g.node][:2] == ["Reshape", "Conv"]


def test_a_sequence_of_length_0_is_kept_on_onnxruntime_1_15(fitted):
    text = "(float[3,2] x) => (float[3,2] y) <int64[2] n = {0, 3}> { y = ReverseSequence(x, n) }"
    assert "ReverseSequence" not in op_types(fitted("onnxruntime@1.15", text, x=(3, 2)))


def test_an_output_that_is_read_on_gets_a_node_of_its_own_on_mnn(fitted):
    result = fitted(
        "mnn", "(float[n,4] x) => (float[n,4] sum, float[n,4] y) { sum = Add(x, x) y = Relu(sum) }", x=(2, 4)
    )
    assert [output.name for output in result.graph.output] == ["sum", "y"]
    assert not any("sum" in node.input for node in result.graph.node)


def test_each_lookup_with_computed_indices_reads_a_tensor_of_its_own_on_rknn():
    text = """g (float[3,2] t, int64[4] i, int64[4] j, int64[4] k) => (float[4,2] y) {
        a = Gather(t, i) b = Gather(t, j) c = Gather(t, k) d = Sub(a, b) y = Mul(d, c) }"""
    source = model(text, 17)
    result = onnxc.optimize(source, target="rknn")
    assert len({node.input[0] for node in result.graph.node if node.op_type == "Gather"}) == 3
    indices = np.random.default_rng(0).integers(-3, 3, (3, 4))
    assert_same_results(source, result, {"t": normal(3, 2), **dict(zip("ijk", indices))})


def test_a_choice_that_hides_a_nan_does_not_broadcast_on_litert(fitted):
    text = """(float[2,3] x) => (float[2,3] y) <float zero = {0}> {
        c = Greater(x, zero) l = Log(x) y = Where(c, l, zero) }"""
    result = onnx.shape_inference.infer_shapes(fitted("litert", text, x=(2, 3)))
    ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in result.graph.value_info}
    ranks |= {tensor.name: len(tensor.dims) for tensor in result.graph.initializer}
    (where,) = (node for node in result.graph.node if node.op_type == "Where")
    assert [ranks[name] for name in where.input] == [2, 2, 2]


def test_no_pad_fills_only_the_last_two_ends_on_qnn(fitted):
    text = "(float[1,2,3,3] x) => (float[1,2,4,4] y) <int64[8] p = {0,0,0,0,0,0,1,1}> { y = Pad(x, p) }"
    result = fitted("qnn", text, x=(1, 2, 3, 3))
    assert [0, 0, 0, 0, 0, 0, 1, 1] not in [onnx.numpy_helper.to_array(t).tolist() for t in result.graph.initializer]


def test_a_recurrent_layer_names_each_output_on_rknn():
    source = model('g (float[2,1,2] x) => (float[1,1,1] h) { "", h = GRU<hidden_size=1>(x, w, r) }', 17)
    source.graph.initializer.extend(
        onnx.numpy_helper.from_array(normal(1, 3, width), name) for name, width in (("w", 2), ("r", 1))
    )
    result = onnxc.optimize(source, target="rknn")
    (layer,) = (node for node in result.graph.node if node.op_type == "GRU")
    assert all(layer.output)
    assert_same_results(source, result, {"x": normal(2, 1, 2)})


def test_a_norm_marks_the_batch_of_one_channel_on_ncnn(fitted):
    result = fitted("ncnn", "(float[1,1,4,6] x) => (float[1,1,4,6] y) { y = Softmax<axis=2>(x) }", x=(1, 1, 4, 6))
    assert op_types(result) == ["BatchNormalization", "Softmax"]


@pytest.mark.parametrize("exponent", [3, 5, 6])
def test_no_power_has_a_negative_base_on_ncnn(fitted, exponent):
    text = f"(float[1,8] x) => (float[1,8] y) <float p = {{{exponent}}}> {{ y = Pow(x, p) }}"
    ops = op_types(fitted("ncnn", text, x=(1, 8)))
    assert "Pow" not in ops or "Abs" in ops[: ops.index("Pow")]
