"""Each case is wrong when converted blindly, and must be right after either pass, which is given no data."""

import numpy as np
import pytest

from tests.passes.precision.support import (
    F16,
    agree,
    assert_agrees,
    converted,
    fixed,
    half,
    halved,
    nodes,
    result_types,
    truly_run,
    weight,
    with_weights,
)  # fmt: skip
from tests.support import normal, run

WIDTH = 64
CONSTANTS = {
    "last": [-1], "first": [0], "one": 1.0, "two": 2.0, "three": 3.0, "zero": 0.0, "eps": 1e-5, "tiny": 1e-9,
    "minus_half": -0.5, "n": float(WIDTH), "share": 1 / WIDTH, "groups": [2, 4, 16], "flat": [2, WIDTH],
    "lowest": np.finfo(np.float32).min, "lowest16": -65504.0, "billion": -1e9, "hundredth": 1e-2,
    "gamma": 1 + normal(WIDTH) / 4, "freq": 0.5 ** np.arange(WIDTH), "freq_row": 0.5 ** np.arange(WIDTH)[None],
    "bank": np.abs(weight(WIDTH, WIDTH)), "w": weight(WIDTH, 8),
}  # fmt: skip

NOISE = normal(2, WIDTH)
LARGE = NOISE * 400 + 100
SMALL = NOISE * np.float32([[1e-4], [0]])
SCORES = NOISE - 30
KEEP = np.array([[1] * 40 + [0] * 24, [1] * WIDTH])
NONE_KEPT = KEEP * [[1], [0]]
POSITIONS = np.array([[4099], [6001]])

CENTRE = "m = ReduceMean(x, last)  d = Sub(x, m)"
ROOT = "e = Add(v, eps)  r = Sqrt(e)"
CASES = {
    "layer norm": (f"{CENTRE} s = Pow(d, two) v = ReduceMean(s, last) {ROOT} h = Div(d, r)", LARGE),
    "layer norm, centred twice": (
        f"{CENTRE} d2 = Sub(x, m) s = Mul(d, d2) v = ReduceMean(s, last) {ROOT} h = Div(d2, r)", LARGE,
    ),
    "layer norm, folded as Keras does": (
        f"{CENTRE} s = Mul(d, d) v = ReduceMean(s, last) {ROOT} i = Reciprocal(r) g = Mul(i, gamma)"
        " a = Mul(x, g) b = Mul(m, g) h = Sub(a, b)", LARGE,
    ),
    "layer norm in one pass": (
        "t = ReduceSum(x, last) m = Mul(t, share) s = Mul(x, x) u = ReduceSum(s, last) q = Mul(u, share)"
        f" mm = Mul(m, m) raw = Sub(q, mm) v = Max(zero, raw) {ROOT} d = Sub(x, m) h = Div(d, r)", NOISE + 100,
    ),
    "deviation plus epsilon": (
        f"{CENTRE} s = ReduceSumSquare(d, last) v = Div(s, n) r = Sqrt(v) e = Add(r, eps) h = Div(d, e)", LARGE,
    ),
    "rms norm": (f"s = Pow(x, two) v = ReduceMean(s, last) {ROOT} i = Div(one, r) h = Mul(x, i)", LARGE),
    "rms norm by a power": (
        "s = Mul(x, x) v = ReduceMean(s, last) e = Add(v, eps) i = Pow(e, minus_half) h = Mul(i, x)", LARGE,
    ),
    "rms norm of magnitudes": (
        f"a = Abs(x) s = Pow(a, two) t = ReduceSum(s, last) v = Div(t, n) {ROOT} h = Div(x, r)", LARGE,
    ),
    "group norm": (
        "g = Reshape(x, groups) m = ReduceMean(g, last) d = Sub(g, m) s = Mul(d, d) v = ReduceMean(s, last)"
        f" {ROOT} u = Div(d, r) h = Reshape(u, flat)", LARGE,
    ),
    "instance norm by pooling": (
        "g = Reshape(x, groups) m = GlobalAveragePool(g) d = Sub(g, m) s = Mul(d, d) v = GlobalAveragePool(s)"
        f" {ROOT} u = Div(d, r) h = Reshape(u, flat)", LARGE,
    ),
    "l2 norm as PyTorch writes it": (
        "l = ReduceL2(x, last) c = Clip(l, eps) s = Shape(x) e = Expand(c, s) h = Div(x, e)", NOISE * 12000,
    ),
    "l2 norm of small data": (
        "s = Mul(x, x) t = ReduceSum(s, last) e = Max(t, tiny) r = Sqrt(e) i = Reciprocal(r) h = Mul(x, i)", SMALL,
    ),
    "long sum": ("a = Abs(x) t = ReduceSum(a, last) h = Div(x, t)", NOISE * 3000),
    "running mean": ("last0 = Squeeze(last) t = CumSum(x, last0) h = Div(t, n)", NOISE + 3000),
    "dot product": ("b = Neg(x) p = Mul(x, b) t = ReduceSum(p, last) a = Abs(t) r = Sqrt(a) h = Div(x, r)", LARGE),
    "softmax": ("e = Exp(x) t = ReduceSum(e, last) h = Div(e, t)", NOISE * 3 + 12),
    "softplus": ("e = Exp(x) p = Add(e, one) h = Log(p)", NOISE * 10),
    "log of a sum of exponentials": ("e = Exp(x) t = ReduceSum(e, last) l = Log(t) h = Sub(x, l)", SCORES),
    "log of softmax": ("p = Softmax(x) h = Log(p)", NOISE * 8),
    "log of one less sigmoid": ("p = Sigmoid(x) q = Sub(one, p) h = Log(q)", NOISE / 2 + 8),
    "log spectrum": ("s = Mul(x, x) b = MatMul(s, bank) e = Add(b, eps) h = Log(e)", LARGE),
    "late normalizing": ("e = Exp(x) b = MatMul(e, bank) t = ReduceSum(e, last) h = Div(b, t)", NOISE + 12),
    "cube, scaled back": ("c = Pow(x, three) a = Mul(c, hundredth) h = Mul(a, hundredth)", NOISE * 60),
    "mask by product": (
        "k = Cast<to=1>(i) drop = Sub(one, k) m = Mul(drop, lowest) s = Add(x, m) h = Softmax(s)", NOISE, KEEP,
    ),
    "mask that overflows with the score": (
        "k = Cast<to=9>(i) m = Where(k, zero, lowest16) s = Add(x, m) h = Softmax(s)", SCORES, NONE_KEPT,
    ),
    "rotary angles": ("p = Cast<to=1>(i) a = Mul(p, freq) c = Cos(a) h = Mul(x, c)", NOISE, POSITIONS),
    "rotary angles by MatMul": ("p = Cast<to=1>(i) a = MatMul(p, freq_row) c = Sin(a) h = Mul(x, c)", NOISE, POSITIONS),
    "rotary angles by Einsum": (
        'q = Squeeze(i, last) p = Cast<to=1>(q) a = Einsum<equation="i,j->ij">(p, freq) c = Sin(a) h = Mul(x, c)',
        NOISE, POSITIONS,
    ),
    "distances between positions": (
        "p = Cast<to=1>(i) m = ReduceMax(p, last) h = Sub(p, m)", NOISE, np.arange(9000, 9128).reshape(2, -1),
    ),
}  # fmt: skip

