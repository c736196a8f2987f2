import numpy as np
import pytest

import onnxc
from tests.passes.repair.support import refusal
from tests.support import assert_computes, model

SCALED = "g (float[2] x{}) => (float[2] y) <float[2] k = {{2, 3}}> {{ y = Mul(x, k) }}"
FEEDS, PRODUCT = {"x": np.float32([1, 2])}, [[2, 6]]
CALL = """g (float[2] x) => (float[2] y) { y = local.F(x) }
    <domain: "local", opset_import: ["" : 13]> F <k: float = 2.0> (a) => (b) { b = Elu <alpha: float = @k> (a) }"""


def inputs(proto):
    return [info.name for info in proto.graph.input]


@pytest.mark.parametrize("passes", [[], ["repair"], ["simplify"], None])
@pytest.mark.parametrize("given", [4, 14, 99])
def test_writes_the_version_under_any_pipeline(passes, given):
    result = onnxc.optimize(model(SCALED.format(""), 13, given), passes, ir_version=7)
    assert result.ir_version == 7
    assert_computes(result, FEEDS, PRODUCT)


@pytest.mark.parametrize(("before", "opset", "after"), [((20, 10), 13, 7), ((23, 10), 17, 8), ((13, 10), 13, 10)])
def test_the_version_falls_with_the_opset(before, opset, after):
    result = onnxc.optimize(model(SCALED.format(""), *before), opset=opset)
    assert result.ir_version == after
    assert_computes(result, FEEDS, PRODUCT)


def test_version_3_lists_the_weights_and_version_4_does_not():
    old = onnxc.optimize(model(SCALED.format(""), 8, 8), [], ir_version=3)
    assert (old.ir_version, inputs(old)) == (3, ["x", "k"])
    assert_computes(old, FEEDS, PRODUCT)
    assert inputs(onnxc.optimize(old, [], ir_version=4)) == ["x"]


@pytest.mark.parametrize(
    ("proto", "words"),
    [
        (model(SCALED.format(""), 21, 10), "opset 21, which needs 10"),
        (model(CALL, 13, 9, local=1), "run the inline-functions pass"),
        (model("g (float[2] x, int4[2] z) => (float[2] y) { y = Neg(x) }", 13, 10), "the element type i4"),
    ],
)
def test_refuses_a_version_that_cannot_hold_the_model(proto, words):
    found, text = refusal(proto, [], ir_version=8)
    assert found == ["cannot-lower-ir-version"]
    assert words in text


def test_counts_what_the_passes_leave():
    assert onnxc.optimize(model(CALL, 13, 9, local=1), ["inline-functions"], ir_version=7).ir_version == 7


@pytest.mark.parametrize("version", [2, 99])
def test_refuses_a_version_that_does_not_exist(version):
    assert refusal(model(SCALED.format("")), [], ir_version=version)[0] == ["bad-option"]


@pytest.mark.parametrize(("opset", "before", "after"), [(8, 3, 4), (18, 8, 8)])
def test_freezing_takes_the_weights_out_of_the_inputs(opset, before, after):
    frozen = onnxc.optimize(model(SCALED.format(", float[n] k"), opset, before), ["freeze-initializers"])
    assert (frozen.ir_version, inputs(frozen)) == (after, ["x"])
    assert_computes(frozen, FEEDS, PRODUCT)
