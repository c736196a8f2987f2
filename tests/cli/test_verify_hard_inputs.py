"""Pairs of models that agree on masks of ones, normal floats and small ids, and differ on other real inputs."""

import numpy as np
import onnx
import pytest

from onnxc.cli import main
from onnxc.runtime import runner
from tests.support import model

CONSTANTS = """
    zero = Constant<value_float = 0.0>() one = Constant<value_float = 1.0>() fill = Constant<value_float = -1e9>()
    i0 = Constant<value_int = 0>() i7 = Constant<value_int = 7>()
    table = Constant<value_floats = [3., 1., 4., 1., 5., 9., 2.]>()
"""
SCORES = "float[b,s] x, {}[b,s] m"
BIAS = "f = Cast<to = 1>(m) d = Sub(one, f) e = Mul(d, fill) t = Add(x, e) p = Softmax(t)"


@pytest.fixture
def verify(tmp_path, capsys):
    def run(inputs, first, second, *flags, output="float[?,?]", opsets=(17, 17)):
        paths = [str(tmp_path / name) for name in ("a.onnx", "b.onnx")]
        for body, path, opset in zip((first, second), paths, opsets):
            onnx.save(model(f"g ({inputs}) => ({output} y) {{ {CONSTANTS} {body} }}", opset), path)
        return main(["verify", *paths, *flags]), "".join(capsys.readouterr())

    return run