RANGES = {"distances between positions": "i:9000,9128"}

# Here a blanket conversion destroys the constant, so only a model that still has it can be made right.
FLOAT32_ONLY = {
    "tiny epsilon": ("a = Abs(x) e = Add(a, tiny) h = Log(e)", SMALL),
    "mask over a whole row": ("k = Cast<to=9>(i) s = Where(k, x, billion) h = Softmax(s)", SCORES, NONE_KEPT),
    "l2 norm of small data": CASES.pop("l2 norm of small data"),
}


def build(body, x, i=None):
    feeds = {"x": half(x.astype(np.float32)).astype(np.float32)} | ({} if i is None else {"i": i})
    inputs = f"float[2,{WIDTH}] x" + ("" if i is None else f", int64[2,{i.shape[1]}] i")
    text = f"g ({inputs}) => (float[2,8] y) {{ {body}  y = MatMul(h, w) }}"
    words = text.replace("(", " ").replace(")", " ").replace(",", " ").split()
    proto = with_weights(text, **{name: data for name, data in CONSTANTS.items() if name in words})
    return proto, feeds, run(proto, feeds)


@pytest.mark.parametrize("name", [*CASES, *FLOAT32_ONLY])
def test_convert(name):
    proto, feeds, expected = build(*(CASES | FLOAT32_ONLY)[name])
    assert not agree(truly_run(halved(proto), {key: half(data) for key, data in feeds.items()}), expected)
    result = converted(proto, input_ranges=RANGES.get(name))
    assert_agrees(result, feeds, expected)
    assert result_types(result, "MatMul")[-1] == F16


@pytest.mark.parametrize("name", CASES)
def test_fix(name):
    proto, feeds, expected = build(*CASES[name])
    result = fixed(halved(proto), input_ranges=RANGES.get(name))
    assert_agrees(result, {key: half(data) for key, data in feeds.items()}, expected)
    assert result_types(result, "MatMul")[-1] == F16
    assert len(nodes(result, "Cast")) <= 4
    assert fixed(result, input_ranges=RANGES.get(name)) == result


@pytest.mark.parametrize("name", FLOAT32_ONLY)
def test_fix_keeps_a_float32_constant_that_does_not_fit(name):
    proto, feeds, expected = build(*FLOAT32_ONLY[name])
    broken = halved(proto)
    for tensor, original in zip(broken.graph.initializer, proto.graph.initializer):
        if tensor.name in ("tiny", "billion"):
            tensor.CopyFrom(original)
    assert_agrees(fixed(broken), {key: half(data) for key, data in feeds.items()}, expected)
