from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxc.cli import main
from tests.support import model

NORM = """g ({t}[n,4] x) => ({t}[n,4] y) {{
    [double] twice = Add(x, x)
    [square] squares = Mul(twice, twice)
    mean = ReduceMean<axes = [1]>(squares)
    root = Sqrt(mean)
    [divide] y = Div(twice, root)
}}"""


@pytest.fixture
def verify(tmp_path, capsys):
    def run(first, second, *flags, **inputs):
        paths = [str(tmp_path / name) for name in ("a.onnx", "b.onnx")]
        for text, path in zip((first, second), paths):
            onnx.save(model(text, 17), path)
        if inputs:
            np.savez(tmp_path / "inputs.npz", **inputs)
            flags = (*flags, "--inputs", str(tmp_path / "inputs.npz"))
        return main(["verify", *paths, *flags]), "".join(capsys.readouterr())

    return run


def test_float16_within_its_range_agrees(verify):
    status, said = verify(NORM.format(t="float"), NORM.format(t="float16"))
    assert status == 0 and "f16 truly rounded and as written, tolerance 0.05: the models agree" in said


def test_the_first_overflow_is_named_though_the_output_is_finite(verify):
    status, said = verify(NORM.format(t="float"), NORM.format(t="float16"), x=np.full((1, 4), 200.0))
    assert status == 1
    assert "'squares' is the first value to overflow: it reaches 1.6e+05" in said and "g/square (Mul@14)" in said


def test_a_flush_of_one_row_is_named(verify):
    x = np.array([[1.0] * 4, [1e-5] * 4])
    status, said = verify(NORM.format(t="float"), NORM.format(t="float16"), x=x)
    assert status == 1 and "'squares' is the first value to flush to zero" in said


def test_the_first_divergence_is_named_and_a_harmless_one_is_not(verify):
    text = """g (float[n,8] x) => (float[n,8] y) {{
        harmless = {0}(x) a = Abs(harmless) wrong = {1}(a) y = Add(wrong, x) }}"""
    status, said = verify(text.format("Identity", "Tanh"), text.format("Neg", "Sigmoid"))
    assert status == 1 and "'wrong' is the first value to diverge" in said


def test_a_mask_that_overflows_is_not_blamed(verify):
    text = """g ({t}[1,2] x) => ({t}[1,2] y) {{
        fill = Constant<value = float[2] {{0, -3.4e38}}>() mask = CastLike(fill, x)
        masked = Add(x, mask) weights = Softmax(masked) square = Mul(x, x) y = Div(weights, square) }}"""
    status, said = verify(text.format(t="float"), text.format(t="float16"), x=np.array([[300.0, 1]]))
    assert status == 1 and "'square' is the first value to overflow" in said and "mask" not in said


def test_an_overflow_within_a_loop_is_named(verify):
    text = """g ({t}[1] x) => ({t}[1] y) {{
        n = Constant<value_int = 3>()
        [loop] y = Loop(n, , x) <body = b (int64 i, bool c, {t}[1] v) => (bool d, {t}[1] w) {{
            d = Identity(c) [square] s = Mul(v, v) w = Sqrt(s) }}> }}"""
    status, said = verify(text.format(t="float"), text.format(t="float16"), x=np.array([300.0]))
    assert status == 1 and "'s' is the first value to overflow" in said and "loop/body/square" in said


def test_the_tolerance_decides(verify):
    text = "g (float[9] x) => (float[9] y) {{ k = Constant<value_float = {}>() y = Mul(x, k) }}"
    assert verify(text.format(1.0), text.format(1.01))[0] == 1
    assert verify(text.format(1.0), text.format(1.01), "--tolerance=0.02")[0] == 0
    assert verify(text.format(1.0), text.format(1.01), "--tolerance=-1")[0] == 2


def test_integers_must_be_equal(verify):
    text = "g (int64[5000] x) => (int64[5000] y) {{ top = Constant<value_int = {}>() y = Min(x, top) }}"
    status, said = verify(text.format(4999), text.format(4998), x=np.arange(5000))
    assert status == 1 and "0.02% of its elements" in said


def test_a_size_that_is_baked_in_shows(verify):
    text = "g (float[n,2] x) => (float[?] y) {{ s = Constant<value_ints = [{}]>() y = Reshape(x, s) }}"
    status, said = verify(text.format(-1), text.format(4))
    assert status == 1 and "b.onnx fails on the seeded inputs" in said


def test_a_type_fault_is_not_hidden_by_the_emulation(verify):
    text = "g (float16[2] x) => (float16[2] y) {{ k = Constant<value = {}>() y = Mul(x, k) }}"
    status, said = verify(text.format("float16 {15360}"), text.format("float {1}"))
    assert status == 1 and "onnxruntime cannot load" in said


def test_other_interfaces_are_refused(verify):
    text = "g (float[2] {0}) => (float[2] {1}) {{ {1} = Neg({0}) }}"
    assert "only the first model has an input 'x'" in verify(text.format("x", "y"), text.format("z", "y"))[1]
    status, said = verify(text.format("x", "y"), text.format("x", "z"))
    assert status == 1 and "'y' differs: it is missing" in said