PAIRS = {
    "padding on the right": (
        SCORES.format("int64"),
        f"{BIAS} y = Identity(p)",
        "f = Cast<to = 1>(m) e = Mul(f, zero) t = Add(x, e) y = Softmax(t)",
        "--input-range=m:1,1",
    ),
    "padding on the left": (
        SCORES.format("int64"),
        f"{BIAS} k = Constant<value_int = 1>() c = CumSum(f, k) y = Mul(p, c)",
        f"{BIAS} k = Constant<value_int = 1>() o = Max(f, one) c = CumSum(o, k) y = Mul(p, c)",
        "--assume=right-padded",
    ),
    "a sample that is all padding": (
        SCORES.format("int64"),
        f"{BIAS} y = Identity(p)",
        f"{BIAS} y = Mul(p, f)",
        "--assume=unmasked-rows",
    ),
    "zeros as padding": (
        "float[2,8] x",
        "q = Div(x, x) z = Equal(x, zero) y = Where(z, zero, q)",
        "y = Div(x, x)",
        "--input-range=x:1,2",
    ),
    "ids of -1": (
        "int64[2,8] i",
        "y = Gather(table, i)",
        "j = Max(i, i0) y = Gather(table, j)",
        "--assume=nonnegative-ids",
    ),
    "large ids": (
        "int64[2,8] i",
        "k = Mod(i, i7) y = Gather(table, k)",
        "f = Cast<to = 1>(i) j = Cast<to = 7>(f) k = Mod(j, i7) y = Gather(table, k)",
        "--input-range=i:0,1000",
    ),
    "NaN": ("float[2,8] x", "z = IsNaN(x) y = Where(z, zero, x)", "y = Identity(x)", "--input-range=x:-9,9"),
    "numbers up to 255": (
        "float[1,3,2,2] x",
        "y = Flatten(x)",
        "top = Constant<value_float = 20.0>() c = Min(x, top) y = Flatten(c)",
        "--input-range=x:0,1",
    ),
    "a size of 0 for n": (
        "float[n,2,2] x",
        "y = Flatten(x)",
        "s = Constant<value_ints = [0, -1]>() y = Reshape(x, s)",
        "--assume=nonempty",
    ),
    "a size of 1 for n in 'q' alone": (
        "float[n,2] q, float[n,2] d",
        "s = Shape(d) y = Expand(q, s)",
        "y = Identity(q)",
        "--dim=n=3",
    ),
    "an empty cache": (
        "float[1,2,past,2] c, float[1,2,1,2] x",
        "a = Concat<axis = 2>(c, x) m = ReduceMax<axes = [2]>(a) y = Flatten(m)",
        "s = Constant<value_ints = [1, 2, 0, -1]>() r = Reshape(c, s) a = Concat<axis = 2>(r, x)"
        " m = ReduceMax<axes = [2]>(a) y = Flatten(m)",
        "--dim=past=3",
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_a_difference_shows_unless_the_user_rules_those_inputs_out(verify, kind):
    *pair, flag = PAIRS[kind]
    status, said = verify(*pair)
    assert status == 1 and f"on inputs with {kind}" in said
    assert verify(*pair, flag)[0] == 0


@pytest.mark.parametrize("kind", PAIRS)
def test_a_model_agrees_with_itself(verify, kind):
    inputs, body, *_ = PAIRS[kind]
    status, said = verify(inputs, body, body)
    assert status == 0 and kind in said


@pytest.mark.parametrize(
    ("dtype", "masked"),
    [
        ("bool", "t = Where(m, x, fill)"),
        ("bool", "t = Where(m, fill, x)"),
        ("int32", "w = Cast<to = 7>(m) h = Equal(w, i0) t = Where(h, fill, x)"),
        ("float", "e = Mul(m, fill) t = Add(x, e)"),
        ("float", "d = Sub(m, one) n = Neg(fill) e = Mul(d, n) t = Add(x, e)"),
    ],
)
def test_a_mask_and_its_sense_are_known_by_its_use(verify, dtype, masked):
    status, said = verify(SCORES.format(dtype), f"{masked} y = Softmax(t)", "y = Softmax(x)")
    assert status == 1 and "on inputs with padding on the right" in said


def test_a_mask_that_is_added_gets_a_fill(verify):
    right, wrong = (
        "t = Add(x, m) y = Softmax(t)",
        "l = Constant<value_float = -9.0>() c = Max(m, l) t = Add(x, c) y = Softmax(t)",
    )
    status, said = verify(SCORES.format("float"), right, wrong)
    assert status == 1 and "padding" in said


def test_an_input_that_sets_a_size_stays_small(verify):
    body = "n = ReduceMax<keepdims = 0>(i) k = Constant<value_int = 1>() r = Range(i0, n, k) y = Cast<to = 1>(r)"
    status, said = verify("int64[2,8] i", body, body, output="float[?]")
    assert status == 0 and "large ids" not in said


def test_a_result_may_differ_where_the_original_overflows_but_must_keep_a_mask(verify):
    naive = "e = Exp(x) s = Add(e, one) y = Log(s)"
    status, said = verify("float[2,8] x", naive, "y = Softplus(x)", "--input-range=x:0,200")
    assert status == 0 and "note[not-compared]" in said
    assert verify("float[2,8] x", "y = Softplus(x)", naive, "--input-range=x:0,200")[0] == 1
    masked = "g = Greater(x, zero) low = Log(zero) y = Where(g, x, low)"
    assert verify("float[2,8] x", masked, "y = Identity(x)")[0] == 1


def test_float16_is_run_on_the_real_kernels_too(verify, monkeypatch):
    run = runner.Runner.run

    def faulty(self, feeds):
        is_hit = not self.emulates and any(node.op_type == "Abs" for node in self.snapshot.proto.graph.node)
        return {name: np.negative(data) if is_hit else data for name, data in run(self, feeds).items()}

    monkeypatch.setattr(runner.Runner, "run", faulty)
    status, said = verify("float16[2,8] x", "y = Mul(x, x)", "a = Abs(x) y = Mul(a, a)", output="float16[2,8]")
    assert status == 1 and "on onnxruntime's own float16 kernels" in said


def test_a_set_that_crashes_the_original_is_left_out_and_one_that_crashes_the_result_fails_it(verify, monkeypatch):
    def run_each(self, proto, inputs, folder):
        has_abs = any(node.op_type == "Abs" for node in proto.graph.node)
        return [runner.CrashError() if has_abs and not feeds["x"].size else [] for feeds in inputs]

    monkeypatch.setattr(runner.Isolated, "run_each", run_each)
    plain, fragile = "y = Mul(x, x)", "a = Abs(x) y = Mul(a, a)"
    status, said = verify("float[n,8] x", fragile, plain)
    assert status == 0 and "a size of 0" not in said
    status, said = verify("float[n,8] x", plain, fragile)
    assert status == 1 and "a size of 0 for n, on which the original runs: onnxruntime crashes" in said
