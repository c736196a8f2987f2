"""Faults of single ops, each against the model that its author should have written."""

import numpy as np
import pytest

import onnxc
from tests.passes.repair.support import assert_mends, refusal, variants
from tests.support import assert_computes, assert_same, model, normal, op_types, run

MENDED = {
    "scalar k": (
        13,
        "(float[2,3] x) => (float[2,?] y) <int64«|[1]» i = {0}> { s = Shape(x) k = Gather(s, i) y, j = TopK(x, k) }",
    ),
    "vector for a scalar": (
        13,
        "(float[2,3] x, float r) => (float[2,3] y) <int64[1] a = {0}> "
        "{ s = Sigmoid(r) v = «Unsqueeze(s, a)|Identity(s)» y = Dropout(x, v) }",
    ),
    "bias with unit axes": (
        13,
        "(float[1,2,3] x, float[2,2,1] w) => (float[1,2,3] y) <float«[1,2,1]|[2]» b = {1,2}> { y = Conv(x, w, b) }",
    ),
    "counted bools": (
        13,
        "(float[2,3] x, float[3] k) => (int64[1,1] y) { b = Less(x, k) "
        "«s = ReduceSum(b)|c = Cast<to=7>(b) s = ReduceSum(c)» y = Neg(s) }",
    ),
    "bytes that would wrap": (
        14,
        "(float[2,3] x) => (int64[3] y) <uint8[3] b = {200,200,200}, int64 a = {0}> "
        "{ «s = CumSum(b, a)|c = Cast<to=7>(b) s = CumSum(c, a)» y = Identity(s) }",
    ),
    "product of bools": (13, "(bool[2] a, bool[2] b) => (bool[2] y) { y = «Mul|And»(a, b) }"),
    "ordered bools": (
        13,
        "(float[2,3] x, float[3] k) => (int64[1,3] y) { b = Less(x, k) "
        "«y = ArgMax(b)|c = Cast<to=6>(b) y = ArgMax(c)» }",
    ),
    "short integers": (
        13,
        "(int16[2,3] x) => (int16[1,1] y) { «y = ReduceMin(x)|c = Cast<to=6>(x) m = ReduceMin(c) y = Cast<to=5>(m)» }",
    ),
    "slope on free sizes": (
        13,
        "(float[n,2,h,w] x) => (float[n,2,h,w] y) <float«[2]|[2,1,1]» a = {0.5,2}> { m = Neg(x) y = PRelu(m, a) }",
    ),
    "slope beyond the input": (
        13,
        "(float[3] x, float[2,3] a) => (int64[2] y) { «t = PRelu(x, a)|t = Add(x, a)» y = Shape(t) }",
    ),
    "spatial=0": (
        8,
        "(float[1,2,3] x, float[2] s) => (float[1,2,3] y) { y = BatchNormalization«<spatial=0>|»(x, s, s, s, s) }",
    ),
    "scales of a bias": (
        13,
        "(int8[3] q, float[3] s) => (float[3] y) { y = DequantizeLinear«|<axis=0>»(q, s) }",
    ),
    "SAME with a stride": (
        13,
        "(float[1,1,5] x) => (float[1,1,3] y) "
        '{ y = MaxPool<auto_pad="SAME«|_LOWER»", kernel_shape=[3], strides=[2]>(x) }',
    ),
    "negative dims": (13, "(float[1,2,«-1|n»] x, float[1,2,3] w) => (float[1,1,«-1|m»] y) { y = Conv(x, w) }"),
    "a capture in a loop": (
        16,
        "(float[2] x, float[2] k, int64 n) => (float[2] y) { y = Loop(n, , x) <body = b (int64 i, bool c, float[2] v"
        "«, float[2] k|») => (bool d, float[2] w) { d = Identity(c) w = Add(v, k) }> }",
    ),
    "a capture that is returned": (
        16,
        "(float[2] x, bool c) => (float[2] y) { y = If(c) <then_branch = a («float[2] x|») => "
        "(float[2] «x) {|p) { p = Identity(x)» }, else_branch = b () => (float[2] q) { q = Neg(x) }> }",
    ),
    "a dead branch": (
        16,
        "(float[2,3] x) => (float[2,3] y) <bool c = {0}> { y = If(c) <then_branch = a () => (float[?,?] p) "
        "{ p = «MatMul|Add»(x, x) }, else_branch = b () => (float[2,3] q) { q = Neg(x) }> }",
    ),
    "ATen with attributes": (
        17,
        '(float[2,3] x, float[3] w) => (float[2,3] y) { y = «ATen<operator="layer_norm", normalized_shape=[3], eps=0.5>'
        "|LayerNormalization<epsilon=0.5>»(x, w, w) }",
    ),
    "ATen with inputs": (
        14,
        "(float[3,3] x) => (float[3,3] y) <int64 k = {1}> "
        '{ y = «ATen<operator="triu", overload_name="">|Trilu»(x, k) }',
    ),
}
AMBIGUOUS = {
    "two axes fit the scales": "(int8[3,2,3] q, float[3] s) => (float[3,2,3] y) { y = DequantizeLinear(q, s) }",
    "SAME pads one end": '(float[1,1,5] x) => (float[1,1,5] y) { y = MaxPool<auto_pad="SAME", kernel_shape=[2]>(x) }',
    "a Gemm of sequences": "(float[2,5,3] x, float[3,4] w) => (float[?,?] y) { y = Gemm(x, w) }",
    "the record wants the squeeze": "(float[3,2] x) => (float[3] y) <int64[1] a = {1}> { y = Squeeze(x, a) }",
    "a difference of bools": "(bool[2] a, bool[2] b) => (bool[2] y) { y = Sub(a, b) }",
}
UNKNOWN_REDUCTION = (
    "g (float[2] x) => (float[2] y) <int64[1] i = {0}, float[1] u = {7}> "
    '{ a = ScatterElements<reduction="last">(x, i, u) b = Identity(a) y = Relu(b) }'
)