def test_agreement_on_nans_alone_is_called_weak(verify):
    text = "g (float[2] x) => (float[2] y) { y = Sqrt(x) }"
    status, said = verify(text, text, x=-np.ones(2))
    assert status == 0 and "warning[verify-weak]" in said


def test_a_mask_does_not_hide_a_wrong_sign(verify):
    text = """g (float[n,4] x) => (float[n,4] y) {{
        mask = Constant<value_floats = [0.0, 0.0, 0.0, -1e9]>() s = {}(x) y = Add(s, mask) }}"""
    status, said = verify(text.format("Identity"), text.format("Neg"))
    assert status == 1 and "'s' is the first value to diverge" in said


CHAOS = """g (float[40,8] x) => (float[40,16] y) {{
    a = Constant<value_float = 3001.7>() b = Constant<value_float = 7.3>() k = Constant<value_float = {k}>()
    p = Mul(x, {0}) q = Mul(p, {1}) wave = Sin(q) calm = Mul(x, k) y = Concat<axis = 1>(wave, calm) }}"""


def test_noise_is_shown_and_excuses_another_order_of_rounding(verify):
    status, said = verify(CHAOS.format("a", "b", k=1.0), CHAOS.format("b", "a", k=1.0))
    assert status == 0 and "noise floor" in said and "note[too-noisy]" in said


def test_noise_does_not_excuse_the_channels_beside_it(verify):
    assert verify(CHAOS.format("a", "b", k=1.0), CHAOS.format("b", "a", k=1.02))[0] == 1


def test_whole_numbers_are_not_moved_to_find_the_noise(verify):
    text = "g (float[9] x) => (float[9] y) {{ f = Floor(x) k = Constant<value_float = {}>() y = Add(f, k) }}"
    assert verify(text.format(0.0), text.format(1.0), x=np.arange(9.0))[0] == 1


BRANCH = """g (float[n] x) => (float[n] y) {{
    top = ReduceMax<keepdims = 0>(x) limit = Constant<value_float = 100.0>() loud = Greater(top, limit)
    [choice] y = If(loud) <
        then_branch = t () => (float[n] a) {{ a = {}(x) }}, else_branch = e () => (float[n] b) {{ b = Abs(x) }}> }}"""


def test_a_branch_that_never_ran_is_named_and_a_range_reaches_it(verify):
    status, said = verify(BRANCH.format("Neg"), BRANCH.format("Relu"))
    assert status == 0 and "never ran, so they are not checked: g/choice/then_branch\n" in said
    assert verify(BRANCH.format("Neg"), BRANCH.format("Relu"), "--input-range=x:0,500")[0] == 1


@pytest.mark.parametrize("text", ["x", "x:1", "x:2,1", "x:0,inf", "x:a,b", "x:0,1,2", "z:0,1"])
def test_a_bad_range_is_a_usage_error(verify, text):
    assert verify(BRANCH.format("Neg"), BRANCH.format("Neg"), f"--input-range={text}")[0] == 2


def test_a_fallback_to_other_sizes_is_said(verify):
    text = "g (float[n,2] x) => (float[6] y) { s = Constant<value_ints = [6]>() y = Reshape(x, s) }"
    status, said = verify(text, text)
    assert status == 0 and "note[inputs-fell-back]" in said and "x [3, 2]" in said


@pytest.mark.parametrize("free", ["n,m", "?,?"])
def test_the_second_model_may_have_pinned_dims(verify, free):
    text = "g (float[{}] x) => (float[?,?] y) {{ y = {}(x) }}"
    status, said = verify(text.format(free, "Neg"), text.format("5,7", "Neg"))
    assert status == 0 and "fell-back" not in said
    assert "differs" in verify(text.format(free, "Neg"), text.format("5,7", "Abs"))[1]


def test_extra_arrays_are_left_out_with_a_note(verify):
    status, said = verify(NORM.format(t="float"), NORM.format(t="float"), x=np.ones((1, 4)), label=np.array(3))
    assert status == 0 and "note[unused-inputs]" in said and "label" in said


def test_a_custom_op_runs_as_its_decomposition(tmp_path, capsys):
    example = Path(__file__).parents[2] / "docs/examples/fusion"
    source, fused, wrong = str(example / "model.onnxtxt"), str(tmp_path / "fused.onnx"), tmp_path / "wrong.pat"
    wrong.write_text((example / "npu.pat").read_text().replace("let h = Add(x, b)", "let h = Sub(x, b)"))
    dialect, rules = f"--dialect={example / 'npu.toml'}", f"--patterns={example / 'npu.pat'}"
    assert main(["opt", source, "-o", fused, "--passes=apply-patterns", "--verify", dialect, rules]) == 0
    assert "BiasSwish" in [node.op_type for node in onnx.load(fused).graph.node]
    assert main(["verify", source, fused, dialect, rules]) == 0
    assert "error" not in capsys.readouterr().err.replace("largest error", "")
    assert main(["verify", source, fused, dialect, f"--patterns={wrong}"]) == 1
    assert "error[mismatch]" in capsys.readouterr().err
