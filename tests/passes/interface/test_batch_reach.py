"""A freed batch reaches what no sample's data does: shapes, noise, constants, and the inside of subgraphs."""

import numpy as np
import pytest

from tests.passes.interface.reshaping import assert_batches, graph, refusal, reshaped
from tests.support import assert_computes, normal, run

LEADING = "b = Shape <end = 1> (x)"
IS_ON = "t = ReduceSum <keepdims = 0> (w)  c = Greater(t, low)"


def branches(then, otherwise):
    return f"If(c) <then_branch = t () => (p) {{ {then} }}, else_branch = e () => (q) {{ {otherwise} }}>"


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize(
    ("body", "arrays"),
    [
        ("s = Shape(x)  y = ConstantOfShape <value = float[1] {3}> (s)", {}),
        ("s = Shape(x)  z = ConstantOfShape(s)  e = Exp(z)  y = Reshape(e, flat)", {"flat": [-1]}),
        (f"{LEADING}  s = Concat <axis = 0> (b, r)  y = Expand(w, s)", {"r": [1, 1], "w": normal(2, 3)}),
        (f"{LEADING}  s = Concat <axis = 0> (b, r)  y = Tile(w, s)", {"r": [2], "w": normal(2, 3)}),
        ("s = Shape(x)  z = ConstantOfShape(s)  o = Shape(z)  y = Expand(w, o)", {"w": normal(6)}),
    ],
)
def test_an_output_that_is_made_from_a_shape_holds_the_batch(n, body, arrays):
    source = graph(f"float[{n},4,6] x", body, **arrays)
    assert_batches(source, reshaped(source, "x:batch,4,6", verify=True))


def test_a_folded_output_is_repeated():
    source = graph("float[1,4] x", "y = Identity(ones)", ones=np.ones((1, 4), "f"))
    assert_batches(source, reshaped(source, "x:batch,4", verify=True))


def test_an_output_of_a_shared_input_stays_shared():
    feeds = {"x": normal(3, 4), "text": normal(1, 4)}
    result = reshaped(graph("float[1,4] x, float[1,4] text", "y = Neg(text)"), "x:batch,4")
    assert_computes(result, feeds, [-feeds["text"]])


@pytest.mark.parametrize(
    "body",
    [
        f"{LEADING}  y = Cast <to = 1> (b)",
        "s = Shape(x)  b = Gather(s, zero)  y = Range(zero, b, one)",
        f"{LEADING}  y = Expand(b, b)",
    ],
)
def test_refuses_an_output_that_counts_the_samples(body):
    assert "computed from the size" in refusal(graph("float[1,4] x", body, zero=0, one=1), "x:batch,4")


@pytest.mark.parametrize(
    "noise",
    [
        "r = RandomNormal <shape = [1, 8]> ()",
        "r = RandomUniform <shape = [1, 8], low = 5.0, high = 6.0> ()",
        "r = RandomNormalLike(w)",
        "s = Shape(x)  z = ConstantOfShape(s)  r = RandomUniformLike(z)",
        f"{IS_ON}  r = " + branches("p = RandomNormalLike(w)", "q = Neg(w)"),
    ],
)
def test_each_sample_gets_its_own_noise(noise):
    source = graph("float[1,8] x", f"{noise}  y = Add(x, r)", w=np.ones((1, 8), "f"), low=np.float32(0))
    (y,) = run(reshaped(source, "x:batch,8"), {"x": np.zeros((3, 8), "f")})
    assert np.unique(y).size == 24
    assert y.min() >= 5 or "low = 5" not in noise


def test_refuses_noise_that_has_no_axis_for_the_batch():
    source = graph("float[1,8] x", "r = RandomNormal <shape = [8]> ()  y = Add(x, r)")
    assert "(RandomNormal@" in refusal(source, "x:batch,8")


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("otherwise", ["q = Identity(zeros)", "q = ConstantOfShape(s)", "q = Reshape(x, flat)"])
def test_follows_the_batch_into_branches(flag, n, otherwise):
    body = "f = Reshape(x, flat)  s = Shape(f)  y = " + branches("a = Reshape(x, flat)  p = Softmax(a)", otherwise)
    source = graph(f"float[{n},2,3] x, bool c", body, flat=[n, 6], zeros=np.zeros((n, 6), "f"))
    x, c = normal(3 * n, 2, 3), np.array(flag)
    expected = np.concatenate([run(source, {"x": part, "c": c})[0] for part in np.split(x, 3)])
    assert_computes(reshaped(source, "x:batch,2,3"), {"x": x, "c": c}, [expected])


@pytest.mark.parametrize("result", ["y, steps", "last, y"])
@pytest.mark.parametrize(
    "node",
    [
        """Loop(three, "", h0) <body = b (int64 i, bool on, float[1,4] h) => (bool go, float[1,4] h1, float[1,4] o) {
           go = Identity(on)  item = Gather <axis = 1> (x, i)  STEP }>""",
        """Scan(h0, x) <num_scan_inputs = 1, scan_input_axes = [1],
           body = b (float[1,4] h, float[1,2,2] item) => (float[1,4] h1, float[1,4] o) { STEP }>""",
    ],
)
def test_follows_the_batch_through_a_recurrence(node, result):
    step = "f = Reshape(item, flat)  a = Add(h, f)  h1 = Tanh(a)  o = Neg(h1)"
    body = f"{result} = {node.replace('STEP', step)}"
    source = graph("float[1,3,2,2] x", body, three=3, h0=normal(1, 4), flat=[1, 4])
    assert_batches(source, reshaped(source, "x:batch,3,2,2"), axis=int(result == "last, y"))


def test_refuses_branches_that_samples_choose_or_mix_in():
    chosen = graph("float[1] x", "c = Cast <to = 9> (x)  y = " + branches("p = Neg(x)", "q = Abs(x)"))
    assert "one path for all samples" in refusal(chosen, "x:batch")
    mixed = graph("float[1,4] x, bool c", "y = " + branches("p = Softmax <axis = 0> (x)", "q = Abs(x)"))
    assert "then_branch/%p (Softmax@" in refusal(mixed, "x:batch,4")


def test_a_shared_table_is_not_dealt_out_among_the_samples():
    """Its 12 rows would fit a batch of 2, 3 or 4."""
    body = f"""{LEADING}  s = Concat <axis = 0> (b, r)  t = Reshape(table, s)  p = MatMul(t, x)
               y = ReduceMax <keepdims = 0> (p, one)"""
    source = graph("float[n,4,2] x", body, r=[-1, 4], table=normal(1, 12, 4), one=[1])
    assert_batches(source, reshaped(source, "x:n,4,2"), n=1)
