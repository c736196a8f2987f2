"""Constant folding, dead code, merging and branches, in graphs, subgraphs and functions."""

import numpy as np
import onnx
import pytest

from tests.passes.simplify.support import assert_same, ops, simplified, simplify, weighted
from tests.support import model, normal

LOCAL = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
FUNCTION = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def test_a_huge_fill_is_left_alone():
    proto = model("""g (float x) => (float[100000,100000] y, float z) <int64[2] dims = {100000, 100000}> {
        y = ConstantOfShape(dims) total = ReduceSum<keepdims=0>(y) z = Mul(x, total) }""")
    assert simplify(proto) == proto


@pytest.mark.parametrize(
    "body",
    [
        "c = Expand(row, dims)",
        "c = Add(row, column)",
        "c = Cast<to=1>(half)",
        "t = Transpose(square) c = MatMul(t, x) d = MatMul(x, square) unused = Identity(d)",
    ],
)
def test_the_file_does_not_grow(body):
    outputs = ", float[64,64] d" if "d =" in body else ""
    text = f"g (float[64,64] x) => (float[64,64] y{outputs}) {{ {body} y = MatMul(c, x) }}"
    weights = {"row": (64,), "column": (64, 1), "square": (64, 64), "half": normal(64, 64, dtype=np.float16)}
    proto = weighted(text, **{k: v for k, v in (weights | {"dims": np.array([64, 64])}).items() if k in body})
    assert simplified(proto, tolerance=1e-3).ByteSize() <= proto.ByteSize()


def test_a_large_step_on_the_way_to_a_small_result_is_folded():
    text = "g (float[64] x) => (float[64] y) { t = Expand(row, dims) c = ReduceSum<keepdims=0>(t) y = Mul(x, c) }"
    assert ops(simplified(weighted(text, row=(64,), dims=np.array([64, 64])), tolerance=1e-4)) == "Mul"


def test_the_slices_of_one_weight_are_folded_together():
    text = """g (float[32,32] x) => (float[32,32] y) <int64[1] a = {0}, int64[1] b = {32}, int64[1] c = {64}> {
        p = Slice(w, a, b) q = Slice(w, b, c) t = MatMul(x, p) y = MatMul(t, q) }"""
    assert ops(simplified(weighted(text, w=(64, 32)))) == "MatMul MatMul"


def test_a_constant_output_keeps_its_name():
    assert ops(simplified(weighted("g (float x) => (float[2] y, float z) { y = Neg(w) z = Neg(x) }", w=(2,)))) == "Neg"


def test_an_output_that_an_old_constant_cannot_hold_stays_computed():
    assert ops(simplified(model("g (float[2,3] x) => (int64[2] y) { y = Shape(x) }", 8))) == "Shape"


def test_a_division_by_zero_is_left_to_the_runtime():
    proto = model("g (int64 x) => (int64 y) <int64 a = {1}, int64 b = {0}> { c = Div(a, b) y = Add(x, c) }")
    assert ops(simplify(proto)) == "Div Add"


def test_quantizing_ops_are_not_folded():
    text = "g (float[2] x) => (float[2] y) { q = QuantizeLinear(w, s) d = DequantizeLinear(q, s) y = Mul(x, d) }"
    assert ops(simplified(weighted(text, w=(2,), s=()))) == "QuantizeLinear DequantizeLinear Mul"


def test_unused_and_overridable_inputs_stay():
    text = "g (float[2] x, float[2] w, float[2] idle, float[2] spare) => (float[2] y) { t = Neg(w) y = Add(x, t) }"
    ones = np.ones(2, np.float32)
    result = simplified(weighted(text, w=ones, idle=ones), {}, {"w": 3 * ones})
    assert [tensor.name for tensor in result.graph.initializer] == ["w", "idle"]


def test_at_ir_version_3_listed_weights_are_constants():
    text = "g (float[2,3] x, float[4,3] w) => (float[2,4] y) { t = Transpose(w) y = MatMul(x, t) }"
    result = simplified(weighted(text, 8, 3, w=(4, 3)))
    assert (ops(result), result.ir_version, len(result.graph.initializer)) == ("MatMul", 3, 1)


def test_outputs_that_are_equal_keep_their_names():
    proto = model("""g (float[2] x) => (float[2] a, float[2] b, float[2] c, float[2] d) {
        a = Relu(x) b = Relu(x) c = Identity(x) t = Identity(a) d = Identity(t) }""")
    assert ops(simplified(proto)) == "Relu Identity Identity Identity"


@pytest.mark.parametrize(
    ("one", "other", "merges"),
    [
        ("Add(x, z)", "Add(z, x)", True),
        ("Sub(x, z)", "Sub(z, x)", False),
        ("Softmax(x)", "Softmax<axis=-1>(x)", True),
        ("Softmax(x)", "Softmax<axis=0>(x)", False),
        ("LeakyRelu<alpha=0.0>(x)", "LeakyRelu<alpha=-0.0>(x)", False),
        ("RandomNormalLike<seed=1.0>(x)", "RandomNormalLike<seed=1.0>(x)", False),
        ("RandomUniform<shape=[2,2], seed=1.0>()", "RandomUniform<shape=[2,2], seed=1.0>()", False),
    ],
)
def test_which_nodes_merge(one, other, merges):
    proto = model(f"g (float[2,2] x, float[2,2] z) => (float[2,2] y) {{ a = {one} b = {other} y = Mul(a, b) }}")
    assert len(simplified(proto).graph.node) == 3 - merges


def test_weights_merge_only_if_all_bits_and_their_shapes_agree():
    same = normal(40, 40)
    differs = same.copy()
    differs[7, 7] += 1  # outside the sample
    text = "g (float[40,40] x) => (float[1,40,40] y) { y = Sum(x, a, b, c, d) }"
    result = simplified(weighted(text, a=same, b=differs, c=same.copy(), d=same[None]))
    assert result.graph.node[0].input == ["x", "a", "b", "a", "d"]


