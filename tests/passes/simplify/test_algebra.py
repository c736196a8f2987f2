"""Rewrites that look right and are not, each beside its neighbour that is."""

import numpy as np
import pytest

from tests.passes.simplify.support import ops, simplified
from tests.support import model

ODD = np.array([np.nan, np.inf, -np.inf, -0.0, 0.0, 1.5, -2.5, 70000.3], np.float32)
FLOATS = "float zero = {0}, float minus_zero = {-0.0}, float one = {1}, float three = {3}, float big = {12582912}"


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("y = Mul(x, zero)", "Mul"),
        ("y = Sub(x, x)", "Sub"),
        ("y = Div(x, x)", "Div"),
        ("y = Div(one, x)", "Div"),
        ("y = Sub(zero, x)", "Sub"),
        ("y = Pow(one, x)", "Pow"),
        ("t = Add(x, zero) y = Div(one, t)", "Add Div"),
        ("t = Sub(x, minus_zero) y = Div(one, t)", "Sub Div"),
        ("t = Add(x, minus_zero) y = Div(one, t)", "Div"),
        ("t = Sub(x, zero) y = Div(one, t)", "Div"),
        ("t = Add(x, zero) y = Sigmoid(t)", "Sigmoid"),
        (
            "a = Mul(x, zero) b = Mul(x, minus_zero) c = Div(one, a) d = Div(one, b) y = Sub(c, d)",
            "Mul Mul Div Div Sub",
        ),
        ("t = Add(x, big) y = Sub(t, big)", "Add Sub"),
        ("t = Div(x, three) u = Mul(t, three) y = Floor(u)", "Div Mul Floor"),
        ("t = Mul(x, x) y = Sqrt(t)", "Mul Sqrt"),
        ("t = Log(x) y = Exp(t)", "Log Exp"),
        ("t = Less(x, one) u = Not(t) y = Cast<to=1>(u)", "Less Not Cast"),
        ("t = Equal(x, x) y = Cast<to=1>(t)", "Equal Cast"),
        ("t = Cast<to=10>(x) y = Cast<to=1>(t)", "Cast Cast"),
        ("t = Cast<to=9>(x) y = Cast<to=1>(t)", "Cast Cast"),
        ("t = Cast<to=11>(x) u = Cast<to=1>(t) y = Neg(u)", "Neg"),
        ('t = Relu(x) y = Clip(t, "", three)', "Clip"),
        ("t = Clip(x, three, one) y = Relu(t)", "Clip Relu"),
        ("t = Max(x, one) y = Min(t, three)", "Clip"),
        ("t = Max(x, three) y = Min(t, one)", "Max Min"),
    ],
)
def test_nan_infinity_and_signed_zero(body, left):
    proto = model(f"g (float[8] x) => (float[8] y) <{FLOATS}> {{ {body} }}")
    assert ops(simplified(proto, {"x": ODD}, tolerance=0)) == left


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Div(x, two) y = Mul(t, two)", "Div Mul"),
        ("t = Mul(x, three) y = Div(t, two)", "Mul Div"),
        ("t = Mul(x, three) y = Mul(t, two)", "Mul"),
        ("t = Cast<to=6>(x) y = Cast<to=7>(t)", "Cast Cast"),
        ("t = Cast<to=1>(x) y = Cast<to=7>(t)", "Cast Cast"),
        ("t = Cast<to=11>(x) y = Cast<to=7>(t)", "Cast Cast"),
        ("t = Div(minus_seven, two) y = Add(x, t)", "Add"),
        ("t = Mod(minus_seven, two) y = Add(x, t)", "Add"),
    ],
)
def test_integers(body, left):
    constants = "int64 two = {2}, int64 three = {3}, int64 minus_seven = {-7}"
    proto = model(f"g (int64[4] x) => (int64[4] y) <{constants}> {{ {body} }}")
    assert ops(simplified(proto, {"x": np.array([-7, 5, 2**24 + 1, 2**53 + 1])})) == left


@pytest.mark.parametrize(
    ("x", "constant", "y", "left"),
    [
        ("[2,3]", "float[3] c = {1,1,1}", "[2,3]", "Neg"),
        ("[3]", "float[1,1] c = {1}", "[1,3]", "Mul Neg"),
        ("[2,1]", "float[3] c = {1,1,1}", "[2,3]", "Mul Neg"),
        ("[n]", "float[3] c = {1,1,1}", "[3]", "Mul Neg"),
        ("[1]", "float[0] c = {}", "[0]", "Mul Neg"),
    ],
)
def test_a_neutral_operand_may_broadcast(x, constant, y, left):
    proto = model(f"g (float{x} x) => (float{y} y) <{constant}> {{ t = Mul(x, c) y = Neg(t) }}")
    assert ops(simplified(proto, n=1)) == left


def test_an_expand_stays_where_it_decides_the_shape():
    text = "g (float[1] x, float[{}] z) => (float[3] y) <int64[1] s = {{3}}> {{ t = Expand(x, s) y = Sub(z, t) }}"
    assert ops(simplified(model(text.format(3)))) == "Sub"
    assert ops(simplified(model(text.format("n")), n=1)) == "Expand Sub"


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Transpose<perm=[1,0]>(x)", "Transpose Neg"),
        ("u = Transpose(x) t = Transpose<perm=[1,0]>(u)", "Neg"),
        ("t = Slice(x, last, lowest, first, last)", "Slice Neg"),
        ("t = Pad(x, shift)", "Pad Neg"),
        ("u = Transpose(x) v = Relu(u) t = Transpose<perm=[0,1]>(v)", "Transpose Relu Neg"),
        ("u = Transpose<perm=[1,0]>(x) v = Relu(u) t = Transpose<perm=[1,0]>(v)", "Relu Neg"),
        ("a, b = Split<num_outputs=2>(x) t = Concat<axis=0>(b, a)", "Split Concat Neg"),
        ("a, b = Split<num_outputs=2>(x) t = Concat<axis=0>(a, b)", "Neg"),
    ],
)
def test_the_same_shape_is_not_the_same_tensor(body, left):
    constants = "int64[1] first = {0}, int64[1] last = {-1}, int64[1] lowest = {-99}, int64[4] shift = {1,0,-1,0}"
    proto = model(f"g (float[4,4] x) => (float[4,4] y) <{constants}> {{ {body} y = Neg(t) }}")
    assert ops(simplified(proto)) == left


@pytest.mark.parametrize(("training", "left"), [("", "Neg"), (", ratio, off", "Neg"), (", ratio, mode", "Dropout Neg")])
def test_dropout_goes_only_in_inference_mode(training, left):
    proto = model(f"""g (float[4] x, bool mode) => (float[4] y) <float ratio = {{0.5}}, bool off = {{0}}> {{
        t, mask = Dropout(x{training}) y = Neg(t) }}""")
    assert ops(simplified(proto, {"mode": np.array(False)})) == left


def test_dropout_stays_for_its_mask():
    proto = model("g (float[4] x) => (float[4] y, bool[4] mask) { y, mask = Dropout(x) }")
    assert ops(simplified(proto)) == "Dropout"


def test_the_parts_of_a_split_sequence_become_one_split():
    proto = model("""g (float[n,5] x) => (float[n,3] y, float[n,2] z) <int64 size = {3}, int64 i = {0}, int64 j = {1}> {
        s = SplitToSequence<axis=1>(x, size) y = SequenceAt(s, i) z = SequenceAt(s, j) }""")
    assert ops(simplified(proto)) == "Split"
