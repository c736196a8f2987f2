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
    assert status == 0 and "f16 truly rounded, tolerance 0.05: the models agree" in said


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
