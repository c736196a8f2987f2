"""Faults that are planted in a mock toolchain are found, and mended or refused."""

import shlex
import sys

import numpy as np
import onnx
import pytest

from onnxc.passes.confirm.examiner import Examiner
from tests.passes.confirm.conftest import LAYERS, MOCK, mock, network
from tests.support import assert_same_results, normal, ops, run

X = {"x": normal(2, 4, seed=9)}
SHARED = "g (float[2,4] x) => (float[2,4] y) { a = MatMul(x, u)  b = Tanh(a)  y = Gemm <transB = 1> (b, u) }"
BRANCH = """g (float[2,4] x) => (float[2,4] y) { s = ReduceSum <keepdims = 0> (x)  t = Abs(s)  c = GreaterOrEqual(t, s)
  y = If (c) <then_branch = a () => (float[2,4] p) { p = Softplus(x) },
              else_branch = b () => (float[2,4] q) { q = Neg(x) }> }"""


@pytest.mark.parametrize(
    ("text", "faults", "said"),
    [
        (LAYERS, "wrong=Softplus", "gives wrong results on Softplus@1, so"),
        (LAYERS, "pair=MatMul,Sigmoid", "gives wrong results on MatMul@13, Sigmoid@13 together, so"),
        (LAYERS, "order=HardSigmoid,alpha,beta", "by reversed_attributes"),
        (LAYERS, "reject=HardSigmoid wrong=Softplus", "fails on HardSigmoid@6, so"),
        (LAYERS, "opset=13", "needs opset 13"),
        (SHARED, "shared=MatMul,Gemm", "by private_copy"),
        (BRANCH, "wrong=Softplus", "gives wrong results on If@16, so Softplus"),
    ],
)
def test_a_fault_is_mended_and_learned(onnxc_command, write, on_mock, tmp_path, text, faults, said):
    source = write("in.onnx", original := network(text))
    status, _, err = onnxc_command("opt", source, "-o", "out.onnx", mock(*faults.split()), "--learn=learned.toml")
    assert status == 0, err
    assert said in err
    assert err.splitlines()[-1].startswith("note[confirmed]: the result ran on `")
    np.testing.assert_allclose(on_mock("out.onnx", X, *faults.split()), run(original, X), atol=1e-5)
    assert_same_results(original, onnx.load("out.onnx"), X)

    assert onnxc_command("opt", source, "-o", "again.onnx", "--target=learned.toml")[0] == 0
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "out.onnx").read_bytes()


@pytest.mark.parametrize(("fault", "verb"), [("crash", "crashes"), ("hang", "hangs")])
def test_a_crash_or_a_hang_is_mended(onnxc_command, write, monkeypatch, fault, verb):
    def limit(self, model):
        return 0.3 if fault == "hang" and any(node.op.key == "Softplus" for node in model.walk()) else 100

    monkeypatch.setattr(Examiner, "_limit", limit)
    original = network("g (float[2,4] x) => (float[2,4] y) { a = Softplus(x)  y = Sin(a) }")
    flags = [f"--run={shlex.join([sys.executable, str(MOCK.with_name('fatal_toolchain.py')), fault])}"]
    status, _, err = onnxc_command("opt", write("in.onnx", original), "-o", "out.onnx", *flags)
    assert status == 0, err
    assert f"{verb} on Softplus@1, so" in err
    assert "Softplus" not in ops(onnx.load("out.onnx"))
    assert_same_results(original, onnx.load("out.onnx"), X)


def test_what_has_no_equivalent_is_refused_with_its_small_model(onnxc_command, write, on_mock, tmp_path):
    original = network("""g (float[2,4] x) => (float[2] y) {
        a = MatMul(x, u)  b = Einsum <equation = "ij,ik->ijk"> (a, x)  c = Add(b, v)  d = Det(c)  y = Tanh(d) }""")
    write("out.fault/mine.txt", "kept")
    status, _, err = onnxc_command("opt", write("in.onnx", original), "-o", "out.onnx", mock("wrong=Det", "reject=Mul"))
    assert status == 1
    assert "error[toolchain-fault]" in err
    assert "out.fault-2/model.onnx" in err.replace("\\", "/")
    assert "ran on `" in err.splitlines()[-1]
    assert not (tmp_path / "out.onnx").exists()
    assert [path.name for path in (tmp_path / "out.fault").iterdir()] == ["mine.txt"]
    small = onnx.load("out.fault-2/model.onnx")
    assert ops(small) == "Det"
    feeds, (expected,) = dict(np.load("out.fault-2/inputs.npz")), np.load("out.fault-2/expected.npz").values()
    np.testing.assert_allclose(run(small, feeds)[0], expected)
    np.testing.assert_allclose(on_mock("out.fault-2/model.onnx", feeds, "wrong=Det")[0], expected + 1, atol=1e-4)


def test_a_fusion_is_undone(onnxc_command, write):
    """The user's rule brings in an op that nothing decomposes."""
    rules = write("fuse.pat", "rewrite as_sine { match Cos(x)  => Sin(Add(x, 1.5707963))  check x: f32[2] }")
    original = network("g (float[2,4] x) => (float[2,4] y) { a = Tanh(x)  y = Cos(a) }")
    flags = mock("reject=Sin", "reject=Mul", "reject=Sub"), "--patterns", rules
    status, _, err = onnxc_command("opt", write("in.onnx", original), "-o", "out.onnx", *flags)
    assert status == 0, err
    assert "these rules are left out: as_sine" in err
    assert ops(onnx.load("out.onnx")) == "Tanh Cos"


def test_one_workaround_serves_all_layers(onnxc_command, write, tmp_path):
    layers = " ".join(f"a{n} = Softplus(b{n})  b{n + 1} = Concat <axis = 1> (a{n}, b0)" for n in range(12))
    original = network(f"g (float[2,4] b0) => (float[2,52] b12) {{ {layers} }}")
    flags = mock("wrong=Softplus"), "--learn=learned.toml"
    assert onnxc_command("opt", write("in.onnx", original), "-o", "out.onnx", *flags)[0] == 0
    assert (tmp_path / "learned.toml").read_text().count("[[workarounds]]") == 1
    assert_same_results(original, onnx.load("out.onnx"), {"b0": X["x"]})
