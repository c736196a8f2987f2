"""A length that an export has written into constants and parameters is rebuilt, or the change is refused."""

import math

import numpy as np
import pytest

from tests.passes.interface.reshaping import assert_batches, graph, refusal, reshaped
from tests.support import assert_computes, normal, run

N = 12
X = f"float[1,{N},5] x"
f32 = np.float32
SUM = "s = ReduceSum <keepdims = 0> (x, one)"
CHANNELS_FIRST = "t = Transpose <perm = [0,2,1]> (x)"


@pytest.mark.parametrize("shapes", ["x:1,seq,5", "x:1,20,5"])
@pytest.mark.parametrize(
    "number", [N, 1 / N, N - 1, 1 - N, 5 * N, N**0.5, N**-0.5, math.log(N), N / (N - 1), 2 / (N - 1), math.tau / N]
)
def test_refuses_a_number_that_is_a_formula_of_the_length(number, shapes):
    assert "(Mul@" in refusal(graph(X, "a = Tanh(x)  y = Mul(a, c)", c=f32(number)), shapes)


@pytest.mark.parametrize(
    ("body", "arrays", "op"),
    [
        (f"{SUM}  r = Sqrt(s)  y = Mul(r, c)", {"c": f32(0.37 / N)}, "Mul"),
        (f"{SUM}  y = Div(s, c)", {"c": normal(5)}, "Div"),
        (f"{SUM}  p = MatMul(s, w)  y = Div(p, c)", {"c": f32(N), "w": normal(5, 3)}, "Div"),
        ("f = Squeeze(x, zero)  y = Gemm <transA = 1, alpha = 0.0833333> (f, f)", {}, "Gemm"),
        ("y = Add(x, c)", {"c": np.full((N, 1), 1 / N, "f")}, "Add"),
        ("y = Add(x, c)", {"c": np.arange(1 - N, 1, dtype="f")[:, None]}, "Add"),
        ("y = Add(x, c)", {"c": np.arange(N, 2 * N, dtype="f")[:, None]}, "Add"),
        ("d = Div(r, c)  y = Add(x, d)", {"r": np.arange(N, dtype="f")[:, None], "c": f32(N - 1)}, "Div"),
        ("i = ArgMax <axis = 1> (x)  y = Sub(c, i)", {"c": N - 1}, "Sub"),
        ("m = ReduceMax(x, one)  y = Mul(m, c)", {"c": f32([N, 7, N, 7, 1])}, "Mul"),
        ("m = ReduceMax(x, one)  y = Expand(m, c)", {"c": [1, N, 5]}, "Expand"),
        ("m = ReduceMax(x, one)  y = Tile(m, c)", {"c": [1, N, 1]}, "Tile"),
        ("m = ReduceMax(x, one)  y = Mul(m, c)", {"c": np.arange(N, dtype="f")[:, None]}, "Mul"),
        ("m = ReduceMax(x, one)  y = Add(m, c)", {"c": np.zeros((N, 1), "f")}, "Add"),
        ("w = Shape <start = 2> (x)  n = Mul(w, c)  k = Cast <to = 1> (n)  y = Div(x, k)", {"c": [N]}, "Mul"),
        (f"{CHANNELS_FIRST}  y = AveragePool <kernel_shape = [6], strides = [6]> (t)", {}, "AveragePool"),
        ("y, i = TopK <axis = 1> (x, c)", {"c": [N]}, "TopK"),
        ("y = Pad(x, c)", {"c": [0, N - 1, 0, 0, 0, 0]}, "Pad"),
        ("y = Gather <axis = 1> (x, c)", {"c": -N}, "Gather"),
        ("y = Slice(x, b, e, one)", {"b": [-N], "e": [2**31]}, "Slice"),
        ("y = Identity(c)", {"c": np.ones((1, N), "f")}, "Identity"),
        ("y = Identity(c)", {"c": [N]}, "Identity"),
        ("r = RandomNormalLike(c)  y = Add(x, r)", {"c": np.ones((N, 1), "f")}, "Add"),
        (f"{CHANNELS_FIRST}  y = LpPool <kernel_shape = [{N}]> (t)", {}, "LpPool"),
        (f"{CHANNELS_FIRST}  y = MaxPool <kernel_shape = [{N}], pads = [{N - 1}, 0]> (t)", {}, "MaxPool"),
        (f"{CHANNELS_FIRST}  y = Conv(t, w)", {"w": normal(2, 5, N)}, "Conv"),
        (f"u = Unsqueeze(x, one)  y = AveragePool <kernel_shape = [{N}, 2]> (u)", {}, "AveragePool"),
    ],
)
def test_refuses_what_may_hold_the_length(body, arrays, op):
    assert f"({op}@" in refusal(graph(X, body, one=[1], zero=[0], **arrays), "x:1,seq,5")