def test_custom_ops_are_not_touched():
    proto = model(
        """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
        a = my.Identity(x) b = my.Identity(x) c = my.Neg(w) unused = my.Print(x) k = my.Constant<value_int=1>()
        y = my.Sum(a, b, c, k) }""",
        my=1,
    )
    assert simplify(proto) == proto


def test_unused_indices_are_not_computed():
    proto = model("g (float[1,1,4] x) => (float[1,1,3] y) { y, indices = MaxPool<kernel_shape=[2]>(x) }")
    assert simplified(proto).graph.node[0].output == ["y"]


def branches(condition, then="t = Neg(x) r = Add(t, w)"):
    return f"""If({condition}) <then_branch = a () => (float[n,2] r) <float[2] w = {{1, 2}}> {{ {then} }},
        else_branch = b () => (float[n,2] r) {{ r = Abs(x) }}>"""


@pytest.mark.parametrize(("width", "left"), [(2, "Sub Relu"), (3, "Abs Relu")])
def test_a_condition_on_a_known_dim_picks_the_branch(width, left):
    proto = model(f"""g (float[n,2] x) => (float[n,2] y) <int64[1] width = {{{width}}}> {{
        s = Shape<start=1>(x) c = Equal(s, width) picked = {branches("c")} y = Relu(picked) }}""")
    assert ops(simplified(proto)) == left


def test_names_of_inlined_branches_do_not_clash():
    then = "t = Exp(x) r = Add(t, w)"
    proto = model(f"""g (float[n,2] x, bool c) => (float[n,2] y) <bool yes = {{1}}> {{
        p = {branches("yes", then)} q = {branches("c", then)} u = {branches("yes")} y = Sum(p, q, u) }}""")
    result = simplified(proto, {"c": np.array(True)}, {"c": np.array(False)})
    assert ops(result) == "Exp Add If Sub Sum"


def test_a_branch_may_give_one_value_for_two_outputs():
    proto = model("""g (float[2] x) => (float[2] y, float[2] z) <bool yes = {1}> {
        y, z = If(yes) <then_branch = a () => (float[2] p, float[2] q) { p = Neg(x) q = Identity(p) },
                        else_branch = b () => (float[2] p, float[2] q) { p = Abs(x) q = Exp(x) }> }""")
    assert ops(simplified(proto)) == "Neg Identity"


def test_an_unused_output_of_an_if_goes():
    proto = model("""g (float[2] x, bool c) => (float[2] z) {
        y, z = If(c) <then_branch = a () => (float[2] p, float[2] q) { p = Neg(x) q = Relu(x) },
                      else_branch = b () => (float[2] p, float[2] q) { p = Abs(x) q = Exp(x) }> }""")
    (node,) = simplified(proto, {"c": np.array(True)}, {"c": np.array(False)}).graph.node
    assert [ops(attribute.g) for attribute in node.attribute] == ["Relu", "Exp"]


def test_a_loop_body_is_simplified_for_all_iterations():
    proto = model("""g (float[1] x, int64 count) => (float[?] y, int64[?,1] sizes) <float one = {1}> {
        y, sizes = Loop(count, "", x) <body = b (int64 i, bool go, float[?] v) => (bool on, float[?] w, int64[1] s) {
            on = Identity(go) same = Mul(v, one) s = Shape(same) w = Concat<axis=0>(same, same) }> }""")
    (loop,) = simplified(proto, {"count": np.array(3)}).graph.node
    assert ops(loop.attribute[0].g) == "Identity Shape Concat"


def test_a_function_is_simplified_for_all_of_its_calls():
    proto = model(f"""{LOCAL} g (float[2,3] x, float[4,3] z) => (float[2,3] y, float[4,3] w) {{
            y = local.f<slope=0.5>(x) w = local.f<slope=0.1>(z) }}
        {FUNCTION} f <slope> (v) => (r) {{
            one = Constant<value_float=1.0>() two = Add(one, one) s = Shape(v) same = Mul(v, one) a = Reshape(same, s)
            b = LeakyRelu<alpha: float = @slope>(a) c = LeakyRelu(a) r = Sum(b, c, two) }}
        {FUNCTION} unused (v) => (r) {{ r = Neg(v) }}""")
    (function,) = simplified(proto).functions
    assert ops(function) == "LeakyRelu LeakyRelu Sum"


@pytest.mark.parametrize(("op", "calls"), [("Neg", 1), ("RandomNormalLike", 2)])
def test_calls_merge_unless_they_are_random(op, calls):
    proto = model(f"""{LOCAL} g (float[2] x) => (float[2] y) {{ a = local.f(x) b = local.f(x) y = Sub(a, b) }}
        {FUNCTION} f (v) => (r) {{ r = local.inner(v) }}
        {FUNCTION} inner (v) => (r) {{ r = {op}(v) }}""")
    assert ops(simplify(proto)).split().count("f") == calls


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
    proto = model(f"""g (float[n,2] x) => (float[n,2] y) <bool yes = {{1}}, float a = {{1}}, float b = {{1}}> {{
        dead = Neg(x) k = Constant<value_float=2.0>() c = Sub(k, a) p = {branches("yes")} q = Mul(p, c)
        r = Mul(p, b) s = Exp(q) u = Exp(r) y = Add(s, u) }}""")
    results = [simplify(proto, max_rewrites=limit) for limit in range(20)]
    assert (results[0], results[-1]) == (proto, simplify(proto))
    assert len({result.SerializeToString() for result in results}) > 8
    for result in results:
        assert_same(proto, result, {"x": normal(3, 2)})
