"""The clean-ups that cleanups.test cannot express."""

import onnx

from tests.passes.simplify.support import simplified, simplify, weighted
from tests.support import assert_same, model, normal


def test_weights_merge_only_if_all_bits_and_their_shapes_agree():
    same = normal(40, 40)
    differs = same.copy()
    differs[7, 7] += 1  # outside the sample
    text = "g (float[40,40] x) => (float[1,40,40] y) { y = Sum(x, a, b, c, d) }"
    result = simplified(weighted(text, a=same, b=differs, c=same.copy(), d=same[None]))
    assert result.graph.node[0].input == ["x", "a", "b", "a", "d"]


def test_names_and_metadata_survive():
    text = 'g (float[1,2,4] x) => (float[1,2,4] y) { t = Identity(x) ["conv"] u = Conv(t, w) ["act"] y = Relu(u) }'
    proto = weighted(text, w=(2, 2, 1))
    proto.doc_string = proto.graph.doc_string = proto.graph.node[1].doc_string = "kept"
    onnx.helper.set_model_props(proto, {"author": "someone"})
    result = simplified(proto)
    del proto.graph.node[0]
    proto.graph.node[0].input[0] = "x"
    assert result == proto


def test_each_limit_on_rewrites_gives_a_right_model():
    proto = model("""g (float[n,2] x) => (float[n,2] y) <bool yes = {1}, float a = {1}, float b = {1}> {
        dead = Neg(x) k = Constant<value_float=2.0>() c = Sub(k, a)
        p = If(yes) <then_branch = a () => (float[n,2] r) <float[2] w = {1, 2}> { t = Neg(x) r = Add(t, w) },
                     else_branch = b () => (float[n,2] r) { r = Abs(x) }>
        q = Mul(p, c) r = Mul(p, b) s = Exp(q) u = Exp(r) y = Add(s, u) }""")
    results = [simplify(proto, max_rewrites=limit) for limit in range(20)]
    assert (results[0], results[-1]) == (proto, simplify(proto))
    assert len({result.SerializeToString() for result in results}) > 8
    for result in results:
        assert_same(proto, result, {"x": normal(3, 2)})