def test_refuses_a_mask_of_the_old_length_that_never_meets_the_input():
    source = graph(f"{X}, int64[1] length", "y = Less(steps, length)", steps=np.arange(N))
    assert "(Less@" in refusal(source, "x:1,seq,5")


def independent(n):
    """At a length of 4, each has a constant that is a formula of 4 too."""
    x = f"float[1,{n},4] x"
    attention = f"{CHANNELS_FIRST}  s = MatMul(x, t)  d = Div(s, two)  p = Softmax(d)  a = MatMul(p, x)  y = Mul(a, c)"
    gelu = "d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half)"
    measured = f"{SUM}  n = Shape <start = 1, end = 2> (x)  f = Cast <to = 1> (n)  m = Div(s, f)  y = Mul(m, c)"
    return {
        "attention": graph(x, attention, two=f32(2), c=f32(0.3)),
        "gelu": graph(x, gelu, root=f32(2**0.5), one=f32(1), half=f32(0.5)),
        "mean of channels": graph(x, "s = ReduceSum(x, last)  y = Div(s, c)", last=[2], c=f32(4)),
        "measured mean": graph(x, measured, one=[1], c=f32(0.3)),
        "centre": graph(x, "y = Add(x, half)", half=f32(0.5)),
        "square": graph(x, "y = Pow(x, two)", two=f32(2)),
        "sum": graph(x, f"{SUM}  y = Mul(s, c)", one=[1], c=f32(7)),
    }


@pytest.mark.parametrize("name", independent(4))
def test_keeps_a_constant_that_has_another_reason(name):
    assert_batches(independent(7)[name], reshaped(independent(4)[name], "x:1,seq,4"), count=1)


def test_the_user_can_say_that_a_likeness_is_by_chance():
    result = reshaped(graph(X, "y = Div(x, c)", c=f32(N)), "x:1,seq,5", assume=["size-free-constants"])
    assert_computes(result, {"x": normal(1, 3, 5)}, [normal(1, 3, 5) / N])


def masked(n, scale=3):
    body = """s = Shape <start = 1> (x)
        m = If(c) <then_branch = t () => (float[N,N] p) { f = Expand(fill, s)  u = Trilu(f)  r = Reshape(u, square)
                                                          p = Mul(r, scale) },
                   else_branch = e () => (float[N,N] q) { q = Identity(zeros) }>
        y = Add(x, m)""".replace("N,N", f"{n},{n}")
    arrays = {"fill": f32(-9), "square": [n, n], "zeros": np.zeros((n, n), "f"), "scale": f32(scale)}
    return graph(f"float[1,{n},{n}] x, bool c", body, **arrays)


@pytest.mark.parametrize("flag", [False, True])
def test_follows_a_length_into_branches(flag):
    feeds = {"x": normal(1, 5, 5), "c": np.array(flag)}
    assert_computes(reshaped(masked(N), "x:1,seq,seq"), feeds, run(masked(5), feeds))


def test_looks_for_the_length_in_branches():
    assert "then_branch/%p (Mul@" in refusal(masked(N, 1 / N), "x:1,seq,seq")


def shuffle(inputs, h, w):
    body = """p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)  a = Reshape(p, groups)
              t = Transpose <perm = [0,2,1,3,4]> (a)  y = Reshape(t, image)"""
    return graph(inputs, body, groups=[1, 2, 3, h, w], image=[1, -1, h, w])


@pytest.mark.parametrize("shapes", ["x:b,6,h,w", "x:2,6,4,10"])
def test_reads_the_traced_sizes_off_a_reshape(shapes):
    result = reshaped(shuffle("float[b,6,h,w] x", 4, 3), shapes)
    assert_batches(shuffle("float[1,6,4,10] x", 2, 5), result, count=2)


def test_refuses_a_reshape_that_tells_only_a_product():
    assert "(Reshape@" in refusal(graph("float[1,h,w] x", "y = Reshape(x, s)", s=[1, 12]), "x:1,h,w")


def test_a_reshape_of_the_last_step_holds_no_length():
    source = graph("float[1,n,4] x", "t = Slice(x, b, e, a)  y = Reshape(t, s)", b=[-1], e=[2**62], a=[1], s=[1, 4])
    assert_batches(source, reshaped(source, "x:1,n,4"), count=1, n=5)