@pytest.mark.parametrize(("opset", "text"), MENDED.values(), ids=MENDED)
def test_mends(opset, text):
    assert_mends(*variants(f"g {text}", opset=opset))


@pytest.mark.parametrize("text", AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_refuses_what_has_no_one_reading(text):
    assert refusal(model(f"g {text}", opset=13))[0]


def test_a_slope_that_fits_the_last_axis_stays():
    source = model("g (float[1,3,2,3] x, float[3] a) => (float[1,3,2,3] y) { y = PRelu(x, a) }")
    assert onnxc.check(source) == []
    assert op_types(onnxc.optimize(source, ["repair"])) == ["PRelu"]


def test_a_plugin_op_is_decomposed_where_the_opset_lacks_its_equal():
    text = "g (float[1,1,3,3] x, float[1,2,2,2] g) => (float[1,1,2,2] y) {{ y = {}(x, g) }}"
    source = model(text.format("mmdeploy.grid_sampler<padding_mode=1>"), opset=11, mmdeploy=1)
    right = model(text.format('GridSample<padding_mode="border">'), opset=16)
    feeds, result = {"x": normal(1, 1, 3, 3), "g": normal(1, 2, 2, 2)}, onnxc.optimize(source)
    assert [entry.domain for entry in result.opset_import] == [""]
    assert_computes(result, feeds, run(right, feeds))


def test_a_node_without_a_mend_is_kept_if_it_runs():
    source = model(UNKNOWN_REDUCTION, opset=16)
    assert [(found.code, found.is_error, found.mended_by) for found in onnxc.check(source)] == [
        ("attribute-value", False, "")
    ]
    for passes in (None, ["simplify"]):
        result = onnxc.optimize(source, passes)
        assert op_types(result) == ["ScatterElements", "Relu"]
        assert_same(source, result, {"x": normal(2)})


def test_a_kept_node_is_not_taken_to_a_version_that_it_does_not_fit():
    with pytest.raises(onnxc.OnnxcError, match="cannot be taken to opset 13"):
        onnxc.optimize(model(UNKNOWN_REDUCTION, opset=16), opset=13)


def test_a_rule_is_not_blamed_for_a_malformed_node():
    source = model(
        "g (float[2,5] x) => (float[2,?] y) <int64[1] a = {0}, int64[1] one = {1}, int64 e = {2}> "
        "{ y = Slice(x, a, e, one) }"
    )
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(source, ["simplify"])
    assert [found.code for found in error.value.diagnostics] == ["operand-rank"]


def test_a_half_precision_normalization_is_valid_at_every_opset():
    source = model("g (float16[2,4] x) => (float16[2,4] y) { y = MeanVarianceNormalization<axes=[1]>(x) }", opset=19)
    x = np.float16([[1, 3, 1, 3], [0, 0, 8, 8]])
    for opset in (9, 13, 18):
        assert_computes(onnxc.optimize(source, opset=opset), {"x": x}, [[[-1, 1, -1, 1], [-1, -1, 1, 1]]], 1e-3)
