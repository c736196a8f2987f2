import numpy as np
import pytest

import onnxc
from tests.passes.simplify.support import ops, simplified, simplify, weighted

LOWEST = np.finfo(np.float32).min


def layer_norm(opset=18, axes=(-1,), g=(4,), kind="float", outputs=""):
    dtype = {"float": np.float32, "double": np.float64}[kind]
    text = f"""g ({kind}[n,4,4] x) => ({kind}[n,4,4] y{outputs}) {{
        m = ReduceMean(x, axes) d = Sub(x, m) sq = Mul(d, d) v = ReduceMean(sq, axes) e = Add(v, eps) r = Sqrt(e)
        q = Div(d, r) s = Mul(q, g) y = Add(s, b) }}"""
    scale = np.linspace(1, 2, np.prod(g), dtype=dtype).reshape(g)
    return weighted(text, opset, axes=np.array(axes), eps=dtype(1e-3), g=scale, b=-scale)


@pytest.mark.parametrize(("axes", "g"), [((-1,), (4,)), ((2,), (1, 1, 4)), ((2, 1), (4, 4))])
def test_layer_norm(axes, g):
    empty = {"x": np.zeros((0, 4, 4), np.float32)}
    assert ops(simplified(layer_norm(axes=axes, g=g), {}, empty)) == "LayerNormalization"


def test_a_second_bias_does_not_replace_the_first():
    text = "g (float[n,4] x) => (float[n,4] y) { t = LayerNormalization(x, g, b) y = Add(t, c) }"
    assert ops(simplified(weighted(text, g=(4,), b=(4,), c=(4,)))) == "LayerNormalization Add"


def test_a_scale_along_another_axis_stays_outside():
    assert ops(simplified(layer_norm(g=(4, 1)))).endswith("LayerNormalization Mul Add")


@pytest.mark.parametrize("change", [{"axes": (1,)}, {"kind": "double"}, {"outputs": ", float[n,4,1] m"}])
def test_what_is_no_layer_norm(change):
    assert "LayerNormalization" not in ops(simplified(layer_norm(**change)))


def test_no_op_is_made_that_the_final_opset_lacks():
    report = onnxc.optimize(layer_norm(), ["simplify", "adapt-opset"], opset=13)
    assert ops(report) == ops(layer_norm())


GELU = """g ({0}[8] x) => ({0}[8] y) <{0} root = {{{1}}}, {0} one = {{1}}, {0} half = {{0.5}}> {{
    a = Div(x, root) e = Erf(a) p = Add(e, one) m = Mul(x, p) y = Mul(m, half) }}"""


@pytest.mark.parametrize(
    ("root", "opset", "fuses"), [(1.4142135, 20, True), (1.4142135, 19, False), (1.414, 20, False)]
)
def test_gelu(root, opset, fuses):
    assert (ops(simplified(weighted(GELU.format("float", root), opset))) == "Gelu") == fuses


def test_no_gelu_for_a_type_without_a_kernel():
    assert "Gelu" not in ops(simplify(weighted(GELU.format("double", 2**0.5), 20)))


@pytest.mark.parametrize(("opset", "left"), [(10, "HardSigmoid Mul"), (13, "HardSigmoid Mul"), (14, "HardSwish")])
def test_hard_swish(opset, left):
    clip = "Clip<min=0.0, max=6.0>(a)" if opset < 11 else "Clip(a, zero, six)"
    text = f"""g (float[9] x) => (float[9] y) <float three = {{3}}, float zero = {{0}}, float six = {{6}}> {{
        a = Add(x, three) c = {clip} m = Mul(c, x) y = Div(m, six) }}"""
    assert ops(simplified(weighted(text, opset), {"x": np.arange(-4, 5, dtype=np.float32)})) == left


def test_rms_norm():
    text = """g (float[n,4] x) => (float[n,4] y) <float two = {2}, float eps = {0.001}, int64[1] axes = {-1}> {
        p = Pow(x, two) v = ReduceMean(p, axes) e = Add(v, eps) r = Sqrt(e) i = Reciprocal(r) q = Mul(x, i)
        y = Mul(g, q) }"""
    assert ops(simplified(weighted(text, 23, g=(4,)))) == "RMSNormalization"
    assert ops(simplified(weighted(text, 22, g=(4,)))) == "Pow ReduceMean Add Sqrt Div Mul"


def attention(mask, opset=23, axis=-1):
    text = f"""g (float[b,n,8] q, float[b,n,8] k, float[b,n,8] v, bool[b,1,1,n] keep, float[b,1,n,n] given)
        => (float[b,n,8] y) <int64[4] heads = {{0,0,2,4}}, int64[3] joined = {{0,0,8}}, float zero = {{0}}> {{
        qr = Reshape(q, heads) kr = Reshape(k, heads) vr = Reshape(v, heads)
        qt = Transpose<perm=[0,2,1,3]>(qr) kt = Transpose<perm=[0,2,3,1]>(kr) vt = Transpose<perm=[0,2,1,3]>(vr)
        product = MatMul(qt, kt) scores = Div(product, root) {mask} masked = Add(scores, mask)
        p = Softmax<axis={axis}>(masked) mixed = MatMul(p, vt) back = Transpose<perm=[0,2,1,3]>(mixed)
        y = Reshape(back, joined) }}"""
    return weighted(text, opset, root=np.float32(2), lowest=LOWEST, low=np.float32(-1e4), minus_inf=np.float32("-inf"))


PADDED = {"keep": np.array([[1, 0, 1], [0, 0, 0]], bool).reshape(2, 1, 1, 3)}


@pytest.mark.parametrize("opset", [23, 24])
@pytest.mark.parametrize("fill", ["low", "lowest"])
def test_attention_keeps_rows_that_are_masked_throughout(fill, opset):
    result = simplified(attention(f"mask = Where(keep, zero, {fill})", opset), PADDED, n=3, tolerance=2e-3)
    assert ops(result).endswith("Attention")
    assert "Transpose" not in ops(result)


@pytest.mark.parametrize(
    "proto",
    [
        attention("mask = Where(keep, zero, minus_inf)"),
        attention("mask = Identity(given)"),
        attention("mask = Where(keep, zero, low)", opset=25),
        attention("mask = Where(keep, zero, low)", axis=2),
    ],
    ids=["gives-nan", "may-give-nan", "no-kernel", "other-axis"],
)
def test_what_attention_would_compute_otherwise(proto):
    assert "Attention" not in ops(simplified(proto, PADDED, n=3))


@pytest.mark.parametrize(("second", "fuses"), [("angles", True), ("others", False)])
@pytest.mark.parametrize("batch", ["b", "1"])
def test_rotary_embedding_needs_tables_with_equal_halves(second, fuses, batch):
    text = f"""g (float[b,3,n,4] x, float[{batch},n,2] angles, float[{batch},n,2] others) => (float[b,3,n,4] y)
        <int64[1] first = {{0}}, int64[1] heads = {{1}}, int64[1] half = {{2}}, int64[1] end = {{9}},
         int64[1] last = {{-1}}> {{
        both = Concat<axis=-1>(angles, {second}) c = Cos(both) s = Sin(both) cos = Unsqueeze(c, heads)
        sin = Unsqueeze(s, heads) low = Slice(x, first, half, last) high = Slice(x, half, end, last)
        negated = Neg(high) turned = Concat<axis=-1>(negated, low)
        p = Mul(x, cos) q = Mul(turned, sin) y = Add(p, q) }}"""
    assert ("RotaryEmbedding" in ops(simplified(weighted(text, 23), n=5))) == fuses
