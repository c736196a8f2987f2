"""Sizes that look equal, and are not."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.passes.simplify.support import simplified
from tests.support import model, normal, ops


def lengths(body):
    return model(f"""g (float[seq,2] a, float[seq,2] b, bool c) => (int64[1] n, int64[1] m, float[?,?] t)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}> {{
        n = Shape<end=1>(a) m = Shape<end=1>(b) {body} }}""")


@pytest.mark.parametrize(
    "body",
    [
        "t = Concat<axis=0>(a, b)",
        "p = Slice(a, zero, one) q = Slice(b, zero, one) t = Add(p, q)",
        "p = Concat<axis=0>(a, b) q = Concat<axis=0>(b, a) t = Add(p, q)",
        "t = If<then_branch = x () => (float[?,?] p) { p = Add(a, b) },"
        "else_branch = y () => (float[?,?] q) { q = Abs(a) }>(c)",
    ],
)
def test_dims_of_one_name_may_differ(body):
    result = simplified(lengths(body), {"a": normal(5, 2), "b": normal(3, 2), "c": np.array(False)})
    assert ops(result).count("Shape") == 2


@pytest.mark.parametrize(
    "body", ["t = Reshape(a, dims)", "t = Concat<axis=1>(a, b)", "f = Transpose(a) t = MatMul(f, b)"]
)
def test_dims_that_an_op_ties_are_equal(body):
    assert ops(simplified(lengths(f"dims = Concat<axis=0>(m, two) {body}"), seq=4)).count("Shape") == 1


@pytest.mark.parametrize("options", [{"passes": "simplify,infer-shapes"}, {"expose": "u"}])
def test_recorded_shapes_keep_the_names(options):
    result = onnxc.optimize(lengths("u = Abs(b) t = Neg(u)"), **options)
    assert onnx.helper.printable_type(result.graph.output[-1].type) == "FLOAT, seqx2"


@pytest.mark.parametrize("batch", ["1", "n"])
def test_an_empty_cache_may_have_another_batch(batch):
    proto = model(f"""g (float[{batch},p,2] past, float[n,s,2] x) => (float[?,?] y, int64[1] b)
        <int64[1] rest = {{-1}}> {{
        k = Concat<axis=1>(past, x) b = Shape<end=1>(k) t = Concat<axis=0>(b, rest) y = Reshape(k, t) }}""")
    simplified(proto, {"past": normal(1, 0, 2), "x": normal(2, 3, 2)}, {"past": normal(1, 2, 2), "x": normal(1, 3, 2)})


@pytest.mark.parametrize(("top", "bottom", "length"), [(441, 160, 480_119), (1, 1, 2**24 + 1), (3, 2, 2**23 + 1)])
@pytest.mark.parametrize(("to", "kind"), [(1, "float"), (11, "double")])
def test_float32_rounds_a_long_size(top, bottom, length, to, kind):
    proto = model(f"""g (uint8[n] x) => (int64 y, int64 z)
        <{kind} a = {{{top}}}, {kind} b = {{{bottom}}}, int64 i = {{{top}}}, int64 j = {{{bottom}}}> {{
        n = Size(x) f = Cast<to={to}>(n) p = Mul(f, a) q = Div(p, b) r = Floor(q) y = Cast<to=7>(r)
        s = Mul(n, i) z = Div(s, j) }}""")
    simplified(proto, {"x": np.zeros(length, np.uint8)})
