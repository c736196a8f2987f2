"""Two edits in one command give what they give in two, whichever order those need."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import onnxc
from tests.passes.interface.reshaping import dims
from tests.support import assert_computes, codes, model, normal, run

CHAIN = """g (float[n,2,3] x, float[n,2,3] bias, float gain) => (float[n,2,3] y) {
    f = Mul(x, gain)  c = Concat <axis = 0> (f, f)  h = Relu(c)  m = ReduceMax(h)  a = Mul(f, m)  y = Add(a, bias) }"""
MERGED = """g (float[n,3] x, float[p,3] past, bool cached) => (float[n,3] y) {
    y = If(cached) <then_branch = t () => (float[n,3] u) { act = ReduceMax(past)  u = Add(x, act) },
                    else_branch = e () => (float[n,3] v) { act = Tanh(x)  v = Neg(act) }> }"""
BY_SHAPE = """g (float[n,3] x) => (float[n,3] y) <int64[1] one = {1}> { b = Shape <end = 1> (x)  c = Equal(b, one)
    y = If(c) <then_branch = t () => (float[n,3] u) { act = Tanh(x)  u = Neg(act) },
               else_branch = e () => (float[n,3] v) { v = Abs(x) }> }"""
MASKED = "g (float[1,6] x, float[1,6] mask) => (float[1,6] y) { y = Mul(x, mask) }"
HALF = "g (float16[2] x) => (float16[2] y) { y = Neg(x) }"
LABELS = """<ir_version: 8, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
    g (float[1,2] x) => (seq(map(int64, float)) y) { y = ai.onnx.ml.ZipMap <classlabels_int64s = [5, 6]> (x) }"""


def interface(proto):
    sides = (proto.graph.input, proto.graph.output)
    return [{info.name: (info.type.tensor_type.elem_type, dims(info)) for info in side} for side in sides]


@pytest.mark.parametrize(
    ("source", "first", "second"),
    [
        (MERGED, {"fixed_inputs": "cached=0"}, {"extract_to": "act"}),
        (MERGED, {"fixed_inputs": "cached=1"}, {"extract_to": "act"}),
        (MERGED, {"fixed_inputs": "cached=0"}, {"extract_from": "act"}),
        (MERGED, {"fixed_inputs": "cached=0"}, {"expose": "act"}),
        (MERGED, {"fixed_inputs": ["cached=1", "past=3"], "pins": "p=2"}, {"extract_to": "act"}),
        (BY_SHAPE, {"input_shapes": "x:1,3"}, {"extract_to": "act"}),
        (BY_SHAPE, {"pins": "n=1"}, {"expose": "act"}),
        (CHAIN, {"input_shapes": "x:4,2,3"}, {"extract_from": "c", "extract_to": "h"}),
        (CHAIN, {"pins": "n=4"}, {"extract_from": "c", "extract_to": "h"}),
        (CHAIN, {"fixed_inputs": "gain=2"}, {"extract_from": "a"}),
        (CHAIN, {"fixed_inputs": ["gain=2", "bias=1"], "pins": "n=2"}, {"extract_to": "h"}),
        (CHAIN.replace("[n,", "[2,"), {"io_types": ["bias:f64", "x:f64", "y:f64"]}, {"extract_to": "h"}),
        (CHAIN, {"channels_last": "x,bias"}, {"extract_to": "h"}),
        (CHAIN, {"rename": ["y=out", "x=in"]}, {"extract_to": "h"}),
        (CHAIN, {"extract_from": "m"}, {"fixed_inputs": "m=2"}),
        (CHAIN, {"extract_from": "a"}, {"input_shapes": "a:4,2,3"}),
        (CHAIN, {"expose": "h"}, {"io_types": "h:f64", "channels_last": "h", "rename": "h=hidden"}),
        (CHAIN, {"pins": "n=2"}, {"fixed_inputs": "bias=1"}),
        (MASKED, {"fixed_inputs": "mask=3"}, {"input_shapes": "x:1,n"}),
        (HALF, {"precision": "f32"}, {"io_types": "y:f16"}),
        (LABELS, {"no_zipmap": True}, {"io_types": "y:f64"}),
        (LABELS, {"no_zipmap": True}, {"input_shapes": "x:n,2"}),
    ],
)
def test_one_command_does_what_two_do(source, first, second):
    expected = onnxc.optimize(onnxc.optimize(model(source), **first), **second)
    result = onnxc.optimize(model(source), verify=True, **first, **second)
    assert interface(result) == interface(expected)
    feeds = {
        name: normal(*(size if isinstance(size, int) else 2 for size in shape)).astype({1: "f4", 11: "f8"}[dtype])
        for name, (dtype, shape) in interface(result)[0].items()
    }
    assert_computes(result, feeds, run(expected, feeds))


def test_extracts_from_the_branch_that_is_taken():
    result, x = onnxc.optimize(model(MERGED), fixed_inputs="cached=0", extract_to="act"), normal(2, 3)
    assert_computes(result, {"x": x}, [np.tanh(x)])


@pytest.mark.parametrize("options", [{}, {"input_shapes": "x:2,3"}])
def test_refuses_a_value_of_a_branch_that_may_not_run(options):
    with pytest.raises(onnxc.OnnxcError, match="in a subgraph") as error:
        onnxc.optimize(model(BY_SHAPE), extract_to="act", **options)
    assert codes(error) == ["unknown-value"]


@pytest.mark.parametrize(
    ("edit", "feeds"),
    [
        ({"channels_last": "x"}, {"x": np.full((1, 3, 2), 900, "f"), "k": np.ones((), "f")}),
        ({"extract_from": "a"}, {"a": np.full((1, 2, 3), 900, "f")}),
        ({"fixed_inputs": "k=1", "input_ranges": {"k": (0, 1)}}, {"x": np.full((1, 2, 3), 900, "f")}),
    ],
)
def test_float16_is_calibrated_on_the_inputs_of_the_original(edit, feeds):
    """Only those inputs show that the square overflows."""
    source = model("""g (float[1,2,3] x, float k) => (float[1,2,3] y) <float[3,3] w = {1, 0, 0, 0, 1, 0, 0, 0, 1}> {
        a = Mul(x, k)  b = MatMul(a, w)  c = Mul(b, a)  d = MatMul(c, w)  y = Div(d, a) }""")
    given = {"x": np.full((1, 2, 3), 900, "f"), "k": np.ones((), "f")}
    result = onnxc.optimize(source, precision="f16", inputs=given, **edit)
    np.testing.assert_allclose(ReferenceEvaluator(result).run(None, feeds)[0], 900, rtol=1e-2)
